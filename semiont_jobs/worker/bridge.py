"""The bridge: it claims Semiont's jobs as the fleet has room for them. Workers report on their own.

It holds nothing that is not on record, so it can be killed, and several can run.
"""

import logging
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import partial

from semiont_jobs.coordination.store import Editable, Shared, retry_until_stored
from semiont_jobs.coordination.workers import live_workers
from semiont_jobs.errors import JobError, TransientError
from semiont_jobs.jobs.recording import queue_of
from semiont_jobs.jobs.states import Job, PendingJob, UnreadableRecordError
from semiont_jobs.jobs.stores.contract import Due
from semiont_jobs.model_name import ModelName
from semiont_jobs.semiont.adapter import Semiont
from semiont_jobs.semiont.claims import JOB_TYPES, claim_filter, record_claim
from semiont_jobs.semiont.reports import waiting
from semiont_jobs.semiont.sessions import NothingPendingError, Session, SetupError, operations
from semiont_jobs.wire import JsonObject
from semiont_jobs.worker.events import send_events
from semiont_jobs.worker.runtime import Runtime
from semiont_jobs.worker.upkeep import Duty, start_duties

TICK_SECONDS = 0.2
POLL_SECONDS = 3
"""How often it claims without having heard of a job, since a dropped stream loses such news."""
TURN_SECONDS = 5
LONGEST_BACKOFF_SECONDS = 30
EVER = -(10**9)

log = logging.getLogger(__name__)


class _Turn(Editable):
    until: float = 0


class Bridge:
    def __init__(self, runtime: Runtime) -> None:
        self._queued = threading.Event()
        self._runtime = runtime
        self._runtime.knowledge_base = self._semiont = Semiont(
            runtime.settings, runtime.records, queued=self._queued
        )
        self.types: dict[ModelName, list[str]] = {}
        for job_type in JOB_TYPES:
            model = runtime.settings.model_for(job_type)
            if job_type == "reference-annotation" or not model.finds_spans:
                self.types.setdefault(model, []).append(job_type)

    def run(self, stopped: threading.Event) -> None:
        """Claim jobs until stopped. Raises `SetupError` for what no waiting can mend."""
        start_duties([Duty(self._report_waiting_jobs, self._runtime.settings.heartbeat_seconds)], stopped)
        backoff, poll_at, signed_in = 0.0, 0.0, False
        while not stopped.wait(backoff or TICK_SECONDS):
            try:
                if time.monotonic() >= poll_at:
                    poll_at = time.monotonic() + POLL_SECONDS
                    self._queued.set()
                    for model, job_types in self.types.items():
                        did = self._semiont.sessions.run(model, _did)
                        if not signed_in:
                            log.info("Signed in as %s, for %s", did, ", ".join(job_types))
                    signed_in = True
                self._claim_all(stopped)
                backoff = 0
            except SetupError:
                raise
            except JobError as error:
                backoff, poll_at = min(2 * backoff or 0.5, LONGEST_BACKOFF_SECONDS), 0
                log.warning("%s; trying again in %g s", error, backoff)

    def _claim_all(self, stopped: threading.Event) -> None:
        while self._queued.is_set() and not stopped.is_set():
            with self._turn() as is_ours:
                if not is_ours or not (wanted := self._startable()):
                    return
                self._queued.clear()
                # The models take turns at being first, so that none starves.
                first = next(iter(self.types))
                self.types[first] = self.types.pop(first)
                if any(self._claim(model, job_types) for model, job_types in wanted.items()):
                    self._queued.set()

    def _claim(self, model: ModelName, job_types: list[str]) -> bool:
        asked = {"accepts": [claim_filter(job_type) for job_type in job_types]}
        try:
            claimed: JsonObject = self._semiont.sessions.run(
                model, lambda session: session.request(operations.JOB_CLAIM, asked)
            )
        except NothingPendingError:
            return False
        record = partial(record_claim, self._runtime.records, claimed, model)
        job = retry_until_stored(record, self._runtime.stopping, "A claimed job")
        log.info("Claimed job %s (%s, attempt %d)", job.id, job.metadata.type, job.metadata.retry_count + 1)
        # No worker should commit before Semiont has heard of the start. Upkeep publishes what we do not.
        if send_events(self._runtime, job) and isinstance(job, PendingJob):
            self._runtime.transport.publish(job)
        return True

    def _startable(self) -> dict[ModelName, list[str]]:
        """Return the types for which a worker has a free slot, and whose model is not paused."""
        settings = self._runtime.settings
        workers = live_workers(self._runtime.records.store)
        unfinished = [*self._jobs(Due.PUBLISH), *self._jobs(Due.RESCUE)]

        def has_room(job_type: str) -> bool:
            serving = [worker for worker in workers if settings.queue_for(job_type) in worker.queues]
            queues = {queue for worker in serving for queue in worker.queues}
            return sum(queue_of(job, settings) in queues for job in unfinished) < sum(
                worker.slots for worker in serving
            )

        def is_paused(model: ModelName) -> bool:
            # A pause that ends with a probe needs one job to probe with.
            has_probe = any(job.model == str(model) for job in unfinished)
            return any(pause.probe_at is None or has_probe for pause in self._runtime.pauses.covering(model))

        wanted = {
            model: [*filter(has_room, job_types)]
            for model, job_types in self.types.items()
            if not is_paused(model)
        }
        return {model: job_types for model, job_types in wanted.items() if job_types}

    def _report_waiting_jobs(self) -> None:
        """Send the events and heartbeats of claimed jobs that no worker has at the moment."""
        for job in self._jobs(Due.SEND_EVENTS):
            if job.from_ks and job.status == "cancelled":
                send_events(self._runtime, job)
        for job in self._jobs(Due.PUBLISH):
            if job.from_ks and send_events(self._runtime, job):
                self._semiont.report(job, waiting(job))

    def _jobs(self, duty: Due) -> Iterator[Job]:
        """Yield the jobs with this duty from its index, which costs nothing for jobs that have ended."""
        for job_id in self._runtime.records.store.due(duty, EVER):
            with suppress(UnreadableRecordError):
                if job := self._runtime.records.get(job_id):
                    yield job

    @contextmanager
    def _turn(self) -> Iterator[bool]:
        """Try to take the lock on claiming, so that two bridges do not count the same slot as free."""
        lock = Shared(self._runtime.records.store, "claiming:1", _Turn)
        for taken, now in lock.editing():
            if is_ours := taken.until <= now:
                taken.until = now + TURN_SECONDS
        try:
            yield is_ours
        finally:
            with suppress(TransientError):
                for latest, _ in lock.editing() if is_ours else ():
                    if latest.until == taken.until:
                        latest.until = 0


async def _did(session: Session) -> str:
    return session.did
