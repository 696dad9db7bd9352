"""Detection by a finder of spans: its pieces, and its offsets as marks."""

import asyncio
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from semiont_jobs.checkpoint import Mark, PieceAnswer, Range, Tally
from semiont_jobs.detection.pieces import cut
from semiont_jobs.detection.planner import shared_gaps
from semiont_jobs.detection.question import Call, Question
from semiont_jobs.inference.client import SpanFinder

PIECE_TOKENS = 4096
"""The size of a piece for one unit, which is a few seconds' work."""
MOST_DIVISOR = 4
"""A piece's tokens are divided by its units, up to this many. Kept answers match only the same cuts."""


def plan_finding(question: Question, text: str, gaps: Mapping[str, Sequence[Range]]) -> list[Call]:
    return [
        Call(question, text, units, piece)
        for units, ranges in shared_gaps(gaps).items()
        for start, end in ranges
        for piece in cut(text, start, end, PIECE_TOKENS // min(len(units), MOST_DIVISOR))
    ]


@dataclass(frozen=True)
class FinderAsker:
    finder: SpanFinder
    name: str
    capacity: int
    """How many calls it takes at once."""

    async def ask(self, call: Call) -> PieceAnswer:
        piece = call.piece
        found = await asyncio.to_thread(self.finder.find, piece.shown(call.text), call.units)
        marks = tuple(
            Mark(
                unit=unit, start=piece.shown_start + start, end=piece.shown_start + end, confidence=confidence
            )
            for unit in call.units
            for start, end, confidence in found[unit]
            if piece.start <= piece.shown_start + start < piece.end
        )
        counts = Counter(mark.unit for mark in marks)
        tallies = {unit: Tally(found=counts[unit], emitted=counts[unit]) for unit in call.units}
        return PieceAnswer(start=piece.start, end=piece.end, model=self.name, marks=marks, tallies=tallies)

    def stop(self) -> None:
        """Do nothing: a finder has no queue of calls to hold back."""
