"""What each provider's server refuses and how it words things, and how models think, by name."""

import json
from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace

from semiont_jobs.money.tokens import Tokens, estimate_tokens
from semiont_jobs.testing.scripts import Answer, Call, Status
from semiont_jobs.wire import JsonObject


@dataclass(frozen=True)
class Quirks:
    refusal: Callable[[Call], Status | None] = lambda call: None
    """Its answer to a request that it does not take. That is free."""
    listing: Callable[[int], JsonObject | Status] = lambda window: {"max_model_len": window}
    """The model's entry in `/models`."""
    ignores: tuple[str, ...] = ()
    """The fields of a request that it ignores."""
    reword: Callable[[JsonObject], None] = lambda chunk: None
    """Changes a chunk of a Chat Completions stream."""
    cache_minimum: int | None = None
    """The shortest instructions that its prompt cache takes, in tokens."""
    caches_text: bool = False
    """Whether it writes whole prompts to that cache, unless a request sets its own breakpoints."""
    own_listing: Callable[[int], JsonObject] | None = None
    """Its answer at `/api/v1/models`."""
    token_ratio: float = 1
    price_factor: float = 1
    has_batches: bool = True


def refuse(message: str, param: str | None = None) -> Status:
    return Status(400, body={"error": {"type": "invalid_request_error", "message": message, "param": param}})


def _format(call: Call) -> object:
    return call.body.get("response_format", {}).get("type")


def _openai(call: Call) -> Status | None:
    if "max_tokens" in call.body:
        return refuse("Unsupported parameter: 'max_tokens'. Use 'max_completion_tokens'.", "max_tokens")
    if "temperature" in call.body and call.body.get("reasoning_effort") != "none":
        return refuse("Unsupported value: only the default (1) is supported.", "temperature")
    return None


def _anthropic(call: Call) -> Status | None:
    schema = call.body.get("output_config", {}).get("format", {}).get("schema", {})
    if json.dumps(schema).count('"anyOf"') > 16:
        return refuse("Schemas contains too many parameters with union types (limit: 16).")
    if any('"' in key for key in schema.get("properties", ())):
        return refuse("output_config.format.schema: a property name has an unsupported character")
    return refuse("`temperature` is deprecated for this model.") if "temperature" in call.body else None


def _gemini(call: Call) -> Status | None:
    message = 'Invalid JSON payload received. Unknown name "store": Cannot find field.'
    error = {"error": {"code": 400, "message": message, "status": "INVALID_ARGUMENT"}}
    return Status(400, body=[error]) if "store" in call.body else None


def _gemini_usage(chunk: JsonObject) -> None:
    """Thinking shows only in the total."""
    if usage := chunk.get("usage"):
        usage["completion_tokens"] -= usage.pop("completion_tokens_details")["reasoning_tokens"]
    for choice in chunk["choices"]:
        choice["delta"].pop("reasoning_content", None)


def _mistral(call: Call) -> Status | None:
    detail = [
        {"type": "extra_forbidden", "loc": ["body", name], "msg": "Extra inputs are not permitted"}
        for name in ("store", "max_completion_tokens", "stream_options")
        if name in call.body
    ]
    return Status(422, body={"object": "error", "message": {"detail": detail}}) if detail else None


def _mistral_blocks(chunk: JsonObject) -> None:
    for delta in (choice["delta"] for choice in chunk["choices"]):
        if thoughts := delta.pop("reasoning_content", None):
            delta["content"] = [{"type": "thinking", "thinking": [{"type": "text", "text": thoughts}]}]
        elif text := delta.get("content"):
            delta["content"] = [{"type": "text", "text": text}]


def _deepseek(call: Call) -> Status | None:
    if _format(call) == "json_schema":
        return refuse("This response_format type is unavailable now")
    if _format(call) == "json_object" and "json" not in call.instructions.lower():
        return refuse("Prompt must contain the word 'json' in some form")
    if call.body.get("reasoning_effort") == "none":
        return refuse("reasoning_effort: unknown variant `none`")
    return None


