"""Checking that a model can do a job, and opening its client. Importing this loads no SDK."""

import importlib.util
import os
from contextlib import suppress

from semiont_jobs.coordination.store import InProcess, SharedStore
from semiont_jobs.errors import InputError
from semiont_jobs.inference.client import ModelClient
from semiont_jobs.inference.refusals import Refusals
from semiont_jobs.model_name import PROVIDERS, ModelName
from semiont_jobs.settings import LEAST

EMBEDDERS = {"local": "semiont_jobs.local_models.embedder", "openai": ".embeddings"}
CHOOSING = (
    "Name a language model with --model or SEMIONT_JOBS_MODEL: anthropic:NAME, openai:NAME or ollama:NAME"
)


def variable(name: str) -> str:
    return os.environ.get(name, "").strip()


def require_extra(model: ModelName, module: str) -> None:
    with suppress(ModuleNotFoundError):
        if importlib.util.find_spec(module):
            return
    raise InputError(f"{model} needs an extra: pip install 'semiont-jobs[{model.provider}]'")


def api_key(model: ModelName) -> str:
    """The model's key, or "" if it needs none. Raises if anything that a call needs is missing."""
    provider = PROVIDERS[model.provider]
    key = model.key or variable(provider.key_variable or "")
    if cloud := provider.cloud:

        def is_given(name: str) -> bool:
            return bool(key if name == provider.key_variable else variable(name))

        if unset := [need for need in cloud.needs if not any(map(is_given, need.split(" or ")))]:
            raise InputError(f"{model} needs a setting: set {', and '.join(unset)}")
        if cloud.library:
            require_extra(model, cloud.library)
    elif provider.key_variable and not key:
        raise InputError(f"{model} needs a key: set {provider.key_variable}{provider.key_hint}")
    if not (key.isascii() and key.isprintable()):
        raise InputError(f"{provider.key_variable} holds a character that no key has. Copy the key again")
    return key


def key_headers(model: ModelName, custom_headers: str) -> dict[str, str]:
    """Put a tenant's key in place of any that the SDK's variable of custom headers would send instead."""
    forms = {"authorization": f"Bearer {model.key}", "x-api-key": model.key, "api-key": model.key}
    names = (line.partition(":")[0].strip() for line in variable(custom_headers).splitlines())
    return {name: forms[name.lower()] for name in names if model.key and name.lower() in forms}


def check_language_model(model: ModelName) -> None:
    if model.finds_spans:
        raise InputError(f"{model} only finds names, and this job needs a language model. {CHOOSING}")


def check_embedder(model: ModelName) -> None:
    if model.provider not in EMBEDDERS:
        raise InputError(
            f"{model} cannot be the embedder. Set SEMIONT_JOBS_EMBEDDER to local:NAME, or to "
            "openai:NAME with OPENAI_BASE_URL for any compatible server, Ollama's /v1 too"
        )


def check_batches(model: ModelName) -> None:
    if not PROVIDERS[model.provider].has_batches:
        raise InputError(
            f"{model} has no batch interface. Leave --batch out, or name anthropic:NAME or openai:NAME"
        )


def open_client(
    model: ModelName, *, embeds: bool = False, reasoning: str = LEAST, store: SharedStore | None = None
) -> ModelClient:
    """The model's client, which keeps what it learns in `store`. This blocks while its SDK is imported."""
    if embeds:
        check_embedder(model)
    else:
        check_language_model(model)
    module = EMBEDDERS[model.provider] if embeds else PROVIDERS[model.provider].module
    remote = () if model.is_local else (reasoning, Refusals(model, model.address, store or InProcess()))
    client: ModelClient = importlib.import_module(module, "semiont_jobs.inference.providers").Client(
        model, *remote
    )
    return client
