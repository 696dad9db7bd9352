"""The tokens that a call used, and how many a text takes without any one model's tokenizer."""

import math
from dataclasses import dataclass

CHARACTERS_PER_TOKEN = 4
FRAMING_TOKENS = 64
"""What a chat template adds round the messages."""
BATCH_TIER = "batch"


def estimate_tokens(text: str) -> int:
    """Four ASCII characters a token, and two bytes a token for the rest.

    That is one token for a Cyrillic or Greek letter and one and a half for a Chinese or Devanagari
    character, which is above what current tokenizers take.
    """
    plain = len(text.encode("ascii", "ignore"))
    other_bytes = len(text.encode(errors="replace")) - plain
    return math.ceil(plain / CHARACTERS_PER_TOKEN + other_bytes / 2)


@dataclass(frozen=True)
class Tokens:
    """What one call used, as the provider reports it."""

    input: int
    """The whole prompt, cached parts included."""
    output: int
    """The whole answer, reasoning included."""
    cache_read: int = 0
    cache_write: int = 0
    reasoning: int = 0
    tier: str | None = None
    """The service tier, if it is one with a price of its own."""

    @property
    def is_credible(self) -> bool:
        """Whether to believe the report: one of no tokens at all, or of negative ones, is no report."""
        counts = self.input, self.output, self.cache_read, self.cache_write
        return min(counts) >= 0 and any(counts)
