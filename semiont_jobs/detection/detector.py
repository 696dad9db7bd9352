"""Making a job's calls, as many at once as the model takes."""

import asyncio
from collections import deque
from collections.abc import Iterable, Sequence
from dataclasses import astuple, replace

from semiont_jobs.checkpoint import History, Mark, PieceAnswer, Tally
from semiont_jobs.detection.economy import Economy
from semiont_jobs.detection.finder_asker import FinderAsker
from semiont_jobs.detection.guided import GUIDED_FLOOR_TOKENS
from semiont_jobs.detection.keeper import Keeper
from semiont_jobs.detection.marks import joined, with_tally
from semiont_jobs.detection.model_asker import ModelAsker, Outcome, Unchecked
from semiont_jobs.detection.model_calls import OTHER_MODEL
from semiont_jobs.detection.pieces import Piece, halves
from semiont_jobs.detection.question import Call
from semiont_jobs.detection.subdivision import FLOOR_TOKENS, Shortfall, SizeFailure, descend
from semiont_jobs.errors import JobError, WithheldError
from semiont_jobs.inference.errors import DeferredError, StoppedError
from semiont_jobs.money.tokens import estimate_tokens
from semiont_jobs.money.worst_case import WorstCaseError

MOST_PUT_OFF = 32
"""How many answers may wait for another try at their count. Each is in every write of the record."""
MOST_UNANSWERED = 8
"""How many pieces a job for fields goes on without. More say that the model, not the text, is the cause."""
WAYS_OUT: dict[SizeFailure | None, str] = {
    "truncated": f"Answers keep running to their limit. Unless the text is a dense list: {OTHER_MODEL}",
    "under-report": "The model keeps listing fewer mentions than it counts. Name another in "
    "SEMIONT_JOBS_MODEL, or turn SEMIONT_JOBS_VERIFY_YIELD off",
    "unreadable": f"Answers keep being unreadable. {OTHER_MODEL}",
    "timeout": "Calls keep running out of time. Raise SEMIONT_JOBS_INFERENCE_TIMEOUT",
    None: f"Calls use more than was planned, as when a model thinks at length. {OTHER_MODEL}",
}

Asker = ModelAsker | FinderAsker


