"""The most that a call can use, and holding a job to the worst case that its estimate gave."""

import asyncio
from collections.abc import Callable
from dataclasses import replace

from semiont_jobs.errors import DeterministicError
from semiont_jobs.inference.client import Profile, Request, Tokens
from semiont_jobs.money.meter import CostCapError, Meter, Reservation
from semiont_jobs.money.tokens import FRAMING_TOKENS, estimate_tokens
from semiont_jobs.money.usage import NOTHING, Usage

FACTOR = 3
"""A job's worst case over that of its planned calls: each could be cut off, and its two halves asked."""
OUTPUT_WEIGHT = 5
"""An output token over an input token, for a model whose price is unknown."""


class WorstCaseError(DeterministicError):
    """The next call could take the job past the worst case of its estimate."""


def with_room(request: Request, profile: Profile, thinking_tokens: int | None = None) -> Request:
    """The request as it is sent: with room to think, as far as the model's limits allow."""
    room = profile.thinking_tokens if thinking_tokens is None else thinking_tokens
    window = (
        profile.context_tokens - int(profile.token_ratio * estimate_tokens(request.prompt)) - FRAMING_TOKENS
    )
    limit = max(
        request.max_output_tokens, min(request.max_output_tokens + room, profile.max_output_tokens, window)
    )
    return replace(request, max_output_tokens=limit, context_tokens=profile.context_tokens, profile=profile)


def most_tokens(request: Request) -> Tokens:
    # No token is shorter than a byte, and writing to a prompt cache is the dearest kind of input.
    most = len(request.prompt.encode(errors="replace")) + FRAMING_TOKENS
    return Tokens(most, request.max_output_tokens, cache_write=most)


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
