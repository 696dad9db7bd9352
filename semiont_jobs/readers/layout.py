"""Where the text of a PDF or a picture stands on its pages."""

import bisect
import itertools
import struct
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import NamedTuple, Self

_PACKED = struct.Struct("<4I4f")


class Box(NamedTuple):
    """A rectangle on a page. Pages count from 1.

    In a PDF, in points from the bottom left of the page before it is rotated. In a picture, in pixels from
    the top left, once it is turned as its EXIF data says.
    """

    page: int
    x: float
    y: float
    width: float
    height: float


class Run(NamedTuple):
    """A range of the text that lies in one rectangle: a word, or a part of one."""

    start: int
    end: int
    line: int
    page: int
    x: float
    y: float
    width: float
    height: float


@dataclass(frozen=True)
class Layout:
    packed: bytes
    """The runs in the order of the text. As objects, a long book's would take ten times the memory."""

    @classmethod
    def of(cls, runs: Iterable[Run]) -> Self:
        return cls(b"".join(_PACKED.pack(*run) for run in runs))

    def boxes(self, start: int, end: int) -> list[Box]:
        """A rectangle for each line that the span touches."""
        boxes = []
        for line in self.lines(start, end):
            runs = [_clipped(run, start, end) for run in line]
            x, y = min(run.x for run in runs), min(run.y for run in runs)
            right, top = max(run.x + run.width for run in runs), max(run.y + run.height for run in runs)
            boxes.append(Box(line[0].page, x, y, right - x, top - y))
        return boxes

    def lines(self, start: int, end: int) -> list[list[Run]]:
        """The runs that the span touches, a line at a time."""
        grouped = itertools.groupby(self._runs(start, end), lambda run: (run.page, run.line))
        return [[*runs] for _, runs in grouped]

    def runs_on(self, page: int) -> list[Run]:
        first = bisect.bisect_left(self._numbers, page, key=lambda number: self._run(number).page)
        return [*itertools.takewhile(lambda run: run.page == page, map(self._run, self._numbers[first:]))]

    def page_at(self, offset: int) -> int | None:
        return next((run.page for run in self._runs(offset, 2**32)), None)

    def page_start(self, page: int) -> int | None:
        """Where the text of this page, or of the next that has any, begins."""
        number = bisect.bisect_left(self._numbers, page, key=lambda number: self._run(number).page)
        return self._run(number).start if number in self._numbers else None

    @property
    def _numbers(self) -> range:
        return range(len(self.packed) // _PACKED.size)

    def _run(self, number: int) -> Run:
        return Run(*_PACKED.unpack_from(self.packed, number * _PACKED.size))

    def _runs(self, start: int, end: int) -> Iterator[Run]:
        first = bisect.bisect_right(self._numbers, start, key=lambda number: self._run(number).end)
        return itertools.takewhile(lambda run: run.start < end, map(self._run, self._numbers[first:]))


def _clipped(run: Run, start: int, end: int) -> Run:
    """The span's share of a run that is written across the page."""
    if run.width < run.height:
        return run
    each = run.width / (run.end - run.start)
    start, end = max(start, run.start), min(end, run.end)
    return run._replace(x=run.x + each * (start - run.start), width=each * (end - start))
