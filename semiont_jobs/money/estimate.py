"""What planned calls are likely to cost, and what they can cost at worst."""

from dataclasses import dataclass, replace
from typing import Self

from semiont_jobs.money.prices import Price
from semiont_jobs.money.tokens import Tokens
from semiont_jobs.money.usage import NOTHING, Usage, dollars
from semiont_jobs.money.worst_case import FACTOR
from semiont_jobs.wire import JsonObject


@dataclass(frozen=True)
class Estimate:
    likely: Usage = NOTHING
    most: Usage = NOTHING
    """The worst case, which the jobs stop short of. Calls that a fault cuts off are not in it."""

    @classmethod
    def of_call(cls, likely: Tokens | None, most: Tokens, price: Price | None, tier: str | None) -> Self:
        """Price one call. One with no `likely` tokens belongs only to the worst case."""

        def priced(tokens: Tokens) -> Usage:
            return Usage.of(tokens, price(replace(tokens, tier=tier)) if price else None)

        return cls(priced(likely) if likely else NOTHING, sum([priced(most)] * FACTOR, NOTHING))

    def bounded_by(self, left: float) -> Self:
        """The estimate of an interrupted job, which goes on under the worst case that it began with."""
        return replace(self, most=self.most.model_copy(update={"cost": left})) if self.most.cost else self

    def __add__(self, other: "Estimate") -> "Estimate":
        return Estimate(self.likely + other.likely, self.most + other.most)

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
        fields = {**self.likely.wire(), "cost": self.likely.cost, "worstCost": self.most.cost}
        if batch_cap is not None:
            fields["rounds"], fields["fitsCap"] = self.rounds(batch_cap)
        return fields

    def described(self, batch_cap: float | None = None) -> str:
        """Say what the work would cost, and how a cap on work in batches would split it into rounds."""
        worst = f" ({dollars(self.most.cost)} at worst)" if self.most.cost else ""
        lines = [f"Estimate: {self.likely}{worst}"]
        if batch_cap is not None and self.likely.cost:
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


def with_prompt_cache(tokens: Tokens, served: int, cacheable: int, minimum: int | None) -> Tokens:
    """The tokens with the input that a cache serves, and that is written to it. It takes no short prefix."""
    if not minimum:
        return tokens
    read = served if served >= minimum else 0
    return replace(tokens, cache_read=read, cache_write=cacheable - read if cacheable >= minimum else 0)
