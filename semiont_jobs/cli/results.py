"""The commands `results list` and `results drop`."""

from typing import TYPE_CHECKING

import click

from semiont_jobs.cli import options
from semiont_jobs.cli.output import counted, one_line, print_json, print_table
from semiont_jobs.errors import InputError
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
    from semiont_jobs.workflows.results import listed, named, results_in

    library = open_library()
    resources, unread = named(library, targets, project)
    rows = [*listed(resources, results_in(library, project, {one.id for one in resources}), unread)]
    if as_json:
        return print_json(rows)
    shown = [[row["name"], row["type"] or "", row["state"], row["model"] or "", _remark(row)] for row in rows]
    return print_table(["Document", "Type", "State", "Model", ""], shown)


@results.command()
@click.argument("targets", nargs=-1, metavar="[PATH|ID]...")
@click.option("--entities", metavar="A,B", required=True, help="The types, as `results list` shows them.")
@options.project
def drop(targets: tuple[str, ...], entities: str, project: str) -> None:
    """Take types out of the current results. Asking for one again brings it back, with its reviews."""
    from semiont_jobs.workflows.export import type_names
    from semiont_jobs.workflows.results import named, results_in

    library, types = open_library(), type_names(entities) or {}
    # So that no type comes back with a missing file.
    resources, _ = named(library, targets, project, missing=True)
    known = results_in(library, project, {one.id for one in resources})
    asked = {one.type.casefold() for resource in resources for one in known.get(resource.id, ())}
    if unknown := [name for key, name in types.items() if key not in asked]:
        raise InputError(f"no document has a result for {', '.join(unknown)}; `results list` shows the types")
    documents = {one.resource_id for one in library.results.drop([one.id for one in resources], types)}
    click.echo(one_line(f"Dropped {', '.join(types.values())} from {counted(len(documents), 'document')}."))


def _remark(row: "JsonObject") -> str:
    earlier = ["an earlier result is current"] if row["currentJobId"] not in (None, row["jobId"]) else []
    return "; ".join([*(warning["message"].rstrip(".") for warning in row["warnings"]), *earlier])
