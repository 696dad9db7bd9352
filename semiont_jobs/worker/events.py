"""Passing on a job's events: to the knowledge base, and at its end to its followers.

The record notes what has been passed on, and upkeep repeats the rest, so everything is said at least once.
"""

import hashlib
import json
import logging
from collections.abc import Sequence
from contextlib import suppress
from datetime import datetime, timedelta

from pydantic import ValidationError

from semiont_jobs import telemetry
from semiont_jobs.errors import InputError, classify
from semiont_jobs.jobs import transitions
from semiont_jobs.jobs.states import (
    CHANGES,
    CompleteJob,
    EndedJob,
    Event,
    FailedJob,
    Follower,
    Job,
    RunningJob,
    event_id,
)
from semiont_jobs.jobs.types.common import params_class
from semiont_jobs.knowledge.port import EventLog
from semiont_jobs.wire import JsonObject
from semiont_jobs.worker.notices import note_ends
from semiont_jobs.worker.runtime import Runtime

RESULTS = {
    "job:complete": "completed",
    "job:fail": "failed",
    "job:cancel": "cancelled",
    "job:skip": "skipped_security",
}

log = logging.getLogger(__name__)


def send_events(runtime: Runtime, job: Job) -> bool:
    """Pass on the job's new events, and return whether all of them were."""
    try:
        if job.from_ks and job.unsent_events:
            return _send_under_lock(runtime, job.id)
        _send(runtime, job)
    except Exception as error:
        log.warning("The events of job %s will be passed on later: %s", job.id, classify(error))
        return False
    return True


def _send_under_lock(runtime: Runtime, job_id: str) -> bool:
    """Pass events on under a lock in the record, since a KS would act twice on a repeated one."""
    records = runtime.records
    until: datetime | None = None

    def take(job: Job, now: datetime) -> Job:
        nonlocal until
        is_free = (job.delivery.sending_until or now) <= now
        until = now + timedelta(seconds=2 * runtime.settings.lease_seconds) if is_free else None
        return transitions.deliver(job, sending_until=until) if is_free else job

    def release(job: Job, now: datetime) -> Job:
        is_ours = job.delivery.sending_until == until
        return transitions.deliver(job, sending_until=None) if is_ours else job

    while (job := records.update(job_id, take)) and until:
        try:
            _send(runtime, job)
        finally:
            job = records.update(job_id, release)
        # Others who found the lock taken gave up, so we send their events too. A running job tries again.
        if job is None or isinstance(job, RunningJob) or not job.unsent_events:
            return True
    return False


def _send(runtime: Runtime, job: Job) -> None:
    sent, counted, notified = 0, 0, []
    # Whoever hears of a result goes on to read it in the library, where its event makes it current.
    logs_first = isinstance(job, CompleteJob) and runtime.library is not None
    try:
        if logs_first:
            log_events(runtime, job)
        if isinstance(job, EndedJob):
            for follower in _listeners(job):
                runtime.transport.notify(job, follower)
                notified.append(follower.task_id)
        if events := job.unsent_events:
            last = events[-1].number
            if last > job.delivery.counted:
                is_for_good = not (job.last_failure and job.last_failure.will_retry)
                if isinstance(job, FailedJob) and is_for_good and runtime.transport.send_failure_notice(job):
                    # At once, or upkeep would send it again while a slow knowledge base holds us.
                    _note(runtime, job, 0, last, [])
                counted = last
            if not logs_first:
                log_events(runtime, job)
            sent = last
    finally:
        if sent or counted or notified:
            _note(runtime, job, sent, counted, notified)


def log_events(runtime: Runtime, job: Job) -> None:
    """Give the knowledge base the events that it may not have yet."""
    if (event_log := runtime.port(EventLog)) and (events := job.unsent_events):
        event_log.record_events(_as_logged(job, events))
        note_ends(runtime, job, events)


def log_state(runtime: Runtime, job: Job) -> None:
    """Tell the library what the job was asked and how it stands, whatever it has heard before."""
    if runtime.library:
        changes = [event for event in job.history if event.name in CHANGES]
        runtime.library.record_events(_as_logged(job, job.unsent_events or changes[-1:]))


def _note(runtime: Runtime, job: Job, sent: int, counted: int, notified: list[str]) -> None:
    """Note what was passed on. Of several processes, the first to note an event counts it."""
    before = counted

    def change(latest: Job, now: datetime) -> Job:
        nonlocal before
        before = max(latest.delivery.counted, latest.delivery.sent)
        latest = transitions.deliver(latest, counted=max(before, counted))
        return transitions.mark_sent(latest, sent, notified)

    runtime.records.update(job.id, change)
    for event in job.history:
        if before < event.number <= counted and (result := _result(job, event)):
            telemetry.count("semiont.jobs", {"job_type": job.metadata.type, "result": result})


def _result(job: Job, event: Event) -> str | None:
    """Return what the event counts as in the metric `semiont.jobs`."""
    match event.name, event.data:
        case "job:complete", {"result": {"declined": True}} if job.metadata.type == "parse-document":
            return "failed"
        case "job:fail", {"willRetry": True}:
            return "retried"
    return RESULTS.get(event.name)


def _as_logged(job: Job, events: Sequence[Event]) -> list[JsonObject]:
    metadata, model = job.metadata, job.model or job.ran_with
    about = {
        "jobId": job.id,
        "jobType": metadata.type,
        "tenant": metadata.share,
        "resourceId": job.params.get("resourceId"),
        **({"project": job.params.get("project", "default")} if not job.params.get("resourceId") else {}),
        "askedAt": (job.asked_at or metadata.created).isoformat(),
        **({"model": model} if model else {}),
        **metadata.model_dump(
            include={"user_id", "user_name", "user_email", "user_domain"}, exclude_none=True
        ),
    }
    ending: JsonObject = {"completedUnits": [*metadata.completed_units]}
    with suppress(InputError, ValidationError):
        params = params_class(metadata.type).model_validate(job.params)
        if params.units:
            about["types"] = [unit for unit in params.units if unit not in (job.given_units or ())]
        if rules := params.rules():
            about["rules"] = rules
        if columns := params.columns():
            about["fields"] = columns
        if any(event.name == "job:complete" for event in events) and (meanings := params.meanings()):
            ending["definitions"] = {
                unit.casefold(): hashlib.sha256(json.dumps(one, sort_keys=True).encode()).hexdigest()[:16]
                for unit, one in meanings.items()
            }
    return [
        {
            "id": event_id(job.id, event),
            "number": event.number,
            "name": event.name,
            "at": event.at.isoformat(),
            **about,
            **(ending if event.name == "job:complete" else {}),
            # A provider's own words can quote the document, so they stay in the record.
            **{name: value for name, value in event.data.items() if name != "detail"},
        }
        for event in events
    ]


def _listeners(job: Job) -> list[Follower]:
    """Return the followers not yet notified, and the job's own id, by which plain Celery may ask."""
    own = [Follower(task_id=job.id)] if job.unsent_events else []
    return [*own, *(follower for follower in job.delivery.followers if not follower.is_notified)]
