"""Printing. Results go to standard output; progress and complaints go to standard error."""

import functools
import json
import re
from collections.abc import Iterable, Sequence
from dataclasses import asdict
from itertools import islice
from typing import Any

import click

ROWS_AT_ONCE = 1000

_CONTROLS = re.compile(r"[\x00-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff]")
_SPACED = re.compile(r"  |\| | \|")


def one_line(text: str) -> str:
    """Put text from a document or a model on one line, and make it unable to steer the terminal."""
    return _CONTROLS.sub("\ufffd", " ".join(text.split()))


def shortened(quote: str) -> str:
    return quote if len(quote) <= 80 else f"{quote[:79]}…"


def harmless(text: str) -> str:
    """Make a text unable to steer the terminal, and keep its lines."""
    return _CONTROLS.sub(lambda match: match[0] if match[0] in "\r\n\t" else "\ufffd", text)


def complain(message: str, kind: str = "error") -> None:
    click.echo(f"{kind}: {one_line(message)}", err=True)


complain_once = functools.cache(complain)
"""Prints a message only once, since each of a document's jobs repeats its decline or warnings."""


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def percent(share: float | None) -> str:
    return "-" if share is None else f"{share:.1%}"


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


def print_table(headings: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    """Print rows under their headings. Until the widths are known, they are kept in blocks of joined text."""
    from rich.cells import cell_len

    widths, blocks, waiting = [0] * len(headings), [], iter(rows)
    some: list[Sequence[object]] = [headings]
    while some:
        blocks.append(block := [_joined(column) for column in zip(*some, strict=True)])
        for at, column in zip(range(len(widths)), block, strict=True):
            widths[at] = max(widths[at], *map(len if column.isascii() else cell_len, column.split("\n")))
        some = [*islice(waiting, ROWS_AT_ONCE)]
    for block in blocks:
        columns = [
            [cell.ljust(width) if cell.isascii() else cell + " " * (width - cell_len(cell)) for cell in cells]
            for cells, width in zip((column.split("\n") for column in block), widths, strict=True)
        ]
        lines = "\n".join("  ".join(line).rstrip() for line in zip(*columns, strict=True))
        click.echo(click.style(lines, bold=True) if block is blocks[0] else lines)


def _joined(column: Iterable[object]) -> str:
    cells = [*map(str, column)]
    # Most columns are plain, and a long table is then written many times as fast.
    is_plain = (
        (whole := "|".join(cells)).isascii() and whole.isprintable() and not _SPACED.search(f"|{whole}|")
    )
    return "\n".join(cells if is_plain else map(one_line, cells))
