"""The command `export`."""

from pathlib import Path
from typing import TYPE_CHECKING

import click

from semiont_jobs.cli import options
from semiont_jobs.cli.output import complain, print_parts
from semiont_jobs.exports.formats import FORMATS
from semiont_jobs.workflows.documents import open_library

if TYPE_CHECKING:
    from semiont_jobs.workflows.export import Export
    from semiont_jobs.workflows.own_export import OwnExport


@click.command()
@click.argument("targets", nargs=-1, metavar="[PATH|ID]...")
@click.option(
    "--format", "form", type=click.Choice([*FORMATS], case_sensitive=False), default="w3c", show_default=True
)
@click.option(
    "--output",
    "-o",
    "out",
    metavar="OUT",
    help="For the HTML of several documents, a folder. A table may be NAME.xlsx.",
)
@click.option("--all", "every", is_flag=True, help="Every complete job, and not only the current results.")
@click.option("--entities", metavar="A,B", help="Only these entity types.")
@click.option("--reviewed", is_flag=True, help="Only documents that were imported or marked as done.")
@click.option("--missing", is_flag=True, help="Also documents that are gone from their folder or container.")
@options.project
def export(
    targets: tuple[str, ...],
    form: str,
    out: str | None,
    every: bool,
    entities: str | None,
    reviewed: bool,
    missing: bool,
    project: str,
) -> None:
    """Export the annotations of files, folders or resources, or else of the whole project, as reviewed."""
    from semiont_jobs.exports.writing import check_output
    from semiont_jobs.settings import load_settings
    from semiont_jobs.workflows.export import Export, type_names
    from semiont_jobs.workflows.own_export import OwnExport
    from semiont_jobs.workflows.results import named

    output, is_folder = Path(out) if out else None, not targets or (out or "").endswith("/")
    if form == "table" and (out or "").lower().endswith(".xlsx"):
        form = "table-xlsx"
    elif form == "table" and (out or "").lower().endswith((".xls", ".xlsm", ".xlsb", ".ods")):
        raise click.UsageError("a table is written as CSV or XLSX: let its name end in .csv or .xlsx")
    elif form == "table-xlsx" and not output:
        raise click.UsageError("a workbook needs a file: add -o table.xlsx")
    is_table = FORMATS[form].is_table
    if (settings := load_settings()).has_own_kb:
        if reviewed or missing or FORMATS[form].of_entities or project != "default":
            raise click.UsageError("--reviewed, --missing, --project and --format entities need the library")
        if is_table:
            raise click.UsageError("the table needs the library, which knows why a cell is empty. Use csv")
        if output:
            check_output(output, targets)
        return _write(OwnExport(settings, targets, type_names(entities)), form, output, is_folder=is_folder)
    library = open_library()
    resources, unread = named(library, targets, project, missing=missing)
    if output:
        check_output(output, [one.name for one in resources])
    types = type_names(entities)
    chosen = Export(
        library, resources, unread, every=every, types=types, only_reviewed=reviewed, as_table=is_table
    )
    chosen.check_any("named" if targets else f"in the project {project!r}")
    return _write(chosen, form, output, is_folder=is_folder)


def _write(chosen: "Export | OwnExport", form: str, output: Path | None, *, is_folder: bool) -> None:
    from semiont_jobs.exports.writing import write_file, write_pages

    if form == "html" and (output or chosen.count > 1):
        place, several = output or Path("annotations"), chosen.count > 1 or is_folder
        written = write_pages(place, chosen.documents(), several=several, files=lambda: chosen.files)
        complain(f"wrote {written}", "note")
    elif output:
        write_file(output, chosen.data(form))
    else:
        print_parts(chosen.parts(form))
    if form == "label-studio" and output and output.is_file() and not output.is_symlink():
        config = output.with_name(f"{output.stem}.config.xml")
        write_file(config, chosen.data("label-studio-config"))
        complain(f"wrote {config}. Make it the project's labelling config before you import tasks", "note")
    elif form == "label-studio":
        complain("the project's labelling config comes from --format label-studio-config", "note")
    for kind, messages in ("note", chosen.notes), ("warning", chosen.warnings):
        for message in dict.fromkeys(messages):
            complain(message, kind)
