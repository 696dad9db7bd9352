"""The progress display."""

import time
from collections.abc import Callable, Mapping, Sequence
from contextlib import closing
from typing import TypeVar

from rich.console import Console
from rich.progress import BarColumn, Progress, TextColumn, TimeRemainingColumn

from semiont_jobs.batches.status import left_behind
from semiont_jobs.cli.output import complain_once
from semiont_jobs.coordination.workers import live_workers
from semiont_jobs.errors import InputError, QueueFullError, StoreUnavailableError
from semiont_jobs.jobs.states import (
    EndedJob,
    Job,
    PendingJob,
    RunningJob,
)
from semiont_jobs.money.usage import NOTHING, Usage, dollars
from semiont_jobs.transport.app import JobsApp
from semiont_jobs.transport.ping import OTHER_STORE, are_strangers, workers_of
from semiont_jobs.workflows.follow import follow, try_a_write
from semiont_jobs.workflows.outcomes import Outcome, outcome_of

CHECK_SECONDS = 10
ROOM_SECONDS = 0.5
"""How often a job that was refused is submitted again."""

T = TypeVar("T")


class Submitted:
    """A command's jobs, by id with their documents' names."""

    def __init__(self, app: JobsApp, *, run_here: bool) -> None:
        self.names: dict[str, str] = {}
        self._app = app
        self._run_here = run_here
        self._ended: dict[str, Outcome] = {}

    def with_room(self, submit: Callable[[], T]) -> T:
        """Wait until there is room for the job. A command that runs its own jobs makes room by doing so."""
        check_at = time.monotonic() + 1
        while True:
            try:
                return submit()
            except QueueFullError as error:
                _say_waiting(str(error))
                needs_worker = error.reason != "store" or not self._run_here
            if self._run_here and len(self._ended) < len(self.names):
                self.finish()
                continue
            time.sleep(ROOM_SECONDS)
            if needs_worker and time.monotonic() >= check_at:
                _check_workers(self._app)
                check_at = time.monotonic() + CHECK_SECONDS

    def finish(self) -> list[Outcome]:
        rest = {job_id: name for job_id, name in self.names.items() if job_id not in self._ended}
        try:
            self._ended |= _watch(self._app, rest, run_here=self._run_here)
        except KeyboardInterrupt:
            note_batches(self._app)
            raise
        return [self._ended[job_id] for job_id in self.names]


def note_batches(app: JobsApp) -> None:
    for fate in left_behind(app.runtime):
        complain_once(fate, "note")


def _watch(app: JobsApp, names: Mapping[str, str], *, run_here: bool) -> dict[str, Outcome]:
    """Show the progress of the jobs until all have ended."""
    ended: dict[str, Outcome] = {}
    spent, check_at = NOTHING, time.monotonic() + 1
    columns = TextColumn("{task.description}", markup=False), BarColumn(), TimeRemainingColumn()
    console = Console(stderr=True)
    display = Progress(*columns, console=console, transient=True, disable=not console.is_terminal)
    with display, closing(follow(app, list(names), run_here=run_here, on_trouble=_say_waiting)) as updates:
        bar = display.add_task("Starting", total=len(names))
        for jobs in updates:
            for job in jobs:
                if isinstance(job, EndedJob):
                    ended[job.id], spent = outcome_of(job, names[job.id]), spent + job.usage
                elif news := _news(job, names[job.id]):
                    complain_once(news, "note")
            if not run_here and _unstarted(jobs) and time.monotonic() >= check_at:
                _check_workers(app)
                check_at = time.monotonic() + CHECK_SECONDS
            running = [job for job in jobs if isinstance(job, RunningJob)]
            done = len(ended) + sum(job.progress.percentage for job in running) / 100
            display.update(bar, completed=done, description=_describe(running, len(ended), len(names), spent))
    return ended


def _say_waiting(reason: str) -> None:
    complain_once(f"waiting: {reason}", "note")


def _check_workers(app: JobsApp) -> None:
    if are_strangers(workers := workers_of(app)):
        raise InputError(OTHER_STORE)
    try:
        # No worker is heard while the store refuses writes, and one that started on a full Redis is deaf.
        try_a_write(app)
        if not (workers or live_workers(app.records.store)):
            complain_once("no worker is listening; start one with: celery -A semiont_jobs worker", "note")
    except StoreUnavailableError as error:
        _say_waiting(str(error))


def _unstarted(jobs: Sequence[Job]) -> bool:
    statuses = {job.status for job in jobs}
    return "pending" in statuses and "running" not in statuses


def _news(job: Job, name: str) -> str | None:
    if not isinstance(job, PendingJob) or not job.waiting:
        return None
    if job.waiting.code == "retry" and job.last_failure:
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
