"""Holding a job to the worst case that its estimate gave."""

import asyncio
from collections.abc import Callable

from semiont_jobs.errors import DeterministicError
from semiont_jobs.money.meter import CostCapError, Meter, Reservation
from semiont_jobs.money.usage import NOTHING, Usage

FACTOR = 3
"""A job's worst case over that of its planned calls: each could be cut off, and its two halves asked."""
OUTPUT_WEIGHT = 5
"""An output token over an input token, for a model whose price is unknown."""


class WorstCaseError(DeterministicError):
    """The next call could take the job past the worst case of its estimate."""


class SpendingBound:
    """What a job may still spend on calls that are answered. One that a fault cuts off is not counted."""

    def __init__(self, left: float, spent: Callable[[float], None]) -> None:
        """`spent` is told what is left after each answer."""
        self.left = left
        self._spent = spent
        self._meter = Meter(NOTHING, left, lambda: asyncio.sleep(0))

    async def reserve(self, ceiling: float) -> Reservation:
        try:
            return await self._meter.reserve(ceiling, NOTHING)
        except CostCapError:
            raise WorstCaseError(
                "stopped short of the worst case in its estimate. "
                "The work is kept, and submitting it again goes on"
            ) from None

    def spend(self, cost: float) -> None:
        """Count a call that an earlier attempt has sent."""
        self.settle(Reservation(0, NOTHING), cost)

    def settle(self, reservation: Reservation, cost: float) -> None:
        self._meter.settle(reservation, Usage(cost=cost))
        if cost:
            self.left -= cost
            self._spent(self.left)
