"""Reporting on a running attempt: its heartbeat, and its events to the knowledge base."""

import logging
import threading
import time

from semiont_jobs.worker.events import announce
from semiont_jobs.worker.runtime import Runtime
from semiont_jobs.worker.saver import Saver

ANNOUNCE_SECONDS = 0.5
"""How often a running job's events are passed on. A job that is quicker passes on all of them at its end."""
JOIN_SECONDS = 0.2

log = logging.getLogger(__name__)


class Reporter:
    def __init__(self, runtime: Runtime, saver: Saver) -> None:
        self._runtime = runtime
        self._saver = saver
        self._began = self._beaten = self._announced = time.monotonic()
        self._announcer: threading.Thread | None = None

    def tick(self, now: float) -> None:
        """Do whatever is due. It never blocks."""
        if now - self._beaten >= self._runtime.settings.heartbeat_seconds:
            self._beat(now)
            self._beaten = now
        if now - self._announced >= ANNOUNCE_SECONDS:
            self._announce()
            self._announced = now

    def finish(self) -> None:
        """Wait for a report under way, or the job's end might reach the knowledge base before it."""
        while self._announcer and self._announcer.is_alive() and not self._runtime.stopping.is_set():
            self._announcer.join(JOIN_SECONDS)
            self._saver.save(always=True)

    def _announce(self) -> None:
        """Pass on new events in a thread, since a slow knowledge base must not cost the lease."""
        job = self._saver.latest
        if job.unannounced and not (self._announcer and self._announcer.is_alive()):
            announcer = threading.Thread(target=announce, args=[self._runtime, job], daemon=True)
            announcer.start()
            self._announcer = announcer

    def _beat(self, now: float) -> None:
        calls = self._saver.state.meter.state[1]
        elapsed = round(now - calls[0].since) if calls else 0
        heartbeat = {"callsInFlight": len(calls), "elapsedSeconds": elapsed} if calls else {}
        # So that each beat is a report, by which a KS knows that the job is alive.
        self._saver.heartbeat = heartbeat | {"attemptSeconds": round(now - self._began)}
        if calls:
            job_id = self._saver.latest.id
            log.info("Job %s has %d calls in flight, the oldest for %d s", job_id, len(calls), elapsed)
