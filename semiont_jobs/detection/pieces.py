"""Cutting a range of text into pieces.

Pieces own disjoint ranges, but each is shown with some of its neighbours' text. A span belongs to the
piece in which it starts, so one that lies across a seam is seen whole and marked once.
"""

import bisect
import re
import unicodedata
import zlib
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass

from semiont_jobs.checkpoint import Range
from semiont_jobs.money.tokens import CHARACTERS_PER_TOKEN, estimate_tokens

OVERLAP_TOKENS = 32
"""What is shown of each neighbour, up to an eighth of a piece."""

_SPACE = re.compile(r"\s+")
_BOUNDARIES = (
    re.compile(r"\n[^\S\n]*+\n\s*+"),
    re.compile(r"""(?<!\b[A-Z])(?<!\b[A-Z][a-z])(?<!\bMrs)[.!?]["'”’)\]]?\s++|[。！？।؟][”」』]?"""),
    re.compile(r"\n\s*+"),
    re.compile(r"\s++|[，、；]"),
)
"""Where to cut, best first: a paragraph's end, a sentence's (not after "J." or "Dr."), a line's, a word's."""


@dataclass(frozen=True)
class Piece:
    start: int
    end: int
    shown_start: int
    shown_end: int

    def shown(self, text: str) -> str:
        return text[self.shown_start : self.shown_end]


def cut(text: str, start: int, end: int, tokens: int) -> Iterator[Piece]:
    """Pieces that cover `text[start:end]`, each of at most `tokens` as shown."""
    overlap = _overlap(tokens)
    while start < end:
        limit = start + max(1, fitting(text, start, end, tokens - 2 * overlap))
        stop = end if limit == end else _boundary(text, (start + limit + 1) // 2, limit)
        yield _with_overlap(text, start, stop, overlap)
        start = stop


def within(text: str, pieces: Sequence[Piece], gaps: Iterable[Range], tokens: int) -> Iterator[Piece]:
    """Cover the gaps with these pieces of the whole text, so a retry asks what an undisturbed run would.

    Where a piece is finished in part, as under another model, the rest of it is cut anew.
    """
    for start, end in gaps:
        first = bisect.bisect_left(pieces, start, key=lambda piece: piece.start)
        whole = pieces[first : bisect.bisect_right(pieces, end, key=lambda piece: piece.end)]
        yield from cut(text, start, whole[0].start if whole else end, tokens)
        yield from whole
        yield from cut(text, whole[-1].end if whole else end, end, tokens)


def halves(text: str, piece: Piece) -> tuple[Piece, Piece]:
    length = piece.end - piece.start
    middle = _boundary(text, piece.start + length * 2 // 5, piece.start + length * 3 // 5)
    overlap = _overlap(estimate_tokens(piece.shown(text)) // 2)
    return _with_overlap(text, piece.start, middle, overlap), _with_overlap(text, middle, piece.end, overlap)


def _overlap(tokens: int) -> int:
    return min(OVERLAP_TOKENS, tokens // 8)


def fitting(text: str, start: int, end: int, tokens: int) -> int:
    """How many characters from `start` fit the tokens."""
    stretch = text[start : min(end, start + tokens * CHARACTERS_PER_TOKEN)]
    return bisect.bisect_right(range(1, len(stretch) + 1), tokens, key=lambda n: estimate_tokens(stretch[:n]))


def _boundary(text: str, low: int, high: int) -> int:
    """The best kind of boundary in `(low, high]`.

    Among equals, a hash of the text around each decides, not its position. An edit earlier in the
    document therefore shifts the window but seldom the cut, and later pieces stay as they were.
    """
    for pattern in _BOUNDARIES:
        if places := [match.end() for match in pattern.finditer(text, low, high)]:
            return min(
                places, key=lambda at: zlib.crc32(text[max(0, at - 16) : at + 16].encode(errors="replace"))
            )
    return next(
        (at for at in range(high, low, -1) if not unicodedata.category(text[at]).startswith("M")), high
    )


def _with_overlap(text: str, start: int, end: int, tokens: int) -> Piece:
    before = text[max(0, start - tokens * CHARACTERS_PER_TOKEN) : start][::-1]
    after = text[end : end + tokens * CHARACTERS_PER_TOKEN]
    return Piece(
        start,
        end,
        start - _whole_words(before, start, tokens),
        end + _whole_words(after, len(text) - end, tokens),
    )


def _whole_words(stretch: str, available: int, tokens: int) -> int:
    """How much of the stretch fits the tokens without ending in mid-word, where the script has words."""
    length = fitting(stretch, 0, len(stretch), tokens)
    spaces = [match.start() for match in _SPACE.finditer(stretch, length // 2, length)]
    return spaces[-1] if spaces and length < available else length
