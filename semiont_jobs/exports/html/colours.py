"""One colour for each type."""

import zlib

COLOURS = 12
"""The number of colours, which are the classes `c0` to `c11` of `base.css`."""
_FIXED = {"Person": 0, "Location": 1, "Organization": 2, "Highlight": 3, "Comment": 4, "Assessment": 5}


class Palette:
    """Pages that share a palette give a type the same colour. Two types share one only when none is left."""

    def __init__(self) -> None:
        self._given: dict[str, int] = {}

    def colour(self, label: str) -> int:
        if label not in self._given:
            taken = [*self._given.values()]
            # Starting from the name keeps most types' colours from one run to the next.
            first, free = zlib.crc32(label.encode(errors="replace")), range(len(_FIXED), COLOURS)
            wishes = [free[(first + step) % len(free)] for step in range(len(free))]
            wishes += reversed(_FIXED.values())
            if label in _FIXED:
                wishes.insert(0, _FIXED[label])
            self._given[label] = min(wishes, key=taken.count)
        return self._given[label]
