"""Folding: one spelling for the forms of a text that read the same, and the way back to its offsets."""

import re
import unicodedata
from array import array
from bisect import bisect_left, bisect_right
from collections import defaultdict
from collections.abc import Iterator
from functools import lru_cache

import regex

from semiont_jobs.detection.words import INVISIBLE, LETTER, MARK

_DASH = r"[\p{Pd}\u2212]"
_BLANK = rf"[\s\p{{Cc}}*_{INVISIBLE}]"
_FOLDABLE = regex.compile(
    # Plain words with single spaces, which are most of a text, are passed over in one step.
    rf"[A-Za-z0-9]+(?: [A-Za-z0-9]+)*(?!{MARK})(*SKIP)(*FAIL)"
    rf"|(?P<joint>(?<=\p{{L}}{MARK}*){_BLANK}*+{_DASH}++{_BLANK}*+(?=\p{{L}}))"
    rf"|(?P<dash>{_DASH}+)|(?P<blank>{_BLANK}+)|.{MARK}+|[^ -~]|[\"`]",
    regex.V1 | regex.DOTALL,
)
_PLAIN = re.compile(r"[A-Za-z0-9]+(?: [A-Za-z0-9]+)*")
_LINE_END_HYPHEN = regex.compile(r"[-\u2010][ \t]*[\r\n]\s*")
_ONLY_INVISIBLE = regex.compile(rf"[{INVISIBLE}]+")
_AFTER_LETTER = regex.compile(rf"(?<={LETTER}{MARK}*)", regex.V1)
_LETTER = regex.compile(LETTER, regex.V1)
_QUOTE_MARKS = str.maketrans(dict.fromkeys('"`´‘’‚‛“”„‟‹›«»ʼ′「」『』＂＇', "'"))
# Their compatibility forms are other figures: 10² is not 102.
_KEPT_FORMS = ("<super>", "<sub>", "<fraction>", "<circle>")

# Indexing a text costs about as much as this many scans of it.
_SCANS_BEFORE_INDEX = 500
_GRAM = 3


class Folded:
    """A text without its differences of case, spacing, quote marks, dashes and Unicode form.

    White space and emphasis marks become one space between two words, and vanish elsewhere. A dash
    between letters vanishes too, so that a word broken at a line end is found; `has_dashes_of` then
    tells "re-sign" from "resign".
    """

    def __init__(self, original: str, *, keep_case: bool = False) -> None:
        self.dashes: set[int] = set()
        self.line_end_hyphens: set[int] = set()
        # One entry for each stretch that is not one character for one character.
        self._starts, self._ends = array("l", [-1]), array("l", [0])
        self._original_starts, self._original_ends = array("l", [0]), array("l", [0])
        self._scans = 0
        self._index: dict[str, array[int]] | None = None

        parts: list[str] = []
        done = length = 0
        for match in _FOLDABLE.finditer(original):
            start, end = match.span()
            length += start - done
            if match.lastgroup == "joint":
                form = ""
                optional = _LINE_END_HYPHEN.fullmatch(match[0])
                (self.line_end_hyphens if optional else self.dashes).add(length)
            elif match.lastgroup == "dash":
                form = "-"
            elif match.lastgroup == "blank":
                form = " " if _separates(original, start, end) else ""
            else:
                form = _fold_character(match[0], keep_case)
            if len(form) != 1 or end - start != 1:
                self._starts.append(length)
                self._ends.append(length + len(form))
                self._original_starts.append(start)
                self._original_ends.append(end)
            parts += original[done:start] if keep_case else original[done:start].lower(), form
            done, length = end, length + len(form)
        parts.append(original[done:] if keep_case else original[done:].lower())
        self.text = "".join(parts)

    def has_dashes_of(self, other: "Folded") -> bool:
        return self.dashes ^ other.dashes <= self.line_end_hyphens | other.line_end_hyphens

    def find(self, needle: str) -> Iterator[tuple[int, int]]:
        """The stretches of the original that fold to `needle`, in order."""
        for at in self._offsets(needle):
            if span := self.original(at, at + len(needle)):
                yield span

    def original(self, at: int, stop: int) -> tuple[int, int] | None:
        """The stretch of the original that folds to `text[at:stop]`, unless that splits a character."""
        start = self._original(at, bisect_right(self._starts, at) - 1)
        end = self._original(stop, bisect_left(self._starts, stop) - 1)
        return None if start is None or end is None else (start, end)

    def _original(self, offset: int, stretch: int) -> int | None:
        if offset >= self._ends[stretch]:
            return self._original_ends[stretch] + offset - self._ends[stretch]
        return self._original_starts[stretch] if offset == self._starts[stretch] else None

    def _offsets(self, needle: str) -> Iterator[int]:
        self._scans += 1
        if self._scans <= _SCANS_BEFORE_INDEX or len(needle) < _GRAM:
            return occurrences(self.text, needle)
        if self._index is None:
            self._index = defaultdict(lambda: array("I"))
            for at in range(len(self.text) - _GRAM + 1):
                self._index[self.text[at : at + _GRAM]].append(at)
        grams = [self._index.get(needle[at : at + _GRAM], ()) for at in range(len(needle) - _GRAM + 1)]
        shift = min(range(len(grams)), key=lambda at: len(grams[at]))
        return (at - shift for at in grams[shift] if at >= shift and self.text.startswith(needle, at - shift))


def occurrences(text: str, needle: str) -> Iterator[int]:
    at = text.find(needle)
    while at >= 0:
        yield at
        at = text.find(needle, at + 1)


def fold(text: str) -> str:
    return text.lower() if _PLAIN.fullmatch(text) else Folded(text).text


def _separates(text: str, start: int, end: int) -> bool:
    if _ONLY_INVISIBLE.fullmatch(text, start, end) or not _LETTER.match(text, end):
        return False
    # "3, 400" is two figures and "3,400" is one.
    between_figures = (
        start > 1 and text[start - 2].isdigit() and text[start - 1] in ".," and text[end].isdigit()
    )
    return between_figures or _AFTER_LETTER.match(text, start) is not None


@lru_cache(maxsize=16384)
def _fold_character(character: str, keep_case: bool) -> str:
    kept = unicodedata.decomposition(character[0]).startswith(_KEPT_FORMS)
    form = unicodedata.normalize("NFD" if kept else "NFKD", character.translate(_QUOTE_MARKS))
    return form if keep_case else unicodedata.normalize("NFD", form.casefold())
