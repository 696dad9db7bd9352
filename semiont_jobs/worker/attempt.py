"""One run of a claimed job, from its lease to the record of how it ended."""

import asyncio
import logging
import threading
import time
from collections.abc import Sequence
from contextlib import AsyncExitStack, suppress
from functools import partial
from typing import Any

from semiont_jobs.formats.document import Document
from semiont_jobs.inference.errors import CallError, QuotaError, UnauthorizedError, UnavailableError
from semiont_jobs.inference.limiter import Limiter
from semiont_jobs.inference.model import Model
from semiont_jobs.inference.models import check_ability, open_client
from semiont_jobs.inference.prices import check_cap, price_of
from semiont_jobs.jobs.caps import SharedCap
from semiont_jobs.jobs.failures import (
    DeclinedError,
    InputError,
    OutageError,
    SkippedError,
    TransientError,
    WaitError,
    classify,
)
from semiont_jobs.jobs.states import Job, RunningJob
from semiont_jobs.jobs.stores.contract import StoreUnavailableError
from semiont_jobs.jobs.transitions import LeaseLostError
from semiont_jobs.jobs.types import DeclinedResult, params_class
from semiont_jobs.knowledge.annotations import agent_of
from semiont_jobs.knowledge.port import ONLY_CLAIMED, Memory, text_to_work_on
from semiont_jobs.processors.work import Processor
from semiont_jobs.threads import abandonable
from semiont_jobs.wire import JsonObject
from semiont_jobs.worker.holding import WATCH_SECONDS, Holding
from semiont_jobs.worker.runtime import Runtime

OUTAGE_SECONDS = 2
"""How long a job waits before it looks again at a knowledge base that is down."""

TEXT_CHECK_FACTOR = 10
"""A user's own knowledge base may let a text change. Reading it again takes at most a tenth of the time."""

log = logging.getLogger(__name__)


