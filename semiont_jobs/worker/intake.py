"""Receiving a message: its job goes on record before it is acknowledged, shown or run."""

import json
import logging
import re
from collections.abc import Callable
from contextlib import suppress
from typing import Any

from celery.exceptions import InvalidTaskError
from celery.worker import strategy as celery_strategy
from kombu.exceptions import DecodeError

from semiont_jobs.celery import JobsApp, job_type_of
from semiont_jobs.jobs import transitions
from semiont_jobs.jobs.dispatch import record, record_invalid
from semiont_jobs.jobs.failures import InputError
from semiont_jobs.jobs.records import is_job_id
from semiont_jobs.jobs.states import Follower
from semiont_jobs.jobs.stores.contract import StoreUnavailableError
from semiont_jobs.jobs.submission import MAX_JOB_BYTES, read_submission
from semiont_jobs.wire import JsonObject
from semiont_jobs.worker.runtime import runtime_of

MAX_MESSAGE_BYTES = 4 * MAX_JOB_BYTES
"""Room for a job at its limit in JSON that escapes every character."""
TASK_ID = re.compile(r"[A-Za-z0-9_.:-]{1,200}")

log = logging.getLogger(__name__)


def strategy(task: Any, app: JobsApp, consumer: Any, **options: Any) -> Callable[..., None]:
    """Celery's own strategy, given a message that holds nothing but the job's id."""
    handle = celery_strategy.default(task, app, consumer, **options)

    def receive(message: Any, body: Any, ack: Any, reject: Any, callbacks: Any, **_: Any) -> None:
        if body is not None:
            payload, message.headers, _, _ = celery_strategy.proto1_to_proto2(message, body)
            _rewrite(message, payload)
        if not TASK_ID.fullmatch(str(message.headers.get("id") or "")):
            _rewrite(message, [])
            raise InvalidTaskError("the message has no usable task id")
        try:
            job_id = _admit(app, job_type_of(task.name), message)
        except StoreUnavailableError as error:
            log.warning("A message goes back to the broker: %s", error)
            runtime_of(app).stopping.wait(1)
            message.requeue()
            return
        _rewrite(message, [[job_id], {}, {}])
        # The record, not this message, answers whoever waits for the result.
        message.headers.update(argsrepr=repr([job_id]), kwargsrepr="{}", ignore_result=True, group=None)
        handle(message, None, ack, reject, callbacks)

    return receive


def _admit(app: JobsApp, job_type: str, message: Any) -> str:
    headers = message.headers
    follower = Follower(task_id=headers["id"])
    try:
        job, canvas = _unpack(message)
        if is_job_id(job):
            return str(job)
        group = {"group": headers.get("group"), "group_index": headers.get("group_index")}
        follower = Follower(task_id=follower.task_id, canvas=without_blanks(canvas | group))
        submission = read_submission(job, job_type)
        trace = str(headers.get("traceparent") or "")[:100] or None
        return record(
            app.records,
            submission,
            follower,
            lambda job, now: transitions.deliver(job, task_id=follower.task_id, trace=trace),
        ).id
    except InputError as error:
        invalid = record_invalid(app.records, job_type, error, follower)
        log.warning("Message %s is recorded as the failed job %s: %s", follower.task_id, invalid.id, error)
        return invalid.id


def _unpack(message: Any) -> tuple[object, JsonObject]:
    if len(message.body) > MAX_MESSAGE_BYTES:
        raise InputError(f"invalid job: it is larger than {MAX_JOB_BYTES // 1_000_000} MB")
    with suppress(DecodeError):
        match message.payload:
            case [[job], dict(kwargs), dict() | None as canvas] if not kwargs:
                return job, canvas or {}
            case [[], {"job": job, **others}, dict() | None as canvas] if not others:
                return job, canvas or {}
    raise InputError("invalid job: the task takes one argument, the job, as JSON")


def without_blanks(canvas: JsonObject) -> JsonObject:
    names = ("callbacks", "errbacks", "chain", "chord", "group", "group_index")
    return {name: canvas[name] for name in names if canvas.get(name) not in (None, [])}


def _rewrite(message: Any, payload: object) -> None:
    message.body = json.dumps(payload, default=str).encode()
    message._decoded_cache = None
