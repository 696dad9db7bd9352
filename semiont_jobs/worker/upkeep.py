"""Upkeep, once a second in every worker: rescues, lost messages, events not passed on, and expiry."""

import itertools
import logging
import threading
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from datetime import datetime, timedelta
from functools import partial

from semiont_jobs.batches.polling import poll_batches
from semiont_jobs.coordination.processes import this_process
from semiont_jobs.coordination.workers import WorkerEntry, check_in
from semiont_jobs.errors import JobError, classify
from semiont_jobs.jobs import transitions
from semiont_jobs.jobs.operations import rescue_if_abandoned
from semiont_jobs.jobs.recording import queue_of
from semiont_jobs.jobs.states import Job, PendingJob, UnreadableRecordError
from semiont_jobs.jobs.stored_lists import expire_lists
from semiont_jobs.jobs.stores.contract import Duty
from semiont_jobs.money.shared_cap import expire_caps
from semiont_jobs.worker.events import announce
from semiont_jobs.worker.runtime import Runtime

TICK_SECONDS = 1
GRACE_SECONDS = 4
"""After an outage of the store, for holders to renew their leases."""
OUTAGE_SECONDS = 5
"""How often a knowledge base that was down is tried, so that an idle worker does not report it for ever."""
EXPIRY_SECONDS = 60
CAP_EXPIRY_SECONDS = 600
MAX_ANNOUNCE_WAIT_SECONDS = 3600
LOOKED_AT = 200
"""Pending jobs a tick, so that another queue's backlog costs this worker little."""

log = logging.getLogger(__name__)


class Upkeep:
    def __init__(
        self,
        runtime: Runtime,
        slots: int,
        busy: Callable[[], int],
        trouble: Callable[[], str | None] = lambda: None,
    ) -> None:
        """`trouble` tells why no messages are taken, if none are."""
        self._trouble = trouble
        self._runtime = runtime
        self._slots = slots
        self._busy = busy
        self._pending: Iterator[str] = iter(())

    def run(self, stopped: threading.Event) -> None:
        """Each duty has a thread, so that a library that hangs holds up no rescue."""
        retention = self._runtime.settings.retention_seconds
        for duty, seconds in (
            (self.republish, TICK_SECONDS),
            (partial(announce_due, self._runtime), TICK_SECONDS),
            (self._runtime.lasting_outage, OUTAGE_SECONDS),
            (
                partial(poll_batches, self._runtime, self._runtime.transport.publish),
                min(TICK_SECONDS, self._runtime.settings.batch_seconds),
            ),
            (partial(expire, self._runtime), min(EXPIRY_SECONDS, retention)),
            (partial(expire_shared, self._runtime), min(CAP_EXPIRY_SECONDS, retention)),
        ):
            threading.Thread(target=repeat, args=[duty, seconds, stopped], daemon=True).start()
        with suppress(JobError):
            self._check_in()
        repeat(self.rescue, TICK_SECONDS, stopped)

    def rescue(self) -> None:
        if self._check_in() < GRACE_SECONDS:
            return
        for job in _attend(self._runtime, "rescue", rescue_if_abandoned):
            log.warning("Job %s was rescued from a silent worker, and is now %s", job.id, job.status)
            self._runtime.transport.publish(job)

    def republish(self) -> None:
        """Publish overdue jobs again, one for each free slot: behind a backlog, messages are only late."""
        while (free := self._slots - self._busy()) > 0 and not self._runtime.stopping.is_set():
            first = next(self._pending, None)
            if first is None:
                self._pending = self._runtime.records.store.due("publish")
            job_ids = itertools.chain([first] if first else [], itertools.islice(self._pending, LOOKED_AT))
            jobs = [*itertools.islice(_attend(self._runtime, "publish", self._republished, job_ids), free)]
            if not all(self._runtime.transport.publish(job) for job in jobs) or len(jobs) < self._slots:
                return
            time.sleep(TICK_SECONDS / 10)

    def _check_in(self) -> float:
        runtime = self._runtime
        trouble = "it is stopping" if runtime.stopping.is_set() else self._trouble() or runtime.outage
        entry = WorkerEntry(
            slots=self._slots, queues=runtime.transport.queues(), process=this_process(), trouble=trouble
        )
        return check_in(runtime.records.store, str(entry.process), entry)

    def _republished(self, job: Job, now: datetime) -> Job:
        transport = self._runtime.transport
        is_ours = (
            transport.runs(job.metadata.type) and queue_of(job, self._runtime.settings) in transport.queues()
        )
        return transitions.deliver(job, published_at=now) if is_ours and isinstance(job, PendingJob) else job


def _attend(
    runtime: Runtime, duty: Duty, change: Callable[[Job, datetime], Job], job_ids: Iterable[str] | None = None
) -> Iterator[Job]:
    """The due jobs that `change` changed. Of several workers, only one succeeds with each."""
    for job_id in runtime.records.store.due(duty) if job_ids is None else job_ids:
        with suppress(UnreadableRecordError):
            if job := runtime.records.attend(job_id, duty, change):
                yield job


def announce_due(runtime: Runtime) -> None:
    """Pass on overdue events. Each try puts its job's next one off, so that no job holds up the others."""
    began = time.monotonic()
    for job in _attend(runtime, "announce", _with_next_try):
        if not announce(runtime, job) and time.monotonic() - began > TICK_SECONDS:
            break


def _with_next_try(job: Job, now: datetime) -> Job:
    seconds = (now - job.history[-1].at).total_seconds() / 10
    wait = timedelta(seconds=min(max(seconds, TICK_SECONDS), MAX_ANNOUNCE_WAIT_SECONDS))
    return transitions.deliver(job, announce_after=now + wait)


def expire(runtime: Runtime) -> None:
    for job in runtime.records.expire(runtime.settings.retention_seconds):
        runtime.forget(job)


def expire_shared_caps(runtime: Runtime) -> None:
    store = runtime.records.store
    expire_caps(
        store, store.stored_jobs, runtime.records.now().timestamp() - runtime.settings.retention_seconds
    )


def expire_shared(runtime: Runtime) -> None:
    expire_shared_caps(runtime)
    expire_lists(runtime.records.store, runtime.records.now().timestamp())


def repeat(duty: Callable[[], object], seconds: float, stopped: threading.Event) -> None:
    last_trouble = None
    while not stopped.wait(seconds):
        try:
            duty()
            last_trouble = None
        except Exception as error:
            if (trouble := str(classify(error))) != last_trouble:
                log.warning("Upkeep is held up: %s", trouble)
            last_trouble = trouble
