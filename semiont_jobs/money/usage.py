"""What a job's calls have used, over all its attempts."""

from datetime import date
from typing import Self

from semiont_jobs.money.tokens import Tokens
from semiont_jobs.wire import WireModel


class Usage(WireModel):
    calls: int = 0
    input_tokens: int = 0
    output_tokens: int = 0
    cached_tokens: int = 0
    """The part of the input that a prompt cache served."""
    reasoning_tokens: int = 0
    """The part of the output that was thinking."""
    estimated_calls: int = 0
    """Calls that reported no usage, whose tokens and cost are in the totals by estimate."""
    cost: float | None = None
    """In US dollars. None if the price of any call is unknown."""
    cost_ceiling: float | None = None
    """The most that the bill can be, if some of it is by estimate. Caps hold against this."""

    @property
    def at_most(self) -> float | None:
        return self.cost if self.cost is None or self.cost_ceiling is None else self.cost_ceiling

    @classmethod
    def of(cls, tokens: Tokens, cost: float | None, *, ceiling: float | None = None) -> Self:
        """One call. One with a `ceiling` reported no usage, so its tokens are an estimate."""
        return cls(
            calls=1,
            input_tokens=tokens.input,
            output_tokens=tokens.output,
            cached_tokens=tokens.cache_read,
            reasoning_tokens=tokens.reasoning,
            estimated_calls=int(ceiling is not None),
            cost=cost,
            cost_ceiling=None if cost is None or ceiling is None else max(cost, ceiling),
        )

    def __add__(self, other: "Usage") -> "Usage":
        counts = {name: value + getattr(other, name) for name, value in self if not name.startswith("cost")}
        cost, most = _sum(self.cost, other.cost), _sum(self.at_most, other.at_most)
        return Usage(**counts, cost=cost, cost_ceiling=None if most == cost else most)

    def __sub__(self, other: "Usage") -> "Usage":
        """What was used since `other`. If that had no price and this has, all of the cost is new."""
        negated = {name: -(value or 0) for name, value in other} | {"cost_ceiling": -(other.at_most or 0)}
        return NOTHING if self == other else self + Usage(**negated)

    @property
    def amounts(self) -> str:
        calls = f"{self.calls:,} call{'' if self.calls == 1 else 's'}"
        estimated = f" ({self.estimated_calls:,} by estimate)" if self.estimated_calls else ""
        return f"{calls}{estimated}, {self.input_tokens:,} tokens in, {self.output_tokens:,} out"

    def __str__(self) -> str:
        ceiling = f" ({dollars(self.at_most)} at most)" if self.at_most != self.cost else ""
        return f"{self.amounts}, {dollars(self.cost)}{ceiling}"


NOTHING = Usage(cost=0)


class Expense(WireModel):
    """What a job used of one model on one day, in UTC."""

    day: date
    model: str | None = None
    usage: Usage


def _sum(one: float | None, other: float | None) -> float | None:
    return None if one is None or other is None else round(one + other, 10)


def dollars(cost: float | None) -> str:
    if cost is None:
        return "cost unknown"
    return f"${cost:,.2f}" if cost >= 1 or cost == 0 else f"${max(cost, 0.0001):.4f}"
