"""One piece's call and its count call. Each is saved as it arrives, and neither is made twice."""

import asyncio
import time
from collections.abc import Awaitable, Callable, Iterable
from dataclasses import dataclass, field

from semiont_jobs import telemetry
from semiont_jobs.checkpoint import PieceAnswer
from semiont_jobs.detection.answers import Answer, UnreadableAnswerError, read_answer, read_counts
from semiont_jobs.detection.marks import Placed, place, stamped
from semiont_jobs.detection.pieces import Piece
from semiont_jobs.detection.question import Call, Question, Units
from semiont_jobs.detection.subdivision import RUNAWAY_LEVELS, RUNAWAY_SHARE, SizeFailure, is_under_report
from semiont_jobs.errors import (
    DeterministicError,
    JobError,
    OutageError,
    SkippedError,
    StoreUnavailableError,
    TransientError,
    WaitError,
)
from semiont_jobs.inference.bounded import Model, StoppedError, Wanted
from semiont_jobs.inference.errors import (
    DeferredError,
    InferenceTimeoutError,
    PromptTooLongError,
    UnauthorizedError,
)
from semiont_jobs.inference.meter import CostCapError
from semiont_jobs.inference.tokens import estimate_tokens
from semiont_jobs.inference.worst_case import WorstCaseError

OTHER_MODEL = "Lower SEMIONT_JOBS_REASONING, or name another model in SEMIONT_JOBS_MODEL"
MORE_ROOM = f"For a dense text, raise SEMIONT_JOBS_MAX_OUTPUT_TOKENS. Otherwise: {OTHER_MODEL}"


@dataclass(frozen=True)
class Shortfall:
    family: SizeFailure
    error: JobError | None = None
    answer: PieceAnswer | None = None
    """What an under-report did find."""


@dataclass(frozen=True)
class Unchecked:
    """An answer whose count call failed."""

    answer: PieceAnswer
    may_pass: bool
    """Whether the failure is of a kind that might not last."""


@dataclass(frozen=True)
class Spared:
    """A call with its answer, for which economy has asked no count."""

    call: Call


Outcome = PieceAnswer | Shortfall | Unchecked | Spared


@dataclass
class _Count:
    """One count call, and the calls that it checks."""

    calls: dict[Units, Call] = field(default_factory=dict)
    """Each with its latest history, until it has its outcome."""
    unanswered: set[Units] = field(default_factory=set)
    """Those that have ended with no answer to check."""
    task: asyncio.Task[JobError | None] | None = None

    def is_wanted(self) -> bool:
        return bool(self.calls.keys() - self.unanswered)


