"""The thread beside an attempt: it renews the lease, reports signs of life, and interrupts the attempt."""

import logging
import threading
import time
from collections.abc import Callable, Iterator
from concurrent.futures import Future, wait
from contextlib import contextmanager, suppress
from functools import partial

from semiont_jobs.errors import StoreUnavailableError
from semiont_jobs.jobs.transitions import LeaseLostError
from semiont_jobs.threads import in_background
from semiont_jobs.worker.events import send_events
from semiont_jobs.worker.runtime import Runtime
from semiont_jobs.worker.saver import Saver

WATCH_SECONDS = 0.2
"""How soon an attempt notices a cancellation or a shutdown."""
EVENT_SECONDS = 0.5
"""How often a running job's events are sent. A job that is quicker sends all of them at its end."""
RENEWALS_PER_LEASE = 4

log = logging.getLogger(__name__)


class LeaseKeeper:
    def __init__(self, runtime: Runtime, saver: Saver, renew: Callable[[], None]) -> None:
        """`renew` renews whatever else lapses with the lease."""
        self._runtime = runtime
        self._saver = saver
        self._renew = renew
        self._over = threading.Event()
        self._sending: Future[bool] | None = None

    @contextmanager
    def keeping(self, interrupt: Callable[[], object]) -> Iterator[None]:
        """Keep the lease during the block, from a thread, however long the event loop is kept busy."""
        in_background(lambda: self._watch(interrupt)).add_done_callback(Future.result)
        try:
            yield
        finally:
            self._over.set()

    def wait_for_events(self) -> None:
        """Wait for events that are being sent, or the job's end might reach the knowledge base first."""
        while self._sending and not self._sending.done() and not self._runtime.stopping.is_set():
            wait([self._sending], WATCH_SECONDS)
            self._saver.save(always=True)

    def _watch(self, interrupt: Callable[[], object]) -> None:
        """Do what is due until the block ends. Interrupt it if the lease is lost or the worker stops."""
        settings = self._runtime.settings
        began = beaten = sent = renewed = time.monotonic()
        with suppress(LeaseLostError):
            while not self._over.wait(WATCH_SECONDS) and not self._runtime.stopping.is_set():
                now = time.monotonic()
                if now - beaten >= settings.heartbeat_seconds:
                    self._set_heartbeat(now, began)
                    beaten = now
                if now - sent >= EVENT_SECONDS:
                    self._send_events()
                    sent = now
                with suppress(StoreUnavailableError):
                    if now - renewed >= settings.lease_seconds / RENEWALS_PER_LEASE:
                        self._saver.write(always=True)
                        self._renew()
                        renewed = now
                    elif not self._saver.write():
                        self._saver.check_lease()
        if not self._over.is_set():
            with suppress(RuntimeError):  # the loop has just closed
                interrupt()

    def _send_events(self) -> None:
        """Send new events from another thread, since a slow knowledge base must not cost the lease."""
        job = self._saver.latest
        if job.unsent_events and (self._sending is None or self._sending.done()):
            self._sending = in_background(partial(send_events, self._runtime, job))

    def _set_heartbeat(self, now: float, began: float) -> None:
        fields = {}
        if calls := self._saver.state.meter.state[1]:
            job_id, elapsed = self._saver.latest.id, round(now - calls[0].since)
            fields = {"callsInFlight": len(calls), "elapsedSeconds": elapsed}
            log.info("Job %s has %d calls in flight, the oldest for %d s", job_id, len(calls), elapsed)
        # So that each heartbeat is a report, by which a KS knows that the job is alive.
        self._saver.heartbeat = fields | {"attemptSeconds": round(now - began)}
