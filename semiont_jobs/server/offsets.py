"""Offsets in UTF-16 units, as JavaScript, Java and C# count, beside our own in code points."""

import re
from bisect import bisect_left
from collections.abc import Callable
from typing import Any

from semiont_jobs.errors import InputError

_TWO_UNITS = re.compile("[\U00010000-\U0010ffff]")


class Utf16:
    def __init__(self, text: str) -> None:
        self._points = [match.start() for match in _TWO_UNITS.finditer(text)]
        self._units = [point + before for before, point in enumerate(self._points)]

    def in_units(self, value: Any) -> Any:
        """Return JSON with every `start` and `end` in it turned from code points to units."""
        return _converted(value, lambda point: point + bisect_left(self._points, point))

    def in_points(self, value: Any) -> Any:
        """Return JSON with every `start` and `end` in it turned from units to code points."""
        return _converted(value, self._point)

    def _point(self, unit: int) -> int:
        before = bisect_left(self._units, unit)
        if before and self._units[before - 1] == unit - 1:
            raise InputError(f"the offset {unit} is in the middle of a character")
        return unit - before


def _converted(value: Any, convert: Callable[[int], int], name: str = "") -> Any:
    if isinstance(value, dict):
        return {key: _converted(one, convert, key) for key, one in value.items()}
    if isinstance(value, list):
        return [_converted(one, convert) for one in value]
    return convert(value) if name in ("start", "end") and isinstance(value, int) else value
