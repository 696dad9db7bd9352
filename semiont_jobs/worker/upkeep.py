"""What every worker does for the jobs that no message will bring back. It needs no scheduler."""

import itertools
import logging
import threading
from collections.abc import Callable, Iterator
from contextlib import suppress
from datetime import datetime

from semiont_jobs.celery import task_name
from semiont_jobs.jobs import transitions
from semiont_jobs.jobs.dispatch import publish
from semiont_jobs.jobs.failures import classify
from semiont_jobs.jobs.holders import rescue_if_abandoned
from semiont_jobs.jobs.states import Job, PendingJob, UnreadableRecordError
from semiont_jobs.jobs.stores.contract import Duty
from semiont_jobs.worker.announcing import announce
from semiont_jobs.worker.runtime import Runtime

TICK_SECONDS = 1

log = logging.getLogger(__name__)


class Upkeep:
    def __init__(self, runtime: Runtime, free_slots: Callable[[], int]) -> None:
        self._runtime = runtime
        self._records = runtime.app.records
        self._free_slots = free_slots

    def run(self, stopped: threading.Event) -> None:
        last_trouble = None
        while not stopped.wait(TICK_SECONDS):
            try:
                self.tick()
                last_trouble = None
            except Exception as error:
                if (trouble := str(classify(error))) != last_trouble:
                    log.warning("Upkeep is held up: %s", trouble)
                last_trouble = trouble

    def tick(self) -> None:
        for job in self._due("rescue", rescue_if_abandoned):
            log.warning("Job %s was rescued from a silent worker, and is now %s", job.id, job.status)
            if isinstance(job, PendingJob):
                publish(self._runtime.app, job)
        # Only as many as could start here now: behind a backlog, the messages are late and not lost.
        for job in itertools.islice(self._due("publish", self._republished), self._free_slots()):
            if not publish(self._runtime.app, job):
                break
        for job in self._due("announce", lambda job, now: job.model_copy()):
            if not announce(self._runtime, job):
                break

    def _republished(self, job: Job, now: datetime) -> Job:
        can_run = task_name(job.metadata.type) in self._runtime.app.tasks
        return transitions.deliver(job, published_at=now) if can_run else job

    def _due(self, duty: Duty, change: Callable[[Job, datetime], Job]) -> Iterator[Job]:
        """The due jobs that `change` changed. Of several workers, only one succeeds with each."""
        for job_id in self._records.store.due(duty):
            with suppress(UnreadableRecordError):
                if job := self._records.attend(job_id, duty, change):
                    yield job
