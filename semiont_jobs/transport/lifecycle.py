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
from semiont_jobs.transport.app import NO_PURGE, SettingsError, app
from semiont_jobs.transport.configuration import ONE_AT_A_TIME
from semiont_jobs.transport.options import shortest
from semiont_jobs.transport.queues import WORK, queues_named
from semiont_jobs.transport.revoking import cancel_dropped
from semiont_jobs.wire import JsonObject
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
            _check_options(worker, options)
            self._runtime.knowledge_base  # noqa: B018 (a wrong factory stops the worker here, in one line)
            settings = self._runtime.settings
            check_credentials(settings)
            for url in {settings.broker_url, settings.result_backend}:
                refuse_redis_mode(url, settings)
        except InputError as error:
            raise SettingsError(error.explanation) from None
        telemetry.instrument_worker()
        control.take_over_commands()
        worker.app.sender.worker_name = worker.hostname
        signals.task_revoked.connect(cancel_dropped)
        signals.worker_shutting_down.connect(self._hand_jobs_back)
        signals.worker_process_shutdown.connect(telemetry.flush)
        if limit := shortest(worker.time_limit, worker.soft_time_limit):
            for task in worker.app.tasks.values():
                task.time_limit, task.soft_time_limit = limit, None
        queues = worker.app.amqp.queues
        if left_out := [name + WORK for name in queues if name not in queues.consume_from]:
            queues.deselect(left_out)
        for name in [name for name in queues.consume_from if not name.endswith(WORK)]:
            for queue in queues_named(name, worker.app.settings):
                queues.select_add(queue)

    def start(self, worker: WorkController) -> None:
        for warning in unknown_variables(job_types, knows_all=True):
            log.warning("%s", warning)
        if ignored := worker.app.ignored_settings:
            log.warning("These Celery settings are ignored: %s", "; ".join(ignored))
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


def _check_options(worker: WorkController, options: JsonObject) -> None:
    """Refuse the options of `celery worker` that would have no effect, or would fail later."""
    if options.get("purge"):
        raise InputError(NO_PURGE)
    if worker.pool_cls.is_green:
        raise InputError("jobs use asyncio, which gevent and eventlet break. Leave --pool out, and raise -c")
    if worker.prefetch_multiplier != 1:
        raise InputError(f"leave --prefetch-multiplier out: {ONE_AT_A_TIME}")
    of_processes = {
        "--autoscale": options.get("autoscale"),
        "--max-tasks-per-child": worker.max_tasks_per_child,
        "--max-memory-per-child": worker.max_memory_per_child,
    }
    for name, value in of_processes.items():
        if value and not control.is_prefork(worker):
            raise InputError(f"{name} {control.NEEDS_PREFORK}")
    if options.get("autoscale") and not worker.use_eventloop:
        raise InputError("--autoscale needs Redis or RabbitMQ: on files, Celery's pool can crash as it grows")


app.steps["worker"].add(Lifecycle)
