"""Holding a job while its attempt runs: the fenced writes, the lease's renewal and the heartbeat."""

import logging
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from typing import TypeVar

from semiont_jobs.inference.meter import Meter
from semiont_jobs.inference.usage import NOTHING
from semiont_jobs.jobs.states import Job, RunningJob
from semiont_jobs.jobs.stores.contract import StoreUnavailableError
from semiont_jobs.jobs.transitions import LeaseLostError, held
from semiont_jobs.threads import abandonable
from semiont_jobs.wire import JsonObject
from semiont_jobs.worker.announcing import announce
from semiont_jobs.worker.runtime import Runtime

WATCH_SECONDS = 0.2
"""How soon an attempt notices a cancellation or a shutdown."""
RENEWALS_PER_LEASE = 4
ANNOUNCE_SECONDS = 0.5
"""How often a running job's events are passed on. A job that is quicker passes on all of them at its end."""

T = TypeVar("T")

log = logging.getLogger(__name__)


class Holding:
    def __init__(self, runtime: Runtime, job: RunningJob) -> None:
        self.settings = runtime.app.settings
        self.checkpoint = job.checkpoint
        self.progress = job.progress
        self.meter = Meter(job.usage, job.metadata.max_cost, self._confirm)
        self._runtime = runtime
        self._queue = runtime.app.job_queue
        self._job = job
        self._renewals: list[Callable[[], object]] = []
        """Of what else lapses with the lease."""
        self._pulse: dict[str, int] = {}
        self._stored = (self.checkpoint, self.progress, self.meter.state, self._pulse)
        self._writing = threading.Lock()
        self._over = threading.Event()
        self._latest = job
        self._written_at, self._began = time.time(), time.monotonic()
        self._announcer: threading.Thread | None = None

    async def save(self) -> None:
        await abandonable(lambda: self._patiently(self._write))

    async def _confirm(self) -> None:
        """Under a cap, a reservation must survive a crash. After a freeze, the job may be another's."""
        if self.meter.cap is not None or time.time() - self._written_at > self.settings.lease_seconds / 2:
            await abandonable(lambda: self._patiently(lambda: self._write(always=True)))

    def _watch(self, interrupt: Callable[[], object]) -> None:
        """Runs in a thread, so that the lease is renewed however long the loop is kept busy."""
        lease = self._job.lease
        renewed = beaten = announced = time.monotonic()
        with suppress(LeaseLostError):
            while not self._over.wait(WATCH_SECONDS) and not self._runtime.stopping.is_set():
                now = time.monotonic()
                if now - beaten >= self.settings.heartbeat_seconds:
                    self._beat()
                    beaten = now
                if now - announced >= ANNOUNCE_SECONDS:
                    self._announce()
                    announced = now
                with suppress(StoreUnavailableError):
                    if now - renewed >= self.settings.lease_seconds / RENEWALS_PER_LEASE:
                        self._write(always=True)
                        for renew in self._renewals:
                            renew()
                        renewed = now
                    elif not self._write():
                        self._latest = held(self._queue.get(lease.job_id), lease)
        if not self._over.is_set():
            with suppress(RuntimeError):  # the loop has just closed
                interrupt()

    def _announce(self) -> None:
        """In a thread of its own, since a slow knowledge base must not cost the lease."""
        if self._latest.unannounced and not (self._announcer and self._announcer.is_alive()):
            announcer = threading.Thread(target=announce, args=[self._runtime, self._latest], daemon=True)
            announcer.start()
            self._announcer = announcer

    def _beat(self) -> None:
        calls = self.meter.state[1]
        elapsed = round(time.monotonic() - calls[0].since) if calls else 0
        pulse = {"callsInFlight": len(calls), "elapsedSeconds": elapsed} if calls else {}
        # So that each beat is a report, by which a KS knows that the job is alive.
        self._pulse = pulse | {"attemptSeconds": round(time.monotonic() - self._began)}
        if calls:
            log.info("Job %s has %d calls in flight, the oldest for %d s", self._job.id, len(calls), elapsed)

    def _write(self, always: bool = False) -> bool:
        """Whether there was anything to write. Callers that queue up behind a write share the next one."""
        with self._writing:
            state = checkpoint, progress, (usage, calls), pulse = (
                self.checkpoint,
                self.progress,
                self.meter.state,
                self._pulse,
            )
            if not always and all(new is old for new, old in zip(state, self._stored, strict=True)):
                return False
            in_flight = sum((call.if_lost for call in calls), NOTHING)
            self._latest = self._queue.checkpoint(
                self._job.lease, checkpoint, progress.model_copy(update=pulse), (usage, in_flight)
            )
            self._stored, self._written_at = state, time.time()
            return True

    def _end(self, transition: Callable[[], Job]) -> Job:
        self._patiently(self._write)
        return self._after_announcing(transition)

    def _complete(self, result: JsonObject) -> Job:
        """With the last checkpoint, in one write."""
        last = self.checkpoint, self.progress, (self.meter.state[0], NOTHING)
        return self._after_announcing(lambda: self._queue.complete(self._job.lease, result, *last))

    def _after_announcing(self, transition: Callable[[], Job]) -> Job:
        """Or the end might reach the knowledge base before the progress that led to it."""
        while self._announcer and self._announcer.is_alive() and not self._runtime.stopping.is_set():
            self._announcer.join(WATCH_SECONDS)
            self._patiently(lambda: self._write(always=True))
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
