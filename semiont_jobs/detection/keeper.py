"""Keeping the state of a job's calls in its checkpoint, so that a crash loses only those in flight."""

from collections.abc import Awaitable, Callable, Sequence
from dataclasses import astuple, dataclass
from typing import Protocol

from semiont_jobs.checkpoint import Checkpoint, OpenPiece, PieceAnswer
from semiont_jobs.detection.pieces import Piece
from semiont_jobs.detection.question import Call
from semiont_jobs.inference.kept_call import KeptCall
from semiont_jobs.model_name import ModelName


class Attempt(Protocol):
    """The part of a processor's `Work` that detection needs."""

    model_name: ModelName
    checkpoint: Checkpoint

    async def save(self) -> None:
        """Return once the checkpoint and the progress, as they are now, would survive a crash."""

    async def keep_call(self, call: KeptCall) -> None:
        """Store a call for `jobs calls`, if the job asked for that."""


@dataclass
class Keeper:
    attempt: Attempt
    finish: Callable[[PieceAnswer, Piece], Awaitable[None]]
    """Commits a saved answer, and counts it done."""
    report: Callable[[int], None]
    """Updates the progress, given how many more pieces are planned."""

    def note(self, call: Call) -> None:
        """Put a call's history in the checkpoint, for the next save."""
        self._reopen(call, self._as_open(call))

    async def save(self, call: Call, answer: PieceAnswer) -> None:
        """Save a call's final answer."""
        checkpoint = self.attempt.checkpoint.replace_open(call.units, call.piece.start)
        self.attempt.checkpoint = checkpoint.save(answer)
        await self.attempt.save()

    async def hold(self, call: Call) -> None:
        """Save a call that economy has spared, with its answer."""
        self._reopen(call, self._as_open(call).pack())
        self.report(0)
        await self.attempt.save()

    async def replace(self, call: Call, others: Sequence[Call]) -> None:
        """Save the calls that take this one's place."""
        self._reopen(call, *map(self._as_open, others))
        self.report(len(others) - 1)
        await self.attempt.save()

    def _reopen(self, call: Call, *pieces: OpenPiece) -> None:
        self.attempt.checkpoint = self.attempt.checkpoint.replace_open(call.units, call.piece.start, *pieces)

    def _as_open(self, call: Call) -> OpenPiece:
        model = str(self.attempt.model_name)
        return OpenPiece(units=call.units, bounds=astuple(call.piece), model=model, history=call.history)
