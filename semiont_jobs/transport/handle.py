"""What `.delay()` returns: a Celery result that follows the job's record."""

import time
from collections.abc import Callable
from contextlib import suppress
from typing import Any

from celery import exceptions, states

from semiont_jobs.errors import InputError, StoreUnavailableError, error_of
from semiont_jobs.jobs.polling import poll
from semiont_jobs.jobs.states import CancelledJob, CompleteJob, FailedJob, Job, PendingJob, RunningJob
from semiont_jobs.transport.celery_private import ResultWithOwnState
from semiont_jobs.transport.ping import ANSWER_SECONDS, OTHER_STORE, all_use_another_store, workers_of
from semiont_jobs.wire import JsonObject

CHECK_SECONDS = 4.0
"""How long a job is pending before we ask whether any worker could ever run it."""


def outcome(job: Job) -> tuple[str, Any]:
    """Return the job as Celery's state and result."""
    match job:
        case PendingJob():
            return states.RETRY if job.waiting and job.attempts else states.PENDING, None
        case RunningJob():
            return states.STARTED, job.progress.wire()
        case CompleteJob():
            return states.SUCCESS, job.result
        case FailedJob():
            return states.FAILURE, error_of(job.failure_class, job.error)
        case CancelledJob():
            return states.REVOKED, exceptions.TaskRevokedError(f"job {job.id} was cancelled")
    return states.SUCCESS, {"skipped": True, "reason": job.reason}


class JobHandle(ResultWithOwnState):
    """An id with no record, such as a task id in a chain, falls back on Celery's own result."""

    was_on_record = False

    def get(
        self,
        timeout: float | None = None,
        propagate: bool = True,
        interval: float = 0.2,
        callback: Callable[[str, Any], object] | None = None,
        on_interval: Callable[[], object] | None = None,
        **_: Any,
    ) -> Any:
        """Wait for the job's end, through retries, rescues and outages of the store."""
        started, check_at = time.monotonic(), CHECK_SECONDS
        for found in poll(self.app.records.store, lambda: [self.id]):
            if found and (meta := self._state_of(found[self.id]))["status"] in states.READY_STATES:
                break
            waited = time.monotonic() - started
            if timeout is not None and waited >= timeout:
                raise exceptions.TimeoutError(f"job {self.id} has not ended after {timeout:g} s")
            if waited >= check_at and (timeout is None or timeout - waited > ANSWER_SECONDS):
                self._check_workers()
                check_at = 2 * waited
            if on_interval:
                on_interval()
            time.sleep(min(interval, 0.005 + waited / 10))
        if propagate and meta["status"] in states.PROPAGATE_STATES:
            raise meta["result"]
        if callback:
            callback(self.id, meta["result"])
        return meta["result"]

    wait = get

    def revoke(self, *args: Any, **kwargs: Any) -> None:
        if self.app.job_queue.get(self.id):
            self.app.job_queue.cancel(self.id)
        else:
            super().revoke(*args, **kwargs)

    @property
    def supports_native_join(self) -> bool:
        return False

    def read_state(self) -> JsonObject:
        return self._state_of(self.app.records.get(self.id))

    def _check_workers(self) -> None:
        with suppress(StoreUnavailableError):
            is_pending = isinstance(self.app.records.get(self.id), PendingJob)
            if is_pending and all_use_another_store(workers_of(self.app)):
                raise InputError(f"job {self.id} cannot start: {OTHER_STORE}")

    def _state_of(self, job: Job | None) -> JsonObject:
        if job is None and self.was_on_record:
            gone = InputError(f"the record of job {self.id} is gone: it has expired, or was purged or lost")
            return {"task_id": self.id, "status": states.FAILURE, "result": gone}
        if job is None:
            return super().read_state()
        self.was_on_record = True
        state, result = outcome(job)
        return {"task_id": self.id, "status": state, "result": result}
