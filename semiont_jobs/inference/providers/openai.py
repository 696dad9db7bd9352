"""Chat Completions, through OpenAI's SDK. Many other servers speak it too, each in its own way."""

import asyncio
import json
from collections.abc import Awaitable, Callable, Iterator
from contextlib import AbstractContextManager, contextmanager
from typing import Any

import httpx
import httpx2
import openai
from openai.types.chat import ChatCompletionChunk

from semiont_jobs.inference.client import Profile, Request
from semiont_jobs.inference.families import UNLISTED
from semiont_jobs.inference.providers import compatible
from semiont_jobs.inference.providers.chat import ChatClient, Stream
from semiont_jobs.inference.providers.compatible import SERVERS, Server
from semiont_jobs.inference.providers.options import Choice, Chosen, reasoning_choice, temperature_choice
from semiont_jobs.inference.providers.statuses import MID_STREAM, connection_error, error_for
from semiont_jobs.inference.providers.streams import CONNECT_SECONDS, Collected, tls_context
from semiont_jobs.inference.registry import api_key, key_headers
from semiont_jobs.inference.thinking import LEAST_LEVELS
from semiont_jobs.model_name import ModelName
from semiont_jobs.money.prices import catalogued_window
from semiont_jobs.money.tokens import Tokens
from semiont_jobs.wire import JsonObject

MAX_OUTPUT_TOKENS = 16_384
"""The least that any of OpenAI's models with schema-constrained output allows. No endpoint tells it."""
EXPLICIT = {"mode": "explicit"}


class Client(ChatClient[ChatCompletionChunk]):
    def _open(self) -> Callable[[], Awaitable[None]]:
        self._sdk = self._connect(
            api_key=api_key(self._model),
            default_headers=key_headers(self._model, "OPENAI_CUSTOM_HEADERS"),
            max_retries=0,
            timeout=openai.Timeout(None, connect=CONNECT_SECONDS),
            http_client=openai.DefaultAsyncHttpxClient(verify=tls_context()),
        )
        drop_configured_account(self._model, self._sdk)
        return self._sdk.close

    async def profile(self) -> Profile:
        entry, family = await self._entry(), self._family
        name = compatible.server_name(self._sdk.base_url.host, entry)
        server, window = SERVERS.get(name, Server()), compatible.window_in(entry)
        if not window and not server.is_self_hosted:
            window = await asyncio.to_thread(catalogued_window, self._model)
        refused = {*server.refused, *compatible.refused_in(entry)}
        if not family.thinks:
            refused.add("reasoning")
        most = compatible.count_in(entry, "max_completion_tokens") or MAX_OUTPUT_TOKENS
        profile = Profile(
            window or server.assumed_window,
            min(most, MAX_OUTPUT_TOKENS),
            8,
            refused=frozenset(refused),
            server=name,
            answer_shape="guided" if server.is_self_hosted else "compact",
            shutdown_date=str(entry.get("shutdown_date") or "") or None,
            needs_trial=family.is_newer or (family is UNLISTED and bool(server.host)),
        )
        return await self._described(family.applied(profile), thinks="reasoning" not in refused)

    def _connect(self, api_key: str, **options: Any) -> openai.AsyncOpenAI:
        return openai.AsyncOpenAI(api_key=api_key, **options)

    def _translating(self) -> AbstractContextManager[None]:
        return translating(self._model)

    async def _send(self, parameters: JsonObject, fields: JsonObject) -> Stream[ChatCompletionChunk]:
        return await self._sdk.chat.completions.create(**parameters, stream=True, extra_body=fields)

    def _read(self, event: ChatCompletionChunk, answer: Collected) -> None:
        groq = getattr(event, "x_groq", None) or {}
        answer.usage = event.usage.to_dict(warnings=False) if event.usage else groq.get("usage", answer.usage)
        answer.tier = event.service_tier or answer.tier
        answer.tokens = read_tokens(answer.usage, answer.tier)
        for choice in event.choices or ():
            answer.stop = choice.finish_reason or answer.stop
            if choice.delta:
                _collect(choice.delta, answer)
                answer.is_refused |= bool(choice.delta.refusal)

    def _parameters(self, request: Request, chosen: Chosen) -> JsonObject:
        system: str | list[JsonObject] = chosen.instructions(request)
        # Writing to the cache costs extra, so nothing is marked in a generation's single call.
        if request.schema and "cache" in chosen.keys:
            system = [{"type": "text", "text": system, "prompt_cache_breakpoint": EXPLICIT}]
        return {
            "model": self._model.served,
            "messages": [{"role": "system", "content": system}, *request.turns],
            chosen.keys.get("limit", "max_tokens"): chosen.limit(request),
        }

    def _choices(self, request: Request) -> list[Choice]:
        server = SERVERS.get(request.profile.server if request.profile else "", Server())
        schema = {"name": "answer", "schema": request.schema, "strict": True}
        formats: dict[str, JsonObject] = {
            "schema": {"response_format": {"type": "json_schema", "json_schema": schema}},
            "json": {"response_format": {"type": "json_object"}},
        }
        caching = {"explicit": {"prompt_cache_options": EXPLICIT}} if self._family.has_breakpoints else {}
        return [
            Choice("cache", r"prompt.cache|content.*string", caching),
            temperature_choice(request.temperature, self._reasoning),
            # A server that does not take `max_tokens` says so. Some ignore the newer name in silence.
            Choice(
                "limit",
                r"(unsupported|unknown|unrecognized|deprecated).*max_tokens|max_tokens.*(not |un)supported",
                {"max_tokens": {}, "max_completion_tokens": {}},
            ),
            Choice("store", r"\bstore\b", {"false": {"store": False}}),
            Choice("usage", "stream_options", {"asked": {"stream_options": {"include_usage": True}}}),
            Choice("format", r"response.format|schema|json.(object|mode)", formats if request.schema else {}),
            reasoning_choice(self._reasoning, LEAST_LEVELS, server.thinking),
        ]

    async def _entry(self) -> JsonObject:
        """What the server says about the model."""
        entry = compatible.entry_of(self._model.name, await self._optional("/models"))
        if entry.get("owned_by") == "llamacpp" and not compatible.window_in(entry):
            match await self._optional(str(self._sdk.base_url.join("../props"))):
                case {"default_generation_settings": {"n_ctx": window}}:
                    entry["n_ctx"] = window
        if entry.get("owned_by") == compatible.LM_STUDIO:
            listing = await self._optional(str(self._sdk.base_url.join("../api/v1/models")))
            window = compatible.loaded_window(self._model.name, listing)
            return {"owned_by": compatible.LM_STUDIO, "n_ctx": window}
        return entry

    async def _optional(self, path: str) -> Any:
        """The JSON at a path that a server need not have, and a key need not be allowed to read."""
        with translating(self._model):
            try:
                return json.loads(await self._sdk.get(path, cast_to=bytes))
            except openai.RateLimitError:
                raise
            except (openai.APIStatusError, ValueError):
                return None


