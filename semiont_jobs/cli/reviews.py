"""`import` and `reviews`."""

from pathlib import Path

import click

from semiont_jobs.cli import options
from semiont_jobs.cli.output import complain, counted, print_json, print_table


@click.command("import")
@click.argument("file", type=Path)
@click.option(
    "--format",
    "form",
    type=click.Choice(["jsonl", "label-studio", "w3c"], case_sensitive=False),
    help="By default, what the file looks like.",
)
@options.reviewer
@options.project
def import_reviews(file: Path, form: str | None, by: str | None, project: str) -> None:
    """Take a corrected export, or labelled documents, as reviews."""
    from semiont_jobs.reviews.review import STATES
    from semiont_jobs.workflows.documents import open_library
    from semiont_jobs.workflows.importing import import_file

    report = import_file(open_library(), file, project=project, form=form, by=by, user=options.login_name())
    for note in report.notes:
        complain(note, "note")
    new = f" ({report.new_documents:,} new)" if report.new_documents else ""
    outcome = ", ".join(f"{report.actions[action]:,} {state}" for action, state in STATES.items())
    click.echo(f"{counted(report.documents, 'document')}{new}: {outcome if report.actions else 'no change'}")


@click.group()
def reviews() -> None:
    """Look at what people decided, and undo it."""


@reviews.command("list")
@click.argument("targets", nargs=-1, metavar="[PATH|ID]...")
@options.project
@options.as_json
def list_reviews(targets: tuple[str, ...], project: str, as_json: bool) -> None:
    """List the reviews of documents in all their versions, or else of the project, oldest first."""
    from semiont_jobs.workflows.documents import open_library
    from semiont_jobs.workflows.reviews import list_reviews

    found = list_reviews(open_library(), targets, project)
    if as_json:
        return print_json(found)
    rows = []
    for one in found:
        marks = (one[side] for side in ("old", "new") if side in one)
        what = " → ".join(
            f"{mark['type']} {mark.get('quote', '')!r:.60} at {mark['start']}" for mark in marks
        )
        what = what or "; ".join(one.get("details", {}).get("names", ()))
        action = one["action"] + " (undone)" * ("undoneAt" in one)
        rows.append([one["id"], one["at"][:16], one["by"], action, one.get("document", ""), what])
    return print_table(["Review", "At (UTC)", "By", "Action", "Document", "Mark"], rows)


@reviews.command()
@click.argument("ids", nargs=-1, required=True, metavar="ID...")
@options.reviewer
@options.project
def undo(ids: tuple[str, ...], by: str | None, project: str) -> None:
    """Undo reviews. Undoing an import's `done` undoes all that it did to that document."""
    from semiont_jobs.workflows.documents import open_library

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
    from semiont_jobs.workflows.documents import named_resources, open_library

    library = open_library()
    for resource in (named := named_resources(library, targets, project)):
        library.review(resource.id, "done", by=by or options.login_name())
    click.echo(f"{counted(len(named), 'document')} done")
