"""Sharing out a document's passages among its pieces, so that density holds however the text is cut."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import TypeVar

import regex

from semiont_jobs.detection.pieces import Piece

WORDS = 2000
"""Density is passages for every so many words."""

# Chinese and Japanese words average two characters, and Thai and Khmer ones about five.
_WORD = regex.compile(
    r"[\p{Han}\p{Hiragana}\p{Katakana}]{1,2}|\p{Line_Break=SA}{1,5}|[^\s\p{Han}\p{Hiragana}\p{Katakana}\p{Line_Break=SA}]+"
)

T = TypeVar("T")


@dataclass(frozen=True)
class Density:
    passages: float
    is_limit: bool
    """Whether it is enforced, as one that the user chose is. A default is only an aim."""

    def over(self, text: str) -> "Quota":
        aim = self.passages * sum(1 for _ in _WORD.finditer(text)) / WORDS
        return Quota(len(text), max(1, aim), max(1, self.passages, aim) if self.is_limit else None)


@dataclass(frozen=True)
class Quota:
    """Passages for a whole text. Shares are differences of a running total, so any cut adds up to it."""

    length: int
    aim: float
    limit: float | None

    def sentence(self, piece: Piece) -> str:
        aim = self._share(self.aim, piece)
        return f" Choose about {aim}." if aim else " Choose one at most, and only if it stands out."

    def most(self, piece: Piece) -> int | None:
        return None if self.limit is None else self._share(self.limit, piece)

    def trim(self, passages: Sequence[T], piece: Piece) -> Sequence[T]:
        """Drop the passages over the piece's limit, so that those kept are spread over it."""
        most = self.most(piece)
        if most is None or len(passages) <= most:
            return passages
        return [passages[number * len(passages) // most] for number in range(most)]

    def _share(self, total: float, piece: Piece) -> int:
        return round(total * piece.end / self.length) - round(total * piece.start / self.length)
