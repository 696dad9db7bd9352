"""Receiving a message, and giving the free slot to the job whose turn it is."""

from collections.abc import Callable
from contextlib import suppress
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
from semiont_jobs.transport.queues import job_type_of
from semiont_jobs.transport.rewriting import readdress, strip
from semiont_jobs.worker.turns import next_job

LONGEST_HOLD = 60
"""A job that waits for longer is left to upkeep, so that a worker holds no more than a minute's messages."""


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
    if chosen.job and (own.job is None or chosen.job_id != own.job_id):
        readdress(message, chosen.job)
    strip(message, chosen, seconds)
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


def _nothing(*_: object) -> None:
    """Stand in for `ack` and `reject`, since the message has been acknowledged already."""
