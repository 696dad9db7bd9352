"""What a job's calls have used, over all its attempts."""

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

    @classmethod
    def of(cls, tokens: Tokens, cost: float | None, *, estimated: bool = False) -> Self:
        return cls(
            calls=1,
            input_tokens=tokens.input,
            output_tokens=tokens.output,
            cached_tokens=tokens.cache_read,
            reasoning_tokens=tokens.reasoning,
            estimated_calls=int(estimated),
            cost=cost,
        )

    def __add__(self, other: "Usage") -> "Usage":
        counts = {name: value + getattr(other, name) for name, value in self if name != "cost"}
        cost = None if self.cost is None or other.cost is None else round(self.cost + other.cost, 10)
        return Usage(**counts, cost=cost)

    def __str__(self) -> str:
        calls = f"{self.calls:,} call{'' if self.calls == 1 else 's'}"
        estimated = f" ({self.estimated_calls:,} by estimate)" if self.estimated_calls else ""
        return (
            f"{calls}{estimated}, {self.input_tokens:,} tokens in, {self.output_tokens:,} "
            f"out, {dollars(self.cost)}"
        )


NOTHING = Usage(cost=0)


def dollars(cost: float | None) -> str:
    if cost is None:
        return "cost unknown"
    return f"${cost:,.2f}" if cost >= 1 or cost == 0 else f"${max(cost, 0.0001):.4f}"
