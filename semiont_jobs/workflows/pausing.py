"""Ending pauses, and waking the jobs that waited for them."""

from collections.abc import Collection

from semiont_jobs.jobs import transitions
from semiont_jobs.jobs.states import PendingJob
from semiont_jobs.worker.runtime import Runtime


def resume(runtime: Runtime, scope: str) -> tuple[int, int]:
    """Return how many pauses were ended, and how many jobs woken."""
    ended = runtime.pauses.resume(scope)
    return len(ended), _wake(runtime, {pause.reason for pause in ended.values()})


def _wake(runtime: Runtime, reasons: Collection[str]) -> int:
    """Publish the jobs that wait for these reasons, oldest first. One whose pause lasts waits again."""
    pending = runtime.records.store.jobs("pending", 0)
    waiting = [
        job.id
        for job in pending
        if isinstance(job, PendingJob) and job.waiting and job.waiting.reason in reasons
    ]
    for job_id in reversed(waiting):
        if job := runtime.records.update(job_id, lambda job, now: transitions.postpone(job, None)):
            runtime.transport.publish(job)
    return len(waiting)
