"""Upkeep: the duties that every worker repeats, and that a command does when it runs its own jobs."""

import itertools
import logging
import threading
import time
from collections.abc import Callable, Collection, Iterable, Iterator
from contextlib import contextmanager
from datetime import datetime, timedelta
from functools import partial
from typing import Literal, NamedTuple

from semiont_jobs.batches.polling import Publish, poll_batches
from semiont_jobs.batches.status import poll_before_exit, report_out_of_reach
from semiont_jobs.coordination.processes import this_process
from semiont_jobs.coordination.workers import WorkerEntry, check_in
from semiont_jobs.errors import classify
from semiont_jobs.jobs import transitions
from semiont_jobs.jobs.recording import queue_of
from semiont_jobs.jobs.states import Job
from semiont_jobs.jobs.stored_lists import expire_lists
from semiont_jobs.jobs.stores.contract import Due
from semiont_jobs.jobs.types.common import job_types
from semiont_jobs.money.shared_cap import expire_caps
from semiont_jobs.threads import in_background
from semiont_jobs.worker.events import send_events
from semiont_jobs.worker.notices import expire_watches, note_matches
from semiont_jobs.worker.purging import purge_expired
from semiont_jobs.worker.rescuer import Rescuer
from semiont_jobs.worker.runtime import Runtime

TICK_SECONDS = 1
GRACE_SECONDS = 4
"""How long after an outage of the store no job is rescued, so that holders can renew their leases."""
LONGEST_RESEND_SECONDS = 3600
LOOKED_AT = 200
"""How many pending jobs are read in a tick, so that another queue's backlog costs this worker little."""

log = logging.getLogger(__name__)


class Duty(NamedTuple):
    run: Callable[[], object]
    seconds: float
    """How long a worker waits before each run."""
    in_commands: Literal["never", "throughout", "at-exit"] = "never"


def duties(runtime: Runtime, publish: Publish | None = None) -> list[Duty]:
    """List the duties. A worker adds the two of `Upkeep`, which depend on its slots."""
    settings, retention = runtime.settings, runtime.settings.retention_seconds
    return [
        Duty(
            partial(poll_batches, runtime, publish), min(TICK_SECONDS, settings.batch_seconds), "throughout"
        ),
        Duty(partial(send_overdue_events, runtime), TICK_SECONDS, "at-exit"),
        Duty(partial(_expire_jobs, runtime), min(60, retention), "at-exit"),
        Duty(partial(_expire_caps, runtime), min(600, retention), "at-exit"),
        Duty(partial(_expire_lists, runtime), min(600, retention), "at-exit"),
        Duty(partial(purge_expired, runtime), min(5, settings.purge_seconds)),
        Duty(partial(note_matches, runtime), TICK_SECONDS),
        Duty(_notice_sender(runtime), min(TICK_SECONDS, settings.webhook_seconds / 5)),
        Duty(partial(expire_watches, runtime), min(600, retention)),
        Duty(partial(_expire_request_keys, runtime), 600),
        # So that an idle worker does not report for ever that its knowledge base is down.
        Duty(runtime.lasting_outage, 5),
    ]


def start_duties(listed: Iterable[Duty], stopped: threading.Event) -> list[threading.Thread]:
    """Repeat each duty in a thread of its own, so that a library that hangs holds up no rescue."""

    def repeat(duty: Duty) -> None:
        last_trouble = None
        while not stopped.wait(duty.seconds):
            try:
                duty.run()
                last_trouble = None
            except Exception as error:
                if (trouble := str(classify(error))) != last_trouble:
                    log.warning("Upkeep is held up: %s", trouble)
                last_trouble = trouble

    threads = [threading.Thread(target=repeat, args=[duty], daemon=True) for duty in listed]
    for thread in threads:
        thread.start()
    return threads


@contextmanager
def command_upkeep(
    runtime: Runtime, job_ids: Collection[str], on_trouble: Callable[[str], object]
) -> Iterator[None]:
    """Do the upkeep while a command runs these jobs itself, since no worker may ever run here."""
    # Whoever repeats a command has perhaps mended what paused it.
    runtime.pauses.probe_now()
    stopped, listed = threading.Event(), duties(runtime)
    report = partial(report_out_of_reach, runtime, job_ids, on_trouble)
    own = Duty(report, TICK_SECONDS), Duty(Rescuer(runtime, job_ids).run, TICK_SECONDS)
    threads = start_duties([*own, *(duty for duty in listed if duty.in_commands == "throughout")], stopped)
    try:
        yield
    finally:
        stopped.set()
    for thread in threads:
        thread.join()
    poll_before_exit(runtime)
    for duty in listed:
        if duty.in_commands == "at-exit":
            duty.run()


