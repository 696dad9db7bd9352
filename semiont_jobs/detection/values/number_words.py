"""Numbers that are written in words, read by text2num."""

from collections.abc import Iterator
from decimal import Decimal
from typing import Any

import regex
from text_to_num import Token, find_numbers

LANGUAGES = frozenset({"da", "de", "en", "es", "fr", "it", "nl", "pt"})

_TOKEN = regex.compile(r"\p{L}++(?:-\p{L}++)*+|\n[^\S\n]*+\n|\d++|\S")
_NOT_WHOLE_BEFORE = regex.compile(
    r"(?i)(?<=\b(?:(?:half|quarters?)(?: of)?(?: an?)?|halbe|demi|medio"
    r"|several|few|many|no|per|pour|por)[\s-])"
)
_NOT_WHOLE_AFTER = regex.compile(
    r"(?i)\s(?:and (?:a|one|three)[ -](?:half|third|quarter)|half|thirds?|quarters|fourths?|fifths?|tenths?"
    r"|et demie?|y medi[oa]|another|dozen)\b"
)
_NEEDS_A_COUNT = regex.compile(r"(?i)hundred|thousand|[mb]il+[ij]?[oaóõh]|trillion")
_ARTICLE = regex.compile(r"(?i)(?<=\b(an?|eine[mnr]?|een|en)\s)")
_NO_NUMBERS = frozenset({"o", "oh", "nought", "neuf"})


class _Word(Token):  # type: ignore[misc]
    def __init__(self, word: str) -> None:
        # text2num panics at half of a surrogate pair.
        self.word = word.encode(errors="replace").decode()

    def text(self) -> str:
        return self.word


def cardinals(text: str, language: str | None) -> Iterator[tuple[int, int, Decimal]]:
    """The start, end and value of each run of words that is a whole number or a decimal."""
    tokens = list(_TOKEN.finditer(text))
    found = _find([token[0] for token in tokens], language)
    for at, one in enumerate(found):
        start, end, first = tokens[one.start].start(), tokens[one.end - 1].end(), tokens[one.start][0]
        if one.is_ordinal or not regex.fullmatch(r"(?:0|[1-9]\d*)(?:[.,]\d+)?", one.text):
            continue
        # Numbers that touch are a year, a time or a list of digits, as "nineteen ninety-eight" is.
        before, after = found[at - 1] if at else None, found[at + 1] if at + 1 < len(found) else None
        if before and before.end == one.start and not before.is_ordinal:
            continue
        if after and after.start == one.end and not after.is_ordinal and one.text.isdigit():
            continue
        if _NEEDS_A_COUNT.match(first):
            if not (article := _ARTICLE.match(text, start)):
                continue
            start = article.start(1)
        if not (
            text[start:end].lower() in _NO_NUMBERS
            or _NOT_WHOLE_BEFORE.match(text, start)
            or _NOT_WHOLE_AFTER.match(text, end)
        ):
            yield start, end, Decimal(one.text.replace(",", "."))


def ordinal(words: str, language: str | None) -> str | None:
    """The figure for words such as "twenty-first"."""
    found = _find(words.split(), language)
    is_whole = len(found) == 1 and (found[0].start, found[0].end) == (0, len(words.split()))
    return str(int(found[0].value)) if is_whole and found[0].is_ordinal else None


def _find(words: list[str], language: str | None) -> list[Any]:
    if language and language not in LANGUAGES:
        return []
    return list(find_numbers([_Word(word) for word in words], language or "en", 0))
