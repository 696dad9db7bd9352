"""Reading a message: its job goes on record before it is acknowledged, shown or run."""

import logging
from contextlib import suppress
from datetime import datetime
from typing import Any

from kombu.exceptions import ContentDisallowed, DecodeError

from semiont_jobs.errors import InputError
from semiont_jobs.jobs import transitions
from semiont_jobs.jobs.recording import has_come_before, record, record_invalid
from semiont_jobs.jobs.records import is_job_id
from semiont_jobs.jobs.states import Follower, Job, UnreadableRecordError
from semiont_jobs.jobs.submission import MAX_JOB_BYTES, read_submission
from semiont_jobs.transport.app import JobsApp
from semiont_jobs.transport.queues import END, PURPOSE, task_name
from semiont_jobs.wire import JsonObject

MAX_MESSAGE_BYTES = 4 * MAX_JOB_BYTES
"""Room for a job at its limit in JSON that escapes every character."""

log = logging.getLogger(__name__)


class UnreadableMessageError(InputError):
    """Its body is not a task's one argument."""


def admit(app: JobsApp, job_type: str, message: Any, consumer: Any) -> tuple[str, bool]:
    """The id of the message's job, and whether the message asks for that job's end to be passed on."""
    headers = message.headers
    follower = Follower(task_id=headers["id"])
    try:
        given, canvas = _unpack(message)
        group = {"group": headers.get("group"), "group_index": headers.get("group_index")}
        follower = Follower(task_id=follower.task_id, canvas=without_blanks(canvas | group))
        if is_job_id(given):
            # A release that sets no such header names its tasks after their jobs.
            if PURPOSE in headers or f"{follower.task_id}.".startswith(f"{given}."):
                return str(given), headers.get(PURPOSE) == END
            return _follow(app, str(given), follower), True
        submission = read_submission(given, job_type, check_params=task_name(job_type) in app.tasks)
        priority = message.properties.get("priority")
        delivery = {
            "task_id": follower.task_id,
            "trace": str(headers.get("traceparent") or "")[:100] or None,
            "queue": app.settings.queues.get(job_type) or consumer.queue_of(message),
            "priority": priority if isinstance(priority, int) and priority else None,
        }
        job = record(app.records, submission, follower, lambda job, now: transitions.deliver(job, **delivery))
        return job.id, True
    except InputError as error:
        if isinstance(error, UnreadableMessageError):
            consumer.copy_to_dead_letters(message)
        invalid = record_invalid(app.records, job_type, error, follower)
        log.warning("Message %s is recorded as the failed job %s: %s", follower.task_id, invalid.id, error)
        return invalid.id, True


def _follow(app: JobsApp, job_id: str, follower: Follower) -> str:
    """Another program has sent a job's id, and may wait for the result."""

    def change(job: Job, now: datetime) -> Job:
        return job if has_come_before(follower, job) else transitions.follow(job, follower)

    with suppress(UnreadableRecordError):
        if not app.records.update(job_id, change):
            raise InputError('invalid job: it must be an object with "params", or the id of a job on record')
    return job_id


def _unpack(message: Any) -> tuple[object, JsonObject]:
    if len(message.body) > MAX_MESSAGE_BYTES:
        raise InputError(f"invalid job: it is larger than {MAX_JOB_BYTES // 1_000_000} MB")
    with suppress(DecodeError, ContentDisallowed):
        match message.payload:
            case [[job], dict(kwargs), dict() | None as canvas] if not kwargs:
                return job, canvas or {}
            case [[], {"job": job, **others}, dict() | None as canvas] if not others:
                return job, canvas or {}
    raise UnreadableMessageError("invalid job: the task takes one argument, the job, as JSON")


def without_blanks(canvas: JsonObject) -> JsonObject:
    names = ("callbacks", "errbacks", "chain", "chord", "group", "group_index")
    return {name: canvas[name] for name in names if canvas.get(name) not in (None, [])}
