"""`resources`, `projects` and `backup`."""

from collections import Counter
from dataclasses import asdict
from datetime import UTC, datetime, timedelta
from pathlib import Path

import click

from semiont_jobs.cli import options
from semiont_jobs.cli.output import (
    complain,
    counted,
    one_line,
    print_facts,
    print_fields,
    print_json,
    print_table,
)
from semiont_jobs.workflows.documents import named_resources, open_library


@click.group()
def resources() -> None:
    """Look at documents, and delete, quarantine, reject or release them."""


@resources.command("list")
@options.project
@click.option("--all", "is_all", is_flag=True, help="Superseded versions and missing documents too.")
@options.as_json
def list_resources(project: str, is_all: bool, as_json: bool) -> None:
    """List a project's resources."""
    found = [one for one in open_library().resources(project) if is_all or one.is_current]
    if as_json:
        return print_fields(found)
    return print_table(
        ["Resource", "Status", "Name", ""],
        [
            (one.id, one.status, one.name, "missing" if one.is_missing else one.last_error or "")
            for one in found
        ],
    )


@resources.command("show")
@click.argument("target", metavar="PATH|ID")
@options.project
@options.as_json
def show_resource(target: str, project: str, as_json: bool) -> None:
    """Show one resource."""
    from semiont_jobs.wire import camel

    for resource in named_resources(open_library(), [target], project, missing=True):
        facts = camel(asdict(resource))
        print_json(facts) if as_json else print_facts(facts.items())


@resources.command("delete")
@click.argument("targets", nargs=-1, required=True, metavar="PATH|ID...")
@options.project
@options.dry_run
def delete_resources(targets: tuple[str, ...], project: str, dry_run: bool) -> None:
    """Delete documents for good, with their versions, their parts and all that came of them."""
    from semiont_jobs.cli.progress import leave_batches
    from semiont_jobs.transport.app import app
    from semiont_jobs.workflows.deleting import delete

    deleted = delete(open_library(catching_up=False), targets, project, dry_run=dry_run)
    done = "Would delete" if dry_run else "Deleted"
    for (name, is_derived), count in Counter((one.name, one.is_derived) for one in deleted.resources).items():
        more = f" ({count:,} versions)" * (count > 1) + ", which was generated from it" * is_derived
        click.echo(one_line(f"{done} {name}{more}"))
    for name in deleted.unread:
        click.echo(one_line(f"{done} the note that {name} was not read"))
    if not deleted.is_clean:
        complain(
            "another program is reading the library. A worker or the next command clears its log", "note"
        )
    if not dry_run:
        leave_batches(app)


def _withholding(verb: str, explanation: str) -> None:
    @resources.command(verb, help=explanation)
    @click.argument("targets", nargs=-1, required=True, metavar="PATH|ID...")
    @options.project
    def change(targets: tuple[str, ...], project: str) -> None:
        library = open_library()
        named = {one.id: one.project for one in named_resources(library, targets, project, all_versions=True)}
        within = sorted({*named.values()})
        before = {one.id: one for each in within for one in library.resources(each)}
        for resource_id in named:
            getattr(library, verb)(resource_id)
        after = {one.id: one for each in within for one in library.resources(each)}
        for one in (after[each] for each in named if each in after):
            click.echo(one_line(f"{one.id} is {one.status}: {one.name}"))
        for one in after.values():
            was = before.get(one.id, one)
            if one.id not in named and was.status != one.status and (was.is_withheld or one.is_withheld):
                click.echo(one_line(f"{one.id} is {one.status}: {one.name} (a copy or a version)"))


_withholding("quarantine", "Keep resources from parsers, models and search, until they are released.")
_withholding("reject", "The same as quarantine, as a final verdict.")
_withholding("release", "End a quarantine or a rejection.")


@click.group()
def projects() -> None:
    """Look at projects, set their expiry, and purge them."""


@projects.command("list")
@options.as_json
def list_projects(as_json: bool) -> None:
    """List the projects."""
    found = open_library(catching_up=False).projects.all()
    if as_json:
        return print_fields(found)
    expiring = [one for one in found if not one.extends_by]
    expiries = {one.name: f"{one.expires_at.astimezone():%F %R}" for one in expiring if one.expires_at}
    rows = [
        (one.name, one.status, one.resources, expiries.get(one.name, "never"), one.extends_by or "")
        for one in found
    ]
    return print_table(["Project", "Status", "Resources", "Expires", "Extends by"], rows)


@projects.command()
@click.argument("name")
@click.option("--in", "seconds", type=options.Duration(), help="From now, such as 30d.")
@click.option("--at", type=datetime.fromisoformat, metavar="TIME", help="Such as 2030-01-31, in local time.")
@click.option("--never", is_flag=True)
@click.option("--extend", is_flag=True, help="Move the expiry ahead at each use, and do not purge for age.")
def expire(name: str, seconds: float | None, at: datetime | None, never: bool, extend: bool) -> None:
    """Set when a project expires. Makes the project if it is new."""
    if [seconds is not None, at is not None, never].count(True) != 1 or (extend and not seconds):
        raise click.UsageError("give one of --in, --at and --never; --extend goes with --in")
    period = timedelta(seconds=seconds or 0)
    expiry = None if never else at.astimezone() if at else datetime.now(UTC) + period
    open_library(catching_up=False).projects.set_expiry(name, expiry, extends_by=period if extend else None)
    if extend:
        fate = "is never purged for its age while --extend is set. To have it purged, leave that out"
    elif expiry:
        fate = f"expires at {expiry.astimezone():%F %R}. A worker, or the next command after that, purges it"
    else:
        fate = "never expires"
    click.echo(one_line(f"{name} {fate}."))


@projects.command()
@click.argument("names", nargs=-1, metavar="[NAME]...")
@options.dry_run
def purge(names: tuple[str, ...], dry_run: bool) -> None:
    """Delete the named projects for good, or else those that have expired."""
    from semiont_jobs.cli.progress import leave_batches
    from semiont_jobs.transport.app import app
    from semiont_jobs.worker import purging

    known = open_library(catching_up=False).projects
    doomed = [known.get(name) for name in names] or [one for one in known.all() if one.is_due]
    for project in doomed:
        if not dry_run:
            purging.purge(app.runtime, project.name, only_if_due=not names)
        done = "Would purge" if dry_run else "Purged"
        click.echo(one_line(f"{done} {project.name}: {counted(project.resources, 'resource')}"))
    if not doomed:
        click.echo("No project has expired.")
    if not dry_run:
        leave_batches(app)


@click.command()
@click.argument("folder")
def backup(folder: str) -> None:
    """Copy the embedded home to a new or empty folder, which can serve as a home. Jobs may run meanwhile."""
    from semiont_jobs.settings import load_settings
    from semiont_jobs.workflows.backup import back_up

    if not folder.strip():
        raise click.UsageError("name a folder")
    count = back_up(load_settings(), Path(folder))
    click.echo(one_line(f"Copied the library and {counted(count, 'job record')} to {folder}."))
