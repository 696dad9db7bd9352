"""Remote control: `inspect jobs`, and Celery's commands as they apply to jobs."""

from collections.abc import Callable
from functools import partial
from typing import Any

from celery.worker import control
from celery.worker import state as worker_state

from semiont_jobs.jobs.states import RunningJob
from semiont_jobs.transport.app import JobsApp
from semiont_jobs.transport.celery_private import control_commands
from semiont_jobs.transport.configuration import USE_RATE_LIMIT
from semiont_jobs.transport.ping import identity_of
from semiont_jobs.transport.queues import queues_named
from semiont_jobs.transport.revoking import job_of, revoke, revoke_stamped
from semiont_jobs.wire import JsonObject

NEEDS_PREFORK = "needs `--pool prefork`, since the default pool has a fixed number of threads in one process"

_celery_revoke = control_commands()["revoke"]


@control.inspect_command(name="jobs")  # type: ignore[untyped-decorator]
def running_jobs(state: Any, **_: Any) -> list[JsonObject]:
    """The running semiont-jobs jobs, with their progress, units and cost."""
    job_ids = dict.fromkeys(job_of(request) for request in [*worker_state.active_requests])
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
    """Install our commands over Celery's. They apply to the whole process, so only our worker may."""
    commands = control_commands()
    commands.update(
        revoke=_revoke,
        terminate=_revoke,
        revoke_by_stamped_headers=_revoke_stamped,
        rate_limit=lambda state, **_: control.nok(f"tasks have no rate limits here: {USE_RATE_LIMIT}"),
        semiont_jobs_store=lambda state: identity_of(state.app),
        **{name: partial(_for_each_queue, commands[name]) for name in ("add_consumer", "cancel_consumer")},
        **{
            name: partial(_in_prefork, commands[name])
            for name in ("pool_grow", "pool_shrink", "pool_restart")
        },
    )


def _revoke(state: Any, task_id: str | list[str], **_: Any) -> Any:
    """Cancel the job. No signal is sent: the attempt sees its record change, and closes its calls."""
    revoke(state.app, task_id)
    return _celery_revoke(state, task_id)


def _revoke_stamped(state: Any, headers: JsonObject | list[str], **_: Any) -> Any:
    revoke_stamped(state.app, headers)
    return control.ok("the jobs with these stamps are cancelled")


def _for_each_queue(command: Callable[..., Any], state: Any, queue: str, **_: Any) -> Any:
    """Run a command for each of the broker's queues that one of our names stands for."""
    pair = queues_named(queue, state.app.settings)
    replies = [command(state, state.app.amqp.queues.select_add(one).name) for one in pair]
    return replies[0]


def _in_prefork(command: Callable[..., Any], state: Any, **arguments: Any) -> Any:
    if not is_prefork(state.consumer.controller):
        return control.nok(f"this {NEEDS_PREFORK}")
    return command(state, **arguments)


def is_prefork(worker: Any) -> bool:
    return bool(worker.pool_cls.__module__.endswith(".prefork"))
