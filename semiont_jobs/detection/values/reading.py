"""A reading, and the parts of patterns that every kind of value shares."""

from bisect import bisect_left, bisect_right
from collections.abc import Sequence
from typing import NamedTuple

WORD = r"[^\W\p{Han}\p{Hiragana}\p{Katakana}\p{Hangul}\p{Thai}ー]"
"""A character that joins a figure to an identifier. In the scripts left out, words touch figures."""
GAP = r"\s{0,80}+"


class Reading(NamedTuple):
    start: int
    end: int
    values: tuple[str, ...]
    """Several, if the words can be read in several ways."""


def overlapping(readings: Sequence[Reading], start: int, end: int) -> list[Reading]:
    """Those that overlap a range, of readings that are in order and apart."""
    first = bisect_right(readings, start, key=lambda one: one.end)
    return (
        list(readings[first : bisect_left(readings, end, key=lambda one: one.start)]) if start < end else []
    )


def claim(taken: bytearray, start: int, end: int) -> bool:
    """Mark a range of the text as read, unless some of it is already."""
    if taken.find(1, start, end) >= 0:
        return False
    taken[start:end] = b"\1" * (end - start)
    return True
