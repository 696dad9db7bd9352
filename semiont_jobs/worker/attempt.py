"""One run of a claimed job, from its lease to the record of how it ended."""

import asyncio
import logging
from collections.abc import Callable
from contextlib import suppress
from functools import partial

from semiont_jobs import errors, telemetry
from semiont_jobs.batches.rounds import forget_round
from semiont_jobs.inference.errors import CallError, QuotaError, UnauthorizedError, UnavailableError
from semiont_jobs.inference.keys import NoKeyError
from semiont_jobs.jobs.states import CompleteJob, Job, RunningJob
from semiont_jobs.jobs.transitions import LeaseLostError
from semiont_jobs.jobs.types.common import DeclinedResult
from semiont_jobs.processors.work import Processor
from semiont_jobs.threads import run_blocking
from semiont_jobs.wire import JsonObject
from semiont_jobs.worker.job_model import wait_for_key
from semiont_jobs.worker.job_work import JobWork
from semiont_jobs.worker.lease_keeper import LeaseKeeper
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
        self._lease_keeper = LeaseKeeper(runtime, self._saver, self._work.job_model.renew)

    def run(self, processor: Processor) -> Job:
        """Return the job as this attempt left it. Raises `LeaseLostError` if it is no longer ours to end."""
        labels: telemetry.Attributes = {
            "semiont.job.id": self._job.id,
            "semiont.job.attempt": self._job.attempts,
        }
        try:
            with telemetry.span(
                f"attempt {self._job.metadata.type}", labels, parent=self._job.delivery.trace
            ):
                job = self._run(processor)
        except LeaseLostError:
            self._saver.count_unsaved()
            # If its document was deleted, it may have saved a round of calls since.
            if self._runtime.records.get(self._job.id) is None:
                forget_round(self._runtime.records.store, self._job)
            raise
        # If this fails, the next job that needs the money finds this one ended.
        with suppress(errors.StoreUnavailableError):
            self._work.job_model.release_grant(job)
            if isinstance(job, CompleteJob):
                forget_round(self._runtime.records.store, job)
        return job

    def _run(self, processor: Processor) -> Job:
        jobs, lease = self._runtime.jobs, self._job.lease
        try:
            result = run_blocking(self._process(processor))
        except asyncio.CancelledError as error:
            if self._runtime.stopping.is_set():
                return self._end(partial(jobs.hand_back, lease))
            # Either the lease is lost, and this write is refused, or the processor raised it by itself.
            return self._end_early(errors.classify(error))
        except errors.SkippedError as skipped:
            return self._end(partial(jobs.skip, lease, str(skipped)))
        except (LeaseLostError, KeyboardInterrupt):
            raise
        except BaseException as error:
            return self._end_early(error)
        self._work.job_model.end_pause()
        self._lease_keeper.wait_for_events()
        return self._saver.retry_until_stored(partial(self._saver.complete, result))

    async def _process(self, processor: Processor) -> JsonObject:
        loop, task = asyncio.get_running_loop(), asyncio.current_task()
        assert task
        with self._lease_keeper.keeping(lambda: loop.call_soon_threadsafe(task.cancel)):
            try:
                return await self._work.process(processor)
            except errors.DeclinedError as declined:
                return DeclinedResult.of(declined).wire()

    def _end_early(self, error: BaseException) -> Job:
        jobs, lease = self._runtime.jobs, self._job.lease
        self._work.job_model.end_pause()
        if wait := self._wait_after(error):
            log.warning("Job %s waits: %s", self._job.id, wait.reason)
            return self._end(partial(jobs.hand_back, lease, wait.reason, wait.seconds, wait.code))
        return self._end(partial(jobs.fail, lease, error))

    def _wait_after(self, error: BaseException) -> errors.WaitError | None:
        """Return the wait that an error calls for, and tell the fleet of its cause. None if the job fails."""
        pauses, settings, model = self._runtime.pauses, self._runtime.settings, self._work.job_model.name
        if isinstance(error, errors.WaitError):
            return error
        if isinstance(error, NoKeyError):
            return wait_for_key(self._runtime, self._job, error)
        if isinstance(error, QuotaError):
            self._saver.retry_until_stored(partial(pauses.out_of_quota, model, self._job.id, str(error)))
            return errors.WaitError(str(error), settings.probe_seconds, "probe")
        if isinstance(error, UnauthorizedError | UnavailableError):
            is_key = isinstance(error, UnauthorizedError)
            note = partial(pauses.failed, model, self._job.id, str(error), is_key=is_key)
            if pause := self._saver.retry_until_stored(note):
                return errors.WaitError(pause.reason, settings.probe_seconds, pause.code)
        if isinstance(error, errors.OutageError):
            self._runtime.outage = str(error)
        if isinstance(error, errors.OutageError | errors.StoreUnavailableError):
            return errors.WaitError(str(error), OUTAGE_SECONDS)
        is_passing = isinstance(error, CallError) and isinstance(error, errors.TransientError)
        if is_passing and self._work.params.embeds:
            # Nobody waits on an upload's job to submit it again, so an outage may only delay it.
            seconds = min(settings.probe_seconds, settings.retry_backoff * self._job.attempts)
            return errors.WaitError(str(error), seconds)
        return None

    def _end(self, transition: Callable[[], Job]) -> Job:
        self._saver.save()
        self._lease_keeper.wait_for_events()
        return self._saver.retry_until_stored(transition)
