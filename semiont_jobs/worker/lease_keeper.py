"""Renewing an attempt's lease, and interrupting the attempt when the lease is lost or the worker stops."""

import threading
import time
from collections.abc import Callable, Iterator
from concurrent.futures import Future
from contextlib import contextmanager, suppress

from semiont_jobs.errors import StoreUnavailableError
from semiont_jobs.jobs.transitions import LeaseLostError
from semiont_jobs.threads import in_background
from semiont_jobs.worker.reporter import Reporter
from semiont_jobs.worker.runtime import Runtime
from semiont_jobs.worker.saver import Saver

WATCH_SECONDS = 0.2
"""How soon an attempt notices a cancellation or a shutdown."""
RENEWALS_PER_LEASE = 4


class LeaseKeeper:
    def __init__(self, runtime: Runtime, saver: Saver, reporter: Reporter, renew: Callable[[], None]) -> None:
        """`renew` renews whatever else lapses with the lease."""
        self._renew = renew
        self._runtime = runtime
        self._saver = saver
        self._reporter = reporter
        self._over = threading.Event()

    @contextmanager
    def keeping(self, interrupt: Callable[[], object]) -> Iterator[None]:
        """Keep the lease during the block, from a thread, however long the event loop is kept busy."""
        in_background(lambda: self._watch(interrupt)).add_done_callback(Future.result)
        try:
            yield
        finally:
            self._over.set()

    def _watch(self, interrupt: Callable[[], object]) -> None:
        renewed = time.monotonic()
        with suppress(LeaseLostError):
            while not self._over.wait(WATCH_SECONDS) and not self._runtime.stopping.is_set():
                self._reporter.tick(now := time.monotonic())
                with suppress(StoreUnavailableError):
                    if now - renewed >= self._runtime.settings.lease_seconds / RENEWALS_PER_LEASE:
                        self._saver.write(always=True)
                        self._renew()
                        renewed = now
                    elif not self._saver.write():
                        self._saver.check_lease()
        if not self._over.is_set():
            with suppress(RuntimeError):  # the loop has just closed
                interrupt()
