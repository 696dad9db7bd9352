"""Seeing a command's jobs to their end: in this process on the embedded broker, else on the fleet."""

import itertools
import os
import threading
import time
from collections.abc import Callable, Generator, Sequence
from datetime import UTC, datetime

from semiont_jobs.batches.polling import poll_batches
from semiont_jobs.batches.status import out_of_reach, poll_before_exit
from semiont_jobs.batches.waiting import waits_for_batch
from semiont_jobs.errors import InputError, StoreUnavailableError
from semiont_jobs.jobs.states import EndedJob, Job, PendingJob
from semiont_jobs.transport.app import JobsApp
from semiont_jobs.transport.queues import task_name
from semiont_jobs.worker.events import announce
from semiont_jobs.worker.upkeep import TICK_SECONDS, announce_due, expire, expire_shared_caps, repeat

POLL_SECONDS = 0.1
WATCHED_JOBS = 16
"""Jobs run roughly in order, so only the first unfinished ones are read at each poll."""
JOBS_AT_ONCE = 4
QUIET_SECONDS = 2
"""How long no record changes before the store must show that it takes a write."""
TRIAL_BYTES = 4096


def follow(
    app: JobsApp, job_ids: Sequence[str], *, run_here: bool, on_trouble: Callable[[str], object]
) -> Generator[list[Job]]:
    """Yield the latest records until every job has ended. Closing early hands back the jobs that run here.

    `on_trouble` is told, again and again, why the store cannot be used, or a batch cannot be reached.
    """
    latest: list[Job] = []
    changed_at = time.monotonic()
    unfinished = dict.fromkeys(job_ids)
    threads: dict[str, threading.Thread] = {}
    is_over = threading.Event()
    tender = threading.Thread(target=_tend, args=[app, {*job_ids}, is_over, on_trouble], daemon=True)
    if run_here:
        # Whoever repeats a command has perhaps mended what paused it.
        app.pauses.probe_now()
        tender.start()
    try:
        while unfinished:
            threads = {job_id: thread for job_id, thread in threads.items() if thread.is_alive()}
            jobs = []
            try:
                jobs = [_existing(app, job_id) for job_id in itertools.islice(unfinished, WATCHED_JOBS)]
                if jobs != latest:
                    latest, changed_at = jobs, time.monotonic()
                elif time.monotonic() - changed_at >= QUIET_SECONDS:
                    changed_at = time.monotonic()
                    try_a_write(app)
            except StoreUnavailableError as error:
                on_trouble(str(error))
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
                elif waits_for_batch(job):
                    # The jobs behind it must get their calls into the same batch.
                    unfinished[job.id] = unfinished.pop(job.id)
            yield jobs
            if jobs and all(isinstance(job, EndedJob) for job in jobs):
                continue
            if threads:
                next(iter(threads.values())).join(POLL_SECONDS)
            if unfinished and not (threads and all(thread.is_alive() for thread in threads.values())):
                time.sleep(POLL_SECONDS / 10 if threads else POLL_SECONDS)
        if run_here:
            # No worker may ever run here to do this.
            is_over.set()
            tender.join()
            poll_before_exit(app.runtime)
            announce_due(app.runtime)
            expire(app.runtime)
            expire_shared_caps(app.runtime)
    finally:
        is_over.set()
        if unfinished:
            app.runtime.stopping.set()
        for thread in threads.values():
            thread.join()


def try_a_write(app: JobsApp) -> None:
    store, name = app.records.store, "trial:1"
    store.swap_shared(name, store.read_shared(name)[0], os.urandom(TRIAL_BYTES // 2).hex().encode())


def _tend(
    app: JobsApp, awaited: set[str], is_over: threading.Event, on_trouble: Callable[[str], object]
) -> None:
    def tend() -> None:
        poll_batches(app.runtime)
        for trouble in out_of_reach(app.runtime, awaited):
            on_trouble(trouble)

    repeat(tend, min(TICK_SECONDS, app.settings.batch_seconds), is_over)


def _is_due(job: Job) -> bool:
    return not (isinstance(job, PendingJob) and job.waiting and job.waiting.until > datetime.now(UTC))


def _existing(app: JobsApp, job_id: str) -> Job:
    if job := app.records.get(job_id):
        return job
    raise InputError(f"the record of job {job_id} was deleted while this command waited for it")
