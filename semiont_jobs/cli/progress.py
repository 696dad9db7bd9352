"""The progress display."""

import time
from collections.abc import Mapping, Sequence
from contextlib import closing

from rich.console import Console
from rich.progress import BarColumn, Progress, TextColumn, TimeRemainingColumn

from semiont_jobs.cli.output import complain
from semiont_jobs.errors import InputError
from semiont_jobs.inference.usage import NOTHING, Usage, dollars
from semiont_jobs.jobs.states import (
    EndedJob,
    Job,
    PendingJob,
    RunningJob,
)
from semiont_jobs.transport.app import JobsApp
from semiont_jobs.transport.ping import OTHER_STORE, are_strangers, workers_of
from semiont_jobs.workflows.follow import follow
from semiont_jobs.workflows.outcomes import Outcome, outcome_of

CHECK_SECONDS = 10


def watch(app: JobsApp, names: Mapping[str, str], *, run_here: bool) -> list[Outcome]:
    """Show the progress of the jobs, given by id with their documents' names, until all have ended."""
    ended: dict[str, Outcome] = {}
    spent, told, check_at = NOTHING, set[str](), time.monotonic() + 1
    columns = TextColumn("{task.description}", markup=False), BarColumn(), TimeRemainingColumn()
    console = Console(stderr=True)
    display = Progress(*columns, console=console, transient=True, disable=not console.is_terminal)
    with display, closing(follow(app, list(names), run_here=run_here)) as updates:
        bar = display.add_task("Starting", total=len(names))
        for jobs in updates:
            for job in jobs:
                if isinstance(job, EndedJob):
                    ended[job.id], spent = outcome_of(job, names[job.id]), spent + job.usage
                elif (news := _news(job, names[job.id])) and news not in told:
                    told.add(news)
                    complain(news, "note")
            if not run_here and _unstarted(jobs) and time.monotonic() >= check_at:
                _check_workers(app, told)
                check_at = time.monotonic() + CHECK_SECONDS
            running = [job for job in jobs if isinstance(job, RunningJob)]
            done = len(ended) + sum(job.progress.percentage for job in running) / 100
            display.update(bar, completed=done, description=_describe(running, len(ended), len(names), spent))
    return [ended[job_id] for job_id in names]


def _check_workers(app: JobsApp, told: set[str]) -> None:
    workers, note = workers_of(app), "no worker is listening; start one with: celery -A semiont_jobs worker"
    if are_strangers(workers):
        raise InputError(OTHER_STORE)
    if not workers and note not in told:
        told.add(note)
        complain(note, "note")


def _unstarted(jobs: Sequence[Job]) -> bool:
    statuses = {job.status for job in jobs}
    return "pending" in statuses and "running" not in statuses


def _news(job: Job, name: str) -> str | None:
    if not isinstance(job, PendingJob) or not job.waiting:
        return None
    if job.waiting.reason == "retry" and job.last_failure:
        return f"{name}: {job.last_failure.error}; trying again"
    return f"waiting: {job.waiting.reason}"


def _describe(running: Sequence[RunningJob], ended: int, total: int, spent: Usage) -> str:
    progress, cost = [job.progress for job in running], sum((job.usage for job in running), spent).cost
    read, pages = (sum(getattr(one, name, 0) for one in progress) for name in ("pagesDone", "pagesTotal"))
    parts = [
        f"{ended:,}/{total:,} jobs" if total > 1 else "",
        f"{sum(one.pieces_done for one in progress)}/{sum(one.pieces_total for one in progress)} pieces",
        f"{read}/{pages} pages read" if pages else "",
        f"{dollars(cost)} so far" if cost else "",
    ]
    return ", ".join(filter(None, parts))
