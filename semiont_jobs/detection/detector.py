"""Making a job's calls, as many at once as the model takes."""

import asyncio
from collections import deque
from collections.abc import Iterable, Sequence
from dataclasses import replace
from typing import Protocol

from semiont_jobs.checkpoint import History, PieceAnswer, Tally
from semiont_jobs.detection.guided import GUIDED_FLOOR_TOKENS
from semiont_jobs.detection.marks import joined, noted
from semiont_jobs.detection.model_asker import OTHER_MODEL, Outcome, Shortfall, Spared, Unchecked
from semiont_jobs.detection.pieces import Piece, halves
from semiont_jobs.detection.question import Call
from semiont_jobs.detection.subdivision import FLOOR_TOKENS, SizeFailure, descend
from semiont_jobs.inference.bounded import StoppedError
from semiont_jobs.inference.errors import DeferredError
from semiont_jobs.money.tokens import estimate_tokens
from semiont_jobs.money.worst_case import WorstCaseError

MOST_PUT_OFF = 32
"""Answers that may wait for another try at their count. Each is in every write of the record."""
WAYS_OUT: dict[SizeFailure | None, str] = {
    "truncated": f"Answers keep running to their limit. Unless the text is a dense list: {OTHER_MODEL}",
    "under-report": "The model keeps listing fewer mentions than it counts. Name another in "
    "SEMIONT_JOBS_MODEL, or turn SEMIONT_JOBS_VERIFY_YIELD off",
    "unreadable": f"Answers keep being unreadable. {OTHER_MODEL}",
    "timeout": "Calls keep running out of time. Raise SEMIONT_JOBS_INFERENCE_TIMEOUT",
    None: f"Calls use more than was planned, as when a model thinks at length. {OTHER_MODEL}",
}


class Asker(Protocol):
    """A language model or a finder of spans, with the text that it is asked about."""

    @property
    def capacity(self) -> int:
        """Calls at once."""

    async def ask(self, call: Call) -> Outcome: ...

    def stop(self) -> None:
        """Start no further call."""


class Keeper(Protocol):
    """Each method returns once what it was given is safe, so a crash loses only the calls in flight."""

    async def save(self, call: Call, answer: PieceAnswer) -> None: ...

    async def replace(self, call: Call, others: Sequence[Call]) -> None:
        """Note the calls that take this one's place."""

    async def finish(self, answer: PieceAnswer, piece: Piece) -> None:
        """Commit a saved answer and count it done."""


class Sampler(Protocol):
    """Economy's choice of the pieces to check. The others are held until nothing can call for their check."""

    def is_spared(self, call: Call) -> bool: ...

    async def hold(self, call: Call) -> None:
        """Save a spared call with its answer."""

    def see(self, answer: PieceAnswer) -> None:
        """Take a final answer as evidence about the others."""

    def spare_none(self) -> None: ...

    async def add_thin(self, spared: Sequence[Call]) -> None: ...

    async def release(self, spared: Sequence[Call]) -> None:
        """Commit the answers unchecked, and count them done."""


class Detector:
    def __init__(self, text: str, asker: Asker, keeper: Keeper, sampler: Sampler | None = None) -> None:
        self._sampler = sampler
        self._spared: list[Call] = []
        self._text = text
        self._asker = asker
        self._keeper = keeper
        self._waiting: deque[Call] = deque()
        self._unchecked: list[tuple[Call, PieceAnswer]] = []
        self._last_shortfall: SizeFailure | None = None
        self._asking = 0
        self._failures: list[Exception] = []
        self._is_deferred = False
        self._changed = asyncio.Event()

    async def run(self, calls: Iterable[Call]) -> None:
        """After a failure no call starts, but those in flight are paid for, so they finish and are kept."""
        await self._drain(calls)
        while due := await self._no_longer_spared():
            await self._drain(due)
        if self._failures:
            raise self._explained(min(self._failures, key=lambda one: isinstance(one, StoppedError)))
        if self._is_deferred:
            raise DeferredError
        # Had the attempt ended early, the next one would have tried these counts again.
        for call, answer in self._unchecked:
            await self._keeper.save(call, answer)
            await self._keeper.finish(answer, call.piece)
        if self._sampler:
            await self._sampler.release(self._spared)

    async def _no_longer_spared(self) -> list[Call]:
        if not (self._sampler and self._spared) or self._failures:
            return []
        if not self._is_deferred:
            await self._sampler.add_thin(self._spared)
        held, self._spared, due = self._spared, [], list[Call]()
        for call in held:
            (self._spared if self._sampler.is_spared(call) else due).append(call)
        return due

    async def _drain(self, calls: Iterable[Call]) -> None:
        self._waiting.extend(calls)
        capacity = self._asker.capacity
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

    async def _settle(self, call: Call) -> None:
        try:
            try:
                if answer := await self._answer(call):
                    await self._keeper.save(call, answer)
            finally:
                self._asking -= 1
                self._changed.set()
            if answer:
                if self._sampler:
                    self._sampler.see(answer)
                await self._keeper.finish(answer, call.piece)
        except DeferredError:
            self._is_deferred = True
        except Exception as failure:
            self._failures.append(failure)
            self._asker.stop()

    async def _answer(self, call: Call) -> PieceAnswer | None:
        """The piece's final answer. None if it is put off, or other calls take its place."""
        match outcome := await self._asker.ask(call):
            case Shortfall():
                return await self._descend(call, outcome)
            case Unchecked(answer, may_pass):
                answer = noted(answer, Tally(unverified=1))
                if not may_pass or len(self._unchecked) >= MOST_PUT_OFF:
                    return answer
                self._unchecked.append((call, answer))
                return None
            case Spared(answered):
                assert self._sampler
                if call.history.answer is None:
                    await self._sampler.hold(answered)
                self._spared.append(answered)
                return None
        return outcome

    async def _descend(self, call: Call, shortfall: Shortfall) -> PieceAnswer | None:
        """Subdivide, retry or salvage a piece that failed."""
        self._last_shortfall, history = shortfall.family, call.history
        if self._sampler and shortfall.family == "under-report":
            self._sampler.spare_none()
        tokens = estimate_tokens(self._text[call.piece.start : call.piece.end])
        found = shortfall.answer and joined(shortfall.answer, history.found)
        floor = GUIDED_FLOOR_TOKENS if call.guide else FLOOR_TOKENS
        match descend(
            shortfall.family, tokens, timeouts=history.timeouts, rerolled=history.rerolled, floor=floor
        ):
            case "split":
                marks = found.marks if found else history.found
                others = [
                    replace(
                        call,
                        piece=half,
                        history=History(
                            timeouts=history.timeouts + (shortfall.family == "timeout"),
                            truncations=history.truncations + (shortfall.family == "truncated"),
                            found=tuple(mark for mark in marks if half.start <= mark.start < half.end),
                        ),
                    )
                    for half in halves(self._text, call.piece)
                ]
            case "reroll":
                others = [call.after(rerolled=True, counted=None)]
            case "salvage" if found:
                return noted(found, Tally(under_reported=1))
            case _:
                assert shortfall.error
                # A job that is submitted again, perhaps with other settings, gets its second try too.
                if history.rerolled:
                    await self._keeper.replace(call, [call.after(rerolled=False)])
                raise shortfall.error
        await self._keeper.replace(call, others)
        self._waiting.extendleft(reversed(others))
        return None

    def _explained(self, failure: Exception) -> Exception:
        if isinstance(failure, WorstCaseError) and self._last_shortfall in WAYS_OUT:
            return WorstCaseError(f"{failure}. {WAYS_OUT[self._last_shortfall]}")
        return failure
