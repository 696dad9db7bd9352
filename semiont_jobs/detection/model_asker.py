"""One piece's call, with its count call: from the request to an answer or a size-shaped failure."""

import asyncio
import time
from collections.abc import Callable
from dataclasses import dataclass

from semiont_jobs import telemetry
from semiont_jobs.checkpoint import PieceAnswer, Tally
from semiont_jobs.detection.answers import Answer, UnreadableAnswerError, read_answer, read_counts
from semiont_jobs.detection.marks import Placed, noted, place
from semiont_jobs.detection.question import Call, Question
from semiont_jobs.detection.subdivision import SizeFailure, is_under_report
from semiont_jobs.errors import DeterministicError, JobError, WaitError
from semiont_jobs.inference.bounded import Model, StoppedError
from semiont_jobs.inference.errors import InferenceTimeoutError, PromptTooLongError


@dataclass(frozen=True)
class Shortfall:
    family: SizeFailure
    error: JobError | None = None
    answer: PieceAnswer | None = None
    """What an under-report did find."""


@dataclass(frozen=True)
class ModelAsker:
    text: str
    question: Question
    model: Model
    keep: Callable[[PieceAnswer], None]
    """Takes an answer that is paid for when the attempt is interrupted before its count has come."""

    @property
    def capacity(self) -> int:
        return self.model.profile.max_concurrency

    def stop(self) -> None:
        self.model.stop()

    async def ask(self, call: Call) -> PieceAnswer | Shortfall:
        if not call.needs_model(self.question, self.text):
            return self._place(Answer({unit: [] for unit in call.units}, 0), call).answer
        began, outcome = time.monotonic(), "failed"
        try:
            result = await self._verified(call)
            outcome = result.family if isinstance(result, Shortfall) else "answered"
            return result
        except (StoppedError, WaitError, asyncio.CancelledError):
            outcome = "interrupted"
            raise
        finally:
            self._record("extraction", outcome, began)

    async def _verified(self, call: Call) -> PieceAnswer | Shortfall:
        wording = self.question.count_instructions
        if wording is None or not self.model.profile.verify_detection_yield:
            placed = await self._extract(call)
            return placed if isinstance(placed, Shortfall) else placed.answer
        counting = asyncio.create_task(self._count(call, wording(call.units)))
        try:
            placed = await self._extract(call)
            if isinstance(placed, Shortfall):
                return placed
            unverified = noted(placed.answer, Tally(unverified=1))
            try:
                counts = await counting
            except asyncio.CancelledError:
                self.keep(unverified)
                raise
        finally:
            counting.cancel()
            await asyncio.wait([counting])
        if counts is None:
            return unverified
        return (
            Shortfall("under-report", answer=placed.answer)
            if is_under_report(placed.located, counts)
            else placed.answer
        )

    async def _extract(self, call: Call) -> Placed | Shortfall:
        try:
            reply = await self.model.ask(call.request(self.question, self.text))
        except PromptTooLongError as error:
            return Shortfall("truncated", error)
        except InferenceTimeoutError as error:
            return Shortfall("timeout", error)
        if reply.stop == "length":
            cause = (
                f"the answer of {self.model.name} was cut off at {call.output_tokens} "
                "tokens, at the smallest piece"
            )
            return Shortfall("truncated", DeterministicError(cause))
        try:
            return self._place(read_answer(reply.text, call.units, self.question.note_key), call)
        except UnreadableAnswerError as error:
            if reply.stop != "unknown":
                raise
            return Shortfall("unreadable", error)

    async def _count(self, call: Call, instructions: str) -> dict[str, int] | None:
        began, counts = time.monotonic(), None
        try:
            reply = await self.model.ask(call.count_request(instructions, self.text), optional=True)
            counts = read_counts(reply.text, call.units)
        except (JobError, WaitError):
            return None
        finally:
            self._record("count", "failed" if counts is None else "answered", began)
        return counts

    def _place(self, answer: Answer, call: Call) -> Placed:
        placed = place(answer, self.text, call.piece, str(self.model.name), self.question.quota)
        for method, quotes in placed.methods.items():
            telemetry.count(
                "semiont.detection.anchors", {"model": str(self.model.name), "method": method}, quotes
            )
        return placed

    def _record(self, purpose: str, outcome: str, began: float) -> None:
        labels = {"model": str(self.model.name), "purpose": purpose, "outcome": outcome}
        telemetry.count("semiont.detection.calls", labels)
        telemetry.measure("semiont.detection.call.duration", "s", time.monotonic() - began, labels)