class Upkeep:
    """A worker's upkeep. `busy` counts its taken slots, and `trouble` says why it takes no messages."""

    def __init__(
        self,
        runtime: Runtime,
        slots: int,
        busy: Callable[[], int],
        trouble: Callable[[], str | None] = lambda: None,
    ) -> None:
        self._runtime = runtime
        self._slots = slots
        self._busy = busy
        self._trouble = trouble
        self._pending: Iterator[str] = iter(())
        self._rescuer = Rescuer(runtime)

    def start(self, stopped: threading.Event) -> None:
        in_background(self._check_in)
        own = Duty(self.rescue, TICK_SECONDS), Duty(self.republish, TICK_SECONDS)
        start_duties([*own, *duties(self._runtime, self._runtime.transport.publish)], stopped)

    def rescue(self) -> None:
        """Check in, and take the jobs of workers that have gone silent."""
        self._rescuer.run(has_grace=self._check_in() < GRACE_SECONDS)

    def republish(self) -> None:
        """Publish overdue jobs again, one for each free slot: behind a backlog, messages are only late."""
        records = self._runtime.records
        while (free := self._slots - self._busy()) > 0 and not self._runtime.stopping.is_set():
            first = next(self._pending, None)
            if first is None:
                self._pending = records.store.due(Due.PUBLISH)
            job_ids = itertools.chain([first] if first else [], itertools.islice(self._pending, LOOKED_AT))
            jobs = [*itertools.islice(records.change_due(Due.PUBLISH, self._republished, job_ids), free)]
            if not all(self._runtime.transport.publish(job) for job in jobs) or len(jobs) < self._slots:
                return
            time.sleep(TICK_SECONDS / 10)

    def _check_in(self) -> float:
        runtime = self._runtime
        trouble = "it is stopping" if runtime.stopping.is_set() else self._trouble() or runtime.outage
        entry = WorkerEntry(
            slots=self._slots,
            queues=runtime.transport.queues(),
            process=this_process(),
            trouble=trouble,
            models={one: str(runtime.settings.model_for(one)) for one in job_types()},
        )
        return check_in(runtime.records.store, str(entry.process), entry)

    def _republished(self, job: Job, now: datetime) -> Job:
        if job.command:
            return self._runtime.records.released(job, now)
        transport, queue = self._runtime.transport, queue_of(job, self._runtime.settings)
        is_ours = transport.runs(job.metadata.type) and queue in transport.queues()
        return transitions.deliver(job, published_at=now) if is_ours else job


def send_overdue_events(runtime: Runtime) -> None:
    """Send overdue events. Each try puts its job's next one off, so that no job holds up the others."""

    def put_off(job: Job, now: datetime) -> Job:
        seconds = (now - job.history[-1].at).total_seconds() / 10
        wait = timedelta(seconds=min(max(seconds, TICK_SECONDS), LONGEST_RESEND_SECONDS))
        return transitions.deliver(job, resend_after=now + wait)

    began = time.monotonic()
    for job in runtime.records.change_due(Due.SEND_EVENTS, put_off):
        if not send_events(runtime, job) and time.monotonic() - began > TICK_SECONDS:
            break


def _notice_sender(runtime: Runtime) -> Callable[[], None]:
    sender = None

    def send() -> None:
        nonlocal sender
        if runtime.library and (due := runtime.library.webhooks.due()):
            # Few workers have a webhook to serve, and the others start sooner without its imports.
            from semiont_jobs.worker.webhooks import Sender

            sender = sender or Sender(runtime, runtime.library.webhooks)
            sender.start(due)

    return send


def _expire_jobs(runtime: Runtime) -> None:
    for job in runtime.records.expire(runtime.settings.retention_seconds):
        runtime.forget(job)


def _expire_caps(runtime: Runtime) -> None:
    store, now = runtime.records.store, runtime.records.now().timestamp()
    expire_caps(store, store.stored_jobs, now - runtime.settings.retention_seconds)


def _expire_request_keys(runtime: Runtime) -> None:
    if runtime.library:
        runtime.library.request_keys.expire()


def _expire_lists(runtime: Runtime) -> None:
    expire_lists(runtime.records.store, runtime.records.now().timestamp())
