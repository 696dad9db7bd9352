"""`jobs`: looking at the job records."""

from typing import TYPE_CHECKING

import click

from semiont_jobs.cli import options
from semiont_jobs.cli.output import one_line, print_json, print_table
from semiont_jobs.jobs.failures import InputError

if TYPE_CHECKING:
    from semiont_jobs.jobs.states import Job, Status

STATUS = click.Choice(
    ["pending", "running", "complete", "failed", "cancelled", "skipped"], case_sensitive=False
)


@click.group()
def jobs() -> None:
    """Look at jobs."""


@jobs.command("list")
@click.option("--status", type=STATUS)
@click.option("--limit", type=click.IntRange(0), default=100, show_default=True, help="0 lists all.")
@options.as_json
def list_jobs(status: "Status | None", limit: int, as_json: bool) -> None:
    """List jobs, newest first."""
    from semiont_jobs.jobs.queue import JobQueue

    found = JobQueue().list(status, limit=limit or None)
    if as_json:
        print_json([job.wire() for job in found])
    else:
        rows = [
            (j.id, j.metadata.type, j.status, f"{j.metadata.created.astimezone():%F %T}", _summary(j))
            for j in found
        ]
        print_table(["Job", "Type", "Status", "Created", ""], rows)


@jobs.command()
@click.argument("job_id", metavar="ID")
@options.as_json
def show(job_id: str, as_json: bool) -> None:
    """Show one job, with its history."""
    from semiont_jobs.jobs.queue import JobQueue

    job = JobQueue().get(job_id.strip())
    if job is None:
        raise InputError(f"there is no job {job_id!r}; `semiont-jobs jobs list` shows the ids")
    if as_json:
        return print_json(job.wire())
    failure, metadata = job.last_failure, job.metadata
    facts = {
        "Job": job.id,
        "Type": metadata.type,
        "Status": f"{job.status}  {_summary(job)}",
        "User": metadata.user_id,
        "Params": _pairs(job.params),
        "Attempts": f"{job.attempts}, with {metadata.retry_count} of {metadata.max_retries} retries spent",
        "Usage": str(job.usage),
        "Completed": ", ".join(metadata.completed_units),
        "Last error": failure and f"[{failure.failure_class}] {failure.error} {failure.detail or ''}",
    }
    for label, fact in facts.items():
        if fact:
            click.echo(f"{label:<11} {one_line(fact)}")
    click.echo()
    events = [(f"{event.at.astimezone():%F %T}", event.name, _pairs(event.data)) for event in job.history]
    return print_table(["Time", "Event", ""], events)


def _summary(job: "Job") -> str:
    if job.status == "pending":
        return f"({job.waiting.reason}, until {job.waiting.until.astimezone():%T})" if job.waiting else ""
    if job.status == "running":
        return f"({job.progress.pieces_done}/{job.progress.pieces_total} pieces)"
    if job.status == "complete":
        return f"({_pairs({name: value for name, value in job.result.items() if name != 'kind'})})"
    return f"({job.error})" if job.status == "failed" else ""


def _pairs(fields: dict[str, object]) -> str:
    return ", ".join(f"{name}={str(value)[:120]}" for name, value in fields.items())
