"""Words whose letters are set wide apart, which PDFium takes for a word each."""

import itertools
import statistics
from collections.abc import Callable

from semiont_jobs.readers.paged.page_text import Rect

# As shares of a character's height.
TOUCHING = 0.03
WIDEST = 0.75
"""Letters that stand further apart are more likely the cells of a table."""
KERNING = 0.12
MIN_LETTERS = 4

Gap = float | None
"""The room before a character, or None if it touches the one before or begins a line."""


def gap_between(last: Rect, rect: Rect) -> Gap:
    height = max(last.height, rect.height)
    if not height or abs(last.bottom - rect.bottom) > 0.4 * height:
        return None
    gap = max(rect.left - last.right, last.left - rect.right) / height
    return gap if gap > TOUCHING else None


def inside_words(texts: list[str], gaps: list[float], has_space: Callable[[int], bool]) -> list[int]:
    """Which gaps of a stretch of loose characters lie inside a word. Gap `n` follows character `n`.

    `has_space` tells whether the file draws a space in a gap.
    """
    narrow = [at for at, gap in enumerate(gaps) if gap < WIDEST and not has_space(at)]
    if not narrow:
        return []
    usual = statistics.median_low(gaps[at] for at in narrow)
    inside = [at for at in narrow if gaps[at] < usual + KERNING]
    lettered = (at for at in inside if texts[at].isalpha() and texts[at + 1].isalpha())
    words = itertools.groupby(enumerate(lettered), lambda pair: pair[1] - pair[0])
    return inside if any(len([*word]) + 1 >= MIN_LETTERS for _, word in words) else []
