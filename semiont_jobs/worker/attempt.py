"""One run of a claimed job, from its lease to the record of how it ended."""

import asyncio
import logging
from collections.abc import Callable
from contextlib import suppress
from functools import partial

from semiont_jobs import telemetry
from semiont_jobs.batches.rounds import forget_round
from semiont_jobs.errors import (
    DeclinedError,
    OutageError,
    SkippedError,
    StoreUnavailableError,
    TransientError,
    WaitError,
    classify,
)
from semiont_jobs.inference.errors import CallError, QuotaError, UnauthorizedError, UnavailableError
from semiont_jobs.jobs.states import CompleteJob, Job, RunningJob
from semiont_jobs.jobs.transitions import LeaseLostError
from semiont_jobs.jobs.types.common import DeclinedResult
from semiont_jobs.processors.work import Processor
from semiont_jobs.wire import JsonObject
from semiont_jobs.worker.job_work import JobWork
from semiont_jobs.worker.lease_keeper import LeaseKeeper
from semiont_jobs.worker.reporter import Reporter
from semiont_jobs.worker.runtime import Runtime

OUTAGE_SECONDS = 2
"""How long a job waits before it looks again at a knowledge base that is down."""

log = logging.getLogger(__name__)


class Attempt:
    def __init__(self, runtime: Runtime, job: RunningJob) -> None:
        self._runtime = runtime
        self._job = job
        self._work = JobWork(runtime, job)
        self._saver = self._work.saver
        self._reporter = Reporter(runtime, self._saver)
        self._lease_keeper = LeaseKeeper(runtime, self._saver, self._reporter, self._work.renew)

    def run(self, processor: Processor) -> Job:
        """The job as this attempt left it. Raises `LeaseLostError` if the job is no longer ours to end."""
        labels: telemetry.Attributes = {
            "semiont.job.id": self._job.id,
            "semiont.job.attempt": self._job.attempts,
        }
        with telemetry.span(f"attempt {self._job.metadata.type}", labels, parent=self._job.delivery.trace):
            job = self._run(processor)
        cap, awaited = self._work.shared_cap, job.checkpoint.awaited
        # If this fails, the next job that needs the money finds this one ended.
        with suppress(StoreUnavailableError):
            if cap and awaited:
                cap.keep(job.id, job.usage.cost or 0, awaited)
            elif cap:
                cap.release(job.id, job.usage.cost)
            if isinstance(job, CompleteJob):
                forget_round(self._runtime.records.store, job)
        return job

    def _run(self, processor: Processor) -> Job:
        jobs, lease = self._runtime.jobs, self._job.lease
        try:
            result = asyncio.run(self._process(processor))
        except asyncio.CancelledError as error:
            if self._runtime.stopping.is_set():
                return self._end(partial(jobs.hand_back, lease))
            # Either the lease is lost, and this write is refused, or the processor raised it by itself.
            return self._end_early(classify(error))
        except SkippedError as skipped:
            return self._end(partial(jobs.skip, lease, str(skipped)))
        except (LeaseLostError, KeyboardInterrupt):
            raise
        except BaseException as error:
            return self._end_early(error)
        self._work.note_answers()
        self._reporter.finish()
        return self._saver.patiently(partial(self._saver.complete, result))

    async def _process(self, processor: Processor) -> JsonObject:
        loop, task = asyncio.get_running_loop(), asyncio.current_task()
        assert task
        with self._lease_keeper.keeping(lambda: loop.call_soon_threadsafe(task.cancel)):
            try:
                return await self._work.process(processor)
            except DeclinedError as declined:
                return DeclinedResult.of(declined).wire()

    def _end_early(self, error: BaseException) -> Job:
        lease, pauses = self._job.lease, self._runtime.pauses
        work, settings = self._work, self._runtime.settings
        work.note_answers()
        if isinstance(error, QuotaError):
            reason = str(error)
            work.saver.patiently(lambda: pauses.out_of_quota(work.model_name, reason))
            error = WaitError(reason, settings.probe_seconds)
        elif isinstance(error, UnauthorizedError | UnavailableError):
            cause = str(error)
            if paused := work.saver.patiently(lambda: pauses.failed(work.model_name, work.job_id, cause)):
                error = WaitError(paused, settings.probe_seconds)
        elif isinstance(error, OutageError):
            self._runtime.outage = str(error)
            error = WaitError(str(error), OUTAGE_SECONDS)
        elif isinstance(error, StoreUnavailableError):
            error = WaitError(str(error), OUTAGE_SECONDS)
        if work.params.embeds and isinstance(error, CallError) and isinstance(error, TransientError):
            # Nobody waits on an upload's job to submit it again, so an outage may only delay it.
            error = WaitError(
                str(error), min(settings.probe_seconds, settings.retry_backoff * self._job.attempts)
            )
        if isinstance(error, WaitError):
            log.warning("Job %s waits: %s", self._job.id, error.reason)
            wait = error
            return self._end(lambda: self._runtime.jobs.hand_back(lease, wait.reason, wait.seconds))
        return self._end(lambda: self._runtime.jobs.fail(lease, classify(error)))

    def _end(self, transition: Callable[[], Job]) -> Job:
        self._saver.save()
        self._reporter.finish()
        return self._saver.patiently(transition)
