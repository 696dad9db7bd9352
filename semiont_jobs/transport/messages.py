"""Reading a message: its job goes on record before it is acknowledged, shown or run."""

import logging
import re
from contextlib import suppress
from datetime import datetime
from typing import NamedTuple, cast

from celery.utils.functional import maybe_list
from celery.utils.time import maybe_iso8601, maybe_make_aware
from kombu import Message
from kombu.exceptions import ContentDisallowed, DecodeError

from semiont_jobs.errors import InputError
from semiont_jobs.jobs import transitions
from semiont_jobs.jobs.recording import record, record_invalid
from semiont_jobs.jobs.records import is_job_id
from semiont_jobs.jobs.states import Follower, Job, PendingJob, UnreadableRecordError
from semiont_jobs.jobs.submission import MAX_JOB_BYTES, read_submission
from semiont_jobs.transport.app import JobsApp
from semiont_jobs.transport.options import scheduled, shortest, without_blanks
from semiont_jobs.transport.queues import END, PURPOSE, copy_to_dead_letters, task_name
from semiont_jobs.wire import JsonObject

TASK_ID = re.compile(r"[A-Za-z0-9_.:-]{1,200}")
MAX_MESSAGE_BYTES = 4 * MAX_JOB_BYTES
"""Room for a job at its limit in JSON that escapes every character."""

log = logging.getLogger(__name__)


class Received(NamedTuple):
    job_id: str
    job: Job | None
    """None if its record is missing or cannot be read."""
    asks_for_end: bool = False
    """Whether somebody waits for the message to pass on the job's end."""


def read_message(app: JobsApp, job_type: str, message: Message, queue: str) -> Received:
    """Return the job of a message from this queue, once that is on record."""
    job_id, asks_for_end = _record(app, job_type, message, queue)
    job = None
    with suppress(UnreadableRecordError):
        job = app.records.get(job_id)
    # The message may start another job, so its own job must remember this.
    if isinstance(job, PendingJob) and (expiry := _time(message, "expires")):
        job = app.records.update(job_id, lambda job, now: transitions.deliver(job, expires_at=expiry))
    return Received(job_id, job, asks_for_end)


def _record(app: JobsApp, job_type: str, message: Message, queue: str) -> tuple[str, bool]:
    """Record what the message brings: a job, a follower or a failure. Return `job_id` and `asks_for_end`."""
    headers = message.headers
    follower = Follower(task_id=headers["id"])
    try:
        given, canvas = _unpack(app, message)
        place = {name: headers.get(name) for name in ("group", "group_index", "root_id", "stamps")}
        follower = Follower(task_id=follower.task_id, canvas=without_blanks(canvas | place))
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
            "queue": app.settings.queues.get(job_type) or queue,
            "priority": priority if isinstance(priority, int) and priority else None,
            "time_limit": shortest(*maybe_list(headers.get("timelimit")) or ()),
        }
        wait = scheduled(_time(message, "eta"))

        def prepare(job: Job, now: datetime) -> Job:
            return transitions.postpone(transitions.deliver(job, **delivery), wait)

        job = record(app.records, submission, follower, prepare)
    except InputError as error:
        job = record_invalid(app.records, job_type, error, follower)
        log.warning("Message %s is recorded as the failed job %s: %s", follower.task_id, job.id, error)
    return job.id, True


def _follow(app: JobsApp, job_id: str, follower: Follower) -> str:
    """Add the follower to the job whose id another program has sent, since it may wait for the result."""
    with suppress(UnreadableRecordError):
        if not app.records.update(job_id, lambda job, now: transitions.follow(job, follower)):
            raise InputError('invalid job: it must be an object with "params", or the id of a job on record')
    return job_id


def _unpack(app: JobsApp, message: Message) -> tuple[object, JsonObject]:
    if len(message.body) > MAX_MESSAGE_BYTES:
        raise InputError(f"invalid job: it is larger than {MAX_JOB_BYTES // 1_000_000} MB")
    with suppress(DecodeError, ContentDisallowed):
        match message.payload:
            case [[job], dict(kwargs), dict() | None as canvas] if not kwargs:
                return job, canvas or {}
            case [[], {"job": job, **others}, dict() | None as canvas] if not others:
                return job, canvas or {}
    copy_to_dead_letters(app, message)
    raise InputError("invalid job: the task takes one argument, the job, as JSON")


def _time(message: Message, header: str) -> datetime | None:
    with suppress(AttributeError, TypeError, ValueError):
        if given := message.headers.get(header):
            return cast(datetime, maybe_make_aware(maybe_iso8601(given)))
    return None
