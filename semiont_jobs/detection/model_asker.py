"""One piece's call and its count call. Each is saved as it arrives, and neither is made twice."""

import asyncio
import time
from collections.abc import Awaitable, Callable, Iterable
from dataclasses import dataclass, field, replace

from semiont_jobs import telemetry
from semiont_jobs.checkpoint import PieceAnswer, Tally
from semiont_jobs.detection.answers import Answer, UnreadableAnswerError, read_answer, read_counts
from semiont_jobs.detection.counts import is_under_report, is_worth_counting, judge_count
from semiont_jobs.detection.marks import Placed, noted, noted_for_all, place, stamped
from semiont_jobs.detection.pieces import Piece
from semiont_jobs.detection.question import Call, Question, Units
from semiont_jobs.detection.subdivision import RUNAWAY_LEVELS, RUNAWAY_SHARE, SizeFailure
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
from semiont_jobs.inference.client import Reply, Request
from semiont_jobs.inference.errors import (
    DeferredError,
    InferenceTimeoutError,
    PromptTooLongError,
    UnauthorizedError,
)
from semiont_jobs.inference.kept_call import KeptCall
from semiont_jobs.money.meter import CostCapError
from semiont_jobs.money.tokens import estimate_tokens
from semiont_jobs.money.worst_case import WorstCaseError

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


@dataclass
class ModelAsker:
    text: str
    question: Question
    model: Model
    note: Callable[[Call], None]
    """Puts a call's history in the checkpoint."""
    save: Callable[[], Awaitable[None]]
    keep_call: Callable[[KeptCall], Awaitable[None]]
    is_spared: Callable[[Call], bool] | None = None
    counts_so_far: Tally = field(default_factory=Tally)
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
        is_spared = is_counted and self.is_spared and self.is_spared(call)
        if is_counted and not is_spared and not self._goes_without_count(call):
            return await self._checked(call)
        if call.history.answer is None:
            if isinstance(placed := await self._extract(call), Shortfall):
                return placed
            call = call.after(answer=placed.answer, located=placed.located)
        assert call.history.answer
        if is_spared:
            return Spared(call)
        answer = noted_for_all(call.history.answer, Tally(uncounted=1)) if is_counted else call.history.answer
        return self._stamped(answer, is_checked=False)

    def _goes_without_count(self, call: Call) -> bool:
        """Once the model has shown that it cannot count, only the counts that have begun are heard out."""
        count = self._shared.get(call.count_key)
        if is_worth_counting(self.counts_so_far) or (count and count.task):
            return False
        self.counts_so_far += Tally(uncounted=1)
        return True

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
        is_believed = is_worth_counting(self.counts_so_far)
        verdict = judge_count(call.history.located, counts, is_guided=call.guide is not None)
        self.counts_so_far += verdict
        answer = self._stamped(noted_for_all(answer, verdict), is_checked=True)
        if is_believed and is_under_report(call.history.located, counts):
            return Shortfall("under-report", answer=answer)
        return answer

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
        request, reply = call.request(self.question, self.text), None
        try:
            outcome, placed = self._read(call, request, reply := await self.model.ask(request))
        except PromptTooLongError as error:
            outcome, placed = Shortfall("truncated", error), None
        except InferenceTimeoutError as error:
            outcome, placed = Shortfall("timeout", error), None
        except (CostCapError, WorstCaseError):
            raise
        except JobError as error:
            await self.keep_call(KeptCall.of("extraction", self.model.name, request, reply, str(error)))
            raise
        said = outcome.family if isinstance(outcome, Shortfall) else "used"
        fates = placed.fates if placed else ()
        await self.keep_call(KeptCall.of("extraction", self.model.name, request, reply, said, fates))
        return outcome

    def _read(self, call: Call, request: Request, reply: Reply) -> tuple[Placed | Shortfall, Placed | None]:
        """What comes of a reply, and its quotes if it could be read."""
        if reply.stop == "length":
            return self._cut_off(call, request, reply), None
        try:
            answer = read_answer(reply.text, call.units, self.question.note_key, call.attributes)
        except UnreadableAnswerError as error:
            if reply.stop != "unknown":
                raise
            return Shortfall("unreadable", error), None
        placed = self._place(answer, call)
        if reply.stop == "unknown":
            placed = replace(placed, answer=noted(placed.answer, Tally(unknown_stops=1)))
        is_full = call.guide and answer.length >= call.most_items(self.text)
        return Shortfall("under-report", answer=placed.answer) if is_full else placed, placed

    def _cut_off(self, call: Call, request: Request, reply: Reply) -> Shortfall:
        cause = f"the answer of {self.model.name} was cut off at {request.max_output_tokens:,} tokens"
        has_filled = reply.tokens is None or reply.tokens.output >= request.max_output_tokens
        tokens = estimate_tokens(self.text[call.piece.start : call.piece.end])
        had_room = not self.question.economy or request.max_output_tokens >= RUNAWAY_SHARE * tokens
        if has_filled and had_room and call.history.truncations >= RUNAWAY_LEVELS:
            return Shortfall(
                "runaway", DeterministicError(f"{cause}, however small the piece. {OTHER_MODEL}")
            )
        return Shortfall("truncated", DeterministicError(f"{cause}, at the smallest piece. {MORE_ROOM}"))

    async def _count(self, call: Call, is_wanted: Wanted) -> dict[str, int] | JobError:
        """The counts, or why there are none. What only interrupts the job is raised."""
        began, outcome = time.monotonic(), "failed"
        request, reply = call.count_request(self.question, self.text), None
        counts: dict[str, int] | JobError
        try:
            reply = await self.model.ask(request, only_if=is_wanted)
            if reply.stop == "unknown":
                raise UnreadableAnswerError("the count ended for a reason that is not known")
            counts, outcome = read_counts(reply.text, call.count_key[1]), "answered"
        except (StoppedError, WaitError, DeferredError, asyncio.CancelledError):
            outcome = "stopped"
            raise
        except (CostCapError, WorstCaseError, SkippedError, OutageError, StoreUnavailableError):
            raise
        except JobError as error:
            counts = error
        finally:
            self._record("count", outcome, began)
        said = str(counts) if isinstance(counts, JobError) else "used"
        await self.keep_call(KeptCall.of("count", self.model.name, request, reply, said))
        return counts

    def _place(self, answer: Answer, call: Call) -> Placed:
        placed = place(answer, self.text, call, self.question, str(self.model.name))
        for method, quotes in placed.methods.items():
            telemetry.count(
                "semiont.detection.anchors", {"model": str(self.model.name), "method": method}, quotes
            )
        return placed

    def _record(self, purpose: str, outcome: str, began: float) -> None:
        labels = {"model": str(self.model.name), "purpose": purpose, "outcome": outcome}
        telemetry.count("semiont.detection.calls", labels)
        telemetry.measure("semiont.detection.call.duration", "s", time.monotonic() - began, labels)
