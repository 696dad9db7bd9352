"""OpenAI's Batch API: a file of requests goes in, and files of results come out."""

import json
from collections.abc import Iterator, Mapping
from contextlib import suppress

import openai
from openai.types import Batch

from semiont_jobs.batches.interface import CLOCK_SECONDS, REQUEST_SECONDS, Answered, NotTakenError, Unanswered
from semiont_jobs.errors import JobError, NotFoundError
from semiont_jobs.inference.errors import QuotaError, RejectedError
from semiont_jobs.inference.providers.openai import drop_configured_account, read_tokens, translating
from semiont_jobs.inference.providers.statuses import error_for, no_batches, not_found_as
from semiont_jobs.inference.providers.streams import CONNECT_SECONDS, stop_of, tls_context
from semiont_jobs.inference.registry import api_key, key_headers
from semiont_jobs.model_name import ModelName
from semiont_jobs.wire import JsonObject

TAG = "semiont_jobs"
QUEUE_IS_FULL = "token_limit_exceeded"
"""OpenAI fails the batch with this code. Azure may refuse to create it."""


class Batches:
    def __init__(self, model: ModelName) -> None:
        self._model = model
        self._sdk = openai.OpenAI(
            api_key=api_key(model),
            default_headers=key_headers(model, "OPENAI_CUSTOM_HEADERS"),
            max_retries=0,
            timeout=openai.Timeout(REQUEST_SECONDS, connect=CONNECT_SECONDS),
            http_client=openai.DefaultHttpxClient(verify=tls_context()),
        )
        drop_configured_account(model, self._sdk)

    def create(self, tag: str, bodies: Mapping[str, JsonObject]) -> str:
        lines = (
            json.dumps({"custom_id": name, "method": "POST", "url": "/v1/chat/completions", "body": body})
            + "\n"
            for name, body in bodies.items()
        )
        upload = _file_name(tag), "".join(lines).encode()
        try:
            with translating(self._model), not_found_as(no_batches(self._model)):
                return self._sdk.batches.create(
                    completion_window="24h",
                    endpoint="/v1/chat/completions",
                    input_file_id=self._sdk.files.create(file=upload, purpose="batch").id,
                    metadata={TAG: tag},
                ).id
        except JobError as error:
            if QUEUE_IS_FULL in error.detail:
                raise self._not_taken(error) from None
            raise

    def find(self, tag: str, calls: int, since: float) -> str | None:
        with translating(self._model):
            for batch in self._sdk.batches.list(limit=100):
                if (batch.metadata or {}).get(TAG) == tag:
                    return batch.id
                if batch.created_at < since - CLOCK_SECONDS:
                    break
        return None

    def has_ended(self, batch_id: str) -> bool:
        with translating(self._model), not_found_as(NotFoundError("OpenAI does not know the batch")):
            batch = self._sdk.batches.retrieve(batch_id)
        if batch.status == "failed" and not batch.output_file_id:
            errors = [one.to_dict() for one in (batch.errors and batch.errors.data) or ()]
            raise self._not_taken(error_for(self._model, 400, errors))
        return batch.status in ("completed", "expired", "cancelled", "failed")

    def results(self, batch_id: str) -> Iterator[tuple[str, Answered | Unanswered]]:
        with translating(self._model), not_found_as(NotFoundError("the batch's results are gone")):
            for file_id in _result_files(self._sdk.batches.retrieve(batch_id)):
                with self._sdk.files.with_streaming_response.content(file_id) as response:
                    # Not by the SDK's lines, which also end at separators that JSON leaves as they are.
                    for line in map(json.loads, filter(bytes.strip, response.read().split(b"\n"))):
                        yield line["custom_id"], _result(line.get("response") or {})

    def cancel(self, batch_id: str) -> None:
        with translating(self._model), suppress(openai.ConflictError, openai.BadRequestError):
            self._sdk.batches.cancel(batch_id)

    def delete(self, tag: str, batch_id: str | None) -> None:
        with translating(self._model):
            file_ids: set[str] = set()
            with suppress(openai.NotFoundError):
                # By name, since an upload whose batch was never made has no id on record.
                listed = self._sdk.files.list(purpose="batch")
                file_ids |= {one.id for one in listed if one.filename == _file_name(tag)}
            if batch_id:
                with suppress(openai.NotFoundError):
                    batch = self._sdk.batches.retrieve(batch_id)
                    file_ids |= {*filter(None, [batch.input_file_id, *_result_files(batch)])}
            for file_id in file_ids:
                with suppress(openai.NotFoundError):
                    self._sdk.files.delete(file_id)

    def close(self) -> None:
        self._sdk.close()

    def _not_taken(self, error: JobError) -> NotTakenError:
        is_too_large = QUEUE_IS_FULL in error.detail
        if is_too_large or not isinstance(error, QuotaError):
            error = RejectedError(f"{self._model} did not take the batch", detail=error.detail)
        return NotTakenError(error, is_too_large=is_too_large)


def _result_files(batch: Batch) -> list[str]:
    return [*filter(None, [batch.output_file_id, batch.error_file_id])]


def _file_name(tag: str) -> str:
    return f"semiont-jobs-{tag}.jsonl"


def _result(response: JsonObject) -> Answered | Unanswered:
    status, body = response.get("status_code") or 0, response.get("body") or {}
    if status != 200 or not body.get("choices"):
        return Unanswered(is_refused=400 <= status < 500 and status not in (408, 429))
    [choice, *_] = body["choices"]
    message = choice.get("message") or {}
    return Answered(
        text=message.get("content") or "",
        has_thought=bool(message.get("reasoning_content") or message.get("reasoning")),
        stop="refusal" if message.get("refusal") else stop_of(choice.get("finish_reason")),
        tokens=read_tokens(body.get("usage"), None),
    )