def _groq(call: Call) -> Status | None:
    if (call.max_output_tokens or 0) > 8192:
        return refuse("`max_tokens` must be less than or equal to `8192`, less than the `context_window`")
    return None


def _groq_usage(chunk: JsonObject) -> None:
    if "usage" in chunk:
        chunk["x_groq"] = {"usage": chunk.pop("usage")}


def _openrouter_reasoning(chunk: JsonObject) -> None:
    for choice in chunk["choices"]:
        choice["delta"]["reasoning"] = choice["delta"].pop("reasoning_content", None)


def _no_formats(call: Call) -> Status | None:
    return refuse("response_format is not supported") if _format(call) else None


def _lm_studio_models(window: int) -> JsonObject:
    loaded = {"id": "scripted", "config": {"context_length": window}}
    return {"models": [{"key": "scripted", "max_context_length": 131_072, "loaded_instances": [loaded]}]}


SERVERS = {
    "openai": Quirks(_openai, lambda window: {"owned_by": "openai"}),
    "openai-priority": Quirks(
        _openai, reword=lambda chunk: chunk.update(service_tier="priority"), price_factor=2
    ),
    "openai-cache": Quirks(
        _openai, lambda window: {"owned_by": "openai"}, cache_minimum=1024, caches_text=True
    ),
    "anthropic": Quirks(_anthropic, cache_minimum=1024, token_ratio=1.3),
    "gemini": Quirks(_gemini, lambda window: {"owned_by": "google"}, reword=_gemini_usage),
    "mistral": Quirks(_mistral, lambda window: {"max_context_length": window}, reword=_mistral_blocks),
    "deepseek": Quirks(_deepseek, lambda window: {"owned_by": "deepseek"}, ("max_completion_tokens",)),
    "groq": Quirks(_groq, lambda window: {"context_window": window}, reword=_groq_usage),
    "openrouter": Quirks(listing=lambda window: {"context_length": window}, reword=_openrouter_reasoning),
    "vllm": Quirks(listing=lambda window: {"owned_by": "vllm", "max_model_len": window}, has_batches=False),
    "llama.cpp": Quirks(
        listing=lambda window: {"id": "model.gguf", "owned_by": "llamacpp", "meta": {"n_ctx": window}},
        ignores=("reasoning_effort",),
        has_batches=False,
    ),
    "lm-studio": Quirks(
        listing=lambda window: {"owned_by": "organization_owner"},
        own_listing=_lm_studio_models,
        has_batches=False,
    ),
    "gateway": Quirks(_no_formats, lambda window: Status(405), has_batches=False),
}


@dataclass(frozen=True)
class Thinking:
    levels: Mapping[str, int]
    """The tokens that it thinks at each level that it takes. It can stop only if `none` is one of them."""
    default: str = "medium"
    inline: bool = False
    """Whether the thinking comes in the answer's text, between `<think>` tags."""


_LEVELS = {"low": 400, "medium": 1500, "high": 3000}
THINKING = {
    "by-default": Thinking({"none": 0, **_LEVELS}),
    "always": Thinking(_LEVELS),
    "inline": Thinking(_LEVELS, inline=True),
    "to-the-limit": Thinking(dict.fromkeys(_LEVELS, 10**6)),
}


def within_limit(answer: Answer, asked: int, thought: int, limit: int | None, inline: bool) -> Answer:
    """The answer after `thought` tokens of thinking, both cut off at the output limit."""
    written = estimate_tokens(answer.text)
    limit = thought + written if limit is None else limit
    thought, text, stop = min(thought, limit), answer.text, answer.stop
    if thought + written > limit:
        text, written, stop = text[: len(text) * (limit - thought) // written], limit - thought, "length"
    thoughts = "Hm. " * min(thought, 100)
    if inline and thought:
        text, thoughts = f"<think>{thoughts}" + (f"</think>{text}" if text else ""), ""
    tokens = Tokens(asked, thought + written, reasoning=0 if inline else thought)
    return replace(answer, text=text, stop=stop, reasoning=thoughts, tokens=tokens)