@dataclass(frozen=True)
class ModelAsker:
    text: str
    question: Question
    model: Model
    note: Callable[[Call], None]
    """Puts a call's history in the checkpoint."""
    save: Callable[[], Awaitable[None]]
    is_spared: Callable[[Call], bool] | None = None
    _shared: dict[tuple[Piece, Units], _Count] = field(default_factory=dict)

    def expect(self, calls: Iterable[Call]) -> None:
        """Learn which calls share a count, so that it is saved also for those that have not begun."""
        for call in calls:
            if call.history.counted and call.history.counts is None:
                self._shared.setdefault(call.count_key, _Count()).calls[call.units] = call

    @property
    def capacity(self) -> int:
        return self.model.profile.max_concurrency

    def stop(self) -> None:
        self.model.stop()

    async def ask(self, call: Call) -> Outcome:
        if not call.needs_model(self.question, self.text):
            return self._place(Answer({unit: [] for unit in call.units}, 0), call).answer
        is_counted = self.question.count_instructions and self.model.profile.verify_detection_yield
        if is_counted and not (self.is_spared and self.is_spared(call)):
            return await self._checked(call)
        if call.history.answer is None:
            if isinstance(placed := await self._extract(call), Shortfall):
                return placed
            call = call.after(answer=placed.answer, located=placed.located)
        assert call.history.answer
        return Spared(call) if is_counted else self._stamped(call.history.answer, is_checked=False)

    def _stamped(self, answer: PieceAnswer, *, is_checked: bool) -> PieceAnswer:
        return stamped(answer, is_checked=is_checked) if self.question.economy else answer

    async def _checked(self, call: Call) -> PieceAnswer | Shortfall | Unchecked:
        count = self._shared.get(call.count_key)
        if not (count and call.units in count.calls):
            count = _Count({call.units: call})
        # As two tasks in a row, the calls stand next to each other in the model's queue.
        extracting = asyncio.create_task(self._extract_for(count, call.units))
        counting = count.task = count.task or asyncio.create_task(self._count_for(count, call))
        try:
            await asyncio.wait([extracting])
            if not isinstance(extracting.exception(), DeferredError | None):
                self.stop()
            # A count in flight is paid for, so it is heard out even if there is no answer to check.
            await asyncio.wait([counting])
        finally:
            extracting.cancel()
            counting.cancel()
            await asyncio.gather(extracting, counting, return_exceptions=True)
        call = count.calls.pop(call.units)
        if shortfall := extracting.result():
            return shortfall
        failure = counting.result()
        answer, counts = call.history.answer, call.history.counts
        assert answer
        if counts is None:
            return Unchecked(answer, may_pass=isinstance(failure, TransientError | UnauthorizedError))
        answer = self._stamped(answer, is_checked=True)
        return (
            Shortfall("under-report", answer=answer)
            if is_under_report(call.history.located, counts)
            else answer
        )

    async def _extract_for(self, count: _Count, units: Units) -> Shortfall | None:
        if count.calls[units].history.answer:
            return None
        try:
            placed = await self._extract(count.calls[units])
        except Exception as error:
            if not isinstance(error, DeferredError):
                count.unanswered.add(units)
            raise
        if isinstance(placed, Shortfall):
            count.unanswered.add(units)
            return placed
        call = count.calls[units] = count.calls[units].after(answer=placed.answer, located=placed.located)
        self.note(call)
        # The later of the two is saved with the piece's outcome.
        if call.history.counts is None:
            await self.save()
        return None

    async def _count_for(self, count: _Count, first: Call) -> JobError | None:
        if first.history.counts is not None:
            return None
        if isinstance(counts := await self._count(first, count.is_wanted), JobError):
            return counts
        for units, call in count.calls.items():
            count.calls[units] = call.after(counts={unit: counts[unit] for unit in units})
            self.note(count.calls[units])
        if not all(call.history.answer for call in count.calls.values()):
            await self.save()
        return None

    async def _extract(self, call: Call) -> Placed | Shortfall:
        began, outcome = time.monotonic(), "failed"
        try:
            result = await self._answer(call)
            outcome = result.family if isinstance(result, Shortfall) else "answered"
            return result
        except (StoppedError, WaitError, DeferredError, asyncio.CancelledError):
            outcome = "interrupted"
            raise
        finally:
            self._record("extraction", outcome, began)

    async def _answer(self, call: Call) -> Placed | Shortfall:
        try:
            reply = await self.model.ask(request := call.request(self.question, self.text))
        except PromptTooLongError as error:
            return Shortfall("truncated", error)
        except InferenceTimeoutError as error:
            return Shortfall("timeout", error)
        if reply.stop == "length":
            cause = f"the answer of {self.model.name} was cut off at {request.max_output_tokens:,} tokens"
            has_filled = reply.tokens is None or reply.tokens.output >= request.max_output_tokens
            tokens = estimate_tokens(self.text[call.piece.start : call.piece.end])
            had_room = not self.question.economy or request.max_output_tokens >= RUNAWAY_SHARE * tokens
            if has_filled and had_room and call.history.truncations >= RUNAWAY_LEVELS:
                return Shortfall(
                    "runaway", DeterministicError(f"{cause}, however small the piece. {OTHER_MODEL}")
                )
            return Shortfall("truncated", DeterministicError(f"{cause}, at the smallest piece. {MORE_ROOM}"))
        try:
            return self._place(
                read_answer(reply.text, call.units, self.question.note_key, call.attributes), call
            )
        except UnreadableAnswerError as error:
            if reply.stop != "unknown":
                raise
            return Shortfall("unreadable", error)

    async def _count(self, call: Call, is_wanted: Wanted) -> dict[str, int] | JobError:
        """The counts, or why there are none. What only interrupts the job is raised."""
        began, outcome = time.monotonic(), "failed"
        try:
            reply = await self.model.ask(call.count_request(self.question, self.text), only_if=is_wanted)
            counts, outcome = read_counts(reply.text, call.count_key[1]), "answered"
        except (StoppedError, WaitError, DeferredError, asyncio.CancelledError):
            outcome = "stopped"
            raise
        except (CostCapError, WorstCaseError, SkippedError, OutageError, StoreUnavailableError):
            raise
        except JobError as error:
            return error
        finally:
            self._record("count", outcome, began)
        return counts

    def _place(self, answer: Answer, call: Call) -> Placed:
        placed = place(
            answer,
            self.text,
            call.as_shown(self.text),
            str(self.model.name),
            self.question.quota,
            call.attributes,
        )
        for method, quotes in placed.methods.items():
            telemetry.count(
                "semiont.detection.anchors", {"model": str(self.model.name), "method": method}, quotes
            )
        return placed

    def _record(self, purpose: str, outcome: str, began: float) -> None:
        labels = {"model": str(self.model.name), "purpose": purpose, "outcome": outcome}
        telemetry.count("semiont.detection.calls", labels)
        telemetry.measure("semiont.detection.call.duration", "s", time.monotonic() - began, labels)
