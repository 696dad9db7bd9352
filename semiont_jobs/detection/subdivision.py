"""What to do when a call fails in a way that a smaller piece might not."""

from typing import Literal

SizeFailure = Literal["truncated", "timeout", "unreadable"]
Step = Literal["split", "reroll", "propagate"]

FLOOR_TOKENS = 128
"""A piece is not halved into less than this."""
TIMEOUT_LEVELS = 2
"""Each level can cost a whole bound, and a provider that hangs would hang at any size."""


def descend(failure: SizeFailure, tokens: int, *, timeouts: int, rerolled: bool) -> Step:
    can_shrink = tokens >= 2 * FLOOR_TOKENS
    match failure:
        case "timeout":
            return "split" if can_shrink and timeouts < TIMEOUT_LEVELS else "propagate"
        case _ if can_shrink:
            return "split"
        case "truncated" if not rerolled:
            return "reroll"
    return "propagate"
