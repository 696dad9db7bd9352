"""Anthropic's Message Batches. They carry no metadata, so only its results say whose a batch is."""

import json
from collections.abc import Iterator, Mapping
from contextlib import suppress
from typing import Any

import anthropic
from anthropic.types.messages import MessageBatchIndividualResponse, MessageBatchResult

from semiont_jobs.batches.interface import (
    CLOCK_SECONDS,
    REQUEST_SECONDS,
    Answered,
    Unanswered,
    UncertainError,
)
from semiont_jobs.errors import NotFoundError
from semiont_jobs.inference.providers.anthropic import DISCARDED, read_tokens, translating
from semiont_jobs.inference.providers.statuses import no_batches, not_found_as
from semiont_jobs.inference.providers.streams import CONNECT_SECONDS, stop_of, tls_context
from semiont_jobs.inference.registry import api_key, key_headers
from semiont_jobs.model_name import ModelName
from semiont_jobs.wire import JsonObject

PASSING = ("api_error", "overloaded_error", "rate_limit_error", "timeout_error")


class Batches:
    def __init__(self, model: ModelName) -> None:
        self._model = model
        self._sdk = anthropic.Anthropic(
            api_key=api_key(model),
            default_headers=key_headers(model, "ANTHROPIC_CUSTOM_HEADERS"),
            max_retries=0,
            timeout=anthropic.Timeout(REQUEST_SECONDS, connect=CONNECT_SECONDS),
            http_client=anthropic.DefaultHttpxClient(verify=tls_context()),
        )
        self._batches = self._sdk.messages.batches

    def create(self, tag: str, bodies: Mapping[str, JsonObject]) -> str:
        requests: Any = [{"custom_id": name, "params": body} for name, body in bodies.items()]
        with translating(self._model), not_found_as(no_batches(self._model)):
            # As an extra body, which the SDK does not walk field by field.
            return self._batches.create(requests=[], extra_body={"requests": requests}).id

    def find(self, tag: str, calls: int, since: float) -> str | None:
        is_uncertain = False
        with translating(self._model):
            for batch in self._batches.list(limit=100):
                if (later := batch.created_at.timestamp() - since) < -CLOCK_SECONDS:
                    break
                if (
                    sum(batch.request_counts.model_dump(exclude_none=True).values()) != calls
                    or later > CLOCK_SECONDS + REQUEST_SECONDS
                ):
                    continue
                if batch.processing_status != "ended":
                    is_uncertain = True
                elif self._has_tag(batch.id, tag):
                    return batch.id
        if is_uncertain:
            raise UncertainError("a batch that may be the one that was sent has not ended yet")
        return None

    def has_ended(self, batch_id: str) -> bool:
        with translating(self._model), not_found_as(NotFoundError("Anthropic does not know the batch")):
            return self._batches.retrieve(batch_id).processing_status == "ended"

    def results(self, batch_id: str) -> Iterator[tuple[str, Answered | Unanswered]]:
        gone = NotFoundError("the batch's results are gone")
        with translating(self._model), not_found_as(gone):
            if self._batches.retrieve(batch_id).archived_at:
                raise gone
            # The SDK would take a gateway's key to `results_url`, which is at Anthropic.
            lines = self._sdk.get(
                f"/v1/messages/batches/{batch_id}/results",
                cast_to=bytes,
                options={"headers": {"Accept": "application/binary"}},
            )
            for line in filter(bytes.strip, lines.split(b"\n")):
                one = MessageBatchIndividualResponse.construct(**json.loads(line))
                yield one.custom_id, _result(one.result)

    def cancel(self, batch_id: str) -> None:
        with translating(self._model), suppress(anthropic.ConflictError, anthropic.BadRequestError):
            self._batches.cancel(batch_id)

    def delete(self, tag: str, batch_id: str | None) -> None:
        if batch_id:
            with translating(self._model), suppress(anthropic.NotFoundError):
                self._batches.delete(batch_id)

    def close(self) -> None:
        self._sdk.close()

    def _has_tag(self, batch_id: str, tag: str) -> bool:
        with suppress(NotFoundError):
            return next((name.startswith(tag) for name, _ in self.results(batch_id)), False)
        return False


def _result(result: MessageBatchResult) -> Answered | Unanswered:
    if result.type != "succeeded":
        return Unanswered(is_refused=result.type == "errored" and result.error.error.type not in PASSING)
    message = result.message
    stop = str(message.stop_reason)
    return Answered(
        text="".join(block.text for block in message.content if block.type == "text" and stop != DISCARDED),
        has_thought=any(block.type == "thinking" for block in message.content),
        stop=stop_of(message.stop_reason),
        tokens=read_tokens(message.usage.to_dict(exclude_none=True, warnings=False) if message.usage else {}),
    )
