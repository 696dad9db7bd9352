"""Counting an attempt's calls, and holding them under the job's cost cap."""

import asyncio
import math
import time
from collections.abc import Awaitable, Callable
from dataclasses import dataclass, field

from semiont_jobs.errors import DeterministicError
from semiont_jobs.money.prices import Price
from semiont_jobs.money.tokens import Tokens
from semiont_jobs.money.usage import NOTHING, Usage, dollars

Confirm = Callable[[], Awaitable[None]]

RESUMABLE = "The work is kept, and a higher cap resumes it"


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
    def __init__(
        self, usage: Usage = NOTHING, cap: float | None = None, confirm: Confirm = lambda: asyncio.sleep(0)
    ) -> None:
        """Count on from `usage`. `confirm` is awaited before each call, and raises if it may not be sent."""
        self.cap = self._limit = cap
        self.expected = 0.0
        """The worst case of the calls that are planned."""
        self._grant: Callable[[float, float], Awaitable[float]] | None = None
        self._asking = asyncio.Lock()
        self.state: tuple[Usage, tuple[Reservation, ...]] = (usage, ())
        """What is spent, and the calls in flight. One value, so that another thread reads them together."""
        self._confirm = confirm
        self._call_ended = asyncio.Event()

    def share(self, grant: Callable[[float, float], Awaitable[float]]) -> None:
        """Spend only what `grant` allows, when given the cost so far and what is wanted."""
        self._grant, self._limit = grant, 0.0

    def price_earlier_calls(self, price: Price | None) -> None:
        """Count earlier calls whose cost is unknown at this price, so that the cap has a total to hold."""
        usage, in_flight = self.state
        if price and self.cap is not None and usage.cost is None:
            cost = price(Tokens(max(0, usage.input_tokens), max(0, usage.output_tokens)))
            self.state = usage.model_copy(update={"cost": cost}), in_flight

    async def afford(self, ceiling: float, least: float = math.inf) -> float:
        """Wait until the call's worst case fits under the cap, beside those of the calls in flight.

        Return what it may cost: that, or if it does not fit even alone, what is left, down to `least`.
        """
        while self._limit is not None and self._committed() + ceiling > self._limit:
            if self.state[1]:
                self._call_ended.clear()
                await self._call_ended.wait()
            else:
                await self._extend(ceiling, min(least, ceiling))
                if not self.state[1] and self._committed() + least <= self._limit:
                    return min(ceiling, self._limit - self._committed())
        return ceiling

    async def set_aside(self, least: float, wanted: float) -> float:
        """Return what calls that outlast the attempt may cost. Raises if that is less than `least`."""
        self.expected = wanted
        await self.afford(least)
        return math.inf if self._limit is None else self._limit - self._committed()

    async def reserve(self, ceiling: float, if_lost: Usage) -> Reservation:
        await self.afford(ceiling)
        reservation = Reservation(ceiling, if_lost)
        self.state = (self.state[0], (*self.state[1], reservation))
        try:
            await self._confirm()
        except BaseException:
            self.record_cost(reservation, NOTHING)
            raise
        return reservation

    def record_cost(self, reservation: Reservation | None, used: Usage) -> None:
        """Add what a call used to the total, and free the money that was reserved for it."""
        usage, in_flight = self.state
        self.state = (usage + used, tuple(other for other in in_flight if other is not reservation))
        self._call_ended.set()

    def stop(self, cause: str) -> CostCapError:
        return CostCapError(f"stopped at its cost cap of {dollars(self.cap or 0)}: {cause}. {RESUMABLE}")

    async def _extend(self, ceiling: float, least: float) -> None:
        async with self._asking:
            usage, in_flight = self.state
            cost, cap = usage.at_most or 0, self.cap or 0
            if in_flight or cost + ceiling <= (self._limit or 0):
                return
            if self._grant and cost + least <= cap:
                self._limit = min(cap, cost + await self._grant(cost, max(self.expected, ceiling)))
            if cost + least > (self._limit or 0):
                spent = "too little of it is left" if self._grant else f"{dollars(cost)} is spent"
                raise self.stop(f"{spent}, and the next call could cost {dollars(least)}")

    def _committed(self) -> float:
        usage, in_flight = self.state
        return (usage.at_most or 0) + sum(reservation.ceiling for reservation in in_flight)
