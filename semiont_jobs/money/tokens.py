"""How many tokens a text takes, without any one model's tokenizer."""

import math

CHARACTERS_PER_TOKEN = 4
FRAMING_TOKENS = 64
"""What a chat template adds round the messages."""


def estimate_tokens(text: str) -> int:
    """Four ASCII characters a token, and two bytes a token for the rest.

    That is one token for a Cyrillic or Greek letter and one and a half for a Chinese or Devanagari
    character, which is above what current tokenizers take.
    """
    plain = len(text.encode("ascii", "ignore"))
    other_bytes = len(text.encode(errors="replace")) - plain
    return math.ceil(plain / CHARACTERS_PER_TOKEN + other_bytes / 2)
