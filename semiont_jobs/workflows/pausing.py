"""Ending pauses, and waking the jobs that waited for them."""

from semiont_jobs.jobs import transitions
from semiont_jobs.jobs.states import PendingJob
from semiont_jobs.worker.runtime import Runtime


def resume(runtime: Runtime, scope: str) -> tuple[int, int]:
    """Return how many pauses were ended, and how many jobs woken. One whose pause lasts waits again."""
    ended = runtime.pauses.resume(scope)
    codes = {pause.code for pause in ended}
    waiting = [
        job.id
        for job in runtime.records.store.jobs("pending", 0)
        if isinstance(job, PendingJob) and job.waiting and job.waiting.code in codes
    ]
    # The oldest first.
    for job_id in reversed(waiting):
        if job := runtime.records.update(job_id, lambda job, now: transitions.postpone(job, None)):
            runtime.transport.publish(job)
    return len(ended), len(waiting)
