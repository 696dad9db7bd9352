"""The warning for a text in a language that a finder of spans does not know."""

from semiont_jobs.language import code_name, detect_language, language_code
from semiont_jobs.local_models.spacy_pipelines import INSTALL_SPACY, PUBLISHED, download_command
from semiont_jobs.model_name import DEFAULT_MODEL, ModelName
from semiont_jobs.wire import JobWarning

EVERY_LANGUAGE = ("xx", "mul")
"""What spaCy calls a multilingual pipeline's."""
_READ_AS = {"no": "nb", "nn": "nb", "bs": "hr"}
"""Too close to tell apart reliably, and read by the same pipeline."""
_ANNOTATE = "semiont-jobs annotate FILE --entities Person,Organization,Location --model"


def language_warnings(model: ModelName, known: str, text: str, declared: str | None) -> list[JobWarning]:
    """`known` is the model's language. A `declared` language is believed, and the text not looked at."""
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
