"""Passing on what a job's record says has happened: to the knowledge base, and to whoever waits on Celery.

The record notes what has been passed on, and upkeep repeats the rest, so everything is said at least once.
"""

import logging
from datetime import datetime, timedelta

from celery import states
from celery.app.task import Context
from kombu import Exchange, Queue

from semiont_jobs import telemetry
from semiont_jobs.celery import JobsApp
from semiont_jobs.jobs import transitions
from semiont_jobs.jobs.failures import classify, error_of
from semiont_jobs.jobs.handle import outcome
from semiont_jobs.jobs.states import EndedJob, Event, FailedJob, Follower, Job, RunningJob
from semiont_jobs.jobs.topology import NAME, dead_letter
from semiont_jobs.wire import JsonObject
from semiont_jobs.worker.runtime import Runtime

RESULTS = {
    "complete": "completed",
    "failed": "failed",
    "cancelled": "cancelled",
    "skipped": "skipped_security",
}

log = logging.getLogger(__name__)


def announce(runtime: Runtime, job: Job) -> bool:
    """Whether all was passed on."""
    try:
        if job.from_ks and job.unannounced:
            return _pass_on_alone(runtime, job.id)
        _pass_on(runtime, job)
    except Exception as error:
        log.warning("The events of job %s will be passed on later: %s", job.id, classify(error))
        return False
    return True


def _pass_on_alone(runtime: Runtime, job_id: str) -> bool:
    """Bridges and workers all report to a KS, which unlike the library cannot tell a repeat from news."""
    records = runtime.app.records
    until: datetime | None = None

    def take(job: Job, now: datetime) -> Job:
        nonlocal until
        is_free = (job.delivery.announcing_until or now) <= now
        until = now + timedelta(seconds=runtime.app.settings.lease_seconds) if is_free else None
        return transitions.deliver(job, announcing_until=until) if is_free else job

    def release(job: Job, now: datetime) -> Job:
        is_ours = job.delivery.announcing_until == until
        return transitions.deliver(job, announcing_until=None) if is_ours else job

    while (job := records.update(job_id, take)) and until:
        try:
            _pass_on(runtime, job)
        finally:
            job = records.update(job_id, release)
        # Whoever came meanwhile has left their events to us. Only a running job's holder comes back.
        if job is None or isinstance(job, RunningJob) or not job.unannounced:
            return True
    return False


def _pass_on(runtime: Runtime, job: Job) -> None:
    number, told = 0, []
    try:
        if isinstance(job, EndedJob):
            for follower in _listeners(job):
                _tell(runtime, job, follower)
                told.append(follower.task_id)
        if events := job.unannounced:
            is_for_good = not (job.last_failure and job.last_failure.will_retry)
            if isinstance(job, FailedJob) and is_for_good and runtime.app.settings.is_rabbitmq:
                dead_letter(runtime.app, _notice(job), serializer="json", type="job:fail")
            if runtime.event_log:
                runtime.event_log.record_events([_event(job, event) for event in events])
            number = events[-1].number
    finally:
        if number or told:
            _note_announced(runtime, job, number, told)


def _note_announced(runtime: Runtime, job: Job, number: int, told: list[str]) -> None:
    is_first = False

    def change(latest: Job, now: datetime) -> Job:
        nonlocal is_first
        is_first = number > latest.delivery.announced
        return transitions.announced(latest, number, told)

    runtime.app.records.update(job.id, change)
    if is_first and isinstance(job, EndedJob):
        telemetry.count("semiont.jobs", {"job_type": job.metadata.type, "result": RESULTS[job.status]})


def _event(job: Job, event: Event) -> JsonObject:
    who = job.metadata.model_dump(
        include={"user_id", "user_name", "user_email", "user_domain"}, exclude_none=True
    )
    return {
        "id": f"{job.id}:{event.number}:{event.at.timestamp()}",
        "number": event.number,
        "name": event.name,
        "at": event.at.isoformat(),
        "jobId": job.id,
        "jobType": job.metadata.type,
        "resourceId": job.params.get("resourceId"),
        **({"model": job.model} if job.model else {}),
        **who,
        # A provider's own words can quote the document, so they stay in the record.
        **{name: value for name, value in event.data.items() if name != "detail"},
    }


def _notice(job: FailedJob) -> JsonObject:
    return {
        "formatVersion": 1,
        "jobId": job.id,
        "jobType": job.metadata.type,
        "failureClass": job.failure_class,
        "error": job.last_failure and job.last_failure.error,
        "failedAt": job.completed_at.isoformat(),
    }


def _listeners(job: Job) -> list[Follower]:
    """A program without this package may also ask Celery for the result under the job's own id."""
    own = [Follower(task_id=job.id)] if job.unannounced else []
    return [*own, *(follower for follower in job.delivery.followers if not follower.told)]


def _tell(runtime: Runtime, job: Job, follower: Follower) -> None:
    app, task_id = runtime.app, follower.task_id
    request = Context({**follower.canvas, "id": task_id})
    state, result = outcome(job)
    if state != states.SUCCESS:
        if isinstance(job, FailedJob) and job.last_failure:
            result = error_of(job.failure_class, job.last_failure.error)
        app.backend.mark_as_failure(task_id, result, request=request, state=state, call_errbacks=False)
        for errback in request.errbacks or ():
            _send(app, errback, job.id if follower.canvas.get("knows_job_id") else task_id, parent_id=task_id)
        return
    for callback in request.callbacks or ():
        _send(app, callback, result, parent_id=task_id)
    if request.chain:
        _send(app, request.chain[-1], result, chain=request.chain[:-1], parent_id=task_id)
    app.backend.mark_as_done(task_id, result, request=request)


def _send(app: JobsApp, fields: JsonObject, argument: object, **options: object) -> None:
    """A host's task goes to the host's queue, which is not ours to declare."""
    signature = app.signature(fields)
    if not signature.task.startswith((f"{NAME}.", "celery.")):
        name = signature.options.get("queue") or "celery"
        options["queue"] = Queue(name, Exchange(name), routing_key=name, no_declare=True)
    signature.apply_async((argument,), **options)
