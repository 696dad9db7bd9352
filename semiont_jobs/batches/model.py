"""A model whose calls go in batches. An attempt uses the answers that have come, and gathers the rest."""

import asyncio
import hashlib
import itertools
import json
import math
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import replace
from typing import Any, Protocol, cast

from semiont_jobs.batches.interface import MOST_CALLS, MOST_FAILURES, Answered, BatchCall, BatchClient
from semiont_jobs.inference.bounded import Model, Wanted, tokens_of
from semiont_jobs.inference.client import Reply, Request, most_tokens
from semiont_jobs.inference.errors import DeferredError, RejectedError
from semiont_jobs.inference.providers.streams import Collected
from semiont_jobs.money.tokens import BATCH_TIER, Tokens, estimate_tokens

TRIAL_TOKENS = 16
"""The least output limit that OpenAI takes."""


class _Trying(Protocol):
    """A client whose profile can have `needs_trial`."""

    async def is_tried(self, request: Request) -> bool:
        """Whether the server has taken a call with the options that this one would have."""


class BatchedModel(Model):
    tier = BATCH_TIER

    def __init__(self, *parts: Any, answers: Mapping[str, Answered], failures: Mapping[str, int]) -> None:
        """`answers` are by their calls' keys, and `failures` by the digests of their bodies."""
        super().__init__(*parts)
        self.used: set[str] = set()
        """The keys of the answers that this attempt has had."""
        self.direct_calls = 0
        self._answers = answers
        self._failures = failures
        self._gathered: dict[str, BatchCall] = {}
        self._direct = asyncio.Lock()
        self._has_tried = False

    async def round(self, most_bytes: int) -> dict[str, BatchCall]:
        """The gathered calls of as many pieces as one batch, the caps and the job's worst case allow."""
        ordered = sorted(self._gathered.items(), key=lambda one: one[1].piece)
        pieces = [dict(same) for _, same in itertools.groupby(ordered, lambda one: one[1].piece)]
        ceilings = [sum(call.if_lost.cost or 0 for call in piece.values()) for piece in pieces]
        money = math.inf
        if self._bound:
            self._bound.settle(await self._bound.reserve(ceilings[0]), 0)
            money = self._bound.left
        money = min(money, await self._meter.set_aside(ceilings[0], min(money, sum(ceilings))))
        calls: dict[str, BatchCall] = {}
        for piece, ceiling in zip(pieces, ceilings, strict=True):
            money, most_bytes = money - ceiling, most_bytes - sum(call.size for call in piece.values())
            if calls and (money < -1e-9 or most_bytes < 0 or len(calls) + len(piece) > MOST_CALLS):
                break
            calls |= piece
        return calls

    def _with_room(self, request: Request) -> Request:
        """A call that has been answered has the limit that it was sent with."""
        roomy = super()._with_room(request)
        if (key := _key(request)) in self._answers and key not in self.used:
            return replace(roomy, max_output_tokens=self._answers[key].output_limit)
        return roomy

    async def _send(self, request: Request, only_if: Wanted | None) -> Reply:
        if (key := _key(request)) in self._answers and key not in self.used:
            self.used.add(key)
            return self._reply(request, self._answers[key])
        self._check_running(only_if)
        if self.profile.needs_trial:
            await self._try_options(request)
        call = await self._call(request)
        if self._failures.get(call.digest, 0) >= MOST_FAILURES:
            # One at a time: a refusal may teach the client another body, which can go in a batch again.
            async with self._direct:
                if (call := await self._call(request)).digest in self._failures:
                    reply = await super()._send(request, only_if)
                    self.direct_calls += 1
                    return reply
        self._gathered[key] = call
        raise DeferredError

    async def _try_options(self, request: Request) -> None:
        """A refusal costs a direct call nothing, and a batch a whole round. The trial holds no document."""
        async with self._direct:
            if self._has_tried or await cast(_Trying, self._client).is_tried(request):
                return
            self._has_tried = True
            trial = replace(
                request,
                instructions="Answer in JSON.",
                text="{}",
                examples=(),
                max_output_tokens=TRIAL_TOKENS,
            )
            # Whatever else is wrong, the batch says.
            with suppress(RejectedError):
                await super()._send(trial, lambda: True)

    async def _call(self, request: Request) -> BatchCall:
        body = await cast(BatchClient, self._client).body(request)
        encoded = json.dumps(body).encode()
        likely = Tokens(estimate_tokens(request.prompt), request.max_output_tokens)
        return BatchCall(
            body=body,
            digest=hashlib.sha256(encoded).hexdigest()[:24],
            size=len(encoded) + 200,
            piece=request.about[0],
            output_limit=request.max_output_tokens,
            if_lost=self._if_lost(likely, self._weight(replace(most_tokens(request), tier=BATCH_TIER))),
        )

    def _reply(self, request: Request, answer: Answered) -> Reply:
        text = Collected(request)
        text.think(" " * answer.has_thought)
        text.add(answer.text)
        reply = text.reply(answer.stop, answer.tokens)
        if self._bound:
            self._bound.spend(self._weight(replace(tokens_of(reply, request), tier=BATCH_TIER)))
        self.answers += 1
        return reply


def _key(request: Request) -> str:
    said = [request.instructions, request.text, request.schema, request.temperature, request.about]
    return hashlib.sha256(json.dumps(said).encode()).hexdigest()[:24]
