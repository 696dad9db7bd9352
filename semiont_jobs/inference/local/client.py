"""The recogniser behind the client protocol: it answers in the shape that a language model is asked for."""

import asyncio
import json

from semiont_jobs.inference.client import Profile, Reply, Request, Tokens
from semiont_jobs.inference.local.labels import type_of
from semiont_jobs.inference.local.recogniser import recogniser
from semiont_jobs.inference.local.sessions import usable_cores
from semiont_jobs.inference.models import ModelName
from semiont_jobs.inference.tokens import estimate_tokens
from semiont_jobs.threads import abandonable

CONTEXT_WORDS = 8
REACH = 200


class Client:
    def __init__(self, model: ModelName) -> None:
        self._name = model.name

    async def profile(self) -> Profile:
        # These limits make pieces that take a few seconds.
        return Profile(
            16_384, 8192, usable_cores(), output_tokens_per_second=1000, verify_detection_yield=False
        )

    async def complete(self, request: Request) -> Reply:
        await abandonable(lambda: recogniser(self._name))
        return await asyncio.to_thread(self._answer, request)

    async def close(self) -> None:
        """The recogniser stays loaded for the next job."""

    def _answer(self, request: Request) -> Reply:
        text = request.text
        entities = [*recogniser(self._name).entities(text)]
        answer = {
            unit: [_quote(text, start, end) for start, end, kind in entities if kind == type_of(unit)]
            for unit in (request.schema or {})["properties"]
        }
        return Reply(json.dumps(answer), "end", Tokens(estimate_tokens(text), 0))


def _quote(text: str, start: int, end: int) -> list[str]:
    """With so much context that anchoring finds the very place."""
    before = text[max(0, start - REACH) : start].split()[-CONTEXT_WORDS:]
    after = text[end : end + REACH].split()[:CONTEXT_WORDS]
    return [" ".join(before), text[start:end], " ".join(after)]
