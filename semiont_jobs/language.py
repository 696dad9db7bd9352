"""Telling which language a text is in."""

import functools
import threading
from collections.abc import Callable

import regex

SAMPLES = 12
SAMPLE_CHARACTERS = 400
"""A long text is judged by this many stretches of this length, spread evenly over it."""
MIN_BYTES = 60
"""Of ordinary words. Bytes, because a character of Chinese says more than a letter does."""
MIN_CONFIDENCE = 0.7

_ENGLISH = frozenset(
    regex.split(
        " ",
        "the and that with this from which were have been they their would she his you are not it its there",
    )
)
"""Frequent in English, and rare in other languages."""
_ENGLISH_SHARE = 0.1
_CODES = {"yue": "zh", "wuu": "zh", "arz": "ar", "ary": "ar", "pcm": "en"}
"""Varieties that have no two-letter code."""

_ADDRESS = regex.compile(r"(?<![!-~])[!-~]*[/@_=\\][!-~]*")
_PHRASE = regex.compile(
    r"[\p{L}\p{M}'’-]++(?:[ \xa0][\p{L}\p{M}'’-]++){3,}"
    r"|[\p{Han}\p{Hiragana}\p{Katakana}ー\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}]{7,}"
)
_loading = threading.Lock()


def detect_language(text: str) -> str | None:
    """The ISO 639-1 code of the text's main language, or None if it has too little prose to tell."""
    words = _ordinary_words(_sample(text))
    prose = " ".join(words)
    if len(prose.encode()) < MIN_BYTES or len(set(prose)) < 10:
        return None
    if sum(len(word) + 1 for word in words if word in _ENGLISH) >= _ENGLISH_SHARE * len(prose):
        return "en"
    with _loading:
        classify = _classifier()
    code, confidence = classify(prose)
    code = _CODES.get(code, code)
    return code if confidence >= MIN_CONFIDENCE and len(code) == 2 else None


def _sample(text: str) -> str:
    if len(text) <= SAMPLES * SAMPLE_CHARACTERS:
        return text
    step = len(text) // SAMPLES
    return "\n".join(text[start : start + SAMPLE_CHARACTERS] for start in range(0, step * SAMPLES, step))


def _ordinary_words(text: str) -> list[str]:
    """The words of running text, less the names: a list of Polish names is not a Polish text."""
    words: list[str] = []
    for phrase in _PHRASE.findall(_ADDRESS.sub("\n", text)):
        found = phrase.split()
        if phrase.isupper():
            # Names cannot be told by their case here, but few are as long as a clause.
            words += phrase.lower().split() if len(found) >= 7 else []
        elif 3 * len(ordinary := [word for word in found if not word[0].isupper()]) > len(found):
            words += ordinary
    return words


@functools.cache
def _classifier() -> Callable[[str], tuple[str, float]]:
    from py3langid.langid import MODEL_FILE, LanguageIdentifier

    classify: Callable[[str], tuple[str, float]]
    classify = LanguageIdentifier.from_model_file(MODEL_FILE, norm_probs=True).classify
    return classify
