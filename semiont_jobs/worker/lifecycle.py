"""What a worker starts and stops beside its pool."""

import threading
from typing import Any

from celery import bootsteps, signals
from celery.worker import state

from semiont_jobs import telemetry
from semiont_jobs.celery import app
from semiont_jobs.worker.runtime import runtime_of
from semiont_jobs.worker.upkeep import Upkeep


class UpkeepStep(bootsteps.StartStopStep):  # type: ignore[misc]
    requires = ("celery.worker.components:Pool",)

    def __init__(self, worker: Any, **options: Any) -> None:
        super().__init__(worker, **options)
        self._stopped = threading.Event()

    def start(self, worker: Any) -> None:
        upkeep = Upkeep(
            runtime_of(worker.app), lambda: max(0, worker.concurrency - len(state.reserved_requests))
        )
        threading.Thread(target=upkeep.run, args=[self._stopped], name="upkeep", daemon=True).start()

    def stop(self, worker: Any) -> None:
        self._stopped.set()

    terminate = stop


def _hand_jobs_back(**_: Any) -> None:
    runtime_of(app).stopping.set()


app.steps["worker"].add(UpkeepStep)
signals.worker_shutting_down.connect(_hand_jobs_back)
signals.worker_init.connect(telemetry.instrument_worker)
