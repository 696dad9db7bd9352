"""Counting an attempt's calls, and holding them under the job's cost cap."""

import asyncio
import time
from collections.abc import Awaitable, Callable
from dataclasses import dataclass, field

from semiont_jobs.inference.usage import NOTHING, Usage, dollars
from semiont_jobs.jobs.failures import DeterministicError


class CostCapError(DeterministicError):
    """The next call could pass the cap."""


@dataclass(eq=False)
class Reservation:
    ceiling: float
    """The most that the call can cost."""
    if_lost: Usage
    """What it counts for if its worker dies."""
    since: float = field(default_factory=time.monotonic)


class Meter:
    def __init__(self, usage: Usage, cap: float | None, confirm: Callable[[], Awaitable[None]]) -> None:
        """`confirm` is awaited before each call is sent, and raises if the attempt may not spend."""
        self.cap = cap
        self.state: tuple[Usage, tuple[Reservation, ...]] = (usage, ())
        """What is spent, and the calls in flight. One value, so that another thread reads them together."""
        self._confirm = confirm
        self._settled = asyncio.Event()

    async def reserve(self, ceiling: float, if_lost: Usage) -> Reservation:
        """Wait until the call's worst case fits under the cap, beside those of the calls in flight."""
        while self.cap is not None and self._committed() + ceiling > self.cap:
            usage, in_flight = self.state
            if not in_flight:
                raise CostCapError(
                    f"stopped at its cost cap of {dollars(self.cap)}: "
                    f"{dollars(usage.cost or 0)} is spent, and the "
                    f"next call could cost {dollars(ceiling)}. The work is kept, and a higher cap resumes it"
                )
            self._settled.clear()
            await self._settled.wait()
        reservation = Reservation(ceiling, if_lost)
        self.state = (self.state[0], (*self.state[1], reservation))
        try:
            await self._confirm()
        except BaseException:
            self.settle(reservation, NOTHING)
            raise
        return reservation

    def settle(self, reservation: Reservation, used: Usage) -> None:
        usage, in_flight = self.state
        self.state = (usage + used, tuple(other for other in in_flight if other is not reservation))
        self._settled.set()

    def _committed(self) -> float:
        usage, in_flight = self.state
        return (usage.cost or 0) + sum(reservation.ceiling for reservation in in_flight)
