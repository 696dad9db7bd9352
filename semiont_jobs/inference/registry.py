"""Checking that a model can do a job, and opening its client or finder. Importing this loads no SDK."""

import importlib.util
import os
from collections.abc import Sequence
from contextlib import suppress

from semiont_jobs.batches.interface import Batches
from semiont_jobs.coordination.store import InProcess, SharedStore
from semiont_jobs.errors import InputError
from semiont_jobs.inference.client import ModelClient, SpanFinder
from semiont_jobs.inference.lessons import Lessons
from semiont_jobs.model_name import DEFAULT_MODEL, PROVIDERS, ModelName
from semiont_jobs.settings import LEAST
from semiont_jobs.wire import JobWarning

EMBEDDERS = {"local": ".local.embedder", "openai": ".providers.embeddings"}
BATCHES = {"anthropic": ".providers.anthropic_batches", "openai": ".providers.openai_batches"}
CHOOSING = (
    "Name a language model with --model or SEMIONT_JOBS_MODEL: anthropic:NAME, openai:NAME or ollama:NAME"
)


def variable(name: str) -> str:
    return os.environ.get(name, "").strip()


def address_of(model: ModelName) -> str:
    return variable(PROVIDERS[model.provider].address_variable)


def require_extra(model: ModelName, module: str) -> None:
    with suppress(ModuleNotFoundError):
        if importlib.util.find_spec(module):
            return
    raise InputError(f"{model} needs an extra: pip install 'semiont-jobs[{model.provider}]'")


def api_key(model: ModelName) -> str:
    """Empty if it can do without. Raises if anything that a call needs is not set or installed."""
    provider = PROVIDERS[model.provider]
    key = variable(provider.key_variable or "")
    if cloud := provider.cloud:
        if unset := [need for need in cloud.needs if not any(map(variable, need.split(" or ")))]:
            raise InputError(f"{model} needs a setting: set {', and '.join(unset)}")
        if cloud.library:
            require_extra(model, cloud.library)
    elif provider.key_variable and not key:
        raise InputError(f"{model} needs a key: set {provider.key_variable}{provider.key_hint}")
    if not (key.isascii() and key.isprintable()):
        raise InputError(f"{provider.key_variable} holds a character that no key has. Copy the key again")
    return key


def check_ability(model: ModelName, entity_types: Sequence[str] | None) -> None:
    """Raise unless the model can find these types. None stands for a job that needs a language model."""
    if not model.finds_spans:
        return
    if entity_types is None:
        raise InputError(f"{model} only finds names, and this job needs a language model. {CHOOSING}")
    from semiont_jobs.local_models.labels import is_of_type, known_types, type_of
    from semiont_jobs.local_models.spacy_pipelines import pipeline

    if model.provider == "spacy":
        found = pipeline(model.name)
        known = found.types
        unknown = [name for name in entity_types if not any(is_of_type(one, name) for one in found.labels)]
    else:
        known = known_types(model.name)
        unknown = [name for name in entity_types if type_of(name) not in known]
    if unknown:
        raise InputError(f"{model} does not know {unknown[0]!r}, only {', '.join(known)}. {CHOOSING}")


def check_embedder(model: ModelName) -> None:
    if model.provider not in EMBEDDERS:
        raise InputError(
            f"{model} cannot be the embedder. Set SEMIONT_JOBS_EMBEDDER to local:NAME, or to "
            "openai:NAME with "
            "OPENAI_BASE_URL for any compatible server, Ollama's /v1 too"
        )


def check_batches(model: ModelName) -> None:
    if model.provider not in BATCHES:
        raise InputError(
            f"{model} has no batch interface. Leave --batch out, or name anthropic:NAME or openai:NAME"
        )


def open_batches(model: ModelName) -> Batches:
    batches: Batches = importlib.import_module(BATCHES[model.provider], __package__).Batches(model)
    return batches


def open_client(
    model: ModelName, *, embeds: bool = False, reasoning: str = LEAST, store: SharedStore | None = None
) -> ModelClient:
    """The model's client, which keeps what it learns in `store`. This blocks while its SDK is imported."""
    if embeds:
        check_embedder(model)
    else:
        check_ability(model, None)
    module = EMBEDDERS[model.provider] if embeds else PROVIDERS[model.provider].module
    remote = () if model.is_local else (reasoning, Lessons(model, address_of(model), store or InProcess()))
    client: ModelClient = importlib.import_module(module, __package__).Client(model, *remote)
    return client


def open_finder(model: ModelName) -> SpanFinder:
    """The model's finder of spans. This blocks while the model is downloaded and loaded."""
    finder: SpanFinder = importlib.import_module(PROVIDERS[model.provider].module, __package__).Finder(model)
    return finder


def finder_warnings(model: ModelName, text: str, source_language: str | None) -> list[JobWarning]:
    """Why this finder would read the text badly. It loads no weights."""
    from semiont_jobs.local_models.casing import casing_warnings
    from semiont_jobs.local_models.language_warning import language_warnings
    from semiont_jobs.local_models.spacy_pipelines import pipeline

    if model.provider == "spacy":
        return language_warnings(model, pipeline(model.name).language, text, source_language)
    # Another recogniser's files do not name its language, and it may have learned without capitals.
    if str(model) == DEFAULT_MODEL:
        return language_warnings(model, "en", text, source_language) + casing_warnings(text)
    return []
