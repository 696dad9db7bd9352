"""What planned calls are likely to cost, what a budget should allow, and what they can cost at worst."""

import math
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import NamedTuple, Self

from semiont_jobs.money.forecast import Forecast
from semiont_jobs.money.prices import Price
from semiont_jobs.money.tokens import BATCH_TIER, Tokens
from semiont_jobs.money.usage import NOTHING, Usage, dollars
from semiont_jobs.money.worst_case import FACTOR
from semiont_jobs.wire import JsonObject


class Planned(NamedTuple):
    forecast: Forecast
    is_likely: bool
    """False for a call that belongs only to the worst case."""
    piece: int


@dataclass(frozen=True)
class Estimate:
    likely: Usage = NOTHING
    most: Usage = NOTHING
    """The worst case, which the jobs stop short of. Calls that a fault cuts off are not in it."""
    ample: float = 0
    """What the likely calls cost with prompts and answers well over the usual."""
    reserve: float = 0
    """What a cap must have beyond that, to send the dearest call."""

    @classmethod
    def of_job(cls, calls: Iterable[Planned], price: Price | None, *, in_batches: bool) -> "Estimate":
        def priced(tokens: Tokens) -> Usage:
            tier = BATCH_TIER if in_batches else None
            return Usage.of(tokens, price(replace(tokens, tier=tier)) if price else None)

        total, reserves = cls(), defaultdict[int, float](float)
        for number, (forecast, is_likely, piece) in enumerate(calls):
            most = priced(forecast.most)
            total += cls(most=sum([most] * FACTOR, NOTHING))
            if is_likely:
                total += cls(priced(forecast.usual), ample=(ample := priced(forecast.ample).cost or 0))
                # A batch takes a piece's calls together, and with their full limits.
                reserved = most if in_batches else priced(forecast.least)
                reserves[piece if in_batches else number] += max(0, (reserved.cost or 0) - ample)
        return replace(total, reserve=max(reserves.values(), default=0))

    @property
    def upper_cost(self) -> float | None:
        """A cap under which ordinary work finishes, rounded up as it is printed. It is no bound."""
        if self.likely.cost is None:
            return None
        steps = 100 if (upper := self.ample + self.reserve) >= 1 else 10_000
        return math.ceil(upper * steps) / steps

    def bounded_by(self, left: float) -> Self:
        """The estimate of an interrupted job, which goes on under the worst case that it began with."""
        return replace(self, most=self.most.model_copy(update={"cost": left})) if self.most.cost else self

    def __add__(self, other: "Estimate") -> "Estimate":
        return Estimate(
            self.likely + other.likely,
            self.most + other.most,
            self.ample + other.ample,
            max(self.reserve, other.reserve),
        )

    def rounds(self, cap: float) -> tuple[int, bool]:
        """About how many batches in a row the cap would force, and whether they would finish the work.

        A batch reserves its calls' ceilings, and gives back what they did not use.
        """
        if not (self.likely.calls and self.likely.cost and self.most.cost):
            return int(self.likely.calls > 0), True
        left = self.likely.calls
        ceiling, likely, rounds = self.most.cost / FACTOR / left, self.likely.cost / left, 0
        while left and (calls := min(left, int(cap / ceiling + 1e-9))):
            left, cap, rounds = left - calls, cap - calls * likely, rounds + 1
        return rounds, not left

    def wire(self, batch_cap: float | None = None) -> JsonObject:
        fields = {**self.likely.wire(), "cost": self.likely.cost}
        fields |= {"upperCost": self.upper_cost, "worstCost": self.most.cost}
        if batch_cap is not None:
            fields["rounds"], fields["fitsCap"] = self.rounds(batch_cap)
        return fields

    def described(self, batch_cap: float | None = None) -> str:
        """Say what the work would cost, and how a cap on work in batches would split it into rounds."""
        if not self.likely.cost:
            return f"Estimate: {self.likely}"
        lines = [
            f"Estimate: {dollars(self.likely.cost)} for {self.likely.amounts}",
            f"Budget: {dollars(self.upper_cost)} allows for long answers. Only --max-cost makes it a limit.",
        ]
        if batch_cap is not None:
            lines.append(_describe_rounds(*self.rounds(batch_cap)))
        return "\n".join(lines)


def _describe_rounds(rounds: int, would_finish: bool) -> str:
    if not rounds:
        return "The cap would stop the work before its first round."
    if rounds == 1 and would_finish:
        return "The work fits under the cap in 1 round, of up to 24 hours."
    counted = "1 round" if rounds == 1 else f"{rounds:,} rounds"
    end = "" if would_finish else ", and would then stop the work"
    return f"The cap would force about {counted} of up to 24 hours each{end}."
