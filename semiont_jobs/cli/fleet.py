"""`status`, `pause`, `resume` and `migrate`."""

import click

from semiont_jobs.cli import options
from semiont_jobs.cli.output import complain, counted, print_facts, print_json


@click.command()
@options.as_json
def status(as_json: bool) -> int:
    """Say whether everything answers, and why jobs wait. Exits 1 if not all is well."""
    from semiont_jobs.celery import app
    from semiont_jobs.worker.status import status_of

    found = status_of(app)
    if as_json:
        print_json(found)
        return int(not found["healthy"])
    oldest = found.get("oldestPending")
    print_facts(
        [
            *((name.capitalize(), found[name]) for name in ("broker", "store", "library")),
            ("Workers", ", ".join(found["workers"]) or "none"),
            ("Jobs", ", ".join(f"{count:,} {name}" for name, count in found.get("counts", {}).items())),
            ("Oldest", oldest and f"{oldest['id']}, pending for {oldest['ageSeconds']:,} s"),
            *(("Waiting", f"{count:,}: {reason}") for reason, count in found.get("waiting", {}).items()),
            *(("Warning", warning) for warning in found.get("warnings", ())),
            *(("Problem", problem) for problem in found["problems"]),
        ]
    )
    return int(not found["healthy"])


def _scope(named: str | None, option: str | None) -> str:
    from semiont_jobs.inference.models import PROVIDERS, ModelName
    from semiont_jobs.jobs.pauses import EVERYTHING

    if (given := named or option) is None:
        return EVERYTHING
    return given.strip().lower() if given.strip().lower() in PROVIDERS else str(ModelName.parse(given))


@click.command()
@click.argument("named", metavar="[MODEL|PROVIDER]", required=False)
@click.option("--model", help="The same as the argument.")
def pause(named: str | None, model: str | None) -> None:
    """Start no more jobs on a model, a provider or at all, until `resume`. Running jobs finish."""
    from semiont_jobs.celery import app

    app.pauses.pause(_scope(named, model))
    click.echo(f"Paused {named or model or 'all models'}.")


@click.command()
@click.argument("named", metavar="[MODEL|PROVIDER]", required=False)
@click.option("--model", help="The same as the argument.")
def resume(named: str | None, model: str | None) -> None:
    """End a pause, whatever began it."""
    from semiont_jobs.celery import app
    from semiont_jobs.jobs.selection import wake

    ended = app.pauses.resume(_scope(named, model))
    woken = wake(app, {pause.reason for pause in ended.values()})
    click.echo(f"Ended {counted(len(ended), 'pause')}, and woke {counted(woken, 'job')}.")
    if lasting := app.pauses.current():
        complain(f"still paused: {', '.join(lasting)}", "note")


@click.command()
def migrate() -> None:
    """Upgrade the library to this release's schema."""
    from semiont_jobs.cli.files import open_library

    click.echo(f"The library is at schema version {open_library().migrate()}.")