def drop_configured_account(model: ModelName, sdk: openai.OpenAI | openai.AsyncOpenAI) -> None:
    """Send a tenant's key without what the SDK has read from its variables, which is another account's."""
    if model.key:
        sdk.organization = sdk.project = None


@contextmanager
def translating(model: ModelName) -> Iterator[None]:
    try:
        yield
    except openai.APIStatusError as error:
        raise error_for(model, error.status_code, error.body, error.response.headers) from None
    except (openai.APIConnectionError, httpx.HTTPError, httpx2.HTTPError, ValueError) as error:
        raise connection_error(model, error) from None
    except openai.APIError as error:
        raise error_for(model, MID_STREAM, error.body) from None


def _collect(delta: Any, text: Collected) -> None:
    text.think(getattr(delta, "reasoning_content", None) or getattr(delta, "reasoning", None))
    if not isinstance(delta.content, list):
        text.add(delta.content)
        return
    # Mistral's models that think send blocks.
    for block in delta.content:
        text.add(block.get("text"))
        text.think("".join(part.get("text", "") for part in block.get("thinking", ())))


def read_tokens(usage: JsonObject | None, tier: str | None) -> Tokens | None:
    if not usage or usage.get("prompt_tokens") is None or usage.get("completion_tokens") is None:
        return None
    prompt, completion = (usage.get(f"{part}_tokens_details") or {} for part in ("prompt", "completion"))
    # Gemini bills thinking as output, but counts it only in the total.
    unlisted = max(0, (usage.get("total_tokens") or 0) - usage["prompt_tokens"] - usage["completion_tokens"])
    return Tokens(
        usage["prompt_tokens"],
        usage["completion_tokens"] + unlisted,
        cache_read=prompt.get("cached_tokens") or usage.get("prompt_cache_hit_tokens") or 0,
        cache_write=prompt.get("cache_write_tokens") or 0,
        reasoning=completion.get("reasoning_tokens") or unlisted,
        tier=tier if tier in ("flex", "priority", "fast") else None,
    )
