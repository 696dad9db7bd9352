"""The command `serve`, and those under `tokens`."""

import ipaddress
import runpy
import socket
import sys

import click

from semiont_jobs.cli import options
from semiont_jobs.cli.output import complain, print_json, print_table
from semiont_jobs.errors import InputError, OutageError
from semiont_jobs.workflows.documents import open_library


@click.command()
@click.option("--host", default="127.0.0.1", show_default=True)
@click.option(
    "--port", type=click.IntRange(0, 65535), default=8000, show_default=True, help="0 takes a free one."
)
@click.option("--verbose", is_flag=True, help="Log each request's route and status.")
def serve(host: str, port: int, verbose: bool) -> None:
    """Serve the HTTP API and the review page. On the embedded broker, also run a worker."""
    library, listener, code = open_library(catching_up=False), _listen(host, port), None
    bound, port = listener.getsockname()[:2]
    address = f"http://{f'[{bound}]' if ':' in bound else bound}:{port}"
    try:
        library.ping()
        library.tokens.end_links()
        # Anywhere but on a terminal, the link would end up in a log.
        if sys.stdout.isatty() and ipaddress.ip_address(bound).is_loopback:
            code = library.tokens.link_code("default", options.login_name())
    except OutageError as error:
        complain(f"{error} Until then, requests get 503.", "warning")
    library.close()
    click.echo(f"Serving on {address}")
    if code:
        click.echo(f"Open this link to sign in. It works once:\n\n    {address}/sign-in?code={code}\n")
    else:
        click.echo("To sign in, make a token: semiont-jobs tokens create --project default")
    # The server is a program of its own, which takes this process over. Until it is up, connections wait.
    sys.argv[1:] = [str(listener.detach()), "INFO" if verbose else "WARNING"]
    runpy.run_module("semiont_jobs.server", run_name="__main__")


def _listen(host: str, port: int) -> socket.socket:
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    try:
        return socket.create_server((host, port), family=family, backlog=2048)
    except (OSError, UnicodeError) as error:
        cause = getattr(error, "strerror", None) or "it is no host name"
        raise InputError(f"cannot listen on {host}, port {port}: {cause}. See --host and --port") from None


@click.group()
def tokens() -> None:
    """Make, list and revoke the tokens that open a project over HTTP."""


@tokens.command()
@options.project
@click.option("--user", help="Whose jobs and reviews they are.  [default: the token's id]")
@click.option(
    "--max-cost", type=click.FloatRange(0), metavar="USD", help="All that the token may ever spend."
)
@click.option("--webhook", "url", metavar="URL", help="Gets a signed POST at each end of the token's jobs.")
def create(project: str, user: str | None, max_cost: float | None, url: str | None) -> None:
    """Print a new token, and on standard error its webhook's secret. Neither can be shown again."""
    from semiont_jobs.documents.webhooks import Webhook

    webhook = None if url is None else Webhook.at(url)
    click.echo(open_library().tokens.create(project, user=user, max_cost=max_cost, webhook=webhook))
    if webhook:
        click.echo(f"The webhook's signing secret: {webhook.secret}", err=True)


@tokens.command("list")
@click.option("--project", help="Only this project's.")
@options.as_json
def list_tokens(project: str | None, as_json: bool) -> None:
    """List the tokens and unused sign-in links, with what was spent of a cap, and undelivered notices."""
    from dataclasses import asdict

    from semiont_jobs.money.shared_cap import LostCapError
    from semiont_jobs.money.usage import dollars
    from semiont_jobs.wire import camel
    from semiont_jobs.workflows.access import cap_of

    links = open_library().tokens.links()
    found = [one for one in (*open_library().tokens.all(), *links) if project in (None, one.project)]
    spent, webhooks = dict[str, float | None](), open_library().webhooks.standings()
    for one in found:
        try:
            spent[one.id] = cap_of(one).spent()
        except LostCapError as error:
            complain(str(error), "warning")
    if as_json:
        extras: dict[str, dict[str, object]] = {
            token_id: {"webhook": camel(asdict(one))} for token_id, one in webhooks.items()
        }
        extras |= {one.id: {"isUnusedLink": True} for one in links}
        return print_json(
            [camel(asdict(one)) | {"spent": spent.get(one.id)} | extras.get(one.id, {}) for one in found]
        )
    rows = [
        (
            one.id,
            one.project,
            one.user,
            f"{one.created.astimezone():%F %T}",
            "" if one.max_cost is None else f"{dollars(spent.get(one.id))} of {dollars(one.max_cost)}",
            str(webhooks.get(one.id, "")),
            "revoked" if one.revoked else "unused link" if one in links else "",
        )
        for one in found
    ]
    return print_table(["Token", "Project", "User", "Created", "Spent", "Webhook", ""], rows)


@tokens.command()
@click.argument("named", nargs=-1, required=True, metavar="ID|TOKEN...")
def revoke(named: tuple[str, ...]) -> None:
    """Revoke tokens, on every server at once. Their jobs go on; their sign-ins and webhooks end."""
    library = open_library()
    webhooks = library.webhooks.standings()
    for one in named:
        click.echo(f"Revoked {(token_id := library.tokens.revoke(one.strip()).id)}.")
        if (hook := webhooks.get(token_id)) and (left := hook.waiting + hook.given_up):
            complain(f"its webhook's undelivered notices are dropped: {left:,}", "warning")


@tokens.command()
@click.argument("token_id", metavar="ID")
def resend(token_id: str) -> None:
    """Have a webhook's undelivered notices sent now, those that were given up too."""
    click.echo(f"Notices to be sent again: {open_library().webhooks.resend(token_id.strip()):,}.")
