"""The `semiont-jobs` program. Commands import what they need when they run, so that `--help` is quick."""

import io
import logging
import os
import signal
import sys

import click

from semiont_jobs.cli.annotate import add, annotate
from semiont_jobs.cli.check import check
from semiont_jobs.cli.entities import entities
from semiont_jobs.cli.evaluate import evaluate
from semiont_jobs.cli.export import export
from semiont_jobs.cli.fleet import bridge, migrate, pause, probe, resume, status
from semiont_jobs.cli.generate import generate
from semiont_jobs.cli.jobs import jobs
from semiont_jobs.cli.library import backup, projects, resources
from semiont_jobs.cli.output import complain
from semiont_jobs.cli.results import results
from semiont_jobs.cli.reviews import import_reviews, reviews
from semiont_jobs.cli.search import ingest, reindex, search
from semiont_jobs.cli.serve import serve, tokens
from semiont_jobs.cli.tenants import erase, usage
from semiont_jobs.cli.training import train, trained
from semiont_jobs.errors import DeclinedError, InputError, JobError
from semiont_jobs.workflows.documents import catch_up

WORK = (annotate, generate, ingest, reindex, search, entities, export, import_reviews, evaluate, add, serve)
UPKEEP = (
    jobs,
    resources,
    reviews,
    projects,
    tokens,
    usage,
    erase,
    status,
    probe,
    check,
    pause,
    resume,
    migrate,
    backup,
    bridge,
)


@click.group(
    commands=[*WORK, results, train, trained, *UPKEEP],
    context_settings={"help_option_names": ["-h", "--help"]},
)
@click.version_option(package_name="semiont-jobs")
def program() -> None:
    """Put W3C Web Annotations on the exact words of a document.

    \b
    Exit status: 0 done; 1 a job failed or its document was declined;
    2 bad input or settings.
    """
    if any(name.startswith("SEMIONT_JOBS_") for name in os.environ):
        from semiont_jobs.settings import unknown_variables

        for warning in unknown_variables(_job_types, knows_all=False):
            complain(warning, "warning")


def _job_types() -> list[str]:
    from semiont_jobs.jobs.types.common import job_types

    return job_types()


def main() -> None:
    # The commands say what went wrong from the job records; the log would say it again.
    logging.getLogger().addHandler(notes := logging.StreamHandler())
    notes.addFilter(logging.Filter(catch_up.__module__))
    notes.setFormatter(logging.Formatter("note: %(message)s"))
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="replace")
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    sys.exit(_run())


def _bare_group_help(words: list[str]) -> str | None:
    """The help of the group that the words name, if they name no command in it."""
    context = click.Context(program, info_name="semiont-jobs", **program.context_settings)
    for word in words:
        if not isinstance(group := program.commands.get(word), click.Group) or context.parent:
            return None
        context = click.Context(group, context, word)
    return context.get_help()


def _run() -> int:
    if usage := _bare_group_help(sys.argv[1:]):
        click.echo(usage, err=True)
        return 2
    try:
        return int(program(standalone_mode=False) or 0)
    except click.ClickException as error:
        complain(error.format_message())
        return 2
    except JobError as error:
        complain(error.explanation)
        return 2 if isinstance(error, InputError) else 1
    except DeclinedError as error:
        complain(str(error))
        return 1
    except click.Abort:
        click.echo("Interrupted. The same command resumes the work.", err=True)
        return 130
