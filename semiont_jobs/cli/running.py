"""What the commands that do work share: their options, submitting, and the progress display."""

import getpass
from collections.abc import Iterable, Sequence
from contextlib import closing, suppress
from dataclasses import dataclass
from urllib.parse import quote

import click
from rich.console import Console
from rich.progress import BarColumn, Progress, TextColumn, TimeRemainingColumn

from semiont_jobs.celery import task_name
from semiont_jobs.cli.output import complain, print_json
from semiont_jobs.inference.models import api_key, check_ability
from semiont_jobs.inference.prices import check_cap
from semiont_jobs.inference.usage import NOTHING, dollars
from semiont_jobs.jobs.states import CompleteJob, EndedJob, FailedJob, Job, PendingJob, RunningJob
from semiont_jobs.jobs.submission import read_submission
from semiont_jobs.jobs.types import params_class, warnings_of
from semiont_jobs.tasks import app
from semiont_jobs.wire import JsonObject
from semiont_jobs.worker.batch import follow, has_workers
from semiont_jobs.worker.estimate import Estimate, Estimator
from semiont_jobs.worker.runtime import runtime_of
from semiont_jobs.worker.task import JobTask

DECLINES = {
    "empty": "is empty",
    "encrypted": "is encrypted. Save a copy without the password",
    "corrupt": "is damaged and cannot be read",
    "no-text-layer": "has no text layer (a scan?). Run it through OCR first, for example with ocrmypdf",
    "too-large": "is too large. Split it into parts",
}


@dataclass(frozen=True)
class Runner:
    model: str | None
    max_retries: int | None
    max_cost: float | None
    estimate: bool
    fresh: bool
    detach: bool

    @property
    def runs_here(self) -> bool:
        return app.settings.broker_url is None and not self.detach

    def prepare(self, job_type: str, params: JsonObject) -> JsonObject:
        """The params with their model, checked before anything is stored or queued."""
        model = app.settings.model_for(job_type, self.model)
        params = {**params, "model": str(model)}
        checked = read_submission({"params": {"resourceId": "unknown", **params}}, job_type).params
        check_ability(model, params_class(job_type).model_validate(checked).entity_types_needed())
        if self.runs_here and not self.estimate:
            api_key(model)
            if self.max_cost is not None:
                check_cap(model, app.settings.price)
        return params

    def job(self, job_type: str, params: JsonObject) -> JsonObject:
        metadata = {
            "type": job_type,
            "userId": _user_id(),
            "maxRetries": self.max_retries,
            "maxCost": self.max_cost,
            "fresh": self.fresh,
        }
        return {"metadata": metadata, "params": params}

    def print_estimate(self, jobs: Iterable[JsonObject], as_json: bool) -> None:
        estimator = Estimator(runtime_of(app))
        total = sum((_task(job).estimate(estimator, job) for job in jobs), Estimate())
        if as_json:
            return print_json(
                {**total.likely.wire(), "cost": total.likely.cost, "worstCost": total.most.cost}
            )
        worst = f" ({dollars(total.most.cost)} if every answer ran to its limit)" if total.most.cost else ""
        return click.echo(f"Estimate: {total.likely}{worst}")

    def submit(self, job: JsonObject) -> str:
        if self.runs_here:
            return app.job_queue.create(job).id
        return str(_task(job).delay(job).id)

    def finish(self, names: dict[str, str]) -> dict[str, Job]:
        """Show the progress of the jobs, given by id with their documents' names, until all have ended."""
        latest: dict[str, Job] = {}
        columns = TextColumn("{task.description}", markup=False), BarColumn(), TimeRemainingColumn()
        console = Console(stderr=True)
        display = Progress(*columns, console=console, transient=True, disable=not console.is_terminal)
        with display, closing(follow(app, list(names), run_here=self.runs_here)) as updates:
            bar = display.add_task("Starting", total=len(names))
            for number, jobs in enumerate(updates):
                for job in jobs:
                    _tell_news(latest.get(job.id), job, names[job.id])
                    latest[job.id] = job
                if number == 0 and not self.runs_here and _unstarted(jobs) and not has_workers(app):
                    complain("no worker is listening; start one with: celery -A semiont_jobs worker", "note")
                done = sum(map(_fraction, latest.values()))
                display.update(bar, completed=done, description=_describe(latest, len(names)))
        if (usage := sum((job.usage for job in latest.values()), NOTHING)).cost:
            click.echo(f"Used so far: {usage}", err=True)
        return latest


def report(job: Job, name: str) -> bool:
    """Say what is wrong with an ended job, and return whether it has a result to show."""
    if isinstance(job, FailedJob):
        complain(f"{name}: {job.error} [{job.failure_class}, {job.id}]")
    elif not isinstance(job, CompleteJob):
        complain(f"{name}: job {job.id} was {job.status}")
    elif job.result.get("declined"):
        complain(f"{name} {DECLINES[job.result['reason']]}.")
    else:
        for warning in warnings_of(job.result):
            complain(f"{name}: {warning}", "warning")
        return True
    return False


def _task(job: JsonObject) -> JobTask:
    task: JobTask = app.tasks[task_name(job["metadata"]["type"])]
    return task


def _unstarted(jobs: Sequence[Job]) -> bool:
    return any(isinstance(job, PendingJob) for job in jobs) and not any(
        isinstance(j, RunningJob) for j in jobs
    )


def _tell_news(before: Job | None, job: Job, name: str) -> None:
    if not isinstance(job, PendingJob) or not job.waiting:
        return
    if isinstance(before, PendingJob) and before.waiting and before.waiting.reason == job.waiting.reason:
        return
    if job.waiting.reason == "retry" and job.last_failure:
        complain(f"{name}: {job.last_failure.error}; trying again", "note")
    else:
        complain(f"{name} is waiting: {job.waiting.reason}", "note")


def _fraction(job: Job) -> float:
    if isinstance(job, RunningJob):
        return job.progress.pieces_done / max(1, job.progress.pieces_total)
    return isinstance(job, EndedJob)


def _describe(latest: dict[str, Job], total: int) -> str:
    running = [job.progress for job in latest.values() if isinstance(job, RunningJob)]
    pieces = f"{sum(p.pieces_done for p in running)}/{sum(p.pieces_total for p in running)} pieces"
    ended = sum(isinstance(job, EndedJob) for job in latest.values())
    return pieces if total == 1 else f"{ended}/{total} jobs, {pieces}"


def _user_id() -> str | None:
    with suppress(KeyError, OSError):
        return f"did:semiont:users:{quote(getpass.getuser(), safe='')}"
    return None
