"""A revoke cancels a job, whichever app sends it, and whichever of the job's ids or stamps it names."""

from contextlib import suppress
from typing import Any

from celery import bootsteps, states
from celery.utils.functional import maybe_list
from celery.worker import state as worker_state
from celery.worker.request import Request

from semiont_jobs.errors import JobError
from semiont_jobs.jobs import transitions
from semiont_jobs.jobs.states import Follower, Job
from semiont_jobs.threads import in_background
from semiont_jobs.transport.app import JobsApp
from semiont_jobs.transport.host import host_mailbox
from semiont_jobs.transport.queues import NAME
from semiont_jobs.wire import JsonObject


class HostRevokes(bootsteps.ConsumerStep):  # type: ignore[misc]
    """Hears a host's remote control. It obeys only revokes, and answers nothing."""

    def __init__(self, parent: Any, **options: Any) -> None:
        super().__init__(parent, **options)
        self._app, self._name = parent.app, f"{NAME}.{parent.hostname}"
        self.enabled = bool(parent.app.settings.broker_url)

    def get_consumers(self, channel: Any) -> list[Any]:
        node = host_mailbox().Node(self._name, channel=channel)
        return [node.Consumer(callbacks=[self._obey], on_decode_error=lambda message, error: None)]

    def _obey(self, command: Any, message: Any) -> None:
        # What a host sends must not end this worker, whatever its shape.
        with suppress(JobError, AttributeError, TypeError, ValueError):
            match command:
                case {"method": "revoke" | "terminate", "arguments": {"task_id": task_ids}}:
                    worker_state.revoked.update(maybe_list(task_ids))
                    revoke(self._app, task_ids)
                case {"method": "revoke_by_stamped_headers", "arguments": {"headers": stamps}}:
                    revoke_stamped(self._app, stamps)


def revoke(app: JobsApp, task_ids: str | list[str]) -> None:
    for task_id in maybe_list(task_ids) or ():
        request = worker_state.requests.get(task_id)
        # The task of a reopened job is named ID.NUMBER.
        if not app.job_queue.cancel(job_of(request) if request else task_id) and "." in task_id:
            app.job_queue.cancel(task_id.partition(".")[0])


def revoke_stamped(app: JobsApp, stamps: JsonObject | list[str]) -> None:
    """Cancel the jobs with any of these stamps, now and as they come. The `celery` program gives a list."""
    for name, values in stamps.items() if isinstance(stamps, dict) else (one.split("=", 1) for one in stamps):
        worker_state.revoked_stamps[name] = [*worker_state.revoked_stamps.get(name, ()), *maybe_list(values)]

    def cancel_stamped() -> None:
        for job in [*app.records.store.jobs("running", 0), *app.records.store.jobs("pending", 0)]:
            if any(map(_has_revoked_stamp, job.delivery.followers)):
                app.job_queue.cancel(job.id)

    in_background(cancel_stamped)


def cancel_if_revoked(app: JobsApp, job: Job) -> Job:
    """Return the job, cancelled if a follower was revoked before the job was on record or a worker alive."""
    # The result backend has errors of its own. While it is down, so is the store, and no job starts.
    with suppress(Exception):
        for follower in job.delivery.followers:
            if not follower.is_notified and (
                _has_revoked_stamp(follower)
                or app.backend.get_state(follower.task_id) == states.REVOKED
                or follower.task_id in worker_state.revoked
            ):
                return app.records.update(job.id, transitions.cancel) or job
    return job


def cancel_dropped(sender: Any, request: Request, **_: Any) -> None:
    """Cancel the job of a message that has expired, or whose id was revoked before it came."""
    with suppress(JobError):
        sender.app.records.update(
            job_of(request),
            lambda job, now: transitions.cancel(job, now) if job.delivery.task_id == request.id else job,
        )


def job_of(request: Request) -> str:
    return str(request.args[0]) if request.args else ""


def _has_revoked_stamp(follower: Follower) -> bool:
    return any(
        value in worker_state.revoked_stamps.get(name, ())
        for name, values in follower.canvas.get("stamps", {}).items()
        for value in maybe_list(values)
    )
