"""Options that several commands take."""

import re
from collections.abc import Callable
from typing import Any, TypeVar

import click

F = TypeVar("F", bound=Callable[..., Any])

as_json = click.option("--json", "as_json", is_flag=True, help="Print JSON.")
project = click.option("--project", default="default", help="The library project that holds the documents.")


class Duration(click.ParamType):  # type: ignore[type-arg]
    name = "duration"

    def convert(self, value: Any, param: click.Parameter | None, ctx: click.Context | None) -> float:
        if not (match := re.fullmatch(r"(\d{1,5}(?:\.\d+)?) ?([smhd]?)", str(value).strip().lower())):
            self.fail(f"{value!r} is not a duration such as 90s, 30m, 12h or 7d", param, ctx)
        return float(match[1]) * {"m": 60, "h": 3600, "d": 86400}.get(match[2], 1)


dry_run = click.option("--dry-run", is_flag=True, help="Show what would change, and change nothing.")


def selection(command: F) -> F:
    """The fields of `Selection`."""
    statuses = ["pending", "running", "complete", "failed", "cancelled", "skipped"]
    return _with(
        command,
        click.argument("ids", nargs=-1, metavar="[ID]..."),
        click.option("--status", type=click.Choice(statuses, case_sensitive=False)),
        click.option("--type", "job_type", help="Such as comment-annotation."),
        click.option(
            "--older-than", type=Duration(), help="Created before this long ago, such as 30m or 7d."
        ),
        click.option("--newer-than", type=Duration()),
        click.option("--error", metavar="TEXT", help="The last error holds this text."),
    )


def entities(command: F) -> F:
    return _with(
        command,
        click.option(
            "--entities", metavar="A,B|@FILE", help="Entity types to mark, or a TOML file that defines them."
        ),
        click.option(
            "--descriptive", is_flag=True, help="Also mark descriptions of an entity, such as a role."
        ),
        click.option("--instructions", metavar="TEXT", help="What to look for, in your own words."),
        click.option("--language", metavar="TAG", help="The language of the annotations, such as de."),
        click.option("--source-language", metavar="TAG", help="The language of the documents."),
    )


def work_options(command: F) -> F:
    """The fields of `Runner`."""
    return _with(
        command,
        click.option("--model", help="anthropic:NAME, openai:NAME, ollama:NAME or local:NAME."),
        click.option(
            "--max-retries", type=click.IntRange(0, 1000), help="Retries after a failure.  [default: 1]"
        ),
        click.option(
            "--max-cost",
            type=click.FloatRange(0),
            metavar="DOLLARS",
            help="For the whole command, its earlier runs included.",
        ),
        click.option("--estimate", is_flag=True, help="Print the calls, tokens and cost, and call nothing."),
        click.option("--fresh", is_flag=True, help="Do the work again, even if it has been done."),
        click.option("--detach", is_flag=True, help="Queue the jobs for a worker, and print their ids."),
    )


def _with(command: F, *options: Callable[[F], F]) -> F:
    for option in reversed(options):
        command = option(command)
    return command
