"""Anthropic's Messages API, through its SDK."""

from collections.abc import Awaitable, Callable, Iterator
from contextlib import AbstractContextManager, contextmanager
from typing import Any

import anthropic
import httpx
import httpx2
from anthropic.types import RawMessageStreamEvent, TextBlockParam

from semiont_jobs.inference.client import Profile, Request
from semiont_jobs.inference.providers.chat import ChatClient, Stream
from semiont_jobs.inference.providers.options import Choice, Chosen, reasoning_choice, temperature_choice
from semiont_jobs.inference.providers.statuses import connection_error, error_for
from semiont_jobs.inference.providers.streams import CONNECT_SECONDS, Collected, tls_context
from semiont_jobs.inference.registry import api_key, key_headers
from semiont_jobs.inference.thinking import OFF
from semiont_jobs.model_name import ModelName
from semiont_jobs.money.tokens import Tokens
from semiont_jobs.settings import LEAST
from semiont_jobs.wire import JsonObject

OUTPUT_TOKENS_PER_HOUR = 128_000
"""The rate from which Anthropic's SDK derives how long a call may take."""
DISCARDED = "schema_enforcement_failed"
"""The stop reason of an answer to discard. With no text it is unreadable, and is asked for again."""
MAX_UNIONS = 16
"""The most unions that a schema may have. Each unit's list of quotes has one."""
THINKING_OFF = {OFF: "disabled", "between_tools": "between_tools"}
"""The levels that turn thinking off, and the `thinking.type` of each."""
CAPABILITIES = {
    "reasoning": ("thinking",),
    **{f"reasoning:{level}": ("thinking", "types", kind) for level, kind in THINKING_OFF.items()},
    "format:schema": ("structured_outputs",),
}
"""Where a model's description says whether it takes each option."""
FULL_WIDTH = str.maketrans('"\\', "\uff02\uff3c")
"""Stand-ins for characters that a schema's keys may not have. Reading an answer folds them back."""


class Client(ChatClient[RawMessageStreamEvent]):
    def _open(self) -> Callable[[], Awaitable[None]]:
        self._sdk = self._connect(
            api_key=api_key(self._model),
            default_headers=key_headers(self._model, "ANTHROPIC_CUSTOM_HEADERS"),
            max_retries=0,
            timeout=anthropic.Timeout(None, connect=CONNECT_SECONDS),
            http_client=anthropic.DefaultAsyncHttpxClient(verify=tls_context()),
        )
        return self._sdk.close

    async def profile(self) -> Profile:
        info = await self._info()
        refused = {name for name, path in CAPABILITIES.items() if _supports(info, *path) is False}
        profile = Profile(
            getattr(info, "max_input_tokens", None) or 200_000,
            getattr(info, "max_tokens", None) or 8192,
            8,
            OUTPUT_TOKENS_PER_HOUR / 3600,
            refused=frozenset(refused),
            max_units=MAX_UNIONS,
        )
        is_off = self._reasoning in (LEAST, *THINKING_OFF) and any(
            _supports(info, "thinking", "types", kind) for kind in THINKING_OFF.values()
        )
        thinks = not is_off and "reasoning" not in refused
        return await self._described(self._family.applied(profile), thinks=thinks)

    def _connect(self, api_key: str, **options: Any) -> anthropic.AsyncAnthropic:
        return anthropic.AsyncAnthropic(api_key=api_key, **options)

    def _translating(self) -> AbstractContextManager[None]:
        return translating(self._model)

    async def _send(self, parameters: JsonObject, fields: JsonObject) -> Stream[RawMessageStreamEvent]:
        return await self._sdk.messages.create(**parameters, stream=True, extra_body=fields)

    def _read(self, event: RawMessageStreamEvent, answer: Collected) -> None:
        if event.type == "message_start" and event.message.usage:
            answer.usage |= event.message.usage.model_dump(exclude_none=True)
        elif event.type == "content_block_delta" and event.delta.type == "text_delta":
            answer.add(event.delta.text)
        elif event.type == "content_block_delta" and event.delta.type == "thinking_delta":
            answer.think(event.delta.thinking)
        elif event.type == "message_delta":
            answer.stop = event.delta.stop_reason or answer.stop
            answer.usage |= event.usage.model_dump(exclude_none=True) if event.usage else {}
        if answer.stop == DISCARDED:
            answer.parts.clear()
        answer.tokens = read_tokens(answer.usage)

    def _parameters(self, request: Request, chosen: Chosen) -> JsonObject:
        system: TextBlockParam = {"type": "text", "text": chosen.instructions(request)}
        if request.schema:
            # Writing to the cache costs extra, so it is not asked for a generation's single call.
            system["cache_control"] = {"type": "ephemeral"}
        return {
            "model": self._model.served,
            "max_tokens": chosen.limit(request),
            "system": [system],
            "messages": request.turns,
        }

    def _choices(self, request: Request) -> list[Choice]:
        formats = {}
        if request.schema:
            shape = {"type": "json_schema", "schema": _adapted(request.schema)}
            formats["schema"] = {"output_config": {"format": shape}}
        return [
            temperature_choice(request.temperature, self._reasoning),
            Choice("format", r"schema|output.format|output_config(?!\.effort)|structured output", formats),
            reasoning_choice(self._reasoning, (*THINKING_OFF, "low"), _thinking),
        ]

    async def _info(self) -> object:
        """The model's description, which gateways lack. The first call reports a wrong model or key."""
        with translating(self._model):
            try:
                return await self._sdk.models.retrieve(self._model.name)
            except anthropic.RateLimitError:
                raise
            except (anthropic.APIStatusError, ValueError):
                return None


