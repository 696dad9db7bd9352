"""Pricing an attempt's calls to one model, and holding them under the job's cap and its worst case."""

import math
import time
from collections.abc import AsyncIterator, Iterable
from contextlib import asynccontextmanager, suppress
from dataclasses import dataclass, replace

from semiont_jobs import telemetry
from semiont_jobs.model_name import ModelName
from semiont_jobs.money.meter import Meter, Reservation
from semiont_jobs.money.prices import Price, check_cap, price_of
from semiont_jobs.money.tokens import BATCH_TIER, Tokens
from semiont_jobs.money.usage import NOTHING, Usage
from semiont_jobs.money.worst_case import FACTOR, Checkpointed, SpendingBound

OUTPUT_WEIGHT = 5
"""The cost of an output token over that of an input token, for a model whose price is unknown."""
CUT_OFF_TOKENS_PER_SECOND = 100
"""The rate at which a call that reports no usage is taken to have written."""
DEARER_TIERS = ("priority", "fast")
"""An account can have one as its default. Once a call has been served in it, calls reserve its price."""


class Spending:
    def __init__(
        self, model: ModelName, rates: tuple[float, ...] | None, meter: Meter | None, job: Checkpointed | None
    ) -> None:
        """`rates` are the user's own. Calls have a price only with a `meter`, and a bound with a `job`."""
        if meter and meter.cap is not None:
            check_cap(model, rates)
        self.price = price_of(model, rates) if meter else None
        self.meter = meter or Meter()
        self.bound = SpendingBound(str(model), math.inf)
        self.dearer_tier: str | None = None
        self._model = str(model)
        self._job = job

    def expect(self, most: Iterable[Tokens], tier: str | None) -> None:
        """Bound the job by the most that its planned calls can use. A shared cap sets that aside first."""
        self.meter.expected = worst = sum(self.weight(replace(one, tier=tier)) for one in most)
        if self._job and worst:
            self.bound = SpendingBound(self._model, FACTOR * worst, self._job)

    def can_spare(self, most: Tokens) -> bool:
        """Whether an unplanned call takes at most half of what is left: a piece has two calls."""
        return self.weight(most) <= self.bound.left / 2

    @asynccontextmanager
    async def charge(self, likely: Tokens, most: Tokens) -> AsyncIterator["Charge"]:
        """Wait until a call fits the worst case and the cap, and afterwards count what it used."""
        held = await self.bound.reserve(self.weight(most))
        charge = Charge(self, likely, ceiling=0 if self.meter.cap is None else self.weight(most))
        try:
            await self.meter.afford(charge.ceiling)
            yield charge
        finally:
            if charge.reservation:
                self.meter.record_cost(charge.reservation, charge.used)
            if charge.used.cost:
                telemetry.count("semiont.cost.usd", {"model": self._model}, charge.used.cost)
            self.bound.record_cost(self.weight(charge.answered) if charge.answered else 0, held)

    async def set_aside(self, least: float, wanted: float) -> float:
        """Return what a batch may cost under the worst case and the cap. Raises if that is under `least`."""
        self.bound.record_cost(0, await self.bound.reserve(least))
        left = self.bound.left
        return min(left, await self.meter.set_aside(least, min(left, wanted)))

    def if_lost_in_batch(self, likely: Tokens, most: Tokens) -> Usage:
        return self.if_lost(likely, self.weight(replace(most, tier=BATCH_TIER)))

    def record_batch_answer(self, tokens: Tokens) -> None:
        """Count an answer against the worst case. The job's usage has had it since its batch ended."""
        self.bound.record_cost(self.weight(replace(tokens, tier=BATCH_TIER)))

    def if_lost(self, tokens: Tokens, ceiling: float) -> Usage:
        """The usage of a call that reports none. A cap must hold even if its whole answer was billed."""
        return Usage.of(tokens, ceiling or self.cost(tokens), estimated=True)

    def weight(self, tokens: Tokens) -> float:
        """The cost, or a stand-in for it where that is unknown."""
        cost = self.cost(replace(tokens, tier=tokens.tier or self.dearer_tier))
        return (tokens.input + OUTPUT_WEIGHT * tokens.output) / 1e6 if cost is None else cost

    def cost(self, tokens: Tokens) -> float | None:
        """The cost. None with no price, or for an impossible report such as more cached input than input."""
        with suppress(ValueError, LookupError, ArithmeticError):
            if self.price and (cost := self.price(tokens)) >= 0:
                return cost
        return None


def batch_usage(tokens: Tokens | None, if_lost: Usage, price: Price | None) -> Usage:
    """Price an answer from a batch. One that reports no credible tokens counts as a lost call."""
    if tokens and (tokens.input > 0 or tokens.output > 0):
        with suppress(ValueError, LookupError, ArithmeticError):
            return Usage.of(tokens, price(replace(tokens, tier=BATCH_TIER)) if price else None)
    return if_lost if price else if_lost.model_copy(update={"cost": None})


@dataclass
class Charge:
    """The account of one request to a model."""

    spending: Spending
    likely: Tokens
    ceiling: float
    """The most that it can cost, or 0 if there is no cap."""
    reservation: Reservation | None = None
    used: Usage = NOTHING
    answered: Tokens | None = None

    async def reserve(self) -> None:
        """Hold the ceiling under the cap, just before the request is sent."""
        if_lost = self.spending.if_lost(self.likely, self.ceiling)
        self.reservation = await self.spending.meter.reserve(self.ceiling, if_lost)

    def record_answer(self, tokens: Tokens, *, estimated: bool) -> None:
        self.answered, cost = tokens, self.spending.cost(tokens)
        if self.ceiling and (cost is None or estimated):
            self.used = self.spending.if_lost(self.likely, self.ceiling)
        else:
            self.used = Usage.of(tokens, cost, estimated=estimated)
        if tokens.tier in DEARER_TIERS:
            self.spending.dearer_tier = tokens.tier

    def record_failure(self, *, may_be_billed: bool) -> None:
        assert self.reservation
        seconds = time.monotonic() - self.reservation.since
        written = min(self.likely.output, int(seconds * CUT_OFF_TOKENS_PER_SECOND) + 1)
        lost = self.spending.if_lost(Tokens(self.likely.input, written), self.ceiling)
        self.used = lost if may_be_billed else Usage(calls=1, cost=0)
