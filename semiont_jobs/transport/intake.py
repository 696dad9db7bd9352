"""Receiving a message, and giving the free slot to the job whose turn it is."""

import logging
import re
from collections.abc import Callable
from contextlib import suppress
from datetime import UTC, datetime, timedelta
from typing import Any, cast

from celery.exceptions import InvalidTaskError
from celery.utils.time import maybe_iso8601, maybe_make_aware
from celery.worker import strategy as celery_strategy

from semiont_jobs.coordination.processes import has_died
from semiont_jobs.errors import StoreUnavailableError
from semiont_jobs.jobs import transitions
from semiont_jobs.jobs.recording import queue_of
from semiont_jobs.jobs.states import EndedJob, Job, PendingJob, RunningJob, UnreadableRecordError
from semiont_jobs.transport.app import JobsApp
from semiont_jobs.transport.celery_private import replace_payload
from semiont_jobs.transport.messages import admit
from semiont_jobs.transport.queues import job_type_of, task_name
from semiont_jobs.worker.turns import next_job

TASK_ID = re.compile(r"[A-Za-z0-9_.:-]{1,200}")

LONGEST_HOLD = 60
"""A job that waits for longer is left to upkeep, so that a worker holds no more than a minute's messages."""
SHOWN_PARAMS = ("resourceId", "categories", "density", "tone", "outputMediaType")

log = logging.getLogger(__name__)


def strategy(task: Any, app: JobsApp, consumer: Any, **options: Any) -> Callable[..., None]:
    """Celery's own strategy, given a message that holds nothing but the id of the job to run."""
    job_type = job_type_of(task.name)
    consumer.handlers[job_type] = celery_strategy.default(task, app, consumer, **options)

    def receive(message: Any, body: Any, ack: Any, reject: Any, callbacks: Any, **_: Any) -> None:
        if body is not None:
            payload, message.headers, _, _ = celery_strategy.proto1_to_proto2(message, body)
            replace_payload(message, payload)
        if not TASK_ID.fullmatch(str(message.headers.get("id") or "")):
            raise InvalidTaskError("the message has no usable task id")
        if (taken := take(app, job_type, message, consumer)) is None:
            return
        own, is_for_its_end = taken
        seconds = _seconds_to_wait(app, own)
        is_kept = seconds > 0 or (is_for_its_end and isinstance(own, EndedJob))
        job = own if is_kept else _chosen(app, own, consumer.queue_of(message), consumer)
        if job is None or seconds > LONGEST_HOLD:
            consumer.acknowledge(message)
            return
        is_other = isinstance(job, PendingJob) and (isinstance(own, str) or job.id != own.id)
        if is_other and not isinstance(job, str):
            _address(message, job)
        _prepare(message, job, seconds)
        consumer.acknowledge(message, starting=not seconds)
        handle = consumer.handlers[job_type_of(message.headers["task"]) if is_other else job_type]
        handle(message, None, _nothing, _nothing, callbacks)

    return receive


def take(app: JobsApp, job_type: str, message: Any, consumer: Any) -> tuple[Job | str, bool] | None:
    """As `admit`, with the job for its id if it can be read. None if the message has been dealt with."""
    try:
        (job_id, is_for_its_end), job = admit(app, job_type, message, consumer), None
        with suppress(UnreadableRecordError):
            job = app.records.get(job_id)
        # The message may start another job, so its own job must remember this.
        if isinstance(job, PendingJob) and (expiry := _expiry(message)):
            job = app.records.update(job_id, lambda job, now: transitions.deliver(job, expires_at=expiry))
    except StoreUnavailableError as error:
        log.warning("A message goes back to the broker: %s", error)
        consumer.put_back(message)
        return None
    if isinstance(job, PendingJob) and queue_of(job, app.settings) not in app.amqp.queues.consume_from:
        app.sender.publish(job)
        consumer.acknowledge(message)
        return None
    return job or job_id, is_for_its_end


def _chosen(app: JobsApp, own: Job | str, queue: str, consumer: Any) -> Job | str | None:
    """What the message starts, if anything. Its own job may have been started by another's message."""
    if isinstance(own, RunningJob) and has_died(own.lease.holder):
        return own
    known = None if isinstance(own, str) else own
    try:
        queue = queue_of(own, app.settings) if isinstance(own, PendingJob) else queue
        if job := next_job(app.runtime, queue, consumer.handlers, known):
            return job
    except StoreUnavailableError:
        if isinstance(own, PendingJob):
            return own
    # The task says why it has no record. A job that ended unstarted has had no attempt to pass that on.
    is_unheard = isinstance(own, EndedJob) and not own.started_at and own.unannounced
    return own if known is None or is_unheard else None


def _seconds_to_wait(app: JobsApp, job: Job | str) -> float:
    if isinstance(job, PendingJob) and job.waiting:
        with suppress(StoreUnavailableError):
            return max(0, (job.waiting.until - app.records.now()).total_seconds())
    return 0


def _expiry(message: Any) -> datetime | None:
    with suppress(AttributeError, TypeError, ValueError):
        if given := message.headers.get("expires"):
            return cast(datetime, maybe_make_aware(maybe_iso8601(given)))
    return None


def _address(message: Any, job: Job) -> None:
    """Make it the job's own message, so that Flower and `inspect` show the job that runs."""
    task_id = message.properties["correlation_id"] = job.delivery.task_id
    message.headers = {
        "task": task_name(job.metadata.type),
        "id": task_id,
        "root_id": task_id,
        "retries": job.metadata.retry_count,
        **({"traceparent": job.delivery.trace} if job.delivery.trace else {}),
    }


def _prepare(message: Any, job: Job | str, seconds: float) -> None:
    replace_payload(message, [[job if isinstance(job, str) else job.id], {}, {}])
    message.content_type, message.content_encoding = "application/json", "utf-8"
    has_just_come = isinstance(job, PendingJob) and job.history[-1].name == "job:queued"
    expiry = job.delivery.expires_at if isinstance(job, PendingJob) and has_just_come else None
    eta = datetime.now(UTC) + timedelta(seconds=seconds + 0.005) if seconds else None
    message.headers.update(eta=eta and eta.isoformat(), expires=expiry and expiry.isoformat())
    # The record, not this message, answers whoever waits for the result.
    message.headers.update(argsrepr=summary(job), kwargsrepr="{}", ignore_result=True, group=None)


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
