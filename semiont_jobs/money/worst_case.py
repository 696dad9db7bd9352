"""Holding a job to the worst case that its estimate gave."""

from typing import Protocol

from semiont_jobs.checkpoint import Checkpoint, WorstCase
from semiont_jobs.errors import DeterministicError
from semiont_jobs.money.meter import CostCapError, Meter, Reservation
from semiont_jobs.money.usage import NOTHING, Usage

FACTOR = 3
"""A job's worst case over that of its planned calls: each could be cut off, and its two halves asked."""


class WorstCaseError(DeterministicError):
    """The next call could take the job past the worst case of its estimate."""


class Checkpointed(Protocol):
    checkpoint: Checkpoint


class SpendingBound:
    """What a job may still spend on calls that are answered. One that a fault cuts off is not counted."""

    def __init__(self, model: str, worst: float, job: Checkpointed | None = None) -> None:
        """Start with `worst`, or with what the job's earlier attempts on this model have left of theirs."""
        earlier = job.checkpoint.worst_case if job else None
        self.left = earlier.left if earlier and earlier.model == model else worst
        self._model = model
        self._job = job
        self._meter = Meter(cap=self.left)

    async def reserve(self, ceiling: float) -> Reservation:
        try:
            return await self._meter.reserve(ceiling, NOTHING)
        except CostCapError:
            raise WorstCaseError(
                "stopped short of the worst case in its estimate. "
                "The work is kept, and submitting it again goes on"
            ) from None

    def record_cost(self, cost: float, reservation: Reservation | None = None) -> None:
        """Count an answered call. One that an earlier attempt sent has no reservation."""
        self._meter.record_cost(reservation, Usage(cost=cost))
        self.left -= cost
        if cost and self._job:
            worst_case = WorstCase(model=self._model, left=self.left)
            self._job.checkpoint = self._job.checkpoint.model_copy(update={"worst_case": worst_case})
