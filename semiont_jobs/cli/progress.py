"""The progress display."""

import time
from collections.abc import Callable, Sequence
from contextlib import closing
from typing import TypeVar

from rich.console import Console
from rich.progress import BarColumn, Progress, TextColumn, TimeRemainingColumn

from semiont_jobs.batches.status import left_behind, poll_before_exit
from semiont_jobs.cli.output import complain_once
from semiont_jobs.coordination.workers import live_workers
from semiont_jobs.errors import InputError, QueueFullError, StoreUnavailableError
from semiont_jobs.jobs.states import EndedJob, PendingJob, RunningJob
from semiont_jobs.money.usage import NOTHING, Usage, dollars
from semiont_jobs.transport.app import JobsApp
from semiont_jobs.transport.ping import OTHER_STORE, all_use_another_store, workers_of
from semiont_jobs.workflows.follow import follow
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
        self._check_at = 0.0

    def with_room(self, submit: Callable[[], T]) -> T:
        """Wait until there is room for the job. A command that runs its own jobs makes room by doing so."""
        self._check_at = time.monotonic() + 1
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
            if needs_worker:
                self._check_workers()

    def take(self, outcome: Outcome) -> None:
        """Count in a job that the library knows to be complete."""
        self.names[outcome.id], self._ended[outcome.id] = outcome.name, outcome

    def finish(self) -> list[Outcome]:
        """Show the progress of the jobs until all have ended, and return how they did."""
        try:
            self._watch([job_id for job_id in self.names if job_id not in self._ended])
        except KeyboardInterrupt:
            _note_batches(self._app)
            raise
        return [self._ended[job_id] for job_id in self.names]

    def _watch(self, job_ids: Sequence[str]) -> None:
        ended, spent, self._check_at = 0, NOTHING, time.monotonic() + 1
        columns = TextColumn("{task.description}", markup=False), BarColumn(), TimeRemainingColumn()
        console = Console(stderr=True)
        display = Progress(*columns, console=console, transient=True, disable=not console.is_terminal)
        updates = follow(self._app, job_ids, run_here=self._run_here, on_trouble=_say_waiting)
        with display, closing(updates):
            bar = display.add_task("Starting", total=len(job_ids))
            for jobs in updates:
                for job in jobs:
                    if isinstance(job, EndedJob):
                        self._ended[job.id] = outcome_of(job, self.names[job.id])
                        ended, spent = ended + 1, spent + job.usage
                    elif isinstance(job, PendingJob):
                        _say_why_it_waits(job, self.names[job.id])
                running = [job for job in jobs if isinstance(job, RunningJob)]
                if not (self._run_here or running) and any(job.status == "pending" for job in jobs):
                    self._check_workers()
                done = ended + sum(job.progress.percentage for job in running) / 100
                display.update(
                    bar, completed=done, description=_describe(running, ended, len(job_ids), spent)
                )

    def _check_workers(self) -> None:
        """Every so often, say why no worker takes the jobs. Raise if none ever will."""
        if time.monotonic() < self._check_at:
            return
        if all_use_another_store(workers := workers_of(self._app)):
            raise InputError(OTHER_STORE)
        try:
            # No worker is heard while the store refuses writes, and one that started on a full Redis is deaf.
            self._app.records.store.prove_write()
            if not (workers or live_workers(self._app.records.store)):
                complain_once("no worker is listening; start one with: celery -A semiont_jobs worker", "note")
        except StoreUnavailableError as error:
            _say_waiting(str(error))
        self._check_at = time.monotonic() + CHECK_SECONDS


def leave_batches(app: JobsApp) -> None:
    """After jobs were cancelled or purged, cancel the batches that no job wants, and say what is left."""
    poll_before_exit(app.runtime)
    _note_batches(app)


def _note_batches(app: JobsApp) -> None:
    for fate in left_behind(app.runtime):
        complain_once(fate, "note")


def _say_waiting(reason: str) -> None:
    complain_once(f"waiting: {reason}", "note")


def _say_why_it_waits(job: PendingJob, name: str) -> None:
    if job.waiting and job.waiting.code == "retry" and job.last_failure:
        complain_once(f"{name}: {job.last_failure.error}; trying again", "note")
    elif job.waiting and job.waiting.code != "copy":
        _say_waiting(job.waiting.reason)


def _describe(running: Sequence[RunningJob], ended: int, total: int, spent: Usage) -> str:
    progress, cost = [job.progress for job in running], sum((job.usage for job in running), spent).cost
    read, pages = (sum(getattr(one, name, 0) for one in progress) for name in ("pagesDone", "pagesTotal"))
    parts = [
        f"{ended:,}/{total:,} jobs" if total > 1 else "",
        *(str(getattr(job.progress, "stage", "")) for job in running if job.metadata.type == "train-model"),
        f"{sum(one.pieces_done for one in progress)}/{sum(one.pieces_total for one in progress)} pieces",
        f"{read}/{pages} pages read" if pages else "",
        f"{dollars(cost)} so far" if cost else "",
    ]
    return ", ".join(filter(None, parts))
