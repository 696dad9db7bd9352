"""Adding the files that a command names, and printing the account of them."""

from collections import Counter
from collections.abc import Mapping, Sequence
from typing import Any

import click

from semiont_jobs.cli.output import complain, complain_once
from semiont_jobs.documents.preview import Preview
from semiont_jobs.errors import InputError
from semiont_jobs.knowledge.annotated import IN_PART, NOT_READ, READ
from semiont_jobs.readers.media_types import MEDIA_TYPES, RECORDS
from semiont_jobs.workflows.account import Account, some
from semiont_jobs.workflows.documents import open_library

STALENESS = {
    "older-reader": "--reread would improve the text that an older reader made of {}. Reviews follow it",
    "not-compared": "not yet compared with what today's reader gives: {}. The next run goes on with that",
    "other-options": "other options made the stored text of {}. It stays as it is, unless you add --reread",
}


def add_files(
    paths: Sequence[str], project: str, reading: Mapping[str, Any], preview: Preview | None = None
) -> Account:
    """Add the files to the library, or with a `preview`, only to that."""
    if reading["id_field"] and not reading["text_field"]:
        raise click.UsageError("--id-field needs --text-field")
    library, account = open_library(catching_up=not preview), Account()
    if not preview:
        library.ping()
    for path in paths:
        library.add_path(
            path, project=project, report=account.note, report_change=account.note, preview=preview, **reading
        )
    for message in account.news():
        complain(message, "note")
    if not account.names and not any(one.error for one in account.unread):
        print_unread(account)
        raise InputError(
            f"there is no document in {', '.join(paths)}; the formats are {', '.join(MEDIA_TYPES)}"
        )
    for cause, names in account.stale.items():
        complain(STALENESS[cause].format(some(names)), "note")
    if names := [name for name in account.names.values() if name.lower().endswith(RECORDS)]:
        complain(f"read as one text: {some(names)}. With --text-field NAME, each row is a document", "note")
    return account


def close_account(account: Account) -> int:
    """Name what was not read, give the totals, and return the exit status that the files alone call for."""
    for warning in account.warnings:
        complain_once(warning, "warning")
    print_unread(account)
    counts = Counter(entry.state for entry in account.entries())
    if counts.total() > 1:
        totals = ", ".join(f"{counts[state]:,} {state}" for state in (READ, IN_PART, NOT_READ))
        click.echo(f"Files: {totals}", err=True)
    return max(
        (2 if isinstance(one.error, InputError) else 1 for one in account.unread if one.error), default=0
    )


def print_unread(account: Account) -> None:
    for one in account.unread:
        complain(one.reason) if one.error else complain(f"not read: {one.reason}", "note")
    if any(one.code == "unsupported-format" for one in account.unread):
        complain("a file of another format is read as plain text if you name it outright", "note")
