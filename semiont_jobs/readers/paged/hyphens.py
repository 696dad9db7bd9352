"""Whether a hyphen at a line's end belongs to the word."""

import functools
import re
from collections.abc import Container, Sequence

_WORD = re.compile(r"[^\W\d_]+")
_COMPOUND = re.compile(r"(?<![^\W\d_])([^\W\d_]+)[-\u2010](?=([^\W\d_]+))")
_BROKEN = re.compile(r"(?<![^\W_])([^\W_]+)[-\u2010]\Z")
_REST = re.compile(r"[^\W_]+")
_CONJUNCTIONS = ("and", "or", "und", "oder")
_PARTICLES = ("in", "of", "to", "on", "up", "off", "out", "the", "law", "art", "old", "day", "run", "end")
_ENGLISH = frozenset({"the", "and", "of", "with", "is", "was", "that", "by", "for", "from", "to", "at"})
# A capital may begin a name that no dictionary has, such as Love-lace, so there only these keep the hyphen.
_OPENERS = re.compile(
    r"well|self|half|long|short|high|low|full|part|non|(twen|thir|for|fif|six|seven|eigh|nine)ty"
)
_CLOSERS = re.compile(r"based|owned|led|born|backed|made|style|speaking|funded|run|era|related|like")


@functools.cache
def _dictionary() -> Container[str]:
    from spellchecker import SpellChecker

    words: Container[str] = SpellChecker(language="en").word_frequency.dictionary
    return words


class Hyphens:
    """Decides by how the document spells the word elsewhere, and else, for English, by a dictionary."""

    def __init__(self, lines: Sequence[str]) -> None:
        self._words: set[str] = set()
        self._compounds: set[tuple[str, str]] = set()
        for line in map(str.casefold, lines):
            self._words.update(_WORD.findall(line))
            if "-" in line or "\u2010" in line:
                self._compounds.update(_COMPOUND.findall(line))
        # A long text in another language may well quote a few of those words.
        self._is_english = len(self._words & _ENGLISH) >= min(9, 1 + len(self._words) // 30)

    def unbroken(self, line: str, following: str) -> str | None:
        """The line as it runs on into the next, or None if it does not end in mid-word."""
        if line[-1] not in "-\u2010" or not (broken := _BROKEN.search(line)):
            return None
        if not (rest := _REST.match(following)):
            return None
        first, second = broken[1], rest[0]
        whole = (first + second).casefold()
        if not whole.isalpha() or (first.casefold(), second.casefold()) in self._compounds:
            return line
        if not second[0].islower():
            is_one = first.isupper() and second.isupper() and self._is_word(whole)
            return line[:-1] if is_one else line
        if self._is_word(whole):
            return line[:-1]
        if second in _CONJUNCTIONS and following[len(second) :].startswith(" "):
            return None  # as in "pre- and post-war"
        return line if self._is_compound(first, second) else line[:-1]

    def _is_word(self, word: str) -> bool:
        return word in self._words or (self._is_english and word in _dictionary())

    def _is_compound(self, first: str, second: str) -> bool:
        if not self._is_english or second not in _dictionary():
            return False
        if _OPENERS.fullmatch(first.casefold()) or _CLOSERS.fullmatch(second):
            return True
        return first.islower() and first in _dictionary() and (len(second) > 3 or second in _PARTICLES)
