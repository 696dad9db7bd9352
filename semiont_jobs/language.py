"""Languages: detecting a text's, and reading a BCP 47 tag. Their data is loaded on first use."""

import functools
import threading
from collections.abc import Callable

import regex

SAMPLES = 12
SAMPLE_CHARACTERS = 400
"""A long text is judged by this many stretches of this length, spread evenly over it."""
MIN_BYTES = 60
"""The least prose to judge by. In bytes, because a character of Chinese says more than a letter does."""
MIN_CONFIDENCE = 0.7

_WORDS = "the and that with this from which were have been they their would she his you are not it its there"
_ENGLISH = frozenset(_WORDS.split())
"""Words that are frequent in English, and rare in other languages."""
_ENGLISH_SHARE = 0.1
_CODES = {"yue": "zh", "wuu": "zh", "arz": "ar", "ary": "ar", "pcm": "en"}
"""Varieties that have no two-letter code."""

_ADDRESS = regex.compile(r"(?<![!-~])[!-~]*[/@_=\\][!-~]*")
_PHRASE = regex.compile(
    r"[\p{L}\p{M}'’-]++(?:[ \xa0][\p{L}\p{M}'’-]++){3,}"
    r"|[\p{Han}\p{Hiragana}\p{Katakana}ー\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}]{7,}"
)
_loading = threading.Lock()

_SECOND_NAME_IS_USUAL = {"bn", "dv", "ht", "ky", "or", "os", "pa", "ps", "ug"}
"""The IANA registry lists an older name first for these, as Panjabi before Punjabi."""
_QUALIFIER = regex.compile(r"^Modern |^Han \(| variant\)$|, .*| \(.*\)$")
"""What the registry adds to a name, as in "Modern Greek (1453-)" and "Han (Simplified variant)"."""


def language_code(tag: str) -> str | None:
    """The tag's language, as `de` for `de-AT`, `DE` or `deu`. None for a tag that names no one language."""
    from langcodes.data_dicts import LANGUAGE_REPLACEMENTS, NORMALIZED_MACROLANGUAGES

    code = tag.replace("_", "-").partition("-")[0].lower()
    if len(code) > 2:
        code = LANGUAGE_REPLACEMENTS.get(code, code).partition("-")[0]
        code = NORMALIZED_MACROLANGUAGES.get(code, code)
    return None if len(code) > 3 or code in ("und", "mul", "zxx") else code


def likely_region(code: str) -> str:
    """The region where a language is most used, or `ZZ` if that is not known."""
    from langcodes.data_dicts import LIKELY_SUBTAGS

    return LIKELY_SUBTAGS.get(code, "ZZ").rpartition("-")[2]


def code_name(code: str) -> str:
    """The English name of a bare language code, or the code itself if it has none."""
    from language_tags import tags

    if not (language := tags.language(code)):
        return code
    return _QUALIFIER.sub("", language.description[1 if code in _SECOND_NAME_IS_USUAL else 0])


def language_name(tag: str) -> str:
    """The English name of a tag, such as "Portuguese (Brazil)", or the tag itself if it has none."""
    from langcodes import Language, tag_is_valid
    from language_tags import tags

    if not tag_is_valid(tag):
        return tag
    parsed = Language.get(tag)
    if not parsed.language or not (language := tags.language(parsed.language)):
        return tag
    script, region = parsed.script, parsed.territory
    if region and not language.script:
        # For a language with several scripts the region implies one: zh-TW is written in Traditional.
        script = parsed.maximize().script
    if not region and parsed.language != tag.lower().partition("-")[0]:
        # An alias such as `deu` names its likely region too. Kept answers are found by that wording.
        region = parsed.maximize().territory
    subtags = filter(None, (tags.type(script or "", "script"), tags.region(region or "")))
    details = ", ".join(_QUALIFIER.sub("", subtag.description[0]) for subtag in subtags)
    return code_name(parsed.language) + (f" ({details})" if details else "")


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
