"""Seeing a command's jobs to their end: in this process on the embedded broker, else on the fleet."""

import itertools
import time
from collections.abc import Callable, Collection, Generator, Iterator, Sequence
from concurrent.futures import FIRST_COMPLETED, Future, wait
from contextlib import nullcontext, suppress
from datetime import UTC, datetime
from functools import partial

from semiont_jobs.batches.waiting import waits_for_batch
from semiont_jobs.coordination.processes import has_died, this_process
from semiont_jobs.errors import InputError, StoreUnavailableError
from semiont_jobs.jobs import transitions
from semiont_jobs.jobs.polling import poll
from semiont_jobs.jobs.records import Records
from semiont_jobs.jobs.states import EndedJob, Job, PendingJob, RunningJob
from semiont_jobs.threads import in_background
from semiont_jobs.transport.app import JobsApp
from semiont_jobs.transport.queues import task_name
from semiont_jobs.worker.copies import waits_for_copy
from semiont_jobs.worker.events import send_events
from semiont_jobs.worker.upkeep import command_upkeep

POLL_SECONDS = 0.1
WATCHED_JOBS = 16
"""Jobs run roughly in order, so only the first unfinished ones are read at each poll."""
JOBS_AT_ONCE = 4
QUIET_SECONDS = 2
"""How long no record changes before the store must show that it takes a write."""


def follow(
    app: JobsApp, job_ids: Sequence[str], *, run_here: bool, on_trouble: Callable[[str], object]
) -> Generator[list[Job]]:
    """Yield the latest records until every job has ended. Closing early hands back the jobs that run here.

    `on_trouble` is told, again and again, why the store cannot be used, or a batch cannot be reached.
    """
    unfinished = dict.fromkeys(job_ids)
    attempts: dict[str, Future[object]] = {}
    try:
        with command_upkeep(app.runtime, {*job_ids}, on_trouble) if run_here else nullcontext():
            for jobs in _first_jobs(app, unfinished, on_trouble):
                for job in jobs:
                    if isinstance(job, EndedJob):
                        # The command goes on to read the library, which may not have heard yet.
                        if job.unsent_events and job.id not in attempts:
                            send_events(app.runtime, job)
                        del unfinished[job.id]
                    elif run_here and not app.records.may_run(job):
                        # Another command has it, and must not hold up the jobs behind it.
                        unfinished[job.id] = unfinished.pop(job.id)
                    elif (
                        run_here and job.id not in attempts and len(attempts) < JOBS_AT_ONCE and _is_due(job)
                    ):
                        task = app.tasks[task_name(job.metadata.type)]
                        attempts[job.id] = in_background(partial(task.apply, [job.id]))
                    elif waits_for_batch(job) or waits_for_copy(job):
                        # The jobs behind it must get their calls into the same batch.
                        unfinished[job.id] = unfinished.pop(job.id)
                if run_here:
                    _watch_others(app.records, jobs, unfinished, on_trouble)
                yield jobs
                if not jobs or any(job.id in unfinished for job in jobs):
                    _rest(attempts.values())
                attempts = {job_id: one for job_id, one in attempts.items() if not one.done()}
    finally:
        if unfinished:
            app.runtime.stopping.set()
        wait(attempts.values())


def _first_jobs(
    app: JobsApp, job_ids: Collection[str], on_trouble: Callable[[str], object]
) -> Iterator[list[Job]]:
    """Poll the first of these jobs, until none is left. If nothing changes, see whether anything can."""
    latest, changed_at = None, time.monotonic()
    for found in poll(app.records.store, lambda: itertools.islice(job_ids, WATCHED_JOBS), on_trouble):
        if gone := [job_id for job_id, job in found.items() if job is None]:
            raise InputError(f"the record of job {gone[0]} was deleted while this command waited for it")
        if found != latest:
            latest, changed_at = found, time.monotonic()
        elif found and time.monotonic() - changed_at >= QUIET_SECONDS:
            changed_at = time.monotonic()
            try:
                app.records.store.prove_write()
            except StoreUnavailableError as error:
                on_trouble(str(error))
        yield [*filter(None, found.values())]


def _watch_others(
    records: Records, jobs: Sequence[Job], unfinished: Collection[str], on_trouble: Callable[[str], object]
) -> None:
    """If another command has one of the jobs, say so. Once it has stopped, take over all that it left."""

    def take_over(job: Job, now: datetime) -> Job:
        return transitions.take_over(job, records.commands.enter(), now) if records.is_stopped(job) else job

    others = [job for job in jobs if job.id in unfinished and not records.may_run(job)]
    with suppress(StoreUnavailableError):
        if any(map(records.is_stopped, others)):
            for job_id in unfinished:
                records.update(job_id, take_over)
        elif others:
            on_trouble("another command is running some of the same jobs")


def _rest(attempts: Collection[Future[object]]) -> None:
    """Wait until the next poll, which comes sooner if an attempt ends."""
    if not attempts:
        time.sleep(POLL_SECONDS)
    elif wait(attempts, POLL_SECONDS, FIRST_COMPLETED).done:
        time.sleep(POLL_SECONDS / 10)


def _is_due(job: Job) -> bool:
    if isinstance(job, RunningJob):
        return job.lease.holder == this_process() or has_died(job.lease.holder)
    return not (isinstance(job, PendingJob) and job.waiting and job.waiting.until > datetime.now(UTC))
