"""What our worker starts and stops beside its pool. None of it touches a host's worker that imports us."""

import logging
import os
import threading
from contextlib import suppress
from typing import Any

from celery import bootsteps, signals
from celery.worker import WorkController, state

from semiont_jobs import telemetry
from semiont_jobs.coordination.store import refuse_redis_mode
from semiont_jobs.errors import InputError, JobError
from semiont_jobs.inference.keys import check_credentials
from semiont_jobs.jobs.survey import report_gauges
from semiont_jobs.jobs.types.common import job_types
from semiont_jobs.settings import unknown_variables
from semiont_jobs.transport import control
from semiont_jobs.transport.app import SettingsError, app
from semiont_jobs.transport.queues import WORK, queues_named
from semiont_jobs.worker.upkeep import Upkeep

EXIT_SECONDS = 7
"""The time to exit after SIGTERM, as Docker kills at 10. A job that is not handed back by then is rescued."""

log = logging.getLogger(__name__)


class Lifecycle(bootsteps.StartStopStep):  # type: ignore[misc]
    requires = ("celery.worker.components:Pool",)

    def __init__(self, worker: WorkController, **options: Any) -> None:
        super().__init__(worker, **options)
        self._runtime = worker.app.runtime
        self._stopped = threading.Event()
        try:
            self._runtime.knowledge_base  # noqa: B018 (a wrong factory stops the worker here, in one line)
            settings = self._runtime.settings
            check_credentials(settings)
            for url in {settings.broker_url, settings.result_backend}:
                refuse_redis_mode(url, settings)
        except InputError as error:
            raise SettingsError(error.explanation) from None
        telemetry.instrument_worker()
        control.take_over_commands()
        signals.task_revoked.connect(control.cancel_revoked)
        signals.worker_shutting_down.connect(self._hand_jobs_back)
        signals.worker_process_shutdown.connect(telemetry.flush)
        queues = worker.app.amqp.queues
        for name in [name for name in queues.consume_from if not name.endswith(WORK)]:
            for queue in queues_named(name, worker.app.settings):
                queues.select_add(queue)

    def start(self, worker: WorkController) -> None:
        for warning in unknown_variables(job_types, knows_all=True):
            log.warning("%s", warning)
        with suppress(JobError):
            for risk in worker.app.records.store.risks():
                log.warning("%s", risk)
        report_gauges(worker.app.records, worker.app.settings)
        slots, trouble = worker.concurrency, worker.consumer.trouble
        Upkeep(self._runtime, slots, lambda: len(state.reserved_requests), trouble).start(self._stopped)

    def stop(self, worker: WorkController) -> None:
        self._stopped.set()

    terminate = stop

    def _hand_jobs_back(self, **_: Any) -> None:
        self._runtime.stopping.set()
        deadline = threading.Timer(EXIT_SECONDS, os._exit, [0])
        deadline.daemon = True
        deadline.start()


app.steps["worker"].add(Lifecycle)
