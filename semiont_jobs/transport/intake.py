"""Receiving a message, and giving the free slot to the job whose turn it is.

The message is rewritten before Celery runs it, so that Flower, `inspect` and the log show the right things.
"""

from collections.abc import Callable
from contextlib import suppress
from datetime import UTC, datetime, timedelta
from typing import Any

from celery import Task
from celery.exceptions import InvalidTaskError
from celery.worker import strategy as celery_strategy
from kombu import Message

from semiont_jobs.coordination.processes import has_died
from semiont_jobs.errors import StoreUnavailableError
from semiont_jobs.jobs.recording import queue_of
from semiont_jobs.jobs.states import EndedJob, Job, PendingJob, RunningJob
from semiont_jobs.transport.app import JobsApp
from semiont_jobs.transport.celery_private import replace_payload
from semiont_jobs.transport.consumer import Consumer
from semiont_jobs.transport.messages import TASK_ID, Received
from semiont_jobs.transport.queues import job_type_of, task_name
from semiont_jobs.transport.revoking import cancel_if_revoked
from semiont_jobs.transport.summaries import shown_arguments
from semiont_jobs.worker.claiming import next_job

LONGEST_HOLD = 60
"""A job that waits for longer is left to upkeep, so that a worker holds no more than a minute's messages."""
KILL_SECONDS = 30


def strategy(task: Task, app: JobsApp, consumer: Consumer, **options: Any) -> Callable[..., None]:
    """Wrap Celery's own strategy, which is given a message that holds only the id of the job to run."""
    job_type = job_type_of(task.name)
    consumer.handlers[job_type] = celery_strategy.default(task, app, consumer, **options)

    def receive(message: Message, body: Any, ack: Any, reject: Any, callbacks: Any, **_: Any) -> None:
        if body is not None:
            payload, message.headers, _, _ = celery_strategy.proto1_to_proto2(message, body)
            replace_payload(message, payload)
        if not TASK_ID.fullmatch(str(message.headers.get("id") or "")):
            raise InvalidTaskError("the message has no usable task id")
        if own := consumer.take(job_type, message):
            _dispatch(consumer, message, own, callbacks)

    return receive


def _dispatch(consumer: Consumer, message: Message, own: Received, callbacks: Any) -> None:
    """Acknowledge the message, and hand it to Celery if it starts a job: its own, or another."""
    seconds = _seconds_to_wait(consumer.app, own.job)
    chosen = own if seconds else _choose(consumer, message, own)
    if chosen is None or seconds > LONGEST_HOLD:
        consumer.acknowledge(message)
        return
    if isinstance(chosen.job, PendingJob):
        chosen = chosen._replace(job=cancel_if_revoked(consumer.app, chosen.job))
    if chosen.job and (own.job is None or chosen.job_id != own.job_id):
        _readdress(message, chosen.job)
    _strip(message, chosen, seconds)
    # An attempt keeps its own time limit. The prefork pool's, which kills, is for one that does not stop.
    limit = consumer.app.tasks[message.headers["task"]].seconds_for(chosen.job)
    message.headers["timelimit"] = [limit and limit + KILL_SECONDS] * 2
    consumer.acknowledge(message, starting=not seconds)
    handle = consumer.handlers[job_type_of(message.headers["task"])]
    handle(message, None, _nothing, _nothing, callbacks)


def _choose(consumer: Consumer, message: Message, own: Received) -> Received | None:
    """Return what the message starts, if anything. Its own job may have been started by another's message."""
    app, job = consumer.app, own.job
    if isinstance(job, EndedJob) and own.asks_for_end:
        return own
    if isinstance(job, RunningJob) and has_died(job.lease.holder):
        return own
    queue = queue_of(job, app.settings) if isinstance(job, PendingJob) else consumer.queue_of(message)
    try:
        if due := next_job(app.runtime, queue, consumer.handlers, job):
            return Received(due.id, due)
    except StoreUnavailableError:
        if isinstance(job, PendingJob):
            return own
    # The task says why it has no record. A job that ended unstarted has had no attempt to send its events.
    has_unsent_end = isinstance(job, EndedJob) and not job.started_at and job.unsent_events
    return own if job is None or has_unsent_end else None


def _seconds_to_wait(app: JobsApp, job: Job | None) -> float:
    if isinstance(job, PendingJob) and job.waiting:
        with suppress(StoreUnavailableError):
            return max(0, (job.waiting.until - app.records.now()).total_seconds())
    return 0


def _readdress(message: Message, job: Job) -> None:
    """Make another job's message into this job's own."""
    task_id = message.properties["correlation_id"] = job.delivery.task_id
    message.headers = {
        "task": task_name(job.metadata.type),
        "id": task_id,
        "root_id": task_id,
        "retries": job.metadata.retry_count,
        **({"traceparent": job.delivery.trace} if job.delivery.trace else {}),
    }


def _strip(message: Message, chosen: Received, seconds: float) -> None:
    """Leave only the job's id in the message, and have Celery hold it for so many seconds."""
    job = chosen.job
    replace_payload(message, [[chosen.job_id], {}, {}])
    message.content_type, message.content_encoding = "application/json", "utf-8"
    expiry = (
        job.delivery.expires_at
        if isinstance(job, PendingJob) and job.history[-1].name == "job:queued"
        else None
    )
    eta = datetime.now(UTC) + timedelta(seconds=seconds + 0.005) if seconds else None
    message.headers.update(eta=eta and eta.isoformat(), expires=expiry and expiry.isoformat())
    message.headers.update(argsrepr=shown_arguments(job) if job else repr([chosen.job_id]), kwargsrepr="{}")
    # The record, not this message, answers whoever waits for the result.
    message.headers.update(ignore_result=True, group=None)


def _nothing(*_: object) -> None:
    """Stand in for `ack` and `reject`, since the message has been acknowledged already."""
