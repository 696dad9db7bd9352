"""The commands `annotate` and `add`."""

from collections import Counter
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from semiont_jobs.cli import options
from semiont_jobs.cli.output import (
    complain,
    complain_once,
    counted,
    one_line,
    print_parts,
    print_table,
    shortened,
)
from semiont_jobs.errors import SkippedError

if TYPE_CHECKING:
    from semiont_jobs.exports.table import TableCell
    from semiont_jobs.knowledge.annotated import Annotated

FEW = 5
"""The most documents whose annotations are printed. Of more, only the counts are."""


@click.command()
@click.argument("file", nargs=-1, required=True, metavar="PATH...")
@options.project
@options.reading
@options.source_language
def add(file: tuple[str, ...], project: str, **given: Any) -> int:
    """Add files and folders to the library, and print the id of each document."""
    from semiont_jobs.cli.files import add_files, close_account

    account = add_files(file, project, options.take_reading(given))
    click.echo("".join(f"{resource_id}\n" for resource_id in account.names), nl=False)
    return close_account(account)


@click.command()
@click.argument("paths", nargs=-1, required=True, metavar="PATH...")
@options.entities
@options.fields
@click.option("--highlights", is_flag=True, help="Mark what a reader should not miss.")
@click.option("--comments", is_flag=True, help="Comment where a reader needs background.")
@click.option("--assessments", is_flag=True, help="Say how well the claims hold up.")
@click.option(
    "--tags", metavar="SCHEMA", help="Tag the structure: irac, imrad, toulmin, or a TOML or JSON file."
)
@click.option("--categories", metavar="A,B", help="Only these categories of the schema.")
@click.option("--density", type=float, help="Highlights, comments or assessments for every 2,000 words.")
@click.option(
    "--tone",
    multiple=True,
    help=(
        "Comments: scholarly, explanatory, conversational, technical. Assessments: analytical, critical, "
        "balanced, constructive. Repeat it for both."
    ),
)
@click.option("--html", metavar="OUT", help="Write a page; for several documents, a folder of them.")
@options.as_json
@options.project
@options.reading
@options.work_options()
@options.keep_calls
def annotate(paths: tuple[str, ...], html: str | None, as_json: bool, project: str, **given: Any) -> int:
    """Annotate files and folders. Run again, it resumes unfinished work and repeats none."""
    from semiont_jobs.cli.annotate_params import params_by_job_type
    from semiont_jobs.cli.files import add_files, close_account
    from semiont_jobs.cli.running import Runner, point_to_calls
    from semiont_jobs.documents.results import FIELDS
    from semiont_jobs.exports.table import row_of
    from semiont_jobs.exports.writers import as_stored
    from semiont_jobs.exports.writing import check_pages, has_pages
    from semiont_jobs.workflows.export import gather
    from semiont_jobs.workflows.run_pages import write_run

    runner, reading = Runner.taken_from(given), options.take_reading(given)
    wanted = {
        job_type: runner.prepare(job_type, params) for job_type, params in params_by_job_type(**given).items()
    }
    if html:
        if runner.detach:
            raise click.UsageError(
                "--html needs the result, which --detach does not wait for. Use `export` later."
            )
        check_pages(Path(html), paths)
    library, account = runner.library, add_files(paths, project, reading, runner.preview)
    several = len(account.names) > 1 or (html or "").endswith("/")
    if html:
        check_pages(Path(html), several=several)
    requests = (
        (runner.job(job_type, {**params, "resourceId": resource_id}), path)
        for resource_id, path in account.names.items()
        for job_type, params in wanted.items()
    )
    ended = runner.run(requests, as_json, skips_current=True)
    if ended is None:
        return close_account(account)
    account.note_outcomes(ended)
    complete: dict[str, list[str]] = {}
    for job in ended:
        if not job.problem:
            complete.setdefault(job.resource_id, []).append(job.id)

    annotated = len(complete)

    def gathered() -> Iterator["Annotated"]:
        """Yield the documents one at a time, so that a folder's annotations need not fit in memory."""
        for resource_id, job_ids in [*complete.items()]:
            try:
                yield (one := gather(library, resource_id, job_ids, with_entities=False))
                if one.unmoved_warning:
                    complain_once(one.unmoved_warning, "warning")
            except SkippedError as withheld:
                complain(f"{account.names[resource_id]}: {withheld}")
                del complete[resource_id]

    if as_json:
        print_parts(as_stored(gathered()))
    else:
        statuses = {one["name"]: Counter[str]() for one in wanted.get(FIELDS, {}).get("fields", ())}
        for one in gathered():
            path, row, is_few = account.names[one.resource_id], row_of(one), len(account.names) <= FEW
            if wanted.keys() != {FIELDS}:
                _print(path, one, in_full=is_few)
            if statuses and is_few:
                _print_cells(path, [*map(row.cell, statuses)])
            for name, counts in statuses.items():
                counts[row.cell(name).status] += 1
        if statuses and len(account.names) > FEW:
            _print_statuses(statuses, sum(not one.is_hidden for one in account.entries()))
    if html:
        if written := write_run(Path(html), library, project, account, ended, several=several):
            complain(f"wrote {written}", "note")
        elif has_pages(Path(html)):
            complain(f"{html} is left as it was, since no job is complete", "note")
    if given["keep_calls"]:
        point_to_calls(ended)
    runner.summarise(ended)
    has_failed = len(complete) < annotated or any(job.has_failed for job in ended)
    return max(close_account(account), int(has_failed))


def _print(path: str, annotated: "Annotated", *, in_full: bool) -> None:
    spans, document = [one for one in annotated.spans if not one.is_field], annotated.document
    click.echo(f"{one_line(path)}: {counted(len(spans), 'annotation')}")
    if not (in_full and spans):
        return
    place, has_notes = document.place_at(spans[0].start), any(marked.remark for marked in spans)
    rows = (
        [
            *((document.place_at(marked.start) or place)[1:] if place else [marked.start, marked.end]),
            marked.label,
            shortened(document.text[marked.start : marked.end]),
            *([marked.remark] if has_notes else []),
        ]
        for marked in spans
    )
    where = [place[0].capitalize()] if place else ["Start", "End"]
    print_table([*where, "Type", "Text", *["Note"] * has_notes], rows)


def _print_cells(path: str, cells: list["TableCell"]) -> None:
    found = sum(one.status == "found" for one in cells)
    click.echo(f"{one_line(path)}: {found:,} of {counted(len(cells), 'field')} found")
    rows = (
        [cell.field, cell.status, *map(shortened, said)]
        for cell in cells
        for said in [(one.value, one.words) for one in cell.evidence] or [("", "")]
    )
    print_table(["Field", "Status", "Value", "Quote"], rows)


def _print_statuses(statuses: Mapping[str, Counter[str]], files: int) -> None:
    """Print how many files have each status. One that gave no result counts as not read."""
    read = ("found", "not-stated", "conflict", "unsupported")
    counts = {name: [own[one] for one in read] for name, own in statuses.items()}
    print_table(
        ["Field", *read, "not-read"], ([name, *own, files - sum(own)] for name, own in counts.items())
    )
    complain("for the values, run `semiont-jobs export --format table -o table.xlsx` on this project", "note")
