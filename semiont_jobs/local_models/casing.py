"""The warning for text that a recogniser which relies on capitals cannot read."""

from collections import Counter

from semiont_jobs.wire import JobWarning

FEWEST_WORDS = 8
"""A shorter text may have no capitals because it has no sentence and no name."""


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