class Detector:
    def __init__(self, asker: Asker, keeper: Keeper, economy: Economy | None = None) -> None:
        self._economy = economy
        self._asker = asker
        self._keeper = keeper
        self._waiting: deque[Call] = deque()
        self._unchecked: list[tuple[Call, PieceAnswer]] = []
        self._unanswered: list[tuple[Call, JobError]] = []
        self._last_shortfall: SizeFailure | None = None
        self._asking = 0
        self._failures: list[Exception] = []
        self._is_deferred = False
        self._changed = asyncio.Event()

    async def run(self, calls: Sequence[Call]) -> None:
        """Make the calls. After a failure none starts, but those in flight are paid for, and are kept."""
        while calls:
            await self._drain(calls)
            if self._failures:
                raise self._explained(min(self._failures, key=lambda one: isinstance(one, StoppedError)))
            if not self._economy:
                break
            calls = await self._economy.take_due(has_all_answers=not self._is_deferred)
        if self._is_deferred:
            raise DeferredError
        # Had the attempt ended early, the next one would have tried these counts again.
        for call, answer in self._unchecked:
            await self._keeper.save(call, answer)
            await self._keeper.finish(answer, call.piece)
        if self._economy:
            await self._economy.release()
        await self._finish_unanswered()

    async def _finish_unanswered(self) -> None:
        """Count done the pieces that have no answer, so that the rest can be used. With no rest, fail."""
        attempt = self._keeper.attempt
        has_rest = any(
            attempt.checkpoint.finished.get(unit) for call, _ in self._unanswered for unit in call.units
        )
        for call, error in self._unanswered:
            if not has_rest:
                raise error
            (start, end), model = astuple(call.piece)[:2], str(attempt.model_name)
            tallies = dict.fromkeys(call.units, Tally(unanswered=1))
            answer = PieceAnswer(start=start, end=end, model=model, marks=(), tallies=tallies)
            await self._keeper.save(call, answer)
            await self._keeper.finish(answer, call.piece)

    def _goes_on_without(self, call: Call, error: JobError) -> bool:
        """Put a failed piece aside, if its cells can say so. A list of mentions could not show its gap."""
        if call.question.fields and len(self._unanswered) < MOST_UNANSWERED:
            self._unanswered.append((call, error))
            return True
        return False

    async def _drain(self, calls: Iterable[Call]) -> None:
        self._waiting.extend(calls)
        capacity = self._asker.capacity
        running: set[asyncio.Task[None]] = set()
        async with asyncio.TaskGroup() as group:
            while running or (self._waiting and not self._failures):
                # A slow knowledge base holds back new calls, so that saved answers do not pile up.
                room = min(capacity - self._asking, 2 * capacity - len(running), len(self._waiting))
                for _ in range(0 if self._failures else room):
                    self._asking += 1
                    task = group.create_task(self._make(self._waiting.popleft()))
                    running.add(task)
                    task.add_done_callback(running.discard)
                    task.add_done_callback(lambda _: self._changed.set())
                await self._changed.wait()
                self._changed.clear()

    async def _make(self, call: Call) -> None:
        try:
            try:
                if answer := await self._final_answer(call, await self._asker.ask(call)):
                    await self._keeper.save(call, answer)
            finally:
                self._asking -= 1
                self._changed.set()
            if answer:
                if self._economy:
                    self._economy.see(answer)
                await self._keeper.finish(answer, call.piece)
        except DeferredError:
            self._is_deferred = True
        except Exception as failure:
            if isinstance(failure, WithheldError) and self._goes_on_without(call, failure):
                return
            self._failures.append(failure)
            self._asker.stop()

    async def _final_answer(self, call: Call, outcome: Outcome) -> PieceAnswer | None:
        """The piece's final answer. None if it is put off, or other calls take its place."""
        if isinstance(outcome, Shortfall):
            return await self._descend(call, outcome)
        if not isinstance(outcome, Unchecked):
            return outcome
        answer = with_tally(outcome.answer, Tally(unverified=1))
        if not outcome.may_pass or len(self._unchecked) >= MOST_PUT_OFF:
            return answer
        self._unchecked.append((call, answer))
        return None

    async def _descend(self, call: Call, shortfall: Shortfall) -> PieceAnswer | None:
        """Subdivide, retry or salvage a piece that failed."""
        family, history = shortfall.family, call.history
        self._last_shortfall = family
        if self._economy and family == "under-report":
            self._economy.spare_none()
        found = shortfall.answer and joined(shortfall.answer, history.found)
        tokens, floor = estimate_tokens(call.own_text), GUIDED_FLOOR_TOKENS if call.guide else FLOOR_TOKENS
        match descend(family, tokens, timeouts=history.timeouts, rerolled=history.rerolled, floor=floor):
            case "split":
                marks = found.marks if found else history.found
                others = [_half(call, piece, family, marks) for piece in halves(call.text, call.piece)]
            case "reroll":
                others = [call.after(rerolled=True, counted=None)]
            case "salvage" if found:
                return with_tally(found, Tally(under_reported=1))
            case _:
                assert shortfall.error
                # A job that is submitted again, perhaps with other settings, gets its second try too.
                if history.rerolled:
                    await self._keeper.replace(call, [call.after(rerolled=False)])
                if family in ("truncated", "runaway") and self._goes_on_without(call, shortfall.error):
                    return None
                raise shortfall.error
        await self._keeper.replace(call, others)
        self._waiting.extendleft(reversed(others))
        return None

    def _explained(self, failure: Exception) -> Exception:
        if isinstance(failure, WorstCaseError) and self._last_shortfall in WAYS_OUT:
            return WorstCaseError(f"{failure}. {WAYS_OUT[self._last_shortfall]}")
        return failure


def _half(call: Call, piece: Piece, failure: SizeFailure, found: Iterable[Mark]) -> Call:
    """The call about one half of a piece that failed, with what was found there so far."""
    history = History(
        timeouts=call.history.timeouts + (failure == "timeout"),
        truncations=call.history.truncations + (failure == "truncated"),
        found=tuple(mark for mark in found if piece.start <= mark.start < piece.end),
    )
    return replace(call, piece=piece, history=history)
