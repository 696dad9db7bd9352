"""Offsets in UTF-16 units, as JavaScript, Java and C# count, beside our own in code points."""

import re
from bisect import bisect_left

from semiont_jobs.errors import InputError

_TWO_UNITS = re.compile("[\U00010000-\U0010ffff]")


class Utf16:
    def __init__(self, text: str) -> None:
        self._points = [match.start() for match in _TWO_UNITS.finditer(text)]
        self._units = [point + before for before, point in enumerate(self._points)]

    def units(self, point: int) -> int:
        return point + bisect_left(self._points, point)

    def points(self, unit: int) -> int:
        before = bisect_left(self._units, unit)
        if before and self._units[before - 1] == unit - 1:
            raise InputError(f"the offset {unit} is in the middle of a character")
        return unit - before
