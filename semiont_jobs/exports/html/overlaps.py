"""Keeping notes on the same words of a page's picture apart, so that each can be seen and clicked."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from semiont_jobs.readers.layout import Box

BADGES_ACROSS = 40
"""How many badges would fill a page's width."""
BADGE_COLUMNS = 3


class Badge(NamedTuple):
    """The circle with a note's number, in the picture's coordinates."""

    x: float
    y: float
    radius: float


def stripes(boxes: Sequence[tuple[int, Box]]) -> Iterator[tuple[float, float] | None]:
    """Yield for each lane and box the y and height of its stripe, if it shares its words with other lanes."""
    in_lanes = [(lane, box) for lane, box in boxes if lane]
    for lane, box in boxes:
        lanes = sorted({lane, *(other for other, near in in_lanes if _overlap(box, near))}) if lane else []
        height = box.height / max(1, len(lanes))
        yield (box.y + lanes.index(lane) * height, height) if len(lanes) > 1 else None


def badges(boxes: Sequence[Box], matrix: Sequence[float], width: float) -> Iterator[Badge]:
    """Yield a badge for each box, in the left margin beside it, or below if that place is full."""
    size, taken = width / BADGES_ACROSS, list[Badge]()
    for box in boxes:
        y, column = matrix[1] * (box.x + box.width / 2) + matrix[3] * (box.y + box.height / 2) + matrix[5], 0
        while any(one.x == (column + 0.6) * size and abs(one.y - y) < size * 0.99 for one in taken):
            y, column = (y, column + 1) if column + 1 < BADGE_COLUMNS else (y + size, 0)
        taken.append(Badge((column + 0.6) * size, y, size * 0.48))
        yield taken[-1]


def _overlap(one: Box, other: Box) -> bool:
    """Return whether they share words. The boxes of neighbouring lines may touch."""
    across = min(one.x + one.width, other.x + other.width) - max(one.x, other.x)
    down = min(one.y + one.height, other.y + other.height) - max(one.y, other.y)
    return across > 0 and down > min(one.height, other.height) / 2
