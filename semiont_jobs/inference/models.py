"""Naming a model, checking that it can do a job, and opening its client. Importing this loads no SDK."""

import importlib
import os
import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

from semiont_jobs.inference.client import ModelClient
from semiont_jobs.jobs.failures import InputError

DEFAULT_MODEL = "local:dslim/bert-base-NER"
DEFAULT_EMBEDDER = "local:Xenova/all-MiniLM-L6-v2"
EMBEDDERS = {"local": ".local.embedder", "openai": ".providers.embeddings"}
CHOOSING = (
    "Name a language model with --model or SEMIONT_JOBS_MODEL: anthropic:NAME, openai:NAME or ollama:NAME"
)


@dataclass(frozen=True)
class Provider:
    module: str
    address_variable: str = ""
    key_variable: str | None = None
    key_hint: str = ""


PROVIDERS = {
    "anthropic": Provider(".providers.anthropic", "ANTHROPIC_BASE_URL", "ANTHROPIC_API_KEY"),
    "openai": Provider(
        ".providers.openai",
        "OPENAI_BASE_URL",
        "OPENAI_API_KEY",
        " (to any value, for a server that needs no key)",
    ),
    "ollama": Provider(".providers.ollama", "OLLAMA_HOST"),
    "local": Provider(".local.client"),
}


@dataclass(frozen=True)
class ModelName:
    provider: str
    name: str

    @classmethod
    def parse(cls, text: str) -> Self:
        provider, _, name = (part.strip() for part in text.partition(":"))
        if provider.lower() not in PROVIDERS or not re.fullmatch(r".{1,300}", name) or not name.isprintable():
            forms = ", ".join(f"{known}:NAME" for known in PROVIDERS)
            raise InputError(f"unknown model {text[:60]!r}; write one of {forms}")
        return cls(provider.lower(), name)

    @property
    def is_local(self) -> bool:
        """Whether it runs in this process, at no price and under no shared limit."""
        return self.provider == "local"

    def __str__(self) -> str:
        return f"{self.provider}:{self.name}"


def address_of(model: ModelName) -> str:
    return os.environ.get(PROVIDERS[model.provider].address_variable, "").strip()


def api_key(model: ModelName) -> str:
    provider = PROVIDERS[model.provider]
    if provider.key_variable is None:
        return ""
    key = os.environ.get(provider.key_variable, "").strip()
    if not key:
        raise InputError(f"{model} needs a key: set {provider.key_variable}{provider.key_hint}")
    if not (key.isascii() and key.isprintable()):
        raise InputError(f"{provider.key_variable} holds a character that no key has. Copy the key again")
    return key


def check_ability(model: ModelName, entity_types: Sequence[str] | None) -> None:
    """`entity_types` is None for a job that only a language model can do."""
    if not model.is_local:
        return
    if entity_types is None:
        raise InputError(f"{model} only finds names, and this job needs a language model. {CHOOSING}")
    from semiont_jobs.inference.local.labels import known_types, type_of

    known = known_types(model.name)
    if unknown := [name for name in entity_types if type_of(name) not in known]:
        raise InputError(f"{model} does not know {unknown[0]!r}, only {', '.join(known)}. {CHOOSING}")


def check_embedder(model: ModelName) -> None:
    if model.provider not in EMBEDDERS:
        raise InputError(
            f"{model} cannot be the embedder. Set SEMIONT_JOBS_EMBEDDER to local:NAME, or to "
            "openai:NAME with "
            "OPENAI_BASE_URL for any compatible server, Ollama's /v1 too"
        )


def open_client(model: ModelName, *, embeds: bool = False) -> ModelClient:
    """Blocks while the provider's SDK is imported."""
    if embeds:
        check_embedder(model)
    module = importlib.import_module(
        EMBEDDERS[model.provider] if embeds else PROVIDERS[model.provider].module, __package__
    )
    client: ModelClient = module.Client(model)
    return client
