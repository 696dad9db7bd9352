"""The commands `results list` and `results drop`."""

from typing import TYPE_CHECKING

import click

from semiont_jobs.cli import options
from semiont_jobs.cli.output import complain, counted, one_line, print_json, print_table
from semiont_jobs.workflows.documents import open_library

if TYPE_CHECKING:
    from semiont_jobs.wire import JsonObject


@click.group()
def results() -> None:
    """See what was asked of each document and what came of it."""


@results.command("list")
@click.argument("targets", nargs=-1, metavar="[PATH|ID]...")
@options.project
@options.as_json
def list_results(targets: tuple[str, ...], project: str, as_json: bool) -> None:
    """List the last thing asked of each document, type by type, and the files that were not read."""
    from semiont_jobs.exports.html.names import relative_names
    from semiont_jobs.workflows.results import edited_since, listed, named, results_in

    library = open_library()
    resources, unread = named(library, targets, project)
    rows = [*listed(resources, results_in(library, project, {one.id for one in resources}), unread)]
    names = relative_names(row["name"] for row in rows)
    if as_json:
        print_json(rows)
    else:
        table = [
            [names[row["name"]], row["type"] or "", row["state"], row["model"] or "", _remark(row, names)]
            for row in rows
        ]
        print_table(["Document", "Type", "State", "Model", "Notes"], table)
    outdated = library.results.only_in_earlier_versions(project)
    for one in resources:
        if one.id in outdated:
            complain(f"{names.get(one.name, one.name)}: {edited_since(outdated[one.id])}", "note")


@results.command()
@click.argument("targets", nargs=-1, metavar="[PATH|ID]...")
@click.option("--entities", metavar="A,B", help="The types, as `results list` shows them.")
@click.option("--fields", metavar="A,B", help="The fields.")
@options.project
def drop(targets: tuple[str, ...], entities: str | None, fields: str | None, project: str) -> None:
    """Take types or fields out of the results. Asking for one again brings it back, with its reviews."""
    from semiont_jobs.documents.results import FIELDS
    from semiont_jobs.workflows.export import type_names
    from semiont_jobs.workflows.results import named, results_in

    if entities is None and fields is None:
        raise click.UsageError("say what to drop: --entities or --fields")
    library, types, columns = open_library(), type_names(entities) or {}, type_names(fields) or {}
    # So that no type comes back with a missing file.
    resources, _ = named(library, targets, project, missing=True)
    # So that no job that is yet to begin brings one back either.
    known = results_in(library, project, resource_ids := {one.id for one in resources})
    asked = [one for key in resource_ids for one in known.get(key, ())]
    only_fields = {one.key for one in asked} - {one.key for one in asked if one.job_type != FIELDS}
    # `results list` shows a field as a type, so --entities may name one that shares its name with no other.
    columns |= {key: types.pop(key) for key in types.keys() & only_fields}
    count = library.results.drop(sorted(resource_ids), types, columns)
    click.echo(
        one_line(f"Dropped {', '.join((types | columns).values())} from {counted(count, 'document')}.")
    )


def _remark(row: "JsonObject", names: dict[str, str]) -> str:
    earlier = ["an earlier result is current"] if row["currentJobId"] not in (None, row["jobId"]) else []
    return "; ".join(
        [
            *(
                warning["message"].replace(row["name"], names[row["name"]]).rstrip(".")
                for warning in row["warnings"]
            ),
            *earlier,
        ]
    )
