"""How a model is named, as `PROVIDER:NAME`, and the table of providers."""

import hashlib
import os
import re
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Self

from semiont_jobs.errors import InputError

DEFAULT_MODEL = "local:dslim/bert-base-NER"
DEFAULT_EMBEDDER = "local:Xenova/all-MiniLM-L6-v2"
TRAINED = "trained"
TRAINED_NAME = r"[A-Za-z0-9][A-Za-z0-9_.-]{0,63}"
TRAINED_FORM = rf"({TRAINED_NAME})(?:@([1-9][0-9]{{0,8}}))?(?:/(.+))?"
"""A trained model's name, and perhaps its version and its project."""


@dataclass(frozen=True)
class Cloud:
    """A provider that serves other makers' models, and whose SDK can sign in without a key."""

    catalogue: str
    """Its id in the catalogue of prices."""
    sign_in: str
    """What to tell a user whose credentials are not found."""
    needs: tuple[str, ...] = ()
    """Variables that must be set. Of `A or B`, one will do."""
    library: str = ""
    """A module that it needs, from the extra that has the provider's name."""


@dataclass(frozen=True)
class Provider:
    module: str
    """The module with its `Client`, or its `Finder`. A relative name is in `inference/providers/`."""
    address_variable: str = ""
    key_variable: str | None = None
    key_hint: str = ""
    finds_spans: bool = False
    has_batches: bool = False
    """Whether `batches/` has a module of its name, with a `Batches`."""
    cloud: Cloud | None = None


PROVIDERS = {
    "anthropic": Provider(".anthropic", "ANTHROPIC_BASE_URL", "ANTHROPIC_API_KEY", has_batches=True),
    "openai": Provider(
        ".openai",
        "OPENAI_BASE_URL",
        "OPENAI_API_KEY",
        " (to any value, for a server that needs no key)",
        has_batches=True,
    ),
    "azure": Provider(
        ".azure",
        "AZURE_OPENAI_ENDPOINT",
        "AZURE_OPENAI_API_KEY",
        cloud=Cloud(
            "azure",
            "Set AZURE_OPENAI_API_KEY, or sign in as AZURE_TOKEN_CREDENTIALS says",
            (
                "AZURE_OPENAI_ENDPOINT",
                "AZURE_OPENAI_API_KEY or AZURE_OPENAI_AD_TOKEN or AZURE_TOKEN_CREDENTIALS",
            ),
        ),
    ),
    "bedrock": Provider(
        ".claude_clouds",
        "ANTHROPIC_BEDROCK_BASE_URL",
        "AWS_BEARER_TOKEN_BEDROCK",
        cloud=Cloud(
            "aws", "Set AWS_REGION, and AWS credentials or AWS_BEARER_TOKEN_BEDROCK", library="boto3"
        ),
    ),
    "vertex": Provider(
        ".claude_clouds",
        "ANTHROPIC_VERTEX_BASE_URL",
        cloud=Cloud(
            "google",
            "Set GOOGLE_APPLICATION_CREDENTIALS, or run `gcloud auth application-default login`",
            ("CLOUD_ML_REGION", "ANTHROPIC_VERTEX_PROJECT_ID"),
            "google.auth",
        ),
    ),
    "ollama": Provider(".ollama", "OLLAMA_HOST"),
    "local": Provider("semiont_jobs.local_models.recogniser", finds_spans=True),
    "spacy": Provider("semiont_jobs.local_models.spacy_finder", finds_spans=True),
    TRAINED: Provider("semiont_jobs.local_models.trained", finds_spans=True),
}


@dataclass(frozen=True)
class Weights:
    """What a trained model has learned, which the library holds. Those with one digest are equal."""

    digest: str
    read: Callable[[], bytes] = field(compare=False)


@dataclass(frozen=True)
class ModelName:
    provider: str
    name: str
    key: str = field(default="", repr=False, compare=False)
    """A tenant's own key, or "" for the configured one."""
    weights: Weights | None = field(default=None, repr=False, compare=False)
    """Those of a trained model, once the library has pinned it to a version."""

    @classmethod
    def parse(cls, text: str) -> Self:
        provider, _, name = (part.strip() for part in text.partition(":"))
        if provider.lower() == "spacy" and name and _is_folder(name):
            # A worker has another working directory.
            name = str(Path(name).absolute())
        if provider.lower() not in PROVIDERS or not re.fullmatch(r".{1,300}", name) or not name.isprintable():
            forms = ", ".join(f"{known}:NAME" for known in PROVIDERS)
            raise InputError(f"unknown model {text[:60]!r}; write one of {forms}")
        model = cls(provider.lower(), name)
        if not (model.served and model.underlying):
            raise InputError(
                f"unknown model {text[:60]!r}; write {model.provider}:NAME or {model.provider}:NAME=MODEL"
            )
        if model.is_trained and not re.fullmatch(TRAINED_FORM, name):
            raise InputError(f"unknown model {text[:60]!r}; write trained:NAME[@VERSION][/PROJECT]")
        return model

    @property
    def cloud(self) -> Cloud | None:
        return PROVIDERS[self.provider].cloud

    @property
    def address(self) -> str:
        """The address of its server. Empty for the provider's own."""
        return os.environ.get(PROVIDERS[self.provider].address_variable, "").strip()

    @property
    def account(self) -> str:
        """What stands for a tenant's key in records and messages. Empty for the configured key."""
        return self.key and hashlib.sha256(self.key.encode()).hexdigest()[:12]

    @property
    def at_account(self) -> str:
        """Its name in the records that each account has for itself."""
        return f"{self}@{self.account}" if self.key else str(self)

    @property
    def served(self) -> str:
        """What its server calls it. At a cloud, `NAME=MODEL` gives a deployment's or an ARN's model."""
        return self.name.partition("=")[0].strip() if self.cloud else self.name

    @property
    def underlying(self) -> str:
        """What its maker calls it, which gives its family, price and window."""
        return self.name.rpartition("=")[2].strip() if self.cloud else self.name

    @property
    def is_local(self) -> bool:
        """Whether it runs in this process, at no price and under no shared limit."""
        return self.provider in ("local", "spacy", TRAINED)

    @property
    def is_trained(self) -> bool:
        return self.provider == TRAINED

    @property
    def finds_spans(self) -> bool:
        """Whether it gives offsets itself, and is no language model."""
        return PROVIDERS[self.provider].finds_spans

    def __str__(self) -> str:
        return f"{self.provider}:{self.name}"


def check_trained_name(name: str) -> None:
    if not re.fullmatch(TRAINED_NAME, name):
        raise InputError(
            f"{name[:80]!r} cannot name a model. Use up to 64 of A-Z, a-z, 0-9, '_', '.' and '-', and begin "
            "with a letter or a digit"
        )


def _is_folder(name: str) -> bool:
    try:
        return (Path(name) / "meta.json").is_file()
    except OSError:
        return False
