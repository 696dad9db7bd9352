"""The fleet's backlog as metrics. It is read when metrics are exported, and never for a job."""

from collections.abc import Callable, Iterable
from contextlib import suppress
from functools import partial

from semiont_jobs import telemetry
from semiont_jobs.coordination.workers import live_workers
from semiont_jobs.errors import JobError
from semiont_jobs.jobs.survey import Survey, survey
from semiont_jobs.worker.runtime import Runtime


def report_gauges(runtime: Runtime) -> None:
    """Start the gauges. None is by tenant: there may be thousands, and a tenant may be a user's id."""

    def read(gauge: Callable[[Survey], Iterable[telemetry.Reading]]) -> list[telemetry.Reading]:
        with suppress(JobError):
            return [*gauge(survey(runtime.records, runtime.settings))]
        return []

    def depths(found: Survey) -> Iterable[telemetry.Reading]:
        return ((size, {"queue": name}) for name, size in found.queues.items())

    def slots(found: Survey) -> Iterable[telemetry.Reading]:
        workers = [one for one in live_workers(runtime.records.store) if not one.trouble]
        return (
            (sum(one.slots for one in workers if name in one.queues), {"queue": name})
            for name in found.queues
        )

    def age(found: Survey) -> Iterable[telemetry.Reading]:
        return [(found.oldest_seconds, {})]

    telemetry.observe("semiont.queue.depth", "{job}", partial(read, depths))
    telemetry.observe("semiont.queue.slots", "{slot}", partial(read, slots))
    telemetry.observe("semiont.backlog.age", "s", partial(read, age))
