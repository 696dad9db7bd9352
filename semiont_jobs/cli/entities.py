"""The commands under `entities`."""

import json
import shlex
from collections.abc import Sequence
from itertools import groupby
from typing import TYPE_CHECKING

import click

from semiont_jobs.cli import options
from semiont_jobs.cli.output import (
    complain,
    counted,
    one_line,
    print_facts,
    print_json,
    print_parts,
    print_table,
)
from semiont_jobs.workflows.documents import open_library

if TYPE_CHECKING:
    from semiont_jobs.entities import Corrected, Entity, Ruled

_SHOWN_ALIASES = 3
_of_type = click.option(
    "--type", "entity_type", metavar="TYPE", help="The entity's present type, where several have that name."
)


@click.group()
def entities() -> None:
    """See who and what a project's documents mention, and correct that."""


@entities.command("list")
@click.option("--type", "entity_type", metavar="TYPE", help="Such as Person.")
@options.project
@options.as_json
def list_entities(entity_type: str | None, project: str, as_json: bool) -> None:
    """List the entities, the most mentioned first."""
    known = open_library().entities
    found = known.all(project, entity_type)
    if not found:
        types = ", ".join(sorted({one.type for one in known.all(project)}))
        hint = f" of that type. Its types: {types}" if types else ". Annotate its documents with --entities"
        complain(f"the project {project!r} has no entities{hint}", "note")
    if as_json:
        # One to a line, since indenting takes several times as long as all the rest.
        encode = json.JSONEncoder(ensure_ascii=False).encode
        lines = ",".join(f"\n  {encode(one._asdict())}" for one in found)
        return print_parts([f"[{lines}\n]\n" if found else "[]\n"])
    return _print_entities(found)


@entities.command("show")
@click.argument("name", metavar="NAME|ID")
@options.project
@options.as_json
def show_entity(name: str, project: str, as_json: bool) -> None:
    """Show an entity's aliases, documents and mentions, and what occurs with it."""
    shown = open_library().entities.show(project, name)
    entity = shown.entity
    if as_json:
        return print_json(shown.wire())
    total = f"{entity.mentions:,} in {counted(entity.documents, 'document')}"
    facts = {"name": entity.name, "id": entity.id, "type": entity.type, "aliases": "; ".join(entity.aliases)}
    print_facts([*facts.items(), ("mentions", total)])
    if shown.companions:
        click.echo()
        print_table(
            ["Occurs with", "Type", "Documents", "Nearby"],
            [(one.entity.name, one.entity.type, one.documents, one.nearby) for one in shown.companions],
        )
    by_document = groupby(shown.mentions, lambda one: (one.resource_id, one.document))
    for (_, document), own in by_document:
        lines = [f"  {one.start}-{one.end}  {one_line(one.sentence)}" for one in own]
        click.secho(f"\n{one_line(document)}: {counted(len(lines), 'mention')}", bold=True)
        click.echo("\n".join(lines))
    return None


@entities.command()
@click.argument("names", nargs=-1, required=True, metavar="NAME|ID NAME|ID...")
@options.reviewer
@options.project
@options.as_json
def merge(names: tuple[str, ...], by: str | None, project: str, as_json: bool) -> None:
    """Make one entity of several. It outlasts reruns."""
    _report(open_library().entities.merge(project, names, by=by or options.login_name()), project, as_json)


@entities.command()
@click.argument("name", metavar="NAME|ID")
@click.option("--from", "whole", metavar="NAME|ID", help="The entity, where several have that alias.")
@options.reviewer
@options.project
@options.as_json
def split(name: str, whole: str | None, by: str | None, project: str, as_json: bool) -> None:
    """Take a name out of its entity, or by its id a whole entity apart. It outlasts reruns."""
    made = open_library().entities.split(project, name, by=by or options.login_name(), entity=whole)
    _report(made, project, as_json)


@entities.command()
@click.argument("name", metavar="NAME|ID")
@_of_type
@options.reviewer
@options.project
@options.as_json
def reject(name: str, entity_type: str | None, by: str | None, project: str, as_json: bool) -> None:
    """Reject an entity in every document, later ones too. A decision on one mention outranks it."""
    made = open_library().entities.reject(project, name, by=by or options.login_name(), type=entity_type)
    _report_ruling(made, project, as_json)


@entities.command()
@click.argument("name", metavar="NAME|ID")
@click.argument("new_type", metavar="TYPE")
@_of_type
@options.reviewer
@options.project
@options.as_json
def retype(
    name: str, new_type: str, entity_type: str | None, by: str | None, project: str, as_json: bool
) -> None:
    """Change an entity's type in every document, later ones too. A decision on one mention outranks it."""
    known = open_library().entities
    made = known.retype(project, name, new_type, by=by or options.login_name(), type=entity_type)
    _report_ruling(made, project, as_json)


def _report_ruling(made: "Ruled", project: str, as_json: bool) -> None:
    facts = made.wire()
    if as_json:
        return print_json(facts)
    did = f"retyped as {facts['newType']}" if facts["newType"] else "rejected"
    reach = f"{counted(made.mentions, 'mention')} in {counted(made.documents, 'document')}"
    click.echo(one_line(f"{facts['name']} ({facts['type']}) is {did}: {reach}, and any that come later"))
    click.echo(one_line(f"it covers: {'; '.join(facts['aliases'])}"))
    if made.decided:
        click.echo(f"mentions that stay, because somebody accepted, added or changed them: {made.decided:,}")
    return _offer_undo(made.review.id, project)


def _report(made: "Corrected", project: str, as_json: bool) -> None:
    if as_json:
        return print_json(made.wire())
    _print_entities(made.entities)
    return _offer_undo(made.review.id, project)


def _offer_undo(review_id: str, project: str) -> None:
    where = f" --project {shlex.quote(project)}" if project != "default" else ""
    complain(f"to undo this: semiont-jobs reviews undo {review_id}{where}", "note")


def _print_entities(found: Sequence["Entity"]) -> None:
    def others(entity: "Entity") -> str:
        aliases = [one for one in entity.aliases if one != entity.name]
        more = len(aliases) - _SHOWN_ALIASES
        return "; ".join(aliases[:_SHOWN_ALIASES]) + (f"; and {more:,} more" if more > 0 else "")

    print_table(
        ["Entity", "Type", "Mentions", "Documents", "Name", "Also"],
        [(one.id, one.type, one.mentions, one.documents, one.name, others(one)) for one in found],
    )
