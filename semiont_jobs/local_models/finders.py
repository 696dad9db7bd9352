"""Checking what a finder of spans can do, and opening it. Importing this loads no model."""

import importlib
from collections.abc import Sequence

from semiont_jobs.errors import InputError
from semiont_jobs.inference.client import SpanFinder
from semiont_jobs.inference.registry import CHOOSING, check_language_model
from semiont_jobs.model_name import DEFAULT_MODEL, PROVIDERS, ModelName
from semiont_jobs.wire import JobWarning


def check_ability(model: ModelName, entity_types: Sequence[str] | None) -> None:
    """Raise unless the model can find these types. None stands for a job that needs a language model."""
    if not model.finds_spans:
        return
    if entity_types is None:
        check_language_model(model)
        return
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


def open_finder(model: ModelName) -> SpanFinder:
    """The model's finder of spans. This blocks while the model is downloaded and loaded."""
    finder: SpanFinder = importlib.import_module(PROVIDERS[model.provider].module).Finder(model)
    return finder


def finder_warnings(model: ModelName, text: str, source_language: str | None) -> list[JobWarning]:
    """Why this finder would read the text badly. It loads no weights."""
    from semiont_jobs.local_models.spacy_pipelines import pipeline
    from semiont_jobs.local_models.text_warnings import casing_warnings, language_warnings

    if model.provider == "spacy":
        return language_warnings(model, pipeline(model.name).language, text, source_language)
    # Another recogniser's files do not name its language, and it may have learned without capitals.
    if str(model) == DEFAULT_MODEL:
        return language_warnings(model, "en", text, source_language) + casing_warnings(text)
    return []