@contextmanager
def translating(model: ModelName) -> Iterator[None]:
    try:
        yield
    except anthropic.APIStatusError as error:
        raise error_for(model, error.status_code, error.body, error.response.headers) from None
    except (anthropic.APIError, httpx.HTTPError, httpx2.HTTPError, ValueError) as error:
        raise connection_error(model, error) from None


def _supports(info: object, *path: str) -> bool | None:
    for name in ("capabilities", *path, "supported"):
        info = getattr(info, name, None)
    return info if isinstance(info, bool) else None


def _thinking(level: str) -> JsonObject:
    if level in THINKING_OFF:
        return {"thinking": {"type": THINKING_OFF[level]}}
    return {"thinking": {"type": "adaptive"}, "output_config": {"effort": level}}


def _adapted(schema: JsonObject) -> JsonObject:
    """The schema with keys that Anthropic takes, and lists that it does not end early."""
    schema = _unbounded(schema)
    units = schema.get("properties", {})
    adapted = {key.translate(FULL_WIDTH): _ending_in_flag(shape) for key, shape in units.items()}
    if adapted == units or len(adapted) < len(units):
        return schema
    return schema | {"properties": adapted, "required": [*adapted]}


def _unbounded(schema: JsonObject) -> JsonObject:
    """The schema without bounds on the length of a list or a string, which Anthropic refuses."""
    return {
        key: _unbounded(value) if isinstance(value, dict) else value
        for key, value in schema.items()
        if not (key in ("maxItems", "maxLength") and isinstance(value, int))
    }


def _ending_in_flag(shape: JsonObject) -> JsonObject:
    """Add a last field to items that end in free text, or their list may end after the first."""
    fields = shape.get("items", {}).get("properties")
    if not fields or [*fields.values()][-1] != {"type": "string"}:
        return shape
    fields = fields | {"is_last": {"type": "boolean"}}
    return shape | {"items": shape["items"] | {"properties": fields, "required": [*fields]}}


def read_tokens(usage: JsonObject) -> Tokens | None:
    if "input_tokens" not in usage or "output_tokens" not in usage:
        return None
    read, written = usage.get("cache_read_input_tokens", 0), usage.get("cache_creation_input_tokens", 0)
    reasoning = usage.get("output_tokens_details", {}).get("thinking_tokens", 0)
    return Tokens(usage["input_tokens"] + read + written, usage["output_tokens"], read, written, reasoning)
