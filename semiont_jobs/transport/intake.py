"""Receiving a message: its job goes on record before it is acknowledged, shown or run."""

import logging
import re
from collections.abc import Callable
from contextlib import suppress
from datetime import UTC, datetime, timedelta
from typing import Any

from celery.exceptions import InvalidTaskError
from celery.worker import strategy as celery_strategy
from kombu.exceptions import ContentDisallowed, DecodeError

from semiont_jobs.coordination.processes import has_died
from semiont_jobs.errors import InputError, StoreUnavailableError
from semiont_jobs.jobs import transitions
from semiont_jobs.jobs.recording import queue_of, record, record_invalid
from semiont_jobs.jobs.records import is_job_id
from semiont_jobs.jobs.states import Follower, Job, PendingJob, RunningJob, UnreadableRecordError
from semiont_jobs.jobs.submission import MAX_JOB_BYTES, read_submission
from semiont_jobs.transport.app import JobsApp
from semiont_jobs.transport.celery_private import replace_payload
from semiont_jobs.transport.queues import job_type_of, task_name
from semiont_jobs.wire import JsonObject

MAX_MESSAGE_BYTES = 4 * MAX_JOB_BYTES
"""Room for a job at its limit in JSON that escapes every character."""
TASK_ID = re.compile(r"[A-Za-z0-9_.:-]{1,200}")

LONGEST_HOLD = 60
"""A job that waits for longer is left to upkeep, so that a worker holds no more than a minute's messages."""
SHOWN_PARAMS = ("resourceId", "categories", "density", "tone", "outputMediaType")

log = logging.getLogger(__name__)


class UnreadableMessageError(InputError):
    """Its body is not a task's one argument."""


def strategy(task: Any, app: JobsApp, consumer: Any, **options: Any) -> Callable[..., None]:
    """Celery's own strategy, given a message that holds nothing but the job's id."""
    handle = celery_strategy.default(task, app, consumer, **options)

    def receive(message: Any, body: Any, ack: Any, reject: Any, callbacks: Any, **_: Any) -> None:
        if body is not None:
            payload, message.headers, _, _ = celery_strategy.proto1_to_proto2(message, body)
            replace_payload(message, payload)
        if not TASK_ID.fullmatch(str(message.headers.get("id") or "")):
            raise InvalidTaskError("the message has no usable task id")
        job = take(app, job_type_of(task.name), message, consumer)
        if job is None:
            return
        job_id = job if isinstance(job, str) else job.id
        replace_payload(message, [[job_id], {}, {}])
        # The record, not this message, answers whoever waits for the result.
        message.headers.update(
            argsrepr=summary(job), kwargsrepr="{}", ignore_result=True, group=None, eta=None
        )
        message.content_type, message.content_encoding = "application/json", "utf-8"
        if isinstance(job, PendingJob) and job.waiting:
            seconds = 0.0
            with suppress(StoreUnavailableError):
                seconds = (job.waiting.until - app.records.now()).total_seconds()
            if seconds > LONGEST_HOLD:
                consumer.acknowledge(message)
                return
            if seconds > 0:
                message.headers["eta"] = (datetime.now(UTC) + timedelta(seconds=seconds + 0.005)).isoformat()
        consumer.acknowledge(message, starting=not message.headers["eta"])
        handle(message, None, _nothing, _nothing, callbacks)

    return receive


def take(app: JobsApp, job_type: str, message: Any, consumer: Any) -> Job | str | None:
    """The message's job, or its id if we have no readable record. None if the message has been dealt with."""
    try:
        job_id, job = _admit(app, job_type, message, consumer), None
        with suppress(UnreadableRecordError):
            job = app.records.get(job_id)
    except StoreUnavailableError as error:
        log.warning("A message goes back to the broker: %s", error)
        consumer.put_back(message)
        return None
    if isinstance(job, PendingJob) and queue_of(job, app.settings) not in app.amqp.queues.consume_from:
        app.sender.publish(job)
        consumer.acknowledge(message)
        return None
    if (
        isinstance(job, RunningJob)
        and not has_died(job.lease.holder)
        and message.headers["id"] == job.delivery.task_id
    ):
        # A duplicate. Upkeep publishes the job again if its lease lapses.
        consumer.acknowledge(message)
        return None
    return job or job_id


def summary(job: Job | str) -> str:
    """For Flower and the log: what the job is about, without its instructions or who asked."""
    if isinstance(job, str):
        return repr([job])
    shown = {name: job.params[name] for name in SHOWN_PARAMS if name in job.params} | {"model": job.model}
    if isinstance(types := job.params.get("entityTypes"), list):
        shown["entityTypes"] = [one.get("name") if isinstance(one, dict) else one for one in types]
    return " ".join(
        [job.id, *(f"{name}={value!r:.200}" for name, value in shown.items() if value is not None)]
    )


def _nothing(*_: object) -> None:
    """Stands in for `ack` and `reject`, since the message has been acknowledged already."""


def _admit(app: JobsApp, job_type: str, message: Any, consumer: Any) -> str:
    headers = message.headers
    follower = Follower(task_id=headers["id"])
    try:
        job, canvas = _unpack(message)
        if is_job_id(job):
            return str(job)
        group = {"group": headers.get("group"), "group_index": headers.get("group_index")}
        follower = Follower(task_id=follower.task_id, canvas=without_blanks(canvas | group))
        submission = read_submission(job, job_type, check_params=task_name(job_type) in app.tasks)
        trace = str(headers.get("traceparent") or "")[:100] or None
        queue = app.settings.queues.get(job_type) or consumer.queue_of(message)
        return record(
            app.records,
            submission,
            follower,
            lambda job, now: transitions.deliver(job, task_id=follower.task_id, trace=trace, queue=queue),
        ).id
    except InputError as error:
        if isinstance(error, UnreadableMessageError):
            consumer.copy_to_dead_letters(message)
        invalid = record_invalid(app.records, job_type, error, follower)
        log.warning("Message %s is recorded as the failed job %s: %s", follower.task_id, invalid.id, error)
        return invalid.id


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
