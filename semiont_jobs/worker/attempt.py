"""One run of a claimed job, from its lease to the record of how it ended."""

import asyncio
import logging
import threading
import time
from collections.abc import Callable, Sequence
from contextlib import AsyncExitStack, suppress
from typing import TypeVar

from semiont_jobs.formats.document import Document
from semiont_jobs.inference.model import Model
from semiont_jobs.inference.models import ModelName, check_ability, open_client
from semiont_jobs.jobs.failures import DeclinedError, JobError, classify
from semiont_jobs.jobs.states import Job, RunningJob
from semiont_jobs.jobs.stores.contract import StoreUnavailableError
from semiont_jobs.jobs.transitions import LeaseLostError, held
from semiont_jobs.jobs.types import DeclinedResult, params_class
from semiont_jobs.knowledge.annotations import agent_of
from semiont_jobs.processors.work import Processor
from semiont_jobs.wire import JsonObject
from semiont_jobs.worker.runtime import Runtime

WATCH_SECONDS = 0.2
"""How soon an attempt notices a cancellation or a shutdown."""
RENEWALS_PER_LEASE = 4

T = TypeVar("T")

log = logging.getLogger(__name__)


class Attempt:
    """The `Work` that a processor is given, over the job's record and the knowledge base."""

    def __init__(self, runtime: Runtime, job: RunningJob) -> None:
        self.settings = runtime.app.settings
        self.creator = agent_of(job.metadata.user_id) if job.metadata.user_id else None
        self.checkpoint = job.checkpoint
        self.progress = job.progress
        self._runtime = runtime
        self._queue = runtime.app.job_queue
        self._job = job
        self._stored = (self.checkpoint, self.progress)
        self._writing = threading.Lock()
        self._over = threading.Event()
        self._clients = AsyncExitStack()

    def run(self, processor: Processor) -> Job:
        """The job as this attempt left it. Raises `LeaseLostError` if the job is no longer ours to end."""
        lease = self._job.lease
        try:
            result = asyncio.run(self._process(processor))
        except DeclinedError as declined:
            result = DeclinedResult(reason=declined.reason).wire()
        except asyncio.CancelledError:
            return self._end(lambda: self._queue.hand_back(lease))
        except LeaseLostError:
            raise
        except Exception as error:
            failure: JobError = classify(error)
            return self._end(lambda: self._queue.fail(lease, failure))
        return self._end(lambda: self._queue.complete(lease, result))

    async def document(self) -> Document:
        content = await asyncio.to_thread(self._runtime.knowledge_base.content, self._params.resource_id)
        document = Document(content) if isinstance(content, str) else content
        if not document.text or document.text.isspace():
            raise DeclinedError("empty", "the document is empty")
        self.checkpoint = self.checkpoint.begin(document.text, self._job.metadata.completed_units)
        return document

    async def model(self) -> Model:
        name = ModelName.parse(self._params.model or self.settings.model_for(self._job.metadata.type))
        await asyncio.to_thread(check_ability, name, self._params.entity_types_needed())
        client = await asyncio.to_thread(open_client, name)
        self._clients.push_async_callback(client.close)
        return Model(name, client, await client.profile(), self.settings)

    async def save(self) -> None:
        await asyncio.to_thread(self._patiently, self._write)

    async def commit(self, resource_id: str, annotations: Sequence[JsonObject]) -> None:
        await asyncio.to_thread(
            self._runtime.knowledge_base.commit, resource_id, annotations, job_id=self._job.id
        )

    async def _process(self, processor: Processor) -> JsonObject:
        self._params = params_class(self._job.metadata.type).model_validate(self._job.params)
        loop, task = asyncio.get_running_loop(), asyncio.current_task()
        assert task
        # A thread, so that the lease is renewed however long the loop is kept busy.
        threading.Thread(
            target=self._watch, args=[lambda: loop.call_soon_threadsafe(task.cancel)], daemon=True
        ).start()
        try:
            async with self._clients:
                return (await processor(self._params, self)).wire()
        finally:
            self._over.set()

    def _watch(self, interrupt: Callable[[], object]) -> None:
        lease, renewed = self._job.lease, time.monotonic()
        with suppress(LeaseLostError):
            while not self._over.wait(WATCH_SECONDS) and not self._runtime.stopping.is_set():
                with suppress(StoreUnavailableError):
                    if time.monotonic() - renewed < self.settings.lease_seconds / RENEWALS_PER_LEASE:
                        held(self._queue.get(lease.job_id), lease)
                    else:
                        self._queue.progress(lease)
                        renewed = time.monotonic()
        if not self._over.is_set():
            with suppress(RuntimeError):  # the loop has just closed
                interrupt()

    def _write(self) -> None:
        """Callers that queue up behind a write share the next one."""
        with self._writing:
            state = (self.checkpoint, self.progress)
            if any(new is not old for new, old in zip(state, self._stored, strict=True)):
                self._queue.checkpoint(self._job.lease, *state)
                self._stored = state

    def _end(self, transition: Callable[[], Job]) -> Job:
        self._patiently(self._write)
        return self._patiently(transition)

    def _patiently(self, write: Callable[[], T]) -> T:
        """Wait out an outage of the store: what we hold is paid for, and nobody can claim meanwhile."""
        pause = 0.05
        while True:
            try:
                return write()
            except StoreUnavailableError as error:
                if pause == 0.05:
                    log.warning("Job %s is waiting: %s", self._job.id, error)
                if self._runtime.stopping.wait(pause):
                    raise
                pause = min(2 * pause, 1)
