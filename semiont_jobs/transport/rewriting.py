"""Rewriting a message before Celery runs it, so that Flower, `inspect` and the log show the right things."""

from datetime import UTC, datetime, timedelta

from kombu import Message

from semiont_jobs.jobs.states import Job, PendingJob
from semiont_jobs.transport.celery_private import replace_payload
from semiont_jobs.transport.messages import Received
from semiont_jobs.transport.queues import task_name

SHOWN_PARAMS = ("resourceId", "categories", "density", "tone", "outputMediaType")


def readdress(message: Message, job: Job) -> None:
    """Make another job's message into this job's own."""
    task_id = message.properties["correlation_id"] = job.delivery.task_id
    message.headers = {
        "task": task_name(job.metadata.type),
        "id": task_id,
        "root_id": task_id,
        "retries": job.metadata.retry_count,
        **({"traceparent": job.delivery.trace} if job.delivery.trace else {}),
    }


def strip(message: Message, chosen: Received, seconds: float) -> None:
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
    message.headers.update(argsrepr=_summary(job) if job else repr([chosen.job_id]), kwargsrepr="{}")
    # The record, not this message, answers whoever waits for the result.
    message.headers.update(ignore_result=True, group=None)


def _summary(job: Job) -> str:
    """Say what the job is about, without its instructions or who asked."""
    shown = {name: job.params[name] for name in SHOWN_PARAMS if name in job.params} | {"model": job.model}
    if isinstance(types := job.params.get("entityTypes"), list):
        shown["entityTypes"] = [one.get("name") if isinstance(one, dict) else one for one in types]
    pairs = (f"{name}={value!r:.200}" for name, value in shown.items() if value is not None)
    return " ".join([job.id, *pairs])
