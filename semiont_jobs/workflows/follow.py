"""Seeing a command's jobs to their end: in this process on the embedded broker, else on the fleet."""

import itertools
import threading
import time
from collections.abc import Generator, Sequence
from contextlib import suppress
from datetime import UTC, datetime

from semiont_jobs.errors import InputError, StoreUnavailableError
from semiont_jobs.jobs.shared_cap import expire_caps
from semiont_jobs.jobs.states import EndedJob, Job, PendingJob
from semiont_jobs.transport.app import JobsApp
from semiont_jobs.transport.queues import task_name
from semiont_jobs.worker.events import announce
from semiont_jobs.worker.upkeep import announce_due, expire

POLL_SECONDS = 0.1
WATCHED_JOBS = 16
"""Jobs run roughly in order, so only the first unfinished ones are read at each poll."""
JOBS_AT_ONCE = 4


def follow(app: JobsApp, job_ids: Sequence[str], *, run_here: bool) -> Generator[list[Job]]:
    """Yield the latest records until every job has ended. Closing early hands back the jobs that run here."""
    unfinished = dict.fromkeys(job_ids)
    threads: dict[str, threading.Thread] = {}
    if run_here:
        # Whoever repeats a command has perhaps mended what paused it.
        app.pauses.probe_now()
    try:
        while unfinished:
            threads = {job_id: thread for job_id, thread in threads.items() if thread.is_alive()}
            jobs = []
            with suppress(StoreUnavailableError):
                jobs = [_existing(app, job_id) for job_id in itertools.islice(unfinished, WATCHED_JOBS)]
            for job in jobs:
                if isinstance(job, EndedJob):
                    # The command goes on to read the library, which may not have heard yet.
                    if job.unannounced and job.id not in threads:
                        announce(app.runtime, job)
                    del unfinished[job.id]
                elif run_here and job.id not in threads and len(threads) < JOBS_AT_ONCE and _is_due(job):
                    task = app.tasks[task_name(job.metadata.type)]
                    threads[job.id] = threading.Thread(target=task.apply, args=[[job.id]], daemon=True)
                    threads[job.id].start()
            yield jobs
            if threads:
                next(iter(threads.values())).join(POLL_SECONDS)
            if unfinished and not (threads and all(thread.is_alive() for thread in threads.values())):
                time.sleep(POLL_SECONDS / 10 if threads else POLL_SECONDS)
        if run_here:
            # No worker may ever run here to do this.
            announce_due(app.runtime)
            expire(app.runtime)
            expire_caps(app.records, app.settings.retention_seconds)
    finally:
        if unfinished:
            app.runtime.stopping.set()
        for thread in threads.values():
            thread.join()


def _is_due(job: Job) -> bool:
    return not (isinstance(job, PendingJob) and job.waiting and job.waiting.until > datetime.now(UTC))


def _existing(app: JobsApp, job_id: str) -> Job:
    if job := app.records.get(job_id):
        return job
    raise InputError(f"the record of job {job_id} was deleted while this command waited for it")
