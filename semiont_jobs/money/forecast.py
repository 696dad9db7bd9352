"""What one call will probably use, what a budget should allow for it, and what it can use at most."""

import json
from dataclasses import dataclass, replace

from semiont_jobs.money.tokens import Tokens, estimate_tokens
from semiont_jobs.wire import JsonObject

ANSWER_SHARE = 0.1
"""An answer's tokens over its piece's. On the gold sets, perfect answers take 7 to 15%."""
AMPLE_INPUT, AMPLE_OUTPUT = 2, 3
"""What a budget allows over the usual, since tokenizers differ, pieces are halved, and texts are dense."""
LEAST_OUTPUT_TOKENS = 256
"""No cap lowers an output limit further."""


@dataclass(frozen=True)
class Forecast:
    usual: Tokens
    most: Tokens

    @property
    def ample(self) -> Tokens:
        usual = self.usual
        return Tokens(
            AMPLE_INPUT * usual.input,
            min(AMPLE_OUTPUT * usual.output, self.most.output),
            AMPLE_INPUT * usual.cache_read,
            AMPLE_INPUT * usual.cache_write,
        )

    @property
    def least(self) -> Tokens:
        """The most that it can use with the lowest output limit that is worth sending."""
        return replace(self.most, output=min(max(self.ample.output, LEAST_OUTPUT_TOKENS), self.most.output))

    def with_prompt_cache(self, served: int, cacheable: int, minimum: int | None) -> "Forecast":
        """Add the input that a cache serves, and that is written to it. It takes no short prefix."""
        if not minimum:
            return self
        read = served if served >= minimum else 0
        written = cacheable - read if cacheable >= minimum else 0
        return replace(self, usual=replace(self.usual, cache_read=read, cache_write=written))


def usual_answer(schema: JsonObject | None, text: str) -> float | None:
    """The tokens of an answer about a text: its keys and a usual share of quotes. None for free text."""
    if not (shapes := (schema or {}).get("properties")):
        return None
    empty = json.dumps({key: 0 if shape.get("type") == "integer" else [] for key, shape in shapes.items()})
    return estimate_tokens(empty) + (ANSWER_SHARE * estimate_tokens(text) if "[]" in empty else 0)
