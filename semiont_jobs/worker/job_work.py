"""The `Work` that an attempt gives its processor: the document, the model, saving and committing."""

import asyncio
import threading
import time
from collections.abc import Awaitable, Callable, Sequence
from contextlib import AsyncExitStack, suppress
from functools import partial
from typing import Any

from semiont_jobs.batches.model import BatchedModel
from semiont_jobs.batches.records import account_of, most_bytes
from semiont_jobs.batches.rounds import Round, update_round
from semiont_jobs.batches.waiting import (
    FULL_PRICE,
    begin_round,
    round_for,
    wait_for_cap,
    wait_for_round,
    without_answers,
)
from semiont_jobs.checkpoint import Awaited, WorstCase
from semiont_jobs.errors import InputError, JobError, StoreUnavailableError, WaitError, classify
from semiont_jobs.inference.bounded import Model
from semiont_jobs.inference.client import SpanFinder
from semiont_jobs.inference.errors import DeferredError
from semiont_jobs.inference.kept_call import KeptCall
from semiont_jobs.inference.limiter import Limiter
from semiont_jobs.inference.registry import check_batches, open_client
from semiont_jobs.jobs.states import Progress, RunningJob
from semiont_jobs.jobs.stored_lists import with_long_lists
from semiont_jobs.jobs.types.common import NO_CALLS, Result, params_class, warnings_of
from semiont_jobs.knowledge.annotations import agent_of
from semiont_jobs.knowledge.port import (
    ONLY_CLAIMED,
    CallKeeper,
    Memory,
    ResourceStore,
    Searchable,
    text_to_work_on,
)
from semiont_jobs.local_models.finders import check_ability, open_finder
from semiont_jobs.money.meter import Meter
from semiont_jobs.money.prices import check_cap, price_of
from semiont_jobs.money.shared_cap import SharedCap, shared_cap_of
from semiont_jobs.money.worst_case import SpendingBound
from semiont_jobs.processors.work import Processor
from semiont_jobs.readers.document import Document
from semiont_jobs.readers.monitor import MONITOR, Monitor
from semiont_jobs.threads import abandonable
from semiont_jobs.wire import JobWarning, JsonObject
from semiont_jobs.worker.runtime import Runtime
from semiont_jobs.worker.saver import Saver

GRANT_POLL_SECONDS = 0.1
TEXT_CHECK_FACTOR = 10
"""A user's own knowledge base may let a text change. Reading it again takes at most a tenth of the time."""


