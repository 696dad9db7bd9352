"""Checking a piece's answer against its count. Each is saved as it arrives, and neither is asked twice."""

import asyncio
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field

from semiont_jobs.checkpoint import PieceAnswer, Tally
from semiont_jobs.detection.answers import Answer
from semiont_jobs.detection.counts import is_under_report, is_worth_counting, judge_count
from semiont_jobs.detection.economy import Economy
from semiont_jobs.detection.keeper import Keeper
from semiont_jobs.detection.marks import place, with_tally_for_all
from semiont_jobs.detection.model_calls import ModelCalls
from semiont_jobs.detection.pieces import Piece
from semiont_jobs.detection.question import Call, Units
from semiont_jobs.detection.subdivision import Shortfall
from semiont_jobs.errors import JobError, TransientError
from semiont_jobs.inference.bounded import Model
from semiont_jobs.inference.errors import DeferredError, UnauthorizedError


@dataclass(frozen=True)
class Unchecked:
    """An answer whose count call failed."""

    answer: PieceAnswer
    may_pass: bool
    """Whether the failure is of a kind that might not last."""


Outcome = PieceAnswer | Shortfall | Unchecked | None
"""None if economy has spared the answer its count, and holds it."""


@dataclass
class _Count:
    """One count call, and the calls that it checks."""

    calls: dict[Units, Call] = field(default_factory=dict)
    """Each call with its latest history, until it has its outcome."""
    unanswered: set[Units] = field(default_factory=set)
    """The calls that have ended with no answer to check."""
    task: asyncio.Task[JobError | None] | None = None

    def is_wanted(self) -> bool:
        return bool(self.calls.keys() - self.unanswered)


class ModelAsker:
    def __init__(self, model: Model, keeper: Keeper, economy: Economy | None, calls: Iterable[Call]) -> None:
        """`calls` are the planned ones: a shared count is saved also for those that have not begun."""
        self.capacity = model.profile.max_concurrency
        self._model = model
        self._keeper = keeper
        self._economy = economy
        self._calls = ModelCalls(model, keeper.attempt)
        tallies = keeper.attempt.checkpoint.tallies.values()
        self._counts_so_far = max(tallies, key=lambda one: one.counted, default=Tally())
        self._shared: dict[tuple[Piece, Units], _Count] = {}
        for call in calls:
            if call.history.counted and call.history.counts is None:
                self._shared.setdefault(call.count_key, _Count()).calls[call.units] = call

    def stop(self) -> None:
        """Start no further call."""
        self._model.stop()

    async def ask(self, call: Call) -> Outcome:
        if not call.needs_model:
            return place(Answer({unit: [] for unit in call.units}, 0), call, str(self._model.name)).answer
        is_counted = call.question.is_counted(self._model.profile)
        sparing = self._economy if self._economy and self._economy.is_spared(call) else None
        if is_counted and not sparing and not self._goes_without_count(call):
            with self._calls.checking(call) as fell_short:
                return await self._ask_and_check(call, fell_short)
        answered = call if call.history.answer else await self._calls.extract(call)
        if isinstance(answered, Shortfall):
            return answered
        if sparing:
            if answered is not call:
                await self._keeper.hold(answered)
            sparing.spared.append(answered)
            return None
        assert answered.history.answer
        tally = Tally(uncounted=int(is_counted), unchecked=int(call.question.economy))
        return with_tally_for_all(answered.history.answer, tally)

    def _goes_without_count(self, call: Call) -> bool:
        """Whether the model has shown that it cannot count. A count that has begun is still awaited."""
        count = self._shared.get(call.count_key)
        if is_worth_counting(self._counts_so_far) or (count and count.task):
            return False
        self._counts_so_far += Tally(uncounted=1)
        return True

    async def _ask_and_check(self, call: Call, fell_short: Callable[[], None]) -> Outcome:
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
            # A count in flight is paid for, so it is awaited even if there is no answer to check.
            await asyncio.wait([counting])
        finally:
            extracting.cancel()
            counting.cancel()
            await asyncio.gather(extracting, counting, return_exceptions=True)
        call = count.calls.pop(call.units)
        if shortfall := extracting.result():
            return shortfall
        if isinstance(outcome := self._compare(call, counting.result()), Shortfall):
            fell_short()
        return outcome

    def _compare(self, call: Call, count_failure: JobError | None) -> Outcome:
        answer, located, counts = call.history.answer, call.history.located, call.history.counts
        assert answer
        if counts is None:
            return Unchecked(answer, may_pass=isinstance(count_failure, TransientError | UnauthorizedError))
        is_short = is_worth_counting(self._counts_so_far) and is_under_report(located, counts)
        verdict = judge_count(located, counts, is_guided=call.guide is not None)
        self._counts_so_far += verdict
        answer = with_tally_for_all(answer, verdict + Tally(checked=int(call.question.economy)))
        return Shortfall("under-report", answer=answer) if is_short else answer

    async def _extract_for(self, count: _Count, units: Units) -> Shortfall | None:
        if count.calls[units].history.answer:
            return None
        try:
            answered = await self._calls.extract(count.calls[units])
        except Exception as error:
            if not isinstance(error, DeferredError):
                count.unanswered.add(units)
            raise
        if isinstance(answered, Shortfall):
            count.unanswered.add(units)
            return answered
        # The count may have come meanwhile. The later of the two is saved with the piece's outcome.
        call = count.calls[units] = answered.after(counts=count.calls[units].history.counts)
        self._keeper.note(call)
        if call.history.counts is None:
            await self._keeper.attempt.save()
        return None

    async def _count_for(self, count: _Count, first: Call) -> JobError | None:
        if first.history.counts is not None:
            return None
        if isinstance(counts := await self._calls.count(first, count.is_wanted), JobError):
            return counts
        for units, call in count.calls.items():
            count.calls[units] = call.after(counts={unit: counts[unit] for unit in units})
            self._keeper.note(count.calls[units])
        if not all(call.history.answer for call in count.calls.values()):
            await self._keeper.attempt.save()
        return None
