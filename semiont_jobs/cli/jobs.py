"""`jobs`: looking at the job records, and changing them."""

import itertools
import json
import re
import textwrap
from collections.abc import Callable, Iterator
from typing import TYPE_CHECKING, Any

import click

from semiont_jobs.cli import options
from semiont_jobs.cli.output import (
    complain,
    counted,
    harmless,
    one_line,
    print_facts,
    print_json,
    print_table,
)
from semiont_jobs.workflows.documents import open_library

if TYPE_CHECKING:
    from semiont_jobs.jobs.states import Job
    from semiont_jobs.transport.app import JobQueue

everything = click.option("--all", "is_all", is_flag=True, help="Every job that this applies to.")


@click.group()
def jobs() -> None:
    """Look at jobs, and cancel, retry or purge them."""


@jobs.command("list")
@options.selection
@click.option("--limit", type=click.IntRange(0), default=100, show_default=True, help="0 lists all.")
@options.as_json
def list_jobs(limit: int, as_json: bool, **filters: Any) -> None:
    """List jobs, newest first."""
    found = itertools.islice(_selected(**filters), limit or None)
    if as_json:
        print_json([*map(_fields, found)])
    else:
        rows = [
            (j.id, j.metadata.type, j.status, f"{j.metadata.created.astimezone():%F %T}", _summary(j))
            for j in found
        ]
        print_table(["Job", "Type", "Status", "Created", ""], rows)


@jobs.command()
@options.selection
@everything
@options.dry_run
@options.as_json
def cancel(**given: Any) -> int:
    """Cancel pending and running jobs. What they have committed stays."""
    from semiont_jobs.cli.progress import leave_batches
    from semiont_jobs.transport.app import app

    status = _change(
        "cancel", ("pending", "running", "stopped"), lambda queue, job_id: queue.cancel(job_id), **given
    )
    if not given["dry_run"]:
        leave_batches(app)
    return status


@jobs.command()
@options.selection
@everything
@click.option("--model", help="Go on with this model.")
@click.option("--max-cost", type=click.FloatRange(0), metavar="DOLLARS", help="A new cap.")
@click.option("--detach", is_flag=True, help="On the embedded broker, leave the jobs to a worker.")
@options.dry_run
@options.as_json
def retry(model: str | None, max_cost: float | None, detach: bool, **given: Any) -> int:
    """Resume failed and cancelled jobs, and those of a stopped command, from their checkpoints."""
    from semiont_jobs.cli.progress import Submitted
    from semiont_jobs.cli.running import report
    from semiont_jobs.tasks import app

    run_here = not (detach or app.settings.broker_url)
    submitted = Submitted(app, run_here=run_here)

    def resume(queue: "JobQueue", job_id: str) -> bool:
        command = app.records.commands.enter() if run_here else None
        is_retried = submitted.with_room(
            lambda: queue.retry(job_id, model=model, max_cost=max_cost, command=command)
        )
        submitted.names[job_id] = job_id
        return is_retried

    status = _change("retry", ("failed", "cancelled", "stopped"), resume, **given)
    if not run_here:
        return status
    return max([status, *(int(not report(job)) for job in submitted.finish())])


@jobs.command()
@options.selection
@everything
@options.dry_run
@options.as_json
def purge(**given: Any) -> int:
    """Delete the records of ended jobs. Their annotations stay."""
    ended = ("complete", "failed", "cancelled", "skipped")
    return _change("purge", ended, lambda queue, job_id: queue.purge(job_id), **given)


def _selected(project: str | None, **filters: Any) -> Iterator["Job"]:
    from semiont_jobs.jobs.selection import Selection
    from semiont_jobs.transport.app import app

    if project is None:
        return Selection(**filters).jobs(app.records)
    from semiont_jobs.workflows.access import jobs_of

    library = open_library()
    for job_id in filters["ids"]:
        if not any(jobs_of(library, project, Selection([job_id]))):
            raise click.UsageError(f"job {job_id} is not in the project {project!r}")
    return jobs_of(library, library.projects.get(project).name, Selection(**filters))


def _change(
    verb: str,
    statuses: tuple[str, ...],
    change: Callable[["JobQueue", str], bool],
    *,
    is_all: bool,
    dry_run: bool,
    as_json: bool,
    **filters: Any,
) -> int:
    from semiont_jobs.transport.app import app

    if all(given in (None, ()) for given in filters.values()) and not (is_all or dry_run):
        raise click.UsageError(f"say which jobs to {verb}: ids, a filter such as --status, or --all")
    found = {job.id: "stopped" if app.records.is_stopped(job) else job.status for job in _selected(**filters)}
    changed = [
        one for one in reversed(found) if found[one] in statuses and (dry_run or change(app.job_queue, one))
    ]
    if as_json:
        print_json(changed)
    else:
        click.echo("".join(f"{job_id}\n" for job_id in changed), nl=False)
    done = {"cancel": "Cancelled", "retry": "Retried", "purge": "Purged"}[verb]
    click.echo(f"{f'Would {verb}' if dry_run else done} {counted(len(changed), 'job')}.", err=True)
    left = [one for one in found if found[one] not in statuses] if filters["ids"] else []
    for job_id in left:
        complain(f"cannot {verb} job {job_id}: it is {found[job_id]}")
    return int(bool(left))


