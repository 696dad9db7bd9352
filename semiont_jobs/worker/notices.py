"""Which ends of which jobs become notices for a token's webhook."""

from collections.abc import Iterable
from datetime import datetime, timedelta
from typing import Literal

from semiont_jobs.jobs import transitions
from semiont_jobs.jobs.states import EndedJob, Event, Job
from semiont_jobs.jobs.stores.contract import read_jobs
from semiont_jobs.money.usage import Usage
from semiont_jobs.wire import Time, WireModel
from semiont_jobs.worker.runtime import Runtime

End = Literal["complete", "failed", "cancelled", "skipped"]

ENDS: dict[str, End] = {
    "job:complete": "complete",
    "job:fail": "failed",
    "job:cancel": "cancelled",
    "job:skip": "skipped",
}


class JobEnd(WireModel):
    id: str
    type: str
    status: End
    resource_id: str | None = None
    tenant: str
    usage: Usage


class JobNotice(WireModel):
    type: Literal["job.complete", "job.failed", "job.cancelled", "job.skipped"]
    timestamp: Time
    data: JobEnd


def watch(runtime: Runtime, token_id: str, job_id: str, submitted: datetime) -> None:
    """Have the token's webhook hear of each end of the job that it has just submitted."""
    if not (runtime.library and (job := runtime.records.get(job_id))):
        return
    # A matched job that a worker has yet to look at has ended too.
    ends, has_ended = _ends(job.history), isinstance(transitions.confirm(job), EndedJob)
    past = ends[:-1] if has_ended else ends
    since = past[-1].at if past else job.history[0].at - timedelta(seconds=1)
    runtime.library.webhooks.watch(token_id, job_id, since, is_owed=has_ended and ends[-1].at < submitted)
    # An end that was passed on before the watch was stored is not passed on again.
    if isinstance(job := runtime.records.get(job_id), EndedJob):
        note_ends(runtime, job, _ends(job.history)[-1:])


def note_ends(runtime: Runtime, job: Job, events: Iterable[Event]) -> None:
    """Queue the notices of the ends among these events. They hold no name: the sender adds the tenant."""
    if not (library := runtime.library):
        return
    for event in _ends(events):
        status, usage = ENDS[event.name], event.data.get("usage") or job.usage.wire()
        about = {"id": job.id, "type": job.metadata.type, "resourceId": job.params.get("resourceId")}
        data = about | {"status": status, "usage": usage}
        payload = {"type": f"job.{status}", "timestamp": event.at.isoformat(), "data": data}
        library.webhooks.note_end(job.id, event.at, payload)


def note_matches(runtime: Runtime) -> None:
    """Queue the notices of the matched jobs that a worker has found to be complete still."""
    if not (runtime.library and (owed := runtime.library.webhooks.owed())):
        return
    others = {*owed}
    for job in read_jobs(runtime.records.store, owed):
        if isinstance(transitions.confirm(job), EndedJob):
            others.discard(job.id)
        if isinstance(job, EndedJob):
            note_ends(runtime, job, _ends(job.history)[-1:])
    runtime.library.webhooks.await_events(others)


def expire_watches(runtime: Runtime) -> None:
    """Forget who submitted the jobs whose records are gone."""
    if library := runtime.library:
        then = runtime.records.now() - timedelta(seconds=runtime.settings.retention_seconds)
        quiet = library.webhooks.quiet_since(then)
        library.webhooks.unwatch([one for one in quiet if not runtime.records.store.read(one)[0]], then)


def _ends(events: Iterable[Event]) -> list[Event]:
    return [one for one in events if one.name in ENDS and not one.data.get("willRetry")]
