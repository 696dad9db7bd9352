"""How much text a call may hold and how long its answer may be, derived from the model's limits."""

from dataclasses import dataclass

from semiont_jobs.inference.client import Profile
from semiont_jobs.money.forecast import ANSWER_SHARE

ASSUMED_TOKENS_PER_SECOND = 30
SMALLEST_INPUT_TOKENS = 32
SMALLEST_OUTPUT_TOKENS = 1024
"""The output limit for a short piece. It is twice that where the model writes notes."""
ECONOMY_HEADROOM = 3
"""Under economy, an answer has room for so many times the usual share. A denser piece is subdivided."""
ECONOMY_CEILING = 3000
"""The most tokens in a piece under economy. Larger ones save little, and make an edit dearer."""
KEY_TOKENS = 8
"""What each unit adds to an answer, even if it has no mention."""
FIELD_TOKENS = 48
"""What a field's quote and value usually take in an answer."""
FIELD_PIECES = (4000, 2000, 1000, 500, 250)
"""The sizes of a piece for fields. They are few, so that one more field seldom moves the cuts."""


@dataclass(frozen=True)
class Budget:
    input_tokens: int
    """The room for the piece alone, without the instructions."""
    output_tokens: int


def output_cap(profile: Profile, bound_seconds: float) -> int:
    """The tokens that the model writes in half the timeout, at its worst-case rate."""
    rate = profile.output_tokens_per_second or ASSUMED_TOKENS_PER_SECOND
    return min(profile.max_output_tokens, int(rate * bound_seconds / 2))


def derive_budget(profile: Profile, bound_seconds: float, prompt_tokens: int, units: int) -> Budget:
    """Share out the window so that the answer gets twice the piece's length for each unit."""
    room = profile.context_tokens - prompt_tokens
    output = min(output_cap(profile, bound_seconds), room * 2 * units // (2 * units + 1))
    return Budget(output // (2 * units), output)


def economy_budget(
    profile: Profile, bound_seconds: float, prompt_tokens: int, units: int, attribute_shares: int
) -> Budget:
    """Give the answer what compact ones take, however many units share it. Attributes keep their room."""
    room, keys = profile.context_tokens - prompt_tokens, KEY_TOKENS * units
    cap = output_cap(profile, bound_seconds)
    share = ECONOMY_HEADROOM * ANSWER_SHARE + 2 * attribute_shares
    piece = int(min(ECONOMY_CEILING, (cap - keys) / share, (room - keys) / (1 + share)))
    return Budget(piece, min(cap, room - piece))


def fields_budget(profile: Profile, bound_seconds: float, prompt_tokens: int, fields: int) -> Budget:
    """Take the largest piece that leaves the answer a third of the room, or none if none does."""
    room, cap = profile.context_tokens - prompt_tokens, output_cap(profile, bound_seconds)
    least = FIELD_TOKENS * fields
    answer = max(least, min(cap, room // 3))
    piece = next((size for size in FIELD_PIECES if size + answer <= room and least <= cap), 0)
    return Budget(piece, min(cap, room - piece))
