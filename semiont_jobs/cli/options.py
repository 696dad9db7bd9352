"""Options that several commands take."""

from collections.abc import Callable
from typing import Any, TypeVar

import click

F = TypeVar("F", bound=Callable[..., Any])

as_json = click.option("--json", "as_json", is_flag=True, help="Print JSON.")
project = click.option("--project", default="default", help="The library project that holds the documents.")


def work_options(command: F) -> F:
    """The fields of `Runner`."""
    for option in reversed(
        [
            click.option("--model", help="anthropic:NAME, openai:NAME, ollama:NAME or local:NAME."),
            click.option(
                "--max-retries", type=click.IntRange(0, 1000), help="Retries after a failure.  [default: 1]"
            ),
            click.option(
                "--max-cost", type=click.FloatRange(0), metavar="DOLLARS", help="Stop before spending more."
            ),
            click.option(
                "--estimate", is_flag=True, help="Print the calls, tokens and cost, and call nothing."
            ),
            click.option("--fresh", is_flag=True, help="Do the work again, even if it has been done."),
            click.option("--detach", is_flag=True, help="Queue the jobs for a worker, and print their ids."),
        ]
    ):
        command = option(command)
    return command
