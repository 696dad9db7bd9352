"""How much text a call may hold and how long its answer may be, derived from the model's limits."""

from dataclasses import dataclass

from semiont_jobs.errors import DeterministicError
from semiont_jobs.inference.client import Profile

ASSUMED_TOKENS_PER_SECOND = 30
SMALLEST_INPUT_TOKENS = 32
SMALLEST_OUTPUT_TOKENS = 1024
"""For the answer about a short piece. Twice that where the model writes notes."""


@dataclass(frozen=True)
class Budget:
    input_tokens: int
    """For the piece alone, without the instructions."""
    output_tokens: int


def output_cap(profile: Profile, bound_seconds: float) -> int:
    """What the model finishes in half the bound, at its worst-case rate."""
    rate = profile.output_tokens_per_second or ASSUMED_TOKENS_PER_SECOND
    return min(profile.max_output_tokens, int(rate * bound_seconds / 2))


def derive_budget(profile: Profile, bound_seconds: float, prompt_tokens: int, units: int) -> Budget:
    """The answer gets twice the piece's length for each unit, and prompt, piece and answer fit the window."""
    room = profile.context_tokens - prompt_tokens
    output = min(output_cap(profile, bound_seconds), room * 2 * units // (2 * units + 1))
    return Budget(output // (2 * units), output)


def no_room_error(profile: Profile, bound_seconds: float) -> DeterministicError:
    return DeterministicError(
        f"no text fits a call: the window is {profile.context_tokens} tokens, and an answer may take "
        f"{output_cap(profile, bound_seconds)}. Raise SEMIONT_JOBS_CONTEXT_TOKENS, _MAX_OUTPUT_TOKENS, "
        "_INFERENCE_TIMEOUT or _OUTPUT_TOKENS_PER_SECOND, or shorten the instructions"
    )
