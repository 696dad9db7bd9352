"""Anthropic's Messages API, through its SDK."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import anthropic
import httpx2
from anthropic.types import TextBlockParam

from semiont_jobs.inference.client import Profile, Reply, Request, StopReason, Tokens
from semiont_jobs.inference.providers.statuses import broken_stream, connection_error, error_for
from semiont_jobs.inference.providers.streams import CONNECT_SECONDS, Collected, tls_context
from semiont_jobs.inference.registry import api_key
from semiont_jobs.model_name import ModelName

OUTPUT_TOKENS_PER_HOUR = 128_000
"""The rate from which Anthropic's SDK derives how long a call may take."""
STOPS: dict[str, StopReason] = {
    "end_turn": "end",
    "stop_sequence": "end",
    "max_tokens": "length",
    "model_context_window_exceeded": "length",
    "refusal": "refusal",
}


class Client:
    def __init__(self, model: ModelName) -> None:
        self._model = model
        self._sdk = anthropic.AsyncAnthropic(
            api_key=api_key(model),
            max_retries=0,
            timeout=anthropic.Timeout(None, connect=CONNECT_SECONDS),
            http_client=anthropic.DefaultAsyncHttpxClient(verify=tls_context()),
        )

    async def profile(self) -> Profile:
        with self._translating():
            try:
                info = await self._sdk.models.retrieve(self._model.name)
                context, output = info.max_input_tokens, info.max_tokens
            except anthropic.NotFoundError:
                # Gateways lack this endpoint. If it is the model that is missing, the first call says so.
                context = output = None
        return Profile(context or 200_000, output or 8192, 8, OUTPUT_TOKENS_PER_HOUR / 3600)

    async def complete(self, request: Request) -> Reply:
        options: dict[str, Any] = {}
        system: TextBlockParam = {"type": "text", "text": request.instructions}
        if request.schema:
            # Writing to the cache costs extra, so it is not asked for a generation's single call.
            system["cache_control"] = {"type": "ephemeral"}
            options["output_config"] = {"format": {"type": "json_schema", "schema": request.schema}}
        text, stop = Collected(request), None
        usage: dict[str, Any] = {}
        with self._translating():
            stream = await self._sdk.messages.create(
                model=self._model.name,
                max_tokens=request.max_output_tokens,
                system=[system],
                messages=[{"role": "user", "content": request.text}],
                stream=True,
                **options,
            )
            async with stream:
                async for event in stream:
                    if event.type == "message_start" and event.message.usage:
                        usage |= event.message.usage.model_dump(exclude_none=True)
                    elif event.type == "content_block_delta" and event.delta.type == "text_delta":
                        text.add(event.delta.text)
                    elif event.type == "message_delta":
                        stop = event.delta.stop_reason or stop
                        usage |= event.usage.model_dump(exclude_none=True) if event.usage else {}
                    if text.overflows:
                        return Reply(str(text), "length")
        if stop is None:
            raise broken_stream(self._model)
        return Reply(str(text), STOPS.get(stop, "unknown"), _tokens(usage))

    async def close(self) -> None:
        await self._sdk.close()

    @contextmanager
    def _translating(self) -> Iterator[None]:
        try:
            yield
        except anthropic.APIStatusError as error:
            raise error_for(self._model, error.status_code, error.body, error.response.headers) from None
        except (anthropic.APIError, httpx2.HTTPError, ValueError) as error:
            raise connection_error(self._model, error) from None


def _tokens(usage: dict[str, Any]) -> Tokens | None:
    if "input_tokens" not in usage or "output_tokens" not in usage:
        return None
    read, written = usage.get("cache_read_input_tokens", 0), usage.get("cache_creation_input_tokens", 0)
    reasoning = usage.get("output_tokens_details", {}).get("thinking_tokens", 0)
    return Tokens(usage["input_tokens"] + read + written, usage["output_tokens"], read, written, reasoning)
