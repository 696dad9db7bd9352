"""What to do when a call fails in a way that a smaller piece might not."""

from dataclasses import dataclass
from typing import Literal

from semiont_jobs.checkpoint import PieceAnswer
from semiont_jobs.errors import JobError

SizeFailure = Literal["truncated", "runaway", "timeout", "unreadable", "under-report"]
"""A runaway answer filled a limit that no true answer about its piece could."""
Step = Literal["split", "reroll", "salvage", "propagate"]

FLOOR_TOKENS = 128
"""A piece is not halved into less than this."""
TIMEOUT_LEVELS = 2
"""The most halvings for timeouts. Each can take a whole one, and a provider may hang at any size."""
RUNAWAY_LEVELS = 3
"""After so many halvings, which keep their limit, an answer has about 16 tokens for each of its piece's."""
RUNAWAY_SHARE = 8
"""No true answer takes so many tokens for each of its piece's. Economy may need more halvings to get here."""


@dataclass(frozen=True)
class Shortfall:
    family: SizeFailure
    error: JobError | None = None
    answer: PieceAnswer | None = None
    """What an under-report did find."""


def descend(failure: SizeFailure, tokens: int, *, timeouts: int, rerolled: bool, floor: int) -> Step:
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
