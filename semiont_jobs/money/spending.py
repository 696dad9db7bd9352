"""Pricing an attempt's calls to one model, and holding them under the job's cap and its worst case."""

import bisect
import math
import time
from collections.abc import AsyncIterator, Iterable
from contextlib import asynccontextmanager, suppress
from dataclasses import dataclass, replace

from semiont_jobs import telemetry
from semiont_jobs.model_name import ModelName
from semiont_jobs.money.forecast import Forecast
from semiont_jobs.money.meter import Meter, Reservation
from semiont_jobs.money.prices import Price, check_cap, price_of
from semiont_jobs.money.tokens import BATCH_TIER, Tokens
from semiont_jobs.money.usage import NOTHING, Usage
from semiont_jobs.money.worst_case import FACTOR, Checkpointed, SpendingBound
from semiont_jobs.settings import Settings

OUTPUT_WEIGHT = 5
"""The cost of an output token over that of an input token, for a model whose price is unknown."""
CUT_OFF_TOKENS_PER_SECOND = 100
"""The rate at which a call that reports no usage is taken to have written."""
DEARER_TIERS = ("priority", "fast")
"""An account can have one as its default. Once a call has been served in it, calls reserve its price."""


class Spending:
    def __init__(
        self, model: ModelName, settings: Settings, meter: Meter | None, job: Checkpointed | None
    ) -> None:
        """Calls have a price only with a `meter`, and a bound with a `job`."""
        if meter and meter.cap is not None:
            check_cap(model, settings)
        self.price = price_of(model, settings) if meter else None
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
    async def charge(self, forecast: Forecast) -> AsyncIterator["Charge"]:
        """Wait until a call fits the worst case and the cap, and afterwards count what it used."""
        charge = Charge(self, forecast, forecast.most.output, self.weight(forecast.most))
        held = await self.bound.reserve(charge.ceiling)
        try:
            await charge.afford()
            yield charge
        finally:
            if charge.reservation:
                self.meter.record_cost(charge.reservation, charge.used)
            report_cost(self._model, charge.used)
            self.bound.record_cost(self.weight(charge.answered) if charge.answered else 0, held)

    async def set_aside(self, least: float, wanted: float) -> float:
        """Return what a batch may cost under the worst case and the cap. Raises if that is under `least`."""
        self.bound.record_cost(0, await self.bound.reserve(least))
        left = self.bound.left
        return min(left, await self.meter.set_aside(least, min(left, wanted)))

    def if_lost_in_batch(self, forecast: Forecast) -> Usage:
        usual, most = (self.weight(replace(one, tier=BATCH_TIER)) for one in (forecast.usual, forecast.most))
        return Usage.of(forecast.usual, usual, ceiling=most)

    def record_batch_answer(self, tokens: Tokens) -> None:
        """Count an answer against the worst case. The job's usage has had it since its batch ended."""
        self.bound.record_cost(self.weight(replace(tokens, tier=BATCH_TIER)))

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


def report_cost(model: str, used: Usage | None) -> None:
    if used and used.cost:
        telemetry.count("semiont.cost.usd", {"model": model}, used.cost)


def batch_usage(tokens: Tokens | None, if_lost: Usage, price: Price | None) -> Usage:
    """Price an answer from a batch. One that reports no credible tokens counts as a lost call."""
    if tokens and (tokens.input > 0 or tokens.output > 0):
        with suppress(ValueError, LookupError, ArithmeticError):
            return Usage.of(tokens, price(replace(tokens, tier=BATCH_TIER)) if price else None)
    return if_lost if price else if_lost.model_copy(update={"cost": None, "cost_ceiling": None})


@dataclass
class Charge:
    """The account of one request to a model."""

    spending: Spending
    forecast: Forecast
    output_limit: int
    ceiling: float
    """The most that it can cost."""
    reservation: Reservation | None = None
    used: Usage = NOTHING
    answered: Tokens | None = None

    async def afford(self) -> float:
        meter = self.spending.meter
        least = 0 if meter.cap is None else self.spending.weight(self.forecast.least)
        return await meter.afford(self.ceiling, least)

    async def reserve(self) -> int:
        """Hold the ceiling under the cap, just before the request is sent, and return its output limit.

        Limits are many times the usual answer. So the last of a cap's money buys a lower one.
        """

        def ceiling_at(limit: int) -> float:
            return self.spending.weight(replace(self.forecast.most, output=limit))

        if (money := await self.afford()) < self.ceiling:
            limits = range(self.forecast.least.output + 1, self.output_limit)
            self.output_limit = limits.start - 1 + bisect.bisect_left(limits, money - 1e-12, key=ceiling_at)
            self.ceiling = ceiling_at(self.output_limit)
        self.reservation = await self.spending.meter.reserve(self.ceiling, self._guessed(self.forecast.usual))
        return self.output_limit

    def check_limit(self) -> None:
        """Raise, for an answer that was cut off, if the cap had lowered its limit."""
        if self.output_limit < self.forecast.most.output:
            raise self.spending.meter.stop("what was left of it did not pay for a whole answer")

    def record_answer(self, tokens: Tokens, *, estimated: bool) -> None:
        self.answered, cost = tokens, self.spending.cost(tokens)
        if cost is None and self.spending.price:
            self.used = self._guessed(self.forecast.usual)
        else:
            self.used = Usage.of(tokens, cost, ceiling=self.ceiling if estimated else None)
        if tokens.tier in DEARER_TIERS:
            self.spending.dearer_tier = tokens.tier

    def record_failure(self, *, may_be_billed: bool) -> None:
        assert self.reservation
        usual, seconds = self.forecast.usual, time.monotonic() - self.reservation.since
        written = min(usual.output, int(seconds * CUT_OFF_TOKENS_PER_SECOND) + 1)
        self.used = self._guessed(Tokens(usual.input, written)) if may_be_billed else Usage(calls=1, cost=0)

    def _guessed(self, tokens: Tokens) -> Usage:
        """The usage of a call that reports none. A cap must hold even if its whole limit was billed."""
        return Usage.of(tokens, self.spending.cost(tokens), ceiling=self.ceiling)
