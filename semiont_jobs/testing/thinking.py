"""How a scripted model thinks, and what that does to its answer."""

from collections.abc import Mapping
from dataclasses import dataclass, replace

from semiont_jobs.money.tokens import Tokens, estimate_tokens
from semiont_jobs.testing.scripts import Answer


@dataclass(frozen=True)
class Thinking:
    levels: Mapping[str, int]
    """The tokens that it thinks at each level that it takes. It can stop only if `none` is one of them."""
    default: str = "medium"
    inline: bool = False
    """Whether the thinking comes in the answer's text, between `<think>` tags."""


_LEVELS = {"low": 400, "medium": 1500, "high": 3000}
THINKING = {
    "by-default": Thinking({"none": 0, **_LEVELS}),
    "always": Thinking(_LEVELS),
    "inline": Thinking(_LEVELS, inline=True),
    "to-the-limit": Thinking(dict.fromkeys(_LEVELS, 10**6)),
}


def within_limit(answer: Answer, asked: int, thought: int, limit: int | None, inline: bool) -> Answer:
    """The answer after `thought` tokens of thinking, both cut off at the output limit."""
    written = estimate_tokens(answer.text)
    limit = thought + written if limit is None else limit
    thought, text, stop = min(thought, limit), answer.text, answer.stop
    if thought + written > limit:
        text, written, stop = text[: len(text) * (limit - thought) // written], limit - thought, "length"
    thoughts = "Hm. " * min(thought, 100)
    if inline and thought:
        text, thoughts = f"<think>{thoughts}" + (f"</think>{text}" if text else ""), ""
    tokens = Tokens(asked, thought + written, reasoning=0 if inline else thought)
    return replace(answer, text=text, stop=stop, reasoning=thoughts, tokens=tokens)
