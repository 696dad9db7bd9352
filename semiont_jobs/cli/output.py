"""Printing. Results go to standard output; progress and complaints go to standard error."""

import functools
import json
import re
from collections.abc import Iterable, Sequence
from dataclasses import asdict
from typing import Any

import click

_CONTROLS = re.compile(r"[\x00-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff]")
_SPACED = re.compile(r"  |\| | \|")


def one_line(text: str) -> str:
    """Put text from a document or a model on one line, and make it unable to steer the terminal."""
    return _CONTROLS.sub("\ufffd", " ".join(text.split()))


def harmless(text: str) -> str:
    """Make a text unable to steer the terminal, and keep its lines."""
    return _CONTROLS.sub(lambda match: match[0] if match[0] in "\r\n\t" else "\ufffd", text)


def complain(message: str, kind: str = "error") -> None:
    click.echo(f"{kind}: {one_line(message)}", err=True)


complain_once = functools.cache(complain)
"""Prints a message only once, since each of a document's jobs repeats its decline or warnings."""


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def print_fields(items: Iterable[Any]) -> None:
    """Print dataclasses as a JSON array."""
    from semiont_jobs.wire import camel

    print_json([camel(asdict(one)) for one in items])


def print_json(value: object) -> None:
    click.echo(json.dumps(value, ensure_ascii=False, indent=2).encode(errors="replace"))


def print_parts(parts: Iterable[str]) -> None:
    for part in parts:
        click.echo(part.encode(errors="replace"), nl=False)


def print_facts(facts: Iterable[tuple[str, object]]) -> None:
    for label, fact in facts:
        if fact:
            click.echo(f"{label:<11} {one_line(str(fact))}")


def print_table(headings: Sequence[str], rows: Sequence[Sequence[object]]) -> None:
    from rich.cells import cell_len

    columns = []
    for column in zip(headings, *rows, strict=True):
        cells = [*map(str, column)]
        # Most columns are plain, and a long table is then written many times as fast.
        if (whole := "|".join(cells)).isascii() and whole.isprintable() and not _SPACED.search(f"|{whole}|"):
            width = max(map(len, cells))
            columns.append([cell.ljust(width) for cell in cells])
            continue
        cells = [*map(one_line, cells)]
        widths = [len(cell) if cell.isascii() else cell_len(cell) for cell in cells]
        width = max(widths)
        columns.append([cell + " " * (width - own) for cell, own in zip(cells, widths, strict=True)])
    head, *lines = ["  ".join(line).rstrip() for line in zip(*columns, strict=True)]
    click.secho(head, bold=True)
    if lines:
        click.echo("\n".join(lines))
