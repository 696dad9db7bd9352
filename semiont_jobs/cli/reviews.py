"""The command `import`, and those under `reviews`."""

import textwrap
from pathlib import Path

import click

from semiont_jobs.cli import options
from semiont_jobs.cli.output import complain, counted, print_json, print_table, shortened
from semiont_jobs.workflows.documents import named_resources, open_library


@click.command("import")
@click.argument("file", type=Path)
@click.option(
    "--format",
    "form",
    type=click.Choice(["jsonl", "label-studio", "w3c"], case_sensitive=False),
    help="By default, what the file looks like.",
)
@click.option("--replace", is_flag=True, help="Decide the marks on which other people differ.")
@options.reviewer
@options.project
def import_reviews(file: Path, form: str | None, replace: bool, by: str | None, project: str) -> None:
    """Take a corrected export, or labelled documents, as reviews."""
    from semiont_jobs.reviews.importing import import_file

    library, user = open_library(), options.login_name()
    report = import_file(
        library.reviews, library.adder(project), file, form=form, by=by, user=user, replace=replace
    )
    for note in report.notes:
        complain(note, "note")
    for warning in report.warnings:
        complain(warning, "warning")
    new = f" ({report.new_documents:,} new)" if report.new_documents else ""
    click.echo(f"{counted(report.documents, 'document')}{new}: {report.outcome}")


@click.group()
def reviews() -> None:
    """See what to review next and what people decided, and undo it."""


@reviews.command("list")
@click.argument("targets", nargs=-1, metavar="[PATH|ID]...")
@click.option("--disputed", is_flag=True, help="Only those of marks on which people differ.")
@options.project
@options.as_json
def list_reviews(targets: tuple[str, ...], disputed: bool, project: str, as_json: bool) -> None:
    """List the reviews of documents in all their versions, or else of the project, oldest first."""
    from semiont_jobs.reviews import listing

    library = open_library()
    named = named_resources(library, targets, project, all_versions=True) or library.resources(project)
    found = listing.list_reviews(library.reviews, project, named, with_corrections=not targets)
    if disputed:
        found = listing.by_mark(one for one in found if "disputed" in one)
    if as_json:
        return print_json(found)
    return print_table(listing.HEADINGS, [*map(listing.as_row, found)])


@reviews.command("queue")
@click.option("--limit", type=click.IntRange(0), default=20, show_default=True, help="0 lists all.")
@options.project
@options.as_json
def show_queue(limit: int, project: str, as_json: bool) -> None:
    """List the documents that are not done, those that the model is least sure of first."""
    from semiont_jobs.exports.html.names import relative_names
    from semiont_jobs.workflows.review_queue import listed, review_queue

    library = open_library()
    if project != "default":
        library.projects.get(project)
    current = [one for one in reversed(library.resources(project)) if one.is_current]
    queue = review_queue(library, project, current)
    found = [listed(library, one) for one in queue[: limit or None]]
    if as_json:
        return print_json(found)
    if not found:
        return click.echo("No document is left to review.")
    names, rows = relative_names(one["name"] for one in found), []
    for one in found:
        marks = (
            f"{shortened(mark['quote'])} ({mark['type']} {mark['confidence']:.2f})" for mark in one["marks"]
        )
        rows.append(
            [names[one["name"]], "" if one["doubt"] is None else f"{one['doubt']:.0%}", ", ".join(marks)]
        )
    print_table(["Document", "Doubt", "Least sure marks"], rows)
    if len(found) < len(queue):
        complain(f"these are {len(found):,} of {len(queue):,} documents; a higher --limit shows more", "note")
    if queue[0].doubt is None:
        complain(
            "no mark has a confidence, so the newest come first. Local and trained models give one", "note"
        )
    return None


@reviews.command()
@click.argument("ids", nargs=-1, required=True, metavar="ID...")
@options.reviewer
@options.project
def undo(ids: tuple[str, ...], by: str | None, project: str) -> None:
    """Undo reviews. Undoing an import's `done` undoes all that it did to that document."""
    library = open_library()
    for review_id in ids:
        undone = library.reviews.undo(review_id.strip(), by=by or options.login_name(), project=project)
        click.echo(f"undid {counted(len(undone), 'review')}")


@reviews.command()
@click.argument("targets", nargs=-1, required=True, metavar="PATH|ID...")
@options.reviewer
@options.project
def done(targets: tuple[str, ...], by: str | None, project: str) -> None:
    """Mark documents as done, which accepts every mark that is not yet reviewed."""
    from semiont_jobs.reviews.listing import disputes_warning

    library = open_library()
    for resource in (named := named_resources(library, targets, project)):
        library.review(resource.id, "done", by=by or options.login_name())
    progress = library.reviews.progress(project)
    if count := sum(progress[one.id].disputed for one in named if one.id in progress):
        complain(disputes_warning(count), "warning")
    left = [
        one
        for one in named
        if progress.get(one.id) and progress[one.id].open_fields and not progress[one.id].is_done
    ]
    for one in left:
        names = ", ".join(progress[one.id].open_fields)
        complain(f"{one.name} is not done until somebody chooses the value of {names}", "warning")
    click.echo(f"{counted(len(named) - len(left), 'document')} done")


@reviews.command("agreement")
@options.project
@options.as_json
def show_agreement(project: str, as_json: bool) -> None:
    """Give the F1 between each pair of reviewers, for each type."""
    from semiont_jobs.reviews.agreement import HEADINGS, METHOD, agreements

    found, warnings = agreements(open_library().reviews, project)
    for warning in warnings:
        complain(warning, "warning")
    if as_json:
        return print_json([one.wire() for one in found])
    if not found:
        return click.echo("No two reviewers have finished or imported the same document.")
    print_table(HEADINGS, [one.as_row() for one in found])
    return click.echo(f"\n{textwrap.fill(METHOD, 100)}")