@jobs.command()
@click.argument("job_id", metavar="[ID]", required=False)
@click.option("--limit", type=click.IntRange(0), default=100, show_default=True, help="0 lists all.")
@options.as_json
def audit(job_id: str | None, limit: int, as_json: bool) -> None:
    """Show who had what done. The library keeps this after the records have expired."""
    entries = open_library().audit(job_id, limit=limit or None)
    if as_json:
        return print_json(entries)
    rows = [
        (e["at"][:19], e["action"], e["jobId"] or e["project"], e.get("userId", ""), e.get("error", ""))
        for e in entries
    ]
    return print_table(["Time (UTC)", "Action", "Job or project", "User", ""], rows)


@jobs.command()
@click.argument("job_id", metavar="ID")
@options.as_json
def show(job_id: str, as_json: bool) -> None:
    """Show one job, with its history."""
    from semiont_jobs.jobs.selection import Selection
    from semiont_jobs.jobs.types.common import warnings_of
    from semiont_jobs.transport.app import app

    [job] = Selection([job_id]).jobs(app.records)
    if as_json:
        return print_json(_fields(job))
    failure, metadata = job.last_failure, job.metadata
    facts = {
        "Job": job.id,
        "Type": metadata.type,
        "Status": f"{job.status}  {_summary(job)}",
        "User": metadata.user_id,
        "Params": _pairs(job.params),
        "Retried on": job.retry_model,
        "Attempts": f"{job.attempts}, with {metadata.retry_count} of {metadata.max_retries} retries spent",
        "Usage": str(job.usage),
        "Completed": ", ".join(metadata.completed_units),
        "Last error": failure and f"[{failure.failure_class}] {failure.error} {failure.detail or ''}",
    }
    warnings = warnings_of(job.result) if job.status == "complete" else ()
    print_facts([*facts.items(), *(("Warning", one.message) for one in warnings)])
    click.echo()
    events = [
        (f"{event.at.astimezone():%F %T}", event.name, _pairs(_event_details(event.data)))
        for event in job.history
    ]
    return print_table(["Time", "Event", ""], events)


@jobs.command()
@click.argument("job_id", metavar="ID")
@options.as_json
def calls(job_id: str, as_json: bool) -> None:
    """Show what a job with --keep-calls sent, what came back, and what became of each quote."""
    from semiont_jobs.inference.kept_call import KeptCall
    from semiont_jobs.workflows.calls import kept_calls

    kept, note = kept_calls(job_id.strip())
    if as_json:
        # In ASCII, so that no character of a document or a model can steer the terminal.
        click.echo(json.dumps(kept, indent=2))
    first_in: dict[tuple[str, str], int] = {}
    for number, call in enumerate(map(KeptCall.model_validate, () if as_json else kept), 1):
        stop = f" (stop: {call.stop})" if call.stop else ""
        click.secho(one_line(f"Call {number}: {call.purpose}, {call.model}: {call.outcome}{stop}"), bold=True)
        shared = {
            "Instructions": call.instructions,
            "Examples": "\n\n".join(f"{text}\n→ {answer}" for text, answer in call.examples),
            "Schema": json.dumps(call.answer_schema, ensure_ascii=False) if call.answer_schema else "",
        }
        for label, text in shared.items():
            if text and (first := first_in.setdefault((label, text), number)) < number:
                click.echo(f"{label}: as in call {first}")
            elif text:
                _print_block(label, text)
        _print_block("Text", call.text)
        if call.answer is not None:
            _print_block("Answer", call.answer)
        if rows := [
            (one.unit, one.quote, one.fate, " ".join(f"{start}-{end}" for start, end in one.spans))
            for one in call.quotes
        ]:
            print_table(["Type", "Quote", "Fate", "Spans"], rows)
        click.echo()
    if note:
        complain(note, "note")


def _print_block(label: str, text: str) -> None:
    """Print a text behind a margin, so that no line of it can pass for one of ours."""
    lines = re.sub(r"\r\n?", "\n", harmless(text))
    click.echo(f"{label}:\n{textwrap.indent(lines, '  | ', lambda line: True)}")


def _fields(job: "Job") -> dict[str, Any]:
    from semiont_jobs.transport.app import app

    return job.wire() | ({"stopped": True} if app.records.is_stopped(job) else {})


def _summary(job: "Job") -> str:
    from semiont_jobs.coordination.commands import STOPPED
    from semiont_jobs.jobs.types.common import warnings_of
    from semiont_jobs.transport.app import app

    if app.records.is_stopped(job):
        return f"({STOPPED})"
    if job.status == "pending" and job.waiting:
        until = "" if job.checkpoint.awaited else f", until {job.waiting.until.astimezone():%T}"
        return f"({job.waiting.reason}{until})"
    if job.status == "running":
        return f"({job.progress.pieces_done}/{job.progress.pieces_total} pieces)"
    if job.status == "complete":
        shown = {
            name: value for name, value in job.result.items() if name not in ("kind", "types", "overall")
        }
        codes = " ".join(one.code for one in warnings_of(job.result))
        return f"({_pairs(shown | {'warnings': codes} if codes else shown)})"
    return f"({job.error})" if job.status == "failed" else ""


def _event_details(data: dict[str, Any]) -> dict[str, object]:
    """Return an event's data, less what `jobs show` prints above the history."""
    if "progress" in data:
        return {"percentage": data["progress"]["percentage"]}
    return {
        name: value for name, value in data.items() if name not in ("result", "usage", "newUsage", "identity")
    }


def _pairs(fields: dict[str, object]) -> str:
    return ", ".join(f"{name}={str(value)[:120]}" for name, value in fields.items())
