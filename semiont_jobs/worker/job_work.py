"""The `Work` that an attempt gives its processor: the document, the model, saving and committing."""

import threading
import time
from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import partial
from typing import TypeVar, cast

from semiont_jobs.batches.attempt import BatchAttempt
from semiont_jobs.errors import InputError, WaitError, classify
from semiont_jobs.inference.bounded import Model
from semiont_jobs.inference.client import SpanFinder
from semiont_jobs.inference.kept_call import KeptCall
from semiont_jobs.jobs.states import Progress, RunningJob
from semiont_jobs.jobs.stored_lists import names_a_list, with_long_lists
from semiont_jobs.jobs.stores.answers import Payer
from semiont_jobs.jobs.types.common import NO_CALLS, params_class, warnings_of
from semiont_jobs.knowledge import port
from semiont_jobs.knowledge.annotations import agent_of
from semiont_jobs.local_models.finders import check_ability, open_finder
from semiont_jobs.money.meter import Meter
from semiont_jobs.processors.work import Processor
from semiont_jobs.readers.document import Document
from semiont_jobs.readers.monitor import MONITOR, Monitor
from semiont_jobs.threads import abandonable
from semiont_jobs.wire import JobWarning, JsonObject
from semiont_jobs.worker.copies import finished_copy, take_marks
from semiont_jobs.worker.job_model import JobModel
from semiont_jobs.worker.matching import earlier_result
from semiont_jobs.worker.runtime import Runtime
from semiont_jobs.worker.saver import Saver

TEXT_CHECK_FACTOR = 10
"""A user's own knowledge base may let a text change. Reading it again takes at most a tenth of the time."""

P = TypeVar("P")


class JobWork:
    def __init__(self, runtime: Runtime, job: RunningJob) -> None:
        self.job_id = job.id
        self.created = job.metadata.created
        self.settings = runtime.settings
        self.creator = agent_of(job.metadata.user_id) if job.metadata.user_id else None
        self.model_name = self.settings.model_for(job.metadata.type, job.model)
        self.payer = Payer.of(job.metadata)
        self.is_fresh = job.metadata.fresh
        self.params = params_class(job.metadata.type).model_validate(job.params)
        self.reasoning = self.params.reasoning or self.settings.reasoning
        self.meter = Meter(job.usage, job.metadata.max_cost, self._before_call)
        self.checkpoint, self.progress = job.checkpoint, job.progress
        self.saver = Saver(runtime, job, self)
        self.job_model = JobModel(runtime, self.saver, self.model_name)
        self._runtime = runtime
        self._job = job
        self._batch = BatchAttempt(runtime, self, job.metadata.share) if self.params.batch else None
        self._check_text_at: float | None = None

    @property
    def memory(self) -> port.Memory | None:
        return self._runtime.memory if self.settings.answer_cache_mb else None

    async def process(self, processor: Processor) -> JsonObject:
        """Run the processor, and return the job's result with its warnings."""
        async with self.job_model.closing:
            if earlier := await abandonable(self._begin):
                return earlier
            await self._take_copy()
            params, stored = self.params, self._job.params
            if names_a_list(stored):
                whole = await abandonable(partial(with_long_lists, stored, self._runtime.records.store))
                params = params.model_validate(whole)
            processing = processor(params, self)
            result = (await (self._batch.run(processing) if self._batch else processing)).wire()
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
            return port.text_to_work_on(self._runtime.bounded, self.params.resource_id)

        try:
            document = await abandonable(read)
        finally:
            over.set()
        checkpoint = self.checkpoint.begin(document.text, self._job.metadata.completed_units)
        self.checkpoint = checkpoint.warn(*document.warnings)
        if not self._runtime.port(port.Immutable):
            self._check_text_at = time.monotonic() + TEXT_CHECK_FACTOR * (time.monotonic() - began)
        return document

    def knowledge_base(self, protocol: type[P]) -> P:
        if not isinstance(self._runtime.knowledge_base, protocol):
            raise InputError(
                f"the knowledge base in SEMIONT_JOBS_KB cannot run {self._job.metadata.type} jobs: it "
                f"is no {protocol.__name__}"
            )
        is_ours = protocol in (port.ResourceStore, port.Searchable)
        # A user's own processor gets the object itself.
        return cast(P, self._runtime.bounded) if is_ours else self._runtime.knowledge_base

    async def model(self) -> Model:
        make = self._batch.make_model if self._batch else Model
        return await self.job_model.open(make, self.reasoning, embeds=self.params.embeds)

    async def finder(self) -> SpanFinder:
        if self.params.keep_calls:
            raise InputError(NO_CALLS)
        await abandonable(lambda: check_ability(self.model_name, self.params.entity_types_needed()))
        return await abandonable(lambda: open_finder(self.model_name))

    async def keep_call(self, call: KeptCall) -> None:
        # A later submission of the same job may have asked for it.
        if not self.saver.latest.keeps_calls:
            return
        keeper = cast(port.CallKeeper, self._runtime.bounded)
        resource_id, project = self.params.resource_id, self._job.params.get("project", "default")
        try:
            await abandonable(
                lambda: keeper.keep_call(self.job_id, call.wire(), resource_id=resource_id, project=project)
            )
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

    async def _take_copy(self) -> None:
        runtime, job = self._runtime, self._job
        if copy := await abandonable(partial(finished_copy, runtime, job)):
            document = await self.document()
            self.checkpoint = await abandonable(
                partial(take_marks, runtime, job, copy, document, self.checkpoint, self.creator)
            )

    def _begin(self) -> JsonObject | None:
        """Check that the job may run. Return its result, if it was completed before its record expired."""
        if self._batch:
            self._batch.check()
        if self.params.keep_calls and not self._runtime.port(port.CallKeeper):
            raise InputError(
                "only the library keeps calls, and SEMIONT_JOBS_KB is another knowledge base. "
                "Leave keepCalls out"
            )
        self._admit()
        if self.model_name.is_trained and self.params.needs_model(finds_spans=True):
            named, self.model_name = (
                self.model_name,
                self._runtime.pinned(self.model_name, self.params.resource_id),
            )
            if named != self.model_name:
                raise WaitError(f"{named} has only just been trained", 0)
        return earlier_result(self._runtime, self._job)

    def _admit(self) -> None:
        """Raise unless the knowledge base lets the job work on its resources."""
        if self._runtime.port(port.JobSource) and not self._job.from_ks:
            raise InputError(port.ONLY_CLAIMED)
        if gatekeeper := self._runtime.port(port.Gatekeeper):
            if self.params.resource_id:
                gatekeeper.admit(self.params.resource_id)
            for other in self.params.other_sources():
                with suppress(InputError):  # a context may quote what the knowledge base does not hold
                    gatekeeper.admit(other)

    async def _before_call(self) -> None:
        """Confirm that the attempt may still spend. Under a cap, the call's reservation must survive a crash.

        After a freeze the job may be another's, and a resource may have been quarantined in mid-job.
        """
        was_frozen = time.time() - self.saver.written_at > self.settings.lease_seconds / 2
        if self.meter.cap is not None or was_frozen:
            await abandonable(partial(self.saver.save, always=True))
        if self.meter.state[0].calls > self._job.usage.calls:
            await abandonable(self._admit)
