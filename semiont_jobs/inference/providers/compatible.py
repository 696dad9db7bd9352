"""What differs between the servers that speak Chat Completions, and reading their lists of models."""

from dataclasses import dataclass, field
from typing import Any

from semiont_jobs.inference.thinking import OFF
from semiont_jobs.wire import JsonObject


@dataclass(frozen=True)
class Server:
    host: str = ""
    refused: tuple[str, ...] = ()
    """Options that it refuses or ignores, by their names in `options.py`."""
    thinking_off: JsonObject = field(default_factory=lambda: {"reasoning_effort": OFF})
    is_self_hosted: bool = False
    """Whether users run it themselves, so that its window is what it was started with."""
    assumed_window: int = 8192

    def thinking(self, level: str) -> JsonObject:
        return self.thinking_off if level == OFF else {"reasoning_effort": level}


LM_STUDIO = "organization_owner"
_TEMPLATE_OFF = {"chat_template_kwargs": {"enable_thinking": False}}
SERVERS = {
    "openai": Server("api.openai.com", ("limit:max_tokens",)),
    "google": Server("generativelanguage.googleapis.com", ("store",)),
    "mistralai": Server("api.mistral.ai", ("store", "usage")),
    "deepseek": Server("api.deepseek.com", ("format:schema",), {"thinking": {"type": "disabled"}}),
    "vllm": Server(thinking_off=_TEMPLATE_OFF, is_self_hosted=True),
    "llamacpp": Server(thinking_off=_TEMPLATE_OFF, is_self_hosted=True),
    "library": Server(is_self_hosted=True),
    LM_STUDIO: Server(is_self_hosted=True, assumed_window=4096),
}
"""The known servers, by the `owned_by` of their models. Ollama's is `library`."""

_SELF_NAMING = ("deepseek", "vllm", "llamacpp", "library", LM_STUDIO)
"""The owners that identify a server. A gateway gives the others too, for models that it passes on."""
_WINDOW_FIELDS = ("max_model_len", "context_length", "context_window", "max_context_length", "n_ctx")


def server_name(host: str, entry: JsonObject) -> str:
    owner = next((name for name in _SELF_NAMING if name == entry.get("owned_by")), "")
    return next((name for name, server in SERVERS.items() if server.host == host), owner)


def entry_of(name: str, listing: Any) -> JsonObject:
    """The model's entry in an answer from `/models`, flattened. Empty if there is none."""
    entries = _objects(listing, "data")
    for one in entries:
        # llama.cpp answers to any name with its one model.
        is_only = len(entries) == 1 and one.get("owned_by") == "llamacpp"
        if is_only or one.get("id") in (name, f"models/{name}"):
            inner = (part for key in ("meta", "top_provider") if isinstance(part := one.get(key), dict))
            return {key: value for part in (*inner, one) for key, value in part.items()}
    return {}


def loaded_window(name: str, listing: Any) -> int | None:
    """The window in LM Studio's own list: the least of a model's instances, since its key may reach any."""
    windows = (
        count_in(config, "context_length")
        for model in _objects(listing, "models")
        for instance in _objects(model, "loaded_instances")
        if name in (model.get("key"), instance.get("id"))
        and isinstance(config := instance.get("config"), dict)
    )
    return min(filter(None, windows), default=None)


def _objects(listing: Any, key: str) -> list[JsonObject]:
    entries = listing.get(key) if isinstance(listing, dict) else listing
    return [one for one in entries if isinstance(one, dict)] if isinstance(entries, list) else []


def window_in(entry: JsonObject) -> int | None:
    return next(filter(None, (count_in(entry, name) for name in _WINDOW_FIELDS)), None)


def count_in(entry: JsonObject, name: str) -> int | None:
    return value if isinstance(value := entry.get(name), int) and value > 0 else None


def refused_in(entry: JsonObject) -> list[str]:
    """The options that OpenRouter does not list for a model, which it would ignore in silence."""
    taken = entry.get("supported_parameters")
    needs = {
        "format:schema": "structured_outputs",
        "format:json": "response_format",
        "temperature": "temperature",
        "reasoning": "reasoning",
    }
    return [name for name, need in needs.items() if need not in taken] if isinstance(taken, list) else []
