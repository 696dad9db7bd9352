"""The commands by which a service bills and erases its tenants."""

from typing import TYPE_CHECKING

import click

from semiont_jobs.cli import options
from semiont_jobs.cli.output import counted, one_line, print_json, print_table

if TYPE_CHECKING:
    from semiont_jobs.jobs.bills import Spent


@click.command()
@click.option("--tenant", help="Only this tenant's. For jobs of a command or a token, that is the project.")
@click.option("--since", metavar="DATE", help="From this day in UTC, such as 2027-01-31, 2027-01 or 30d.")
@click.option("--before", metavar="DATE", help="Up to this day, which is left out.")
@options.as_json
def usage(tenant: str | None, since: str | None, before: str | None, as_json: bool) -> None:
    """Sum what jobs have spent, by tenant and model. Jobs that have expired or were deleted count too."""
    from semiont_jobs.money.usage import dollars
    from semiont_jobs.transport.app import app

    bill = app.job_queue.usage(tenant=tenant, since=since, before=before)
    if as_json:
        return print_json(bill.model_dump(mode="json"))
    if not bill.tenants:
        chosen = (tenant, since, before) != (None, None, None)
        return click.echo(f"Nothing was spent{' that these options choose' * chosen}.")
    names = {"": "(no tenant)", None: "(erased)"}
    rows = [
        (names.get(own.tenant, own.tenant), one.model or "(unknown)", *_figures(one))
        for own in bill.tenants
        for one in own.models
    ]
    total = [("Total", "", *_figures(bill))] * (len(rows) > 1)
    print_table(["Tenant", "Model", "Calls", "Tokens in", "Tokens out", "Cost"], [*rows, *total])
    if bill.unpriced_calls:
        click.echo(f"No price was known for {counted(bill.unpriced_calls, 'call')}.")
    for own in (one for one in bill.tenants if one.estimated_calls):
        most = f" The provider's bill may be lower, or up to {dollars(own.at_most)}." * bool(own.cost)
        click.echo(
            one_line(
                f"{names.get(own.tenant, own.tenant)} has {counted(own.estimated_calls, 'call')} "
                f"by estimate, for which no usage came, as when a job is cancelled or a worker dies.{most}"
            )
        )
    return None


@click.command()
@click.option("--tenant", help="For jobs of a command or a token, that is the project.")
@click.option(
    "--user", help="A userId, an e-mail address, a login, or the name of a token's user or a reviewer."
)
@options.dry_run
@options.as_json
def erase(tenant: str | None, user: str | None, dry_run: bool, as_json: bool) -> None:
    """Remove a tenant's or a user's jobs, kept answers, names and addresses for good. Documents stay."""
    from semiont_jobs.cli.progress import leave_batches
    from semiont_jobs.transport.app import app

    if (tenant is None) == (user is None):
        raise click.UsageError("give one of --tenant and --user")
    erased = app.job_queue.erase(tenant=tenant, user=user, dry_run=dry_run)
    removed = {
        "job": erased.jobs,
        "kept answer": erased.answers,
        "kept call": erased.calls,
        "token": erased.tokens,
    }
    renamed = {"event": erased.events, "annotation": erased.annotations, "review": erased.reviews}
    if as_json:
        print_json(erased.wire())
    else:
        if dry_run:
            click.echo(
                f"Would remove {counted(erased.jobs, 'job')}, and their kept answers, tokens and names."
            )
        elif any((removed | renamed).values()):
            for verb, counts in ("Removed", removed), ("Took the names out of", renamed):
                click.echo(f"{verb} {', '.join(counted(count, noun) for noun, count in counts.items())}.")
        else:
            click.echo("Found no job, kept answer, token, event or review of theirs.")
        click.echo("\n  ".join(["Would keep:" if dry_run else "Kept:", *erased.kept]))
    if not dry_run:
        leave_batches(app)


def _figures(spent: "Spent") -> tuple[str, ...]:
    from semiont_jobs.money.usage import dollars

    is_partly_known = spent.cost is None and spent.known_cost
    cost = f"{dollars(spent.known_cost)} and more" if is_partly_known else dollars(spent.cost)
    return f"{spent.calls:,}", f"{spent.input_tokens:,}", f"{spent.output_tokens:,}", cost