class Attempt(Holding):
    """The `Work` that a processor is given, over the job's record and the knowledge base."""

    def __init__(self, runtime: Runtime, job: RunningJob) -> None:
        super().__init__(runtime, job)
        self.job_id = job.id
        self.creator = agent_of(job.metadata.user_id) if job.metadata.user_id else None
        self.model_name = self.settings.model_for(job.metadata.type, job.model)
        self._params = params_class(job.metadata.type).model_validate(job.params)
        self._model: Model | None = None
        self._answered = False
        self._clients = AsyncExitStack()
        self._check_text_at: float | None = None
        name, cap = job.metadata.shared_cap, job.metadata.max_cost
        self._shared_cap = SharedCap(runtime.app.records, name, cap) if name and cap is not None else None
        if self._shared_cap:
            self.meter.share(self._grant)

    def run(self, processor: Processor) -> Job:
        """The job as this attempt left it. Raises `LeaseLostError` if the job is no longer ours to end."""
        job = self._run(processor)
        if self._shared_cap:
            # If this fails, the next job that needs the money finds this one ended.
            with suppress(StoreUnavailableError):
                self._shared_cap.release(self.job_id, job.usage.cost)
        return job

    def _run(self, processor: Processor) -> Job:
        lease = self._job.lease
        try:
            result = asyncio.run(self._process(processor))
        except DeclinedError as declined:
            result = DeclinedResult(reason=declined.reason).wire()
        except asyncio.CancelledError:
            return self._end(lambda: self._queue.hand_back(lease))
        except SkippedError as skipped:
            reason = str(skipped)
            return self._end(lambda: self._queue.skip(lease, reason))
        except LeaseLostError:
            raise
        except Exception as error:
            return self._end_early(error)
        self._note_answers()
        return self._complete(result)

    async def document(self) -> Document:
        began = time.monotonic()
        document = await abandonable(
            lambda: text_to_work_on(self._runtime.knowledge_base, self._params.resource_id)
        )
        self.checkpoint = self.checkpoint.begin(document.text, self._job.metadata.completed_units)
        if not (self.settings.is_library or self.settings.is_semiont):
            self._check_text_at = time.monotonic() + TEXT_CHECK_FACTOR * (time.monotonic() - began)
        return document

    @property
    def memory(self) -> Memory | None:
        return self._runtime.memory if self.settings.answer_cache_mb else None

    @property
    def is_fresh(self) -> bool:
        return self._job.metadata.fresh

    def knowledge_base(self, port: Any) -> Any:
        if not isinstance(self._runtime.knowledge_base, port):
            raise InputError(
                f"the knowledge base in SEMIONT_JOBS_KB cannot run {self._job.metadata.type} jobs: it "
                f"is no {port.__name__}"
            )
        return self._runtime.knowledge_base

    async def model(self) -> Model:
        if self._model is None:
            model = await abandonable(self._open_model)
            await model.open()
            self._model = model
        return self._model

    async def commit(self, resource_id: str, annotations: Sequence[JsonObject]) -> None:
        if self._check_text_at is not None and time.monotonic() >= self._check_text_at:
            await self.document()
        await abandonable(
            lambda: self._runtime.knowledge_base.commit(resource_id, annotations, job_id=self.job_id)
        )

    def _open_model(self) -> Model:
        name, settings = self.model_name, self.settings
        if not self._params.embeds:
            check_ability(name, self._params.entity_types_needed())
        if self.meter.cap is not None:
            check_cap(name, settings.price)
        client, limiter = (
            open_client(name, embeds=self._params.embeds),
            Limiter(name, self._runtime.app.records.store, settings),
        )
        self._clients.push_async_callback(client.close)
        self._renewals += [limiter.renew, self._note_answers]
        return Model(name, client, settings, price_of(name, settings.price), self.meter, limiter)

    async def _process(self, processor: Processor) -> JsonObject:
        loop, task = asyncio.get_running_loop(), asyncio.current_task()
        assert task
        threading.Thread(
            target=self._watch, args=[lambda: loop.call_soon_threadsafe(task.cancel)], daemon=True
        ).start()
        try:
            async with self._clients:
                if earlier := await abandonable(self._begin):
                    return earlier
                result = await processor(self._params, self)
                if self._check_text_at is not None:
                    await self.document()
                return result.wire()
        finally:
            self._over.set()

    def _begin(self) -> JsonObject | None:
        """The job's result, if it was completed once before and its record has since expired."""
        self._admit()
        memory = None if self._params.embeds else self._runtime.memory
        return memory.result_of(self.job_id, self._job.identity) if memory and not self.is_fresh else None

    async def _grant(self, cost: float, wanted: float) -> float:
        assert self._shared_cap
        ask = partial(self._shared_cap.grant, self.job_id, cost, wanted)
        while True:
            if (amount := await abandonable(lambda: self._patiently(ask))) is not None:
                return amount
            await asyncio.sleep(WATCH_SECONDS / 2)

    def _admit(self) -> None:
        if self.settings.is_semiont and not self._job.from_ks:
            raise InputError(ONLY_CLAIMED)
        if gatekeeper := self._runtime.gatekeeper:
            if self._params.resource_id:
                gatekeeper.admit(self._params.resource_id)
            for other in self._params.other_sources():
                with suppress(InputError):  # a context may quote what the knowledge base does not hold
                    gatekeeper.admit(other)

    async def _confirm(self) -> None:
        """A resource that is quarantined in mid-job is sent no further."""
        await super()._confirm()
        if self._model and self.meter.state[0].calls > self._job.usage.calls:
            await abandonable(self._admit)

    def _note_answers(self) -> None:
        """A model that has answered is paused no longer."""
        if self._model and self._model.answers and not self._answered:
            with suppress(StoreUnavailableError):
                self._runtime.app.pauses.answered(self.model_name)
                self._answered = True

    def _end_early(self, error: Exception) -> Job:
        lease, pauses = self._job.lease, self._runtime.app.pauses
        self._note_answers()
        if isinstance(error, QuotaError):
            reason = str(error)
            self._patiently(lambda: pauses.out_of_quota(self.model_name, reason))
            error = WaitError(reason, self.settings.probe_seconds)
        elif isinstance(error, UnauthorizedError | UnavailableError):
            cause = str(error)
            if paused := self._patiently(lambda: pauses.failed(self.model_name, self.job_id, cause)):
                error = WaitError(paused, self.settings.probe_seconds)
        elif isinstance(error, OutageError):
            self._runtime.outage = str(error)
            error = WaitError(str(error), OUTAGE_SECONDS)
        elif isinstance(error, StoreUnavailableError):
            error = WaitError(str(error), OUTAGE_SECONDS)
        if self._params.embeds and isinstance(error, CallError) and isinstance(error, TransientError):
            # Nobody waits on an upload's job to submit it again, so an outage may only delay it.
            error = WaitError(
                str(error), min(self.settings.probe_seconds, self.settings.retry_backoff * self._job.attempts)
            )
        if isinstance(error, WaitError):
            log.warning("Job %s waits: %s", self._job.id, error.reason)
            wait = error
            return self._end(lambda: self._queue.hand_back(lease, wait.reason, wait.seconds))
        return self._end(lambda: self._queue.fail(lease, classify(error)))
