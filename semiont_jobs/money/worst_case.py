"""Holding a job to the worst case that its estimate gave."""

from collections.abc import Callable

from semiont_jobs.errors import DeterministicError
from semiont_jobs.money.meter import CostCapError, Meter, Reservation
from semiont_jobs.money.usage import NOTHING, Usage

FACTOR = 3
"""A job's worst case over that of its planned calls: each could be cut off, and its two halves asked."""


class WorstCaseError(DeterministicError):
    """The next call could take the job past the worst case of its estimate."""


class SpendingBound:
    """What a job may still spend on calls that are answered. One that a fault cuts off is not counted."""

    def __init__(self, left: float, spent: Callable[[float], None]) -> None:
        """Start with so much `left`. After each answer, `spent` is told what is left then."""
        self.left = left
        self._spent = spent
        self._meter = Meter(cap=left)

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
        if cost:
            self.left -= cost
            self._spent(self.left)
