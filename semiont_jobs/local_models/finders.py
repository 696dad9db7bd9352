"""Opening a finder of spans, and saying what it cannot find or reads badly. Importing this loads no model."""

import functools
import importlib
from collections import Counter
from collections.abc import Sequence
from typing import TYPE_CHECKING

from semiont_jobs.errors import InputError
from semiont_jobs.inference.client import SpanFinder
from semiont_jobs.inference.registry import CHOOSING, check_language_model
from semiont_jobs.language import code_name, detect_language, language_code
from semiont_jobs.local_models.labels import is_of_type, known_types, type_of
from semiont_jobs.local_models.spacy_pipelines import INSTALL_SPACY, PUBLISHED, download_command, pipeline
from semiont_jobs.model_name import DEFAULT_MODEL, PROVIDERS, ModelName, Weights
from semiont_jobs.wire import JobWarning

if TYPE_CHECKING:
    from semiont_jobs.local_models.trained import Trained

LOADED_AT_ONCE = 32
"""How many trained models a process keeps."""
FEWEST_WORDS = 8
"""A shorter text may have no capitals because it has no sentence and no name."""
EVERY_LANGUAGE = ("xx", "mul")
"""What spaCy calls a multilingual pipeline's."""
_READ_AS = {"no": "nb", "nn": "nb", "bs": "hr"}
"""Languages that are too close to another to tell apart reliably, and are read by its pipeline."""
_TRAIN_ANOTHER = "Train another model on documents in that language, or use a language model"
_ANNOTATE = "semiont-jobs annotate FILE --entities Person,Organization,Location --model"


def check_ability(model: ModelName, entity_types: Sequence[str] | None) -> None:
    """Raise unless the model can find these types. None stands for a job that needs a language model."""
    if not model.finds_spans:
        return
    if entity_types is None:
        check_language_model(model)
        return
    if model.provider == "spacy":
        found = pipeline(model.name)
        known = found.types
        unknown = [name for name in entity_types if not any(is_of_type(one, name) for one in found.labels)]
    elif model.is_trained:
        if not entity_types:
            return
        trained = trained_of(model)
        known = (*trained.types, *trained.untaught)
        unknown = [name for name in entity_types if not trained.knows(name)]
    else:
        known = known_types(model.name)
        unknown = [name for name in entity_types if type_of(name) not in known]
    if unknown:
        way_out = (
            f"{CHOOSING}. Or name trained:NAME, which `semiont-jobs train NAME` learns from your reviews"
        )
        if unknown[0] in ("DATE", "MONEY"):
            way_out = f"For the built-in type, write {unknown[0].capitalize()}"
        elif model.is_trained:
            way_out = f"Train it again with that type, or {CHOOSING[0].lower()}{CHOOSING[1:]}"
        raise InputError(f"{model} does not know {unknown[0]!r}, only {', '.join(known)}. {way_out}")


def open_finder(model: ModelName) -> SpanFinder:
    """The model's finder of spans. This blocks while the model is downloaded and loaded."""
    module = importlib.import_module(PROVIDERS[model.provider].module)
    finder: SpanFinder = module.Finder(trained_of(model) if model.is_trained else model)
    return finder


def trained_of(model: ModelName) -> "Trained":
    """What a pinned model has learned. A process reads each version once."""
    assert model.weights
    return _trained(model.weights)


@functools.lru_cache(LOADED_AT_ONCE)
def _trained(weights: Weights) -> "Trained":
    from semiont_jobs.local_models.trained import Trained

    return Trained.from_bytes(weights.read())


def finder_warnings(model: ModelName, text: str, source_language: str | None) -> list[JobWarning]:
    """Why this finder would read the text badly. It loads no weights."""
    if model.provider == "spacy":
        return language_warnings(model, pipeline(model.name).language, text, source_language)
    if model.is_trained:
        language = trained_of(model).language
        return language_warnings(model, language, text, source_language) if language else []
    # Another recogniser's files do not name its language, and it may have learned without capitals.
    if str(model) == DEFAULT_MODEL:
        return language_warnings(model, "en", text, source_language) + casing_warnings(text)
    return []


def language_warnings(model: ModelName, known: str, text: str, declared: str | None) -> list[JobWarning]:
    """Warn if the text is not in the model's `known` language. A `declared` language is not checked."""
    if known in EVERY_LANGUAGE or not text or text.isspace():
        return []
    language = (declared and language_code(declared)) or detect_language(text)
    if language is None or _READ_AS.get(language, language) == _READ_AS.get(known, known):
        return []
    way_out = _TRAIN_ANOTHER if model.is_trained else _way_out(_READ_AS.get(language, language))
    message = (
        f"the text is in {code_name(language)}, and {model} knows only {code_name(known)}, "
        f"so many names will be wrong or missed. {way_out}"
    )
    return [JobWarning(code="language-unknown-to-model", message=message)]


def _way_out(language: str) -> str:
    if language == "en":
        return f"Use the default model: {_ANNOTATE} {DEFAULT_MODEL}"
    if name := PUBLISHED.get(language):
        return (
            f"Use a spaCy pipeline: {INSTALL_SPACY} && {download_command(name)} && {_ANNOTATE} spacy:{name}"
        )
    return f"Use a language model: {_ANNOTATE} anthropic:claude-haiku-4-5 (or openai:NAME, or ollama:NAME)"


def casing_warnings(text: str) -> list[JobWarning]:
    """A warning if the text is in a script that has capitals, and has none."""
    if not text.islower() or len(text.split(maxsplit=FEWEST_WORDS)) < FEWEST_WORDS:
        return []
    letters = {letter: count for letter, count in Counter(text).items() if letter.isalpha()}
    # Unicode calls Georgian letters lower case, but they have no form for the start of a name.
    small = sum(count for letter, count in letters.items() if letter.title() != letter)
    if 2 * small <= sum(letters.values()):
        return []
    message = (
        "the text has no capital letters, so the local model will miss most names. Use a copy that has its "
        "capitals, or name a language model with --model, for example ollama:NAME or anthropic:NAME"
    )
    return [JobWarning(code="no-capitals", message=message)]
