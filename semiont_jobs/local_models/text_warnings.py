"""Warnings for a text that a finder of spans reads badly: in another language, or without capitals."""

from collections import Counter

from semiont_jobs.language import code_name, detect_language, language_code
from semiont_jobs.local_models.spacy_pipelines import INSTALL_SPACY, PUBLISHED, download_command
from semiont_jobs.model_name import DEFAULT_MODEL, ModelName
from semiont_jobs.wire import JobWarning

FEWEST_WORDS = 8
"""A shorter text may have no capitals because it has no sentence and no name."""
EVERY_LANGUAGE = ("xx", "mul")
"""What spaCy calls a multilingual pipeline's."""
_READ_AS = {"no": "nb", "nn": "nb", "bs": "hr"}
"""Languages that are too close to another to tell apart reliably, and are read by its pipeline."""
_ANNOTATE = "semiont-jobs annotate FILE --entities Person,Organization,Location --model"


def language_warnings(model: ModelName, known: str, text: str, declared: str | None) -> list[JobWarning]:
    """Warn if the text is not in the model's `known` language. A `declared` language is not checked."""
    if known in EVERY_LANGUAGE or not text or text.isspace():
        return []
    language = (declared and language_code(declared)) or detect_language(text)
    if language is None or _READ_AS.get(language, language) == _READ_AS.get(known, known):
        return []
    message = (
        f"the text is in {code_name(language)}, and {model} knows only {code_name(known)}, "
        f"so many names will be wrong or missed. {_way_out(_READ_AS.get(language, language))}"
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
