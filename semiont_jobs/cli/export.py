"""`export`."""

from pathlib import Path

import click

from semiont_jobs.cli import options
from semiont_jobs.cli.output import complain, counted, print_parts
from semiont_jobs.errors import InputError

FORMATS = click.Choice(["w3c", "html", "csv", "jsonl", "label-studio"], case_sensitive=False)
NOTED = {"comment-annotation", "assessment-annotation"}


@click.command()
@click.argument("targets", nargs=-1, metavar="[PATH|ID]...")
@click.option("--format", "form", type=FORMATS, default="w3c", show_default=True)
@click.option("--output", "-o", type=Path, metavar="OUT", help="For the HTML of several documents, a folder.")
@click.option(
    "--all", "every", is_flag=True, help="Every complete job, and not only the latest of each type."
)
@options.project
def export(targets: tuple[str, ...], form: str, output: Path | None, every: bool, project: str) -> None:
    """Export the annotations of files, folders or resources, or else of the whole project."""
    from semiont_jobs.formats import exports
    from semiont_jobs.formats.annotated import FileEntry
    from semiont_jobs.formats.writing import check_output, write_file, write_pages
    from semiont_jobs.workflows.documents import named_resources, open_library
    from semiont_jobs.workflows.export import attribute_names, exportable, gather

    library = open_library()
    named = (
        named_resources(library, targets, project)
        if targets
        else [one for one in library.resources(project) if not one.superseded_by]
    )
    if output:
        check_output(output, [one.name for one in named])
    jobs = exportable(library, named, every=every)
    if not jobs:
        raise InputError(
            f"no document {'named' if targets else f'in the project {project!r}'} has a complete "
            "annotation job to export"
        )
    if left := len(named) - len(jobs):
        complain(f"left out {counted(left, 'document')} with no complete job, or in quarantine", "note")
    documents = (gather(library, resource_id, chosen) for resource_id, chosen in jobs.items())

    if form == "html" and (output or len(jobs) > 1):
        out, files = output or Path("annotations"), [FileEntry(one.name, "read", "", one.id) for one in named]
        written = write_pages(out, documents, several=len(jobs) > 1 or not targets, files=lambda: files)
        return complain(f"wrote {written}", "note")
    has_notes = any(NOTED & {*chosen.values()} for chosen in jobs.values())
    attributes = attribute_names(library, jobs) if form == "csv" else []
    parts = exports.export(form, documents, with_notes=has_notes, attributes=attributes)
    return (
        write_file(output, (part.encode(errors="replace") for part in parts))
        if output
        else print_parts(parts)
    )
