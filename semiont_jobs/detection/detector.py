"""Making a job's calls, as many at once as the model takes."""

import asyncio
from collections import deque
from collections.abc import Iterable
from dataclasses import replace
from typing import Protocol

from semiont_jobs.checkpoint import PieceAnswer, Tally
from semiont_jobs.detection.marks import joined, noted
from semiont_jobs.detection.model_asker import Shortfall
from semiont_jobs.detection.pieces import Piece, halves
from semiont_jobs.detection.question import Call
from semiont_jobs.detection.subdivision import descend
from semiont_jobs.inference.tokens import estimate_tokens


class Asker(Protocol):
    """A language model or a finder of spans, with the text that it is asked about."""

    @property
    def capacity(self) -> int:
        """Calls at once."""

    async def ask(self, call: Call) -> PieceAnswer | Shortfall: ...

    def stop(self) -> None:
        """Start no further call."""


class Keeper(Protocol):
    def keep(self, answer: PieceAnswer) -> None:
        """Take an answer, to be saved with the next write."""

    async def save(self, answer: PieceAnswer) -> None:
        """Make the answer safe. The next call waits for this, so a crash loses only the calls in flight."""

    async def finish(self, answer: PieceAnswer, piece: Piece) -> None:
        """Commit a saved answer and count it done."""

    def planned(self, more: int) -> None:
        """There are this many more pieces than were planned so far."""


class Detector:
    def __init__(self, text: str, asker: Asker, keeper: Keeper) -> None:
        self._text = text
        self._asker = asker
        self._keeper = keeper
        self._waiting: deque[Call] = deque()
        self._asking = 0
        self._failures: list[Exception] = []
        self._changed = asyncio.Event()

    async def run(self, calls: Iterable[Call]) -> None:
        """After a failure no call starts, but those in flight are paid for, so they finish and are kept."""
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
        if self._failures:
            raise self._failures[0]

    async def _settle(self, call: Call) -> None:
        try:
            try:
                outcome = await self._asker.ask(call)
                if answer := self._descend(call, outcome) if isinstance(outcome, Shortfall) else outcome:
                    await self._keeper.save(answer)
            finally:
                self._asking -= 1
                self._changed.set()
            if answer:
                await self._keeper.finish(answer, call.piece)
        except Exception as failure:
            self._failures.append(failure)
            self._asker.stop()

    def _descend(self, call: Call, shortfall: Shortfall) -> PieceAnswer | None:
        """Subdivide, retry or salvage a piece that failed. None if other calls take its place."""
        tokens = estimate_tokens(self._text[call.piece.start : call.piece.end])
        found = shortfall.answer and joined(shortfall.answer, call.found)
        match descend(shortfall.family, tokens, timeouts=call.timeouts, rerolled=call.rerolled):
            case "split":
                timeouts = call.timeouts + (shortfall.family == "timeout")
                call = replace(call, timeouts=timeouts, found=found.marks if found else call.found)
                self._waiting.extendleft(
                    replace(call, piece=half) for half in halves(self._text, call.piece)[::-1]
                )
                self._keeper.planned(1)
            case "reroll":
                self._waiting.appendleft(replace(call, rerolled=True))
            case "salvage" if found:
                return noted(found, Tally(under_reported=1))
            case _:
                assert shortfall.error
                raise shortfall.error
        return None