class JobWork:
    def __init__(self, runtime: Runtime, job: RunningJob) -> None:
        self.job_id = job.id
        self.settings = runtime.settings
        self.creator = agent_of(job.metadata.user_id) if job.metadata.user_id else None
        self.model_name = self.settings.model_for(job.metadata.type, job.model)
        self.is_fresh = job.metadata.fresh
        self.params = params_class(job.metadata.type).model_validate(job.params)
        self.reasoning = self.params.reasoning or self.settings.reasoning
        self.meter = Meter(job.usage, job.metadata.max_cost, self._confirm)
        self.checkpoint, self.progress = job.checkpoint, job.progress
        self.saver = Saver(runtime, job, self)
        self._runtime = runtime
        self._job = job
        self._model: Model | None = None
        self._limiter: Limiter | None = None
        self._answered = False
        self._clients = AsyncExitStack()
        self._check_text_at: float | None = None
        self._round = Round()
        self.shared_cap = shared_cap_of(runtime.records, job.metadata)
        if self.shared_cap:
            self.meter.share(partial(self._grant, self.shared_cap))

    @property
    def memory(self) -> Memory | None:
        return self._runtime.memory if self.settings.answer_cache_mb else None

    async def process(self, processor: Processor) -> JsonObject:
        async with self._clients:
            if earlier := await abandonable(self._begin):
                return earlier
            params = self.params
            if "listDigest" in str(self._job.params):
                whole = await abandonable(
                    partial(with_long_lists, self._job.params, self._runtime.records.store)
                )
                params = params.model_validate(whole)
            processing = processor(params, self)
            result = (await (self._in_batches(processing) if params.batch else processing)).wire()
            if self._check_text_at is not None:
                await self.document()
            warnings = [one.wire() for one in (*self.checkpoint.warnings, *warnings_of(result))]
            return result | {"warnings": warnings} if warnings else result

    async def document(self) -> Document:
        began, over = time.monotonic(), threading.Event()

        def report(done: int, total: int) -> None:
            pages: JsonObject = {"stage": "extracting", "pagesDone": done, "pagesTotal": total}
            self.progress = Progress(percentage=100 * done // max(1, total), **pages)

        def read() -> Document:
            MONITOR.set(Monitor(report, over.is_set))
            return text_to_work_on(self._runtime.bounded, self.params.resource_id)

        try:
            document = await abandonable(read)
        finally:
            over.set()
        checkpoint = self.checkpoint.begin(document.text, self._job.metadata.completed_units)
        self.checkpoint = checkpoint.warn(*document.warnings)
        if self._runtime.texts_may_change:
            self._check_text_at = time.monotonic() + TEXT_CHECK_FACTOR * (time.monotonic() - began)
        return document

    def knowledge_base(self, port: Any) -> Any:
        if not isinstance(self._runtime.knowledge_base, port):
            raise InputError(
                f"the knowledge base in SEMIONT_JOBS_KB cannot run {self._job.metadata.type} jobs: it "
                f"is no {port.__name__}"
            )
        # A user's own processor gets the object itself.
        return self._runtime.bounded if port in (ResourceStore, Searchable) else self._runtime.knowledge_base

    async def model(self) -> Model:
        if self._model is None:
            model = await abandonable(self._open_model)
            await model.open()
            self._model = model
        return self._model

    async def finder(self) -> SpanFinder:
        if self.params.keep_calls:
            raise InputError(NO_CALLS)
        await abandonable(lambda: check_ability(self.model_name, self.params.entity_types_needed()))
        return await abandonable(lambda: open_finder(self.model_name))

    async def keep_call(self, call: KeptCall) -> None:
        # A later submission of the same job may have asked for it.
        if not self.saver.latest.keeps_calls:
            return
        owner = {
            "resource_id": self.params.resource_id,
            "project": self._job.params.get("project", "default"),
        }
        try:
            await abandonable(partial(self._runtime.bounded.keep_call, self.job_id, call.wire(), **owner))
        except Exception as error:
            # The answer is paid for, and is not saved yet.
            message = f"some calls could not be kept: {classify(error)}"
            self.checkpoint = self.checkpoint.warn(JobWarning(code="calls-not-kept", message=message))

    async def save(self) -> None:
        await abandonable(self.saver.save)

    async def commit(
        self, resource_id: str, annotations: Sequence[JsonObject], first: Callable[[], None] = lambda: None
    ) -> None:
        def write() -> None:
            with self._runtime.transaction():
                first()
                self._runtime.bounded.commit(resource_id, annotations, job_id=self.job_id)

        if self._check_text_at is not None and time.monotonic() >= self._check_text_at:
            await self.document()
        await abandonable(write)

    def renew(self) -> None:
        """Renew the attempt's place in the model's limits."""
        if self._limiter:
            self._limiter.renew()
        self.note_answers()

    def note_answers(self) -> None:
        """End the pause of a model that has answered."""
        if self._model and self._model.answers and not self._answered:
            with suppress(StoreUnavailableError):
                self._runtime.pauses.answered(self.model_name)
                self._answered = True

    async def _in_batches(self, processing: Awaitable[Result]) -> Result:
        """The result, if every call has been answered. Otherwise they go in a batch, and the job waits."""
        store = self._runtime.records.store
        try:
            return await processing
        except DeferredError:
            pass
        except JobError:
            # Its next attempt must ask again, and not read the same unusable answer.
            await self._put_round()
            raise
        finally:
            if isinstance(self._model, BatchedModel) and self._model.direct_calls:
                self.checkpoint = self.checkpoint.warn(FULL_PRICE)
        assert isinstance(self._model, BatchedModel)
        await self._put_round()
        calls = await self._model.round(
            await abandonable(partial(most_bytes, store, account_of(self._round)))
        )
        awaited = await abandonable(partial(begin_round, store, self.job_id, self._round, calls))
        self.checkpoint = self.checkpoint.model_copy(update={"awaited": awaited})
        await self.save()
        raise await abandonable(partial(self._wait_for, awaited))

    def _wait_for(self, awaited: Awaited) -> WaitError:
        return wait_for_round(self._runtime, self.job_id, awaited) or WaitError("its batch has just ended", 0)

    async def _put_round(self) -> None:
        """Drop the answers that have been used, once what came of them is saved."""
        if self._round.id:
            await self.save()
            own = self._round = without_answers(self._round, getattr(self._model, "used", ()))
            await abandonable(
                partial(update_round, self._runtime.records.store, self.job_id, lambda old: own)
            )

    def _open_model(self) -> Model:
        name, settings = self.model_name, self.settings.model_copy(update={"reasoning": self.reasoning})
        if self.meter.cap is not None:
            check_cap(name, settings.price)
        store = self._runtime.records.store
        client = open_client(name, embeds=self.params.embeds, reasoning=self.reasoning, store=store)
        self._clients.push_async_callback(client.close)
        self._limiter = Limiter(name, store, settings)
        self._clients.push_async_callback(self._limiter.close)
        parts = name, client, settings, price_of(name, settings.price), self.meter, self._limiter, self._bound
        if not self.params.batch:
            return Model(*parts)
        self._round = round_for(store, self.job_id, name)
        if self._round.refusal:
            raise self._round.refusal.error()
        return BatchedModel(*parts, answers=self._round.answers, failures=self._round.failures)

    def _bound(self, worst: float) -> SpendingBound:
        """Bound the job by this worst case, or by what earlier attempts have left of theirs."""
        model, earlier = str(self.model_name), self.checkpoint.worst_case

        def spent(left: float) -> None:
            self.checkpoint = self.checkpoint.model_copy(
                update={"worst_case": WorstCase(model=model, left=left)}
            )

        return SpendingBound(earlier.left if earlier and earlier.model == model else worst, spent)

    def _begin(self) -> JsonObject | None:
        """The job's result, if it was completed once before and its record has since expired."""
        if awaited := self.checkpoint.awaited:
            # The attempt that sent it was killed before it could hand the job back.
            raise self._wait_for(awaited)
        if self.params.batch:
            check_batches(self.model_name)
        if self.params.keep_calls and not isinstance(self._runtime.knowledge_base, CallKeeper):
            raise InputError(
                "only the library keeps calls, and SEMIONT_JOBS_KB is another knowledge base. "
                "Leave keepCalls out"
            )
        self._admit()
        memory = None if self.params.embeds else self._runtime.memory
        return memory.result_of(self.job_id, self._job.identity) if memory and not self.is_fresh else None

    def _admit(self) -> None:
        if self._runtime.is_job_source and not self._job.from_ks:
            raise InputError(ONLY_CLAIMED)
        if gatekeeper := self._runtime.gatekeeper:
            if self.params.resource_id:
                gatekeeper.admit(self.params.resource_id)
            for other in self.params.other_sources():
                with suppress(InputError):  # a context may quote what the knowledge base does not hold
                    gatekeeper.admit(other)

    async def _grant(self, shared_cap: SharedCap, cost: float, wanted: float) -> float:
        ask = partial(shared_cap.grant, self.job_id, cost, wanted)
        while True:
            if (amount := await abandonable(lambda: self.saver.patiently(ask))) is not None:
                return amount
            if await abandonable(shared_cap.is_held):
                raise wait_for_cap(self.settings)
            await asyncio.sleep(GRANT_POLL_SECONDS)

    async def _confirm(self) -> None:
        """Before each call. Under a cap, its reservation must survive a crash.

        After a freeze the job may be another's, and a resource may have been quarantined in mid-job.
        """
        was_frozen = time.time() - self.saver.written_at > self.settings.lease_seconds / 2
        if self.meter.cap is not None or was_frozen:
            await abandonable(partial(self.saver.save, always=True))
        if self._model and self.meter.state[0].calls > self._job.usage.calls:
            await abandonable(self._admit)
