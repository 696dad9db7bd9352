"""The commands `annotate` and `add`."""

from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from semiont_jobs.cli import options
from semiont_jobs.cli.output import complain, complain_once, counted, one_line, print_parts, print_table
from semiont_jobs.errors import SkippedError

if TYPE_CHECKING:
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
        for one in gathered():
            _print(account.names[one.resource_id], one, in_full=len(account.names) <= FEW)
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
    spans, document = annotated.spans, annotated.document
    click.echo(f"{one_line(path)}: {counted(len(spans), 'annotation')}")
    if not (in_full and spans):
        return
    place, has_notes = document.place_at(spans[0].start), any(marked.remark for marked in spans)
    rows = (
        [
            *((document.place_at(marked.start) or place)[1:] if place else [marked.start, marked.end]),
            marked.label,
            _shortened(document.text[marked.start : marked.end]),
            *([marked.remark] if has_notes else []),
        ]
        for marked in spans
    )
    where = [place[0].capitalize()] if place else ["Start", "End"]
    print_table([*where, "Type", "Text", *["Note"] * has_notes], rows)


def _shortened(quote: str) -> str:
    return quote if len(quote) <= 80 else f"{quote[:79]}…"
