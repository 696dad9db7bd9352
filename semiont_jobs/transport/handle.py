"""What `.delay()` returns: a Celery result that follows the job's record."""

import logging
import time
from collections.abc import Callable
from contextlib import suppress
from typing import Any

from celery import exceptions, states

from semiont_jobs.coordination.workers import live_workers
from semiont_jobs.errors import InputError, StoreUnavailableError, error_of
from semiont_jobs.jobs.polling import poll
from semiont_jobs.jobs.recording import queue_of
from semiont_jobs.jobs.states import (
    CancelledJob,
    CompleteJob,
    EndedJob,
    FailedJob,
    Job,
    PendingJob,
    RunningJob,
)
from semiont_jobs.transport.celery_private import ResultWithOwnState
from semiont_jobs.transport.ping import ANSWER_SECONDS, OTHER_STORE, all_use_another_store, workers_of
from semiont_jobs.transport.queues import NAME
from semiont_jobs.wire import JsonObject

CHECK_SECONDS = 4.0
"""How long a job is pending before we ask whether any worker could ever run it."""
REPORT_SECONDS = 3.0
"""How long after a job's end we wait for its worker to tell the knowledge base."""

log = logging.getLogger(__name__)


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
    """Its id is a job's, or a follower's, such as a task id in a chain."""

    was_on_record = False
    _has_warned = False

    def get(
        self,
        timeout: float | None = None,
        propagate: bool = True,
        interval: float = 0.2,
        callback: Callable[[str, Any], object] | None = None,
        on_interval: Callable[[], object] | None = None,
        on_message: Callable[[JsonObject], object] | None = None,
        **_: Any,
    ) -> Any:
        """Wait for the job's end, through retries, rescues and outages of the store."""
        started, check_at = time.monotonic(), CHECK_SECONDS
        meta: JsonObject = {}
        for found in poll(self.app.records.store, lambda: [self.id]):
            earlier, meta = meta, self._state_of(found[self.id]) if found else meta
            if on_message and meta != earlier:
                on_message(meta)
            waited = time.monotonic() - started
            is_late = timeout is not None and waited >= timeout
            if meta.get("status") in states.READY_STATES:
                if is_late or not self._is_being_reported(found.get(self.id)):
                    break
            elif propagate and self.parent:
                self._raise_for_parents()
            if is_late:
                cause = f": {reason}" if (reason := self._why_unserved()) else ""
                raise exceptions.TimeoutError(f"job {self.id} has not ended after {timeout:g} s{cause}")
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
        if self.app.records.get(self.id):
            self.app.job_queue.cancel(self.id)
        else:
            super().revoke(*args, **kwargs)

    @property
    def supports_native_join(self) -> bool:
        return False

    def read_state(self) -> JsonObject:
        return self._state_of(self.app.records.get(self.id))

    def _is_being_reported(self, job: Job | None) -> bool:
        """Whether the caller, who goes on to read the job's marks, would still find the earlier ones."""
        if isinstance(job, CompleteJob) and job.unsent_events:
            with suppress(StoreUnavailableError):
                return bool((self.app.records.now() - job.completed_at).total_seconds() < REPORT_SECONDS)
        return False

    def _raise_for_parents(self) -> None:
        """Raise the failure of an earlier step of the chain, which may be in a host's own backend."""
        step = self.parent
        while step:
            with suppress(AttributeError):  # a host's app with no result backend
                step.maybe_throw()
            step = step.parent

    def _check_workers(self) -> None:
        with suppress(StoreUnavailableError):
            is_pending = isinstance(self.app.records.find(self.id), PendingJob)
            if is_pending and all_use_another_store(workers_of(self.app)):
                raise InputError(f"job {self.id} cannot start: {OTHER_STORE}")
        if not self._has_warned and (reason := self._why_unserved()):
            self._has_warned = True
            log.warning("Job %s waits: %s", self.id, reason)

    def _why_unserved(self) -> str | None:
        with suppress(StoreUnavailableError):
            job = self.app.records.find(self.id)
            if isinstance(job, PendingJob) and not job.is_commands:
                queue, job_type = queue_of(job, self.app.settings), job.metadata.type
                takers = [one for one in live_workers(self.app.records.store) if queue in one.queues]
                if not takers:
                    option = "" if queue in self.app.settings.queue_names else f" -Q {queue}"
                    return f"no worker takes the queue {queue}. Start one: celery -A {NAME} worker{option}"
                if all(one.models and job_type not in one.models for one in takers):
                    return f"no worker knows {job_type} jobs. Start one with --include MODULE"
        return None

    def _state_of(self, job: Job | None) -> JsonObject:
        if job is None and self.was_on_record:
            gone = InputError(f"the record of job {self.id} is gone: it has expired, or was purged or lost")
            return {"task_id": self.id, "status": states.FAILURE, "result": gone}
        if job:
            self.was_on_record = True
        # What a follower was told stands, though its job may have been submitted again since.
        elif (told := super().read_state())["status"] in states.READY_STATES or not (
            job := self.app.records.find(self.id)
        ):
            return told
        state, result = outcome(job)
        ended = job.completed_at if isinstance(job, EndedJob) else None
        return {"task_id": self.id, "status": state, "result": result, "date_done": ended}
