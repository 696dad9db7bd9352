"""Making a job's calls, as many at once as the model takes."""

import asyncio
from collections import deque
from collections.abc import Iterable
from dataclasses import replace
from typing import Protocol

from semiont_jobs.detection.answers import Answer, UnreadableAnswerError, read_answer
from semiont_jobs.detection.pieces import halves
from semiont_jobs.detection.placing import place
from semiont_jobs.detection.question import Call, Question
from semiont_jobs.detection.subdivision import SizeFailure, descend
from semiont_jobs.inference.errors import InferenceTimeoutError, PromptTooLongError
from semiont_jobs.inference.model import Model
from semiont_jobs.inference.tokens import estimate_tokens
from semiont_jobs.jobs.checkpoint import PieceAnswer
from semiont_jobs.jobs.failures import DeterministicError, JobError


class Keeper(Protocol):
    async def save(self, answer: PieceAnswer) -> None:
        """Make the answer safe. The next call waits for this, so a crash loses only the calls in flight."""

    async def finish(self, answer: PieceAnswer) -> None:
        """Commit a saved answer and count it done."""

    def planned(self, more: int) -> None:
        """There are this many more pieces than were planned so far."""


class Detector:
    def __init__(self, text: str, question: Question, model: Model, keeper: Keeper) -> None:
        self._text = text
        self._question = question
        self._model = model
        self._keeper = keeper
        self._waiting: deque[Call] = deque()
        self._asking = 0
        self._failures: list[Exception] = []
        self._changed = asyncio.Event()

    async def run(self, calls: Iterable[Call]) -> None:
        """After a failure no call starts, but those in flight are paid for, so they finish and are kept."""
        self._waiting.extend(calls)
        capacity = self._model.profile.max_concurrency
        running: set[asyncio.Task[None]] = set()
        async with asyncio.TaskGroup() as group:
            while running or (self._waiting and not self._failures):
                # A slow knowledge base holds back new calls, so that saved answers do not pile up.
                while (
                    self._waiting
                    and not self._failures
                    and self._asking < capacity
                    and len(running) < 2 * capacity
                ):
                    self._asking += 1
                    task = group.create_task(self._settle(self._waiting.popleft()))
                    running.add(task)
                    task.add_done_callback(running.discard)
                    task.add_done_callback(lambda _: self._changed.set())
                await self._changed.wait()
                self._changed.clear()
        if self._failures:
            raise self._failures[0]

    async def _settle(self, call: Call) -> None:
        try:
            try:
                if answer := await self._answer(call):
                    await self._keeper.save(answer)
            finally:
                self._asking -= 1
                self._changed.set()
            if answer:
                await self._keeper.finish(answer)
        except Exception as failure:
            self._failures.append(failure)

    async def _answer(self, call: Call) -> PieceAnswer | None:
        """None if the call has been replaced by others."""
        piece, name = call.piece, self._model.name
        if self._text[piece.start : piece.end].isspace():
            return place(Answer({unit: [] for unit in call.units}, 0), self._text, piece, str(name))
        try:
            reply = await self._model.ask(call.request(self._question, self._text))
        except PromptTooLongError as error:
            return self._descend(call, "truncated", error)
        except InferenceTimeoutError as error:
            return self._descend(call, "timeout", error)
        if reply.stop == "length":
            cause = f"the answer of {name} was cut off at {call.output_tokens} tokens, at the smallest piece"
            return self._descend(call, "truncated", DeterministicError(cause))
        try:
            answer = read_answer(reply.text, call.units, self._question.note_key)
        except UnreadableAnswerError as error:
            if reply.stop != "unknown":
                raise
            return self._descend(call, "unreadable", error)
        return place(answer, self._text, piece, str(name))

    def _descend(self, call: Call, failure: SizeFailure, error: JobError) -> PieceAnswer | None:
        tokens = estimate_tokens(self._text[call.piece.start : call.piece.end])
        match descend(failure, tokens, timeouts=call.timeouts, rerolled=call.rerolled):
            case "split":
                timeouts = call.timeouts + (failure == "timeout")
                pieces = halves(self._text, call.piece)
                self._waiting.extendleft(
                    replace(call, piece=piece, timeouts=timeouts) for piece in pieces[::-1]
                )
                self._keeper.planned(1)
            case "reroll":
                self._waiting.appendleft(replace(call, rerolled=True))
            case "propagate":
                raise error
        return None
