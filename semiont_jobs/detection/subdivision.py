"""What to do when a call fails in a way that a smaller piece might not."""

from typing import Literal

SizeFailure = Literal["truncated", "runaway", "timeout", "unreadable", "under-report"]
"""A runaway answer filled a limit that no true answer about its piece could."""
Step = Literal["split", "reroll", "salvage", "propagate"]

FLOOR_TOKENS = 128
"""A piece is not halved into less than this."""
TIMEOUT_LEVELS = 2
"""Each level can cost a whole bound, and a provider that hangs would hang at any size."""
RUNAWAY_LEVELS = 3
"""Halves keep their limit, so by now an answer of the default budget has about 16 tokens a token."""
RUNAWAY_SHARE = 8
"""No true answer takes so many tokens for each of its piece's. Economy may need more halvings to get here."""


def descend(
    failure: SizeFailure, tokens: int, *, timeouts: int, rerolled: bool, floor: int = FLOOR_TOKENS
) -> Step:
    can_shrink = tokens >= 2 * floor
    match failure:
        case "timeout":
            return "split" if can_shrink and timeouts < TIMEOUT_LEVELS else "propagate"
        case "runaway":
            return "propagate"
        case _ if can_shrink:
            return "split"
        case "truncated" if not rerolled:
            return "reroll"
        case "under-report":
            return "salvage"
    return "propagate"
