"""Chat Completions, through OpenAI's SDK. vLLM, llama.cpp and gateways speak it too."""

import asyncio
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import Any

import httpx2
import openai
from openai.types import CompletionUsage

from semiont_jobs.inference.client import Profile, Reply, Request, StopReason, Tokens
from semiont_jobs.inference.providers.statuses import MID_STREAM, broken_stream, connection_error, error_for
from semiont_jobs.inference.providers.streams import CONNECT_SECONDS, Collected, tls_context
from semiont_jobs.inference.registry import api_key
from semiont_jobs.model_name import ModelName

ASSUMED_CONTEXT_TOKENS = 8192
MAX_OUTPUT_TOKENS = 16_384
"""The least that any of OpenAI's models with schema-constrained output allows. No endpoint tells it."""
WINDOW_FIELDS = ("max_model_len", "context_length", "context_window")
"""Where vLLM and gateways give a model's window in their list of models."""
STOPS: dict[str, StopReason] = {"stop": "end", "length": "length", "content_filter": "filter"}

_without_temperature: set[ModelName] = set()


class Client:
    def __init__(self, model: ModelName) -> None:
        self._model = model
        self._sdk = openai.AsyncOpenAI(
            api_key=api_key(model),
            max_retries=0,
            timeout=openai.Timeout(None, connect=CONNECT_SECONDS),
            http_client=openai.DefaultAsyncHttpxClient(verify=tls_context()),
        )

    async def profile(self) -> Profile:
        window = await self._served_window() or await asyncio.to_thread(_catalogued_window, self._model.name)
        return Profile(window or ASSUMED_CONTEXT_TOKENS, MAX_OUTPUT_TOKENS, 8)

    async def complete(self, request: Request) -> Reply:
        text, stop, tokens, refused = Collected(request), None, None, False
        with self._translating():
            async with await self._open(request) as stream:
                async for chunk in stream:
                    tokens = _tokens(chunk.usage) or tokens
                    for choice in chunk.choices or ():
                        stop = choice.finish_reason or stop
                        if choice.delta:
                            text.add(choice.delta.content)
                            refused = refused or bool(choice.delta.refusal)
                    if text.overflows:
                        return Reply(str(text), "length")
        if stop is None:
            raise broken_stream(self._model)
        return Reply(str(text), "refusal" if refused else STOPS.get(stop, "unknown"), tokens)

    async def close(self) -> None:
        await self._sdk.close()

    async def _open(self, request: Request) -> Any:
        options: dict[str, Any] = {}
        if request.schema:
            schema = {"name": "answer", "schema": request.schema, "strict": True}
            options["response_format"] = {"type": "json_schema", "json_schema": schema}
        if request.temperature is not None and self._model not in _without_temperature:
            options["temperature"] = request.temperature
        try:
            return await self._sdk.chat.completions.create(
                model=self._model.name,
                messages=[
                    {"role": "system", "content": request.instructions},
                    {"role": "user", "content": request.text},
                ],
                max_completion_tokens=request.max_output_tokens,
                store=False,
                stream=True,
                stream_options={"include_usage": True},
                **options,
            )
        except openai.BadRequestError as error:
            # Reasoning models take no temperature, and only this refusal, which is free, says which they are.
            if error.param != "temperature" or "temperature" not in options:
                raise
        _without_temperature.add(self._model)
        return await self._open(request)

    async def _served_window(self) -> int | None:
        # A server may have no list, and a key may not be allowed to read it.
        unlisted = (openai.NotFoundError, openai.PermissionDeniedError, openai.AuthenticationError)
        with self._translating(), suppress(*unlisted):
            for listed in (await self._sdk.models.list()).data or ():
                if listed.id == self._model.name:
                    windows = (getattr(listed, field, None) for field in WINDOW_FIELDS)
                    return next((window for window in windows if isinstance(window, int)), None)
        return None

    @contextmanager
    def _translating(self) -> Iterator[None]:
        try:
            yield
        except openai.APIStatusError as error:
            raise error_for(self._model, error.status_code, error.body, error.response.headers) from None
        except (openai.APIConnectionError, httpx2.HTTPError, ValueError) as error:
            raise connection_error(self._model, error) from None
        except openai.APIError as error:
            raise error_for(self._model, MID_STREAM, error.body) from None


def _catalogued_window(name: str) -> int | None:
    import genai_prices

    with suppress(LookupError):
        return genai_prices.calc_price(genai_prices.Usage(), name, provider_id="openai").model.context_window
    return None


def _tokens(usage: CompletionUsage | None) -> Tokens | None:
    if usage is None or usage.prompt_tokens is None or usage.completion_tokens is None:
        return None
    prompt, completion = usage.prompt_tokens_details, usage.completion_tokens_details
    return Tokens(
        usage.prompt_tokens,
        usage.completion_tokens,
        cache_read=getattr(prompt, "cached_tokens", 0) or 0,
        cache_write=getattr(prompt, "cache_write_tokens", 0) or 0,
        reasoning=getattr(completion, "reasoning_tokens", 0) or 0,
    )
