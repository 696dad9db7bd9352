"""A call as `--keep-calls` keeps it: what was sent, what came back, and what became of each quote."""

from collections.abc import Iterable
from typing import Literal, Self

from semiont_jobs.inference.client import Reply, Request
from semiont_jobs.wire import JsonObject, WireModel

Fate = Literal[
    "marked",
    "not-in-text",
    "no-capital",
    "copied-note",
    "malformed",
    "repeated",
    "inside-longer-name",
    "in-other-piece",
    "over-density",
]


class QuoteFate(WireModel):
    unit: str
    quote: str
    fate: Fate
    spans: tuple[tuple[int, int], ...] = ()
    """Where the quote stands in the document."""


class KeptCall(WireModel):
    """One request and its answer. It quotes a document, so it belongs in no log, result or event."""

    purpose: str
    model: str
    instructions: str
    examples: tuple[tuple[str, str], ...] = ()
    text: str
    answer_schema: JsonObject | None = None
    answer: str | None = None
    """None, like `stop`, if the call failed."""
    stop: str | None = None
    outcome: str
    """What the job made of the answer."""
    quotes: tuple[QuoteFate, ...] = ()

    @classmethod
    def of(
        cls,
        purpose: str,
        model: object,
        request: Request,
        reply: Reply | None,
        outcome: str,
        quotes: Iterable[QuoteFate] = (),
    ) -> Self:
        return cls(
            purpose=purpose,
            model=str(model),
            instructions=request.instructions,
            examples=request.examples,
            text=request.text,
            answer_schema=request.schema,
            answer=reply.text if reply else None,
            stop=reply.stop if reply else None,
            outcome=outcome,
            quotes=tuple(quotes),
        )
