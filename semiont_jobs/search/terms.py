"""From a text to the terms of the keyword index. A change to the terms needs a migration that rebuilds it.

A term is a stem behind the two letters of its stemmer, so that it matches only in that language. It has
letters, marks and digits only, so that nothing in a query can be an operator.
"""

import itertools
import threading
import unicodedata
import zlib
from collections.abc import Sequence
from typing import Any, NamedTuple

import regex

from semiont_jobs.wire import JsonObject

LONGEST_WORD = 60
SEAM_WORDS = 3
DRAWS = 2**30
BY_SCRIPT = "xx"
"""The stemmer for a language that is not known, or that Snowball lacks."""

_SNOWBALL = {
    *("ar", "ca", "cs", "da", "de", "el", "en", "eo", "es", "et", "eu", "fa", "fi", "fr", "ga", "hi", "hu"),
    *("hy", "id", "it", "lt", "ne", "nl", "no", "pl", "pt", "ro", "ru", "sr", "sv", "ta", "tr", "yi"),
}
_RELATIVES = {"bs": "sr", "hr": "sr", "gl": "pt", "ms": "id", "nb": "no", "nn": "no"}
_SCRIPTS = regex.compile(
    r"(?<ru>\p{Cyrillic})|(?<el>\p{Greek})|(?<ar>\p{Arabic})|(?<hi>\p{Devanagari})|(?<en>)"
)
_UNSPACED = r"[\p{Han}\p{Hiragana}\p{Katakana}\u30fc\p{Hangul}\p{Line_Break=SA}]"
_WORD = regex.compile(rf"{_UNSPACED}|[[\p{{L}}\p{{M}}\p{{N}}]--{_UNSPACED}]+", regex.V1)
_TYPED_WORD = regex.compile(
    rf"{_UNSPACED}\p{{M}}*|[[\p{{L}}\p{{M}}\p{{N}}\u00ad\u200d]--{_UNSPACED}]+", regex.V1
)
_CHARACTER = regex.compile(_UNSPACED)
# Accents, the vowel signs of Hebrew and Arabic, and what is not seen. Stemmers need the letter й.
_IGNORED = regex.compile(
    r"(?!(?<=и)\u0306)[\u0300-\u036f\u0591-\u05bd\u05bf\u05c1\u05c2\u05c7\u0640\u064b-\u065f\u0670\u00ad\u200d]"
)
_stemmers = threading.local()


class Passage(NamedTuple):
    start: int
    """Where its own range starts in the resource."""
    text: str
    own_end: int
    """Where its own range ends in the text, which goes on with the overlap."""


def words_of(text: str) -> list[str]:
    """Return the words, without case or accents. In a script without spaces, each character is one."""
    plain = _IGNORED.sub("", unicodedata.normalize("NFKD", text).casefold())
    plain = unicodedata.normalize("NFC", plain).replace("ı", "i").replace("đ", "d")
    return [word[:LONGEST_WORD] for word in _WORD.findall(plain)]


def placed_words(text: str) -> list[tuple[str, int, int]]:
    """Return the words as `words_of` does, each with its start and end in the text."""
    return [(word, *typed.span()) for typed in _TYPED_WORD.finditer(text) for word in words_of(typed[0])]


def is_character(word: str) -> bool:
    """Return whether it is one character of a script without spaces."""
    return len(word) == 1 and _CHARACTER.match(word) is not None


def with_pairs(words: Sequence[str]) -> list[str]:
    """Return the words, and between two characters of a script without spaces, their pair."""
    paired = [*words[:1]]
    for before, word in itertools.pairwise(words):
        if is_character(word) and is_character(before):
            paired.append(before + word)
        paired.append(word)
    return paired


def stemmer_for(language: str) -> str:
    return language if language in _SNOWBALL else _RELATIVES.get(language, BY_SCRIPT)


def terms_of(words: Sequence[str], stemmer: str) -> list[str]:
    if stemmer == BY_SCRIPT:
        scripts = (match.lastgroup for word in words if (match := _SCRIPTS.match(word)))
        stems = [_snowball(str(script)).stemWord(word) for script, word in zip(scripts, words, strict=True)]
    else:
        stems = _snowball(stemmer).stemWords(words)
    return [stemmer + (stem or word) for stem, word in zip(stems, words, strict=True)]


def seam_term(words: Sequence[str]) -> str:
    """Make a term of a chunk's last own word and the next few, which any phrase that runs past it has."""
    return f"zz{zlib.crc32(' '.join(words).encode()):x}"


def term_rows(resource_id: str, passages: Sequence[Passage]) -> list[JsonObject]:
    """Return the values of `chunk_terms` for neighbouring chunks."""
    from semiont_jobs.language import detect_language

    languages = [detect_language(one.text) for one in passages]
    around = None if all(languages) else detect_language("\n".join(one.text for one in passages))
    rows = []
    for (start, text, own_end), detected in zip(passages, languages, strict=True):
        language, words = detected or around or "", words_of(text)
        terms = terms_of(with_pairs(words), stemmer_for(language))
        last = max(0, len(words_of(text[:own_end])) - 1)
        # The text's last word may be cut short.
        seam = seam_term(words[last:-1][:SEAM_WORDS] or words[last : last + 1])
        draw = zlib.crc32(f"{resource_id} {start}".encode()) % DRAWS
        rows.append(
            {"language": language, "length": len(terms), "draw": draw, "words": " ".join([*terms, seam])}
        )
    return rows


def as_tsvector(words: str) -> str:
    """Write terms with their positions, as PostgreSQL reads them without a parser of its own."""
    return " ".join(f"'{term}':{at}" for at, term in enumerate(words.split(), 1))


def _snowball(language: str) -> Any:
    """Return this thread's stemmer, since one cannot be shared."""
    if language not in (own := vars(_stemmers)):
        import Stemmer

        own[language] = Stemmer.Stemmer(language)
    return own[language]
