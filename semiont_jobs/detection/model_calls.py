"""The two kinds of call about a piece, each sent, read, measured and kept for `jobs calls`."""

import asyncio
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field

from semiont_jobs import telemetry
from semiont_jobs.checkpoint import Tally
from semiont_jobs.detection.answers import UnreadableAnswerError, read_counts
from semiont_jobs.detection.keeper import Attempt
from semiont_jobs.detection.marks import place, with_tally, with_tally_for_all
from semiont_jobs.detection.pieces import Piece
from semiont_jobs.detection.question import Call, Units
from semiont_jobs.detection.subdivision import RUNAWAY_LEVELS, RUNAWAY_SHARE, Shortfall
from semiont_jobs.errors import (
    DeterministicError,
    JobError,
    OutageError,
    SkippedError,
    StoreUnavailableError,
    WaitError,
)
from semiont_jobs.inference.bounded import Model, Wanted
from semiont_jobs.inference.client import Reply
from semiont_jobs.inference.errors import (
    DeferredError,
    InferenceTimeoutError,
    PromptTooLongError,
    StoppedError,
)
from semiont_jobs.inference.kept_call import KeptCall, QuoteFate
from semiont_jobs.money.meter import CostCapError
from semiont_jobs.money.tokens import estimate_tokens
from semiont_jobs.money.worst_case import WorstCaseError

OTHER_MODEL = "Lower SEMIONT_JOBS_REASONING, or name another model in SEMIONT_JOBS_MODEL"
MORE_ROOM = f"For a dense text, raise SEMIONT_JOBS_MAX_OUTPUT_TOKENS. Otherwise: {OTHER_MODEL}"


Measure = tuple[dict[str, str], float | None]
"""A call's labels, and its seconds if this attempt made it."""


@dataclass
class ModelCalls:
    model: Model
    attempt: Attempt
    _held: dict[tuple[Piece, Units], list[Measure]] = field(default_factory=dict)

    @contextmanager
    def checking(self, call: Call) -> Iterator[Callable[[], None]]:
        """Measure the call's extraction only at the block's end. The function given marks an under-report."""
        held = self._held[call.piece, call.units] = []

        def fell_short() -> None:
            labels, seconds = held.pop() if held else (self._labels("extraction"), None)
            held.append((labels | {"outcome": "under-report"}, seconds))

        try:
            yield fell_short
        finally:
            self._held.pop((call.piece, call.units), None)
            for measure in held:
                _record(measure)

    async def extract(self, call: Call) -> Call | Shortfall:
        """The call with the model's answer in its history, or how it fell short."""
        request, reply, name = call.request(), None, self.model.name
        with self._measured("extraction", "interrupted", self._held.get((call.piece, call.units))) as labels:
            try:
                reply = await self.model.ask(request)
                outcome, fates = self._read(call, request.max_output_tokens, reply)
            except PromptTooLongError as error:
                outcome, fates = Shortfall("truncated", error), ()
            except InferenceTimeoutError as error:
                outcome, fates = Shortfall("timeout", error), ()
            except (CostCapError, WorstCaseError):
                raise
            except JobError as error:
                await self.attempt.keep_call(KeptCall.of("extraction", name, request, reply, str(error)))
                raise
            failure = outcome.family if isinstance(outcome, Shortfall) else None
            kept = KeptCall.of("extraction", name, request, reply, failure or "used", fates)
            await self.attempt.keep_call(kept)
            labels["outcome"] = failure or "answered"
        return outcome

    async def count(self, call: Call, is_wanted: Wanted) -> dict[str, int] | JobError:
        """The counts, or why there are none. What only interrupts the job is raised."""
        request, reply = call.count_request(), None
        counts: dict[str, int] | JobError
        with self._measured("count", "stopped") as labels:
            try:
                reply = await self.model.ask(request, only_if=is_wanted)
                if reply.stop == "unknown":
                    raise UnreadableAnswerError("the count ended for a reason that is not known")
                counts, labels["outcome"] = read_counts(reply.text, call.count_key[1]), "answered"
            except (CostCapError, WorstCaseError, SkippedError, OutageError, StoreUnavailableError):
                raise
            except JobError as error:
                counts = error
        said = str(counts) if isinstance(counts, JobError) else "used"
        await self.attempt.keep_call(KeptCall.of("count", self.model.name, request, reply, said))
        return counts

    def _read(self, call: Call, limit: int, reply: Reply) -> tuple[Call | Shortfall, Sequence[QuoteFate]]:
        """What comes of a reply, and of each of its quotes."""
        if reply.stop == "length":
            return self._cut_off(call, limit, reply), ()
        try:
            answer = call.question.read(reply.text, call.units)
        except UnreadableAnswerError as error:
            if reply.stop != "unknown":
                raise
            return Shortfall("unreadable", error), ()
        placed = place(answer, call, model := str(self.model.name))
        for method, quotes in placed.methods.items():
            telemetry.count("semiont.detection.anchors", {"model": model, "method": method}, quotes)
        doubt = Tally(unknown_stops=int(reply.stop == "unknown"))
        found = (with_tally_for_all if call.question.fields else with_tally)(placed.answer, doubt)
        if call.guide and answer.length >= call.most_items:
            return Shortfall("under-report", answer=found), placed.fates
        return call.after(answer=found, located=placed.located), placed.fates

    def _cut_off(self, call: Call, limit: int, reply: Reply) -> Shortfall:
        cause = f"the answer of {self.model.name} was cut off at {limit:,} tokens"
        has_filled = reply.tokens is None or reply.tokens.output >= limit
        had_room = not call.question.economy or limit >= RUNAWAY_SHARE * estimate_tokens(call.own_text)
        if has_filled and had_room and call.history.truncations >= RUNAWAY_LEVELS:
            error = DeterministicError(f"{cause}, however small the piece. {OTHER_MODEL}")
            return Shortfall("runaway", error)
        return Shortfall("truncated", DeterministicError(f"{cause}, at the smallest piece. {MORE_ROOM}"))

    @contextmanager
    def _measured(
        self, purpose: str, if_interrupted: str, held: list[Measure] | None = None
    ) -> Iterator[dict[str, str]]:
        """Count and time a call. It has failed, unless the block sets another `outcome` in the labels."""
        began, labels = time.monotonic(), self._labels(purpose)
        try:
            yield labels
        except (StoppedError, WaitError, DeferredError, asyncio.CancelledError):
            labels["outcome"] = if_interrupted
            raise
        finally:
            (_record if held is None else held.append)((labels, time.monotonic() - began))

    def _labels(self, purpose: str) -> dict[str, str]:
        return {"model": str(self.model.name), "purpose": purpose, "outcome": "failed"}


def _record(measure: Measure) -> None:
    labels, seconds = measure
    telemetry.count("semiont.detection.calls", labels)
    if seconds is not None:
        telemetry.measure("semiont.detection.call.duration", "s", seconds, labels)
