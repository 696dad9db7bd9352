"""How a model is named, as `PROVIDER:NAME`, and the table of providers."""

import re
from dataclasses import dataclass
from pathlib import Path
from typing import Self

from semiont_jobs.errors import InputError

DEFAULT_MODEL = "local:dslim/bert-base-NER"

DEFAULT_EMBEDDER = "local:Xenova/all-MiniLM-L6-v2"


@dataclass(frozen=True)
class Provider:
    module: str
    """In `inference/`. It has a `Client`, or a `Finder` if the provider finds spans."""
    address_variable: str = ""
    key_variable: str | None = None
    key_hint: str = ""
    finds_spans: bool = False


PROVIDERS = {
    "anthropic": Provider(".providers.anthropic", "ANTHROPIC_BASE_URL", "ANTHROPIC_API_KEY"),
    "openai": Provider(
        ".providers.openai",
        "OPENAI_BASE_URL",
        "OPENAI_API_KEY",
        " (to any value, for a server that needs no key)",
    ),
    "ollama": Provider(".providers.ollama", "OLLAMA_HOST"),
    "local": Provider(".local.finder", finds_spans=True),
    "spacy": Provider(".local.spacy_finder", finds_spans=True),
}


@dataclass(frozen=True)
class ModelName:
    provider: str
    name: str

    @classmethod
    def parse(cls, text: str) -> Self:
        provider, _, name = (part.strip() for part in text.partition(":"))
        if provider.lower() == "spacy" and name and _is_folder(name):
            # A worker has another working directory.
            name = str(Path(name).absolute())
        if provider.lower() not in PROVIDERS or not re.fullmatch(r".{1,300}", name) or not name.isprintable():
            forms = ", ".join(f"{known}:NAME" for known in PROVIDERS)
            raise InputError(f"unknown model {text[:60]!r}; write one of {forms}")
        return cls(provider.lower(), name)

    @property
    def is_local(self) -> bool:
        """Whether it runs in this process, at no price and under no shared limit."""
        return self.provider in ("local", "spacy")

    @property
    def finds_spans(self) -> bool:
        """Whether it gives offsets itself, and is no language model."""
        return PROVIDERS[self.provider].finds_spans

    def __str__(self) -> str:
        return f"{self.provider}:{self.name}"


def _is_folder(name: str) -> bool:
    try:
        return (Path(name) / "meta.json").is_file()
    except OSError:
        return False
