"""What every worker does for the jobs that no message will bring back. It needs no scheduler."""

import itertools
import logging
import threading
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from datetime import datetime
from functools import partial

from semiont_jobs.celery import JobsApp, task_name
from semiont_jobs.jobs import transitions
from semiont_jobs.jobs.dispatch import forget, publish, queue_of
from semiont_jobs.jobs.failures import classify
from semiont_jobs.jobs.holders import rescue_if_abandoned, this_process
from semiont_jobs.jobs.roll import Entry, sign
from semiont_jobs.jobs.states import Job, PendingJob, UnreadableRecordError
from semiont_jobs.jobs.stores.contract import Duty
from semiont_jobs.worker.announcing import announce
from semiont_jobs.worker.runtime import Runtime

TICK_SECONDS = 1
GRACE_SECONDS = 4
"""After an outage of the store, for holders to renew their leases."""
EXPIRY_SECONDS = 60
LOOKED_AT = 200
"""Pending jobs a tick, so that another queue's backlog costs this worker little."""

log = logging.getLogger(__name__)


class Upkeep:
    def __init__(self, runtime: Runtime, slots: int, busy: Callable[[], int]) -> None:
        self._runtime = runtime
        self._app = runtime.app
        self._slots = slots
        self._busy = busy
        self._pending: Iterator[str] = iter(())

    def run(self, stopped: threading.Event) -> None:
        """Each duty has a thread, so that a library that hangs holds up no rescue."""
        expiry = min(EXPIRY_SECONDS, self._app.settings.retention_seconds)
        for duty, seconds in (
            (self.republish, TICK_SECONDS),
            (partial(announce_due, self._runtime), TICK_SECONDS),
            (partial(expire, self._app), expiry),
        ):
            threading.Thread(target=repeat, args=[duty, seconds, stopped], daemon=True).start()
        repeat(self.rescue, TICK_SECONDS, stopped)

    def rescue(self) -> None:
        entry = Entry(slots=self._slots, queues=tuple(self._app.amqp.queues.consume_from))
        if sign(self._app.records.store, str(this_process()), entry) < GRACE_SECONDS:
            return
        for job in _attend(self._app, "rescue", rescue_if_abandoned):
            log.warning("Job %s was rescued from a silent worker, and is now %s", job.id, job.status)
            publish(self._app, job)

    def republish(self) -> None:
        """Only as many as could start here now: behind a backlog, the messages are late and not lost."""
        while (free := self._slots - self._busy()) > 0 and not self._runtime.stopping.is_set():
            first = next(self._pending, None)
            if first is None:
                self._pending = self._app.records.store.due("publish")
            job_ids = itertools.chain([first] if first else [], itertools.islice(self._pending, LOOKED_AT))
            jobs = [*itertools.islice(_attend(self._app, "publish", self._republished, job_ids), free)]
            if not all(publish(self._app, job) for job in jobs) or len(jobs) < self._slots:
                return
            time.sleep(TICK_SECONDS / 10)

    def _republished(self, job: Job, now: datetime) -> Job:
        app = self._app
        is_ours = (
            task_name(job.metadata.type) in app.tasks
            and queue_of(job, app.settings) in app.amqp.queues.consume_from
        )
        return transitions.deliver(job, published_at=now) if is_ours and isinstance(job, PendingJob) else job


def _attend(
    app: JobsApp, duty: Duty, change: Callable[[Job, datetime], Job], job_ids: Iterable[str] | None = None
) -> Iterator[Job]:
    """The due jobs that `change` changed. Of several workers, only one succeeds with each."""
    for job_id in app.records.store.due(duty) if job_ids is None else job_ids:
        with suppress(UnreadableRecordError):
            if job := app.records.attend(job_id, duty, change):
                yield job


def announce_due(runtime: Runtime) -> None:
    for job in _attend(runtime.app, "announce", lambda job, now: job.model_copy()):
        if not announce(runtime, job):
            break


def expire(app: JobsApp) -> None:
    for job in app.records.expire(app.settings.retention_seconds):
        forget(app, job)


def repeat(duty: Callable[[], None], seconds: float, stopped: threading.Event) -> None:
    last_trouble = None
    while not stopped.wait(seconds):
        try:
            duty()
            last_trouble = None
        except Exception as error:
            if (trouble := str(classify(error))) != last_trouble:
                log.warning("Upkeep is held up: %s", trouble)
            last_trouble = trouble
