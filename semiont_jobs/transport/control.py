"""Remote control: `inspect jobs`, and a `revoke` that cancels."""

from contextlib import suppress
from typing import Any

from celery.utils.functional import maybe_list
from celery.worker import control
from celery.worker import state as worker_state
from celery.worker.request import Request

from semiont_jobs.errors import JobError
from semiont_jobs.jobs import transitions
from semiont_jobs.jobs.states import RunningJob
from semiont_jobs.transport.app import JobsApp
from semiont_jobs.transport.celery_private import control_commands
from semiont_jobs.transport.ping import identity_of
from semiont_jobs.wire import JsonObject

_celery_revoke = control_commands()["revoke"]


@control.inspect_command(name="jobs")  # type: ignore[untyped-decorator]
def running_jobs(state: Any, **_: Any) -> list[JsonObject]:
    """The running semiont-jobs jobs, with their progress, units and cost."""
    job_ids = dict.fromkeys(_job_of(request) for request in [*worker_state.active_requests])
    jobs = map(state.app.records.get, job_ids) if isinstance(state.app, JobsApp) else ()
    return [
        {
            "id": job.id,
            "type": job.metadata.type,
            "resourceId": job.params.get("resourceId"),
            "model": str(state.app.settings.model_for(job.metadata.type, job.model)),
            "attempt": job.attempts,
            "progress": job.progress.wire(),
            "completedUnits": job.metadata.completed_units,
            "usage": job.usage.wire(),
        }
        for job in jobs
        if isinstance(job, RunningJob)
    ]


def take_over_commands() -> None:
    """Install our `revoke` and store check. They apply to the whole process, so only our worker may."""
    control_commands()["revoke"] = _revoke
    control_commands()["semiont_jobs_store"] = lambda state: identity_of(state.app)


def cancel_revoked(sender: Any, request: Request, **_: Any) -> None:
    """Cancel the job of a message that has expired, or whose id was revoked before it came."""
    with suppress(JobError):
        sender.app.records.update(
            _job_of(request),
            lambda job, now: transitions.cancel(job, now) if job.delivery.task_id == request.id else job,
        )


def _revoke(state: Any, task_id: str | list[str], **_: Any) -> Any:
    """Cancel the job. No signal is sent: the attempt sees its record change, and closes its calls."""
    for one in maybe_list(task_id) or ():
        request = worker_state.requests.get(one)
        state.app.job_queue.cancel(_job_of(request) if request else one.partition(".")[0])
    return _celery_revoke(state, task_id)


def _job_of(request: Request) -> str:
    return str(request.args[0]) if request.args else ""
