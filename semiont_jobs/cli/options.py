"""Options that several commands take."""

import re
from collections.abc import Callable
from functools import reduce
from pathlib import Path
from typing import Any, TypeVar

import click

F = TypeVar("F", bound=Callable[..., Any])

as_json = click.option("--json", "as_json", is_flag=True, help="Print JSON.")
project = click.option("--project", default="default", help="The library project that holds the documents.")
reviewer = click.option("--by", metavar="NAME", help="Who decided.  [default: your login name]")
source_language = click.option(
    "--source-language", metavar="TAG", help="The language of the documents, also for OCR."
)
dry_run = click.option("--dry-run", is_flag=True, help="Show what would change, and change nothing.")
detach = click.option("--detach", is_flag=True, help="Queue the jobs for a worker, and print their ids.")
keep_calls = click.option(
    "--keep-calls", is_flag=True, help="Keep each call's request and answer, for `jobs calls`."
)


def _together(*options: Callable[[Any], Any]) -> Callable[[F], F]:
    """Make one decorator of several options, which the help lists in this order."""
    return lambda command: reduce(lambda command, option: option(command), reversed(options), command)


def login_name() -> str:
    import getpass

    try:
        return getpass.getuser()
    except (OSError, KeyError):  # as in a container whose user has no entry
        return "unknown"


class Duration(click.ParamType):  # type: ignore[type-arg]
    name = "duration"

    def convert(self, value: Any, param: click.Parameter | None, ctx: click.Context | None) -> float:
        if not (match := re.fullmatch(r"(\d{1,5}(?:\.\d+)?) ?([smhd]?)", str(value).strip().lower())):
            self.fail(f"{value!r} is not a duration such as 90s, 30m, 12h or 7d", param, ctx)
        return float(match[1]) * {"m": 60, "h": 3600, "d": 86400}.get(match[2], 1)


STATUSES = ["pending", "running", "complete", "failed", "cancelled", "skipped"]
selection = _together(
    click.argument("ids", nargs=-1, metavar="[ID]..."),
    click.option("--status", type=click.Choice(STATUSES, case_sensitive=False)),
    click.option("--type", "job_type", help="Such as comment-annotation."),
    click.option("--older-than", type=Duration(), help="Created before this long ago, such as 30m or 7d."),
    click.option("--newer-than", type=Duration()),
    click.option("--project", help="Only this library project's."),
    click.option("--error", metavar="TEXT", help="The last error holds this text."),
)
"""The options that make a `Selection`, and a project."""


entities = _together(
    click.option(
        "--entities", metavar="A,B|@FILE", help="Entity types to mark, or a TOML file that defines them."
    ),
    click.option("--examples", type=Path, metavar="FILE", help="Labelled texts in JSONL, to show the model."),
    click.option("--descriptive", is_flag=True, help="Also mark descriptions of an entity, such as a role."),
    click.option(
        "--economy",
        is_flag=True,
        help="Pay less: all types at once, larger pieces, fewer of them checked.",
    ),
    click.option("--instructions", metavar="TEXT", help="What to look for, in your own words."),
    click.option("--language", metavar="TAG", help="The language of the annotations, such as de."),
    source_language,
)

fields = click.option("--fields", metavar="@FILE", help="A TOML file of fields, such as a date, to fill in.")


READING = ("encoding", "password", "ocr", "reread", "text_field", "id_field")
reading = _together(
    click.option("--encoding", metavar="NAME", help="Of texts, such as cp1252. By default it is detected."),
    click.option(
        "--password",
        prompt=True,
        prompt_required=False,
        hide_input=True,
        envvar="SEMIONT_JOBS_PASSWORD",
        show_envvar=True,
        help="Of encrypted files, whose open copies are stored. Without a value, it is asked for.",
    ),
    click.option(
        "--ocr",
        type=click.Choice(["auto", "always", "never"], case_sensitive=False),
        default="auto",
        help="Which pages to read from their pictures.  [default: auto, those without usable text]",
    ),
    click.option("--reread", is_flag=True, help="Read stored documents again, with these options."),
    click.option(
        "--text-field", metavar="NAME", help="Each row of a CSV, TSV, XLSX or JSONL file is a document."
    ),
    click.option("--id-field", metavar="NAME", help="The column that names a row.  [default: its number]"),
)
"""The options of `Library.add_path`."""


def take_reading(given: dict[str, Any]) -> dict[str, Any]:
    """Remove the `reading` options from what a command was given, and return them."""
    return {name: given.pop(name) for name in READING} | {"source_language": given["source_language"]}


def work_options(*, several_models: bool = False) -> Callable[[F], F]:
    """Add the options that make a `Runner`."""
    return _together(
        click.option(
            "--model",
            multiple=several_models,
            help="anthropic:NAME, openai:NAME, ollama:NAME, local:NAME, spacy:NAME or trained:NAME.",
        ),
        click.option(
            "--max-retries", type=click.IntRange(0, 1000), help="Retries after a failure.  [default: 1]"
        ),
        click.option(
            "--max-cost",
            type=click.FloatRange(0),
            metavar="DOLLARS",
            help="For the whole command, its earlier runs included.",
        ),
        click.option(
            "--batch", is_flag=True, help="Pay half, and wait up to a day: at OpenAI and Anthropic."
        ),
        click.option("--estimate", is_flag=True, help="Print the cost. Call no model, and store nothing."),
        click.option("--fresh", is_flag=True, help="Do the work again, even if it has been done."),
        detach,
    )
