"""A model whose calls go in batches. An attempt uses the answers that have come, and gathers the rest."""

import asyncio
import hashlib
import itertools
import json
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import replace
from typing import Any, cast

from semiont_jobs.batches.interface import MOST_CALLS, MOST_FAILURES, Answered, BatchCall
from semiont_jobs.inference.bounded import Model, Wanted
from semiont_jobs.inference.client import Reply, Request
from semiont_jobs.inference.errors import DeferredError, RejectedError
from semiont_jobs.inference.providers.chat import ChatClient
from semiont_jobs.inference.providers.streams import Collected
from semiont_jobs.money.tokens import BATCH_TIER

TRIAL_TOKENS = 16
"""The least output limit that OpenAI takes."""


class BatchedModel(Model):
    tier = BATCH_TIER

    def __init__(self, *parts: Any, answers: Mapping[str, Answered], failures: Mapping[str, int]) -> None:
        """Take `Model`'s parts, the answers by their calls' keys, and the failures by their digests."""
        super().__init__(*parts)
        self.used: set[str] = set()
        """The keys of the answers that this attempt has had."""
        self.direct_calls = 0
        self._chat = cast(ChatClient[object], self.client)
        self._answers = answers
        self._failures = failures
        self._gathered: dict[str, BatchCall] = {}
        self._direct = asyncio.Lock()
        self._has_tried = False

    async def round(self, most_bytes: int) -> dict[str, BatchCall]:
        """The gathered calls of as many pieces as one batch, the caps and the job's worst case allow."""
        ordered = sorted(self._gathered.items(), key=lambda one: one[1].piece)
        pieces = [dict(same) for _, same in itertools.groupby(ordered, lambda one: one[1].piece)]
        ceilings = [sum(call.if_lost.at_most or 0 for call in piece.values()) for piece in pieces]
        money = await self.spending.set_aside(ceilings[0], sum(ceilings))
        calls: dict[str, BatchCall] = {}
        for piece, ceiling in zip(pieces, ceilings, strict=True):
            money, most_bytes = money - ceiling, most_bytes - sum(call.size for call in piece.values())
            if calls and (money < -1e-9 or most_bytes < 0 or len(calls) + len(piece) > MOST_CALLS):
                break
            calls |= piece
        return calls

    def has_answer(self, request: Request) -> bool:
        return _key(request) in self._answers

    async def _call(self, request: Request, room: int, only_if: Wanted | None) -> Reply:
        """Use the answer from a batch, or else gather the call for the next one."""
        if (key := _key(request)) in self._answers and key not in self.used:
            self.used.add(key)
            return self._reply(request, self._answers[key])
        self._check_running(only_if)
        if self.profile.needs_trial:
            await self._try_options(request.with_room(self.profile, room))
        call = await self._batch_call(request, room)
        if self._failures.get(call.digest, 0) >= MOST_FAILURES:
            # One at a time: a refusal may teach the client another body, which can go in a batch again.
            async with self._direct:
                if (call := await self._batch_call(request, room)).digest in self._failures:
                    reply = await super()._call(request, room, only_if)
                    self.direct_calls += 1
                    return reply
        self._gathered[key] = call
        raise DeferredError

    async def _try_options(self, request: Request) -> None:
        """Make a tiny direct call, with no document: a refusal costs that nothing, and a batch a round."""
        async with self._direct:
            if self._has_tried or await self._chat.is_tried(request):
                return
            self._has_tried = True
            trial = Request("Answer in JSON.", "{}", TRIAL_TOKENS, request.schema, request.temperature)
            # Whatever else is wrong, the batch says.
            with suppress(RejectedError):
                await super()._call(trial, 0, lambda: True)

    async def _batch_call(self, request: Request, room: int) -> BatchCall:
        forecast, request = request.forecast(self.profile, room), request.with_room(self.profile, room)
        body = await self._chat.body(request)
        encoded = json.dumps(body).encode()
        return BatchCall(
            body=body,
            digest=hashlib.sha256(encoded).hexdigest()[:24],
            size=len(encoded) + 200,
            piece=request.about[0],
            output_limit=request.max_output_tokens,
            if_lost=self.spending.if_lost_in_batch(forecast),
        )

    def _reply(self, request: Request, answer: Answered) -> Reply:
        text = Collected(answer.output_limit)
        text.think(" " * answer.has_thought)
        text.add(answer.text)
        reply = text.reply(answer.stop, answer.tokens)
        sent = replace(request, max_output_tokens=answer.output_limit)
        self.spending.record_batch_answer(reply.tokens_for(sent))
        self.answers += 1
        return reply


def _key(request: Request) -> str:
    said = [request.instructions, request.text, request.schema, request.temperature, request.about]
    return hashlib.sha256(json.dumps(said).encode()).hexdigest()[:24]
