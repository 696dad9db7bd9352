"""Putting a submitted job on record, and waking a worker for it."""

import logging
import uuid
from collections.abc import Callable
from contextlib import suppress
from datetime import datetime
from typing import Any

from semiont_jobs import telemetry
from semiont_jobs.celery import JobsApp, task_name
from semiont_jobs.jobs import transitions
from semiont_jobs.jobs.failures import InputError
from semiont_jobs.jobs.records import Records
from semiont_jobs.jobs.states import Follower, Job, SubmittedMetadata
from semiont_jobs.jobs.submission import Submission, derived_id
from semiont_jobs.jobs.topology import NAME, declarations
from semiont_jobs.settings import Settings

log = logging.getLogger(__name__)


def record(
    records: Records,
    submission: Submission,
    follower: Follower | None = None,
    prepare: Callable[[Job, datetime], Job] = lambda job, now: job,
) -> Job:
    """Make the job, or match it. `prepare` is applied only to a job that this call made or reopened."""
    job_id = _fresh_id(records, submission, follower) if submission.metadata.fresh else submission.job_id

    trace = telemetry.traceparent()

    def change(old: Job | None, now: datetime) -> Job:
        if old is None:
            job = prepare(transitions.deliver(transitions.create(job_id, submission, now), trace=trace), now)
        elif _has_come_before(follower, old):
            return old
        else:
            _check_match(old, job_id, submission)
            job = transitions.resubmit(old, submission, now)
            job = prepare(transitions.deliver(job, trace=trace), now) if job.status != old.status else job
        return transitions.follow(job, follower) if follower else job

    return records.swap(job_id, change)


def record_invalid(records: Records, job_type: str, error: InputError, follower: Follower) -> Job:
    """Give a message that holds no valid job a failed record of its own."""
    job_id = derived_id(["invalid", follower.task_id])

    def change(old: Job | None, now: datetime) -> Job:
        job = transitions.create(job_id, Submission(job_type, SubmittedMetadata(), {}), now)
        return old or transitions.follow(transitions.fail(job, error, now), follower)

    return records.swap(job_id, change)


def publish(app: JobsApp, job: Job, **options: Any) -> bool:
    """A failure is only logged: the job is on record, and upkeep will publish it again."""
    queues = declarations(queue_of(job, app.settings), app.settings)
    routing = {"queue": queues[-1], "declare": queues, "priority": job.delivery.priority}
    try:
        with telemetry.span(
            "publish", {"semiont.job.id": job.id}, kind="PRODUCER", parent=job.delivery.trace
        ):
            if trace := telemetry.traceparent() or job.delivery.trace:
                options["headers"] = {**options.get("headers", {}), "traceparent": trace}
            app.send_task(
                task_name(job.metadata.type),
                [job.id],
                task_id=job.delivery.task_id,
                retries=job.metadata.retry_count,
                ignore_result=True,
                **{name: value for name, value in routing.items() if value is not None} | options,
            )
    except Exception as error:
        log.warning("Job %s is on record, but the broker did not take it (%s)", job.id, type(error).__name__)
        return False
    return True


def queue_of(job: Job, settings: Settings) -> str:
    return job.delivery.queue or settings.queues.get(job.metadata.type, NAME)


def forget(app: JobsApp, job: Job) -> None:
    """Drop Celery's copies of the result of a job whose record is deleted."""
    for task_id in (job.id, *(follower.task_id for follower in job.delivery.followers)):
        with suppress(Exception):
            app.backend.forget(task_id)


def _fresh_id(records: Records, submission: Submission, follower: Follower | None) -> str:
    if job_id := submission.metadata.id:
        named = records.get(job_id)
        if named is None or _has_come_before(follower, named):
            return job_id
        _check_match(named, job_id, submission)
    # From the task id where there is one, so that a message that comes twice makes one job.
    return derived_id([submission.job_id, follower.task_id if follower else uuid.uuid4().hex])


def _has_come_before(follower: Follower | None, job: Job) -> bool:
    return follower is not None and any(known.task_id == follower.task_id for known in job.delivery.followers)


def _check_match(job: Job, job_id: str, submission: Submission) -> None:
    if (job.id, job.metadata.type, job.params) != (job_id, submission.job_type, submission.params):
        raise InputError(f"job {job_id} already exists with other params; use another id")
