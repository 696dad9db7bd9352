"""`status`, `probe`, `pause`, `resume`, `migrate` and `bridge`."""

import logging
import signal
import threading

import click

from semiont_jobs.cli import options
from semiont_jobs.cli.output import complain, counted, print_facts, print_json
from semiont_jobs.workflows.documents import open_library

TENANTS_SHOWN = 10


@click.command()
@options.as_json
def status(as_json: bool) -> int:
    """Say whether everything answers and takes a write, and why jobs wait. Exits 1 if not all is well."""
    from semiont_jobs.workflows.status import status_of

    found = status_of()
    if as_json:
        print_json(found)
        return int(not found["healthy"])
    oldest, backlog = found.get("oldestPending"), found.get("backlog", [])
    shown, others = backlog[:TENANTS_SHOWN], [one["pending"] for one in backlog[TENANTS_SHOWN:]]
    print_facts(
        [
            *((name.capitalize(), found[name]) for name in ("broker", "store", "library")),
            ("Workers", ", ".join(found["workers"]) or ("none" if found["store"] == "ok" else "unknown")),
            ("Jobs", ", ".join(f"{count:,} {name}" for name, count in found.get("counts", {}).items())),
            ("Oldest", oldest and f"{oldest['id']}, pending for {oldest['ageSeconds']:,} s"),
            *(("Backlog", f"{one['pending']:,}: {one['tenant'] or 'no tenant'}") for one in shown),
            ("Backlog", others and f"{sum(others):,}: {counted(len(others), 'other tenant')}"),
            *(("Waiting", f"{count:,}: {reason}") for reason, count in found.get("waiting", {}).items()),
            *(("Warning", warning) for warning in found.get("warnings", ())),
            *(("Problem", problem) for problem in found["problems"]),
        ]
    )
    return int(not found["healthy"])


@click.command()
def probe() -> int:
    """Exit 0 if this machine's worker is taking jobs, or is busy with them. For health checks."""
    from semiont_jobs.workflows.probe import why_no_jobs_are_taken

    if trouble := why_no_jobs_are_taken():
        complain(trouble)
    return int(bool(trouble))


def _scope(named: str | None, option: str | None) -> str:
    from semiont_jobs.coordination.pauses import EVERYTHING
    from semiont_jobs.model_name import PROVIDERS, ModelName

    if (given := named or option) is None:
        return EVERYTHING
    return given.strip().lower() if given.strip().lower() in PROVIDERS else str(ModelName.parse(given))


@click.command()
@click.argument("named", metavar="[MODEL|PROVIDER]", required=False)
@click.option("--model", help="The same as the argument.")
def pause(named: str | None, model: str | None) -> None:
    """Start no more jobs on a model, a provider or at all, until `resume`. Running jobs finish."""
    from semiont_jobs.transport.app import app

    app.runtime.pauses.pause(_scope(named, model))
    click.echo(f"Paused {named or model or 'all models'}.")


@click.command()
@click.argument("named", metavar="[MODEL|PROVIDER]", required=False)
@click.option("--model", help="The same as the argument.")
def resume(named: str | None, model: str | None) -> None:
    """End a pause, whatever began it."""
    from semiont_jobs.transport.app import app

    ended = app.runtime.pauses.resume(_scope(named, model))
    woken = app.job_queue.wake({pause.code for pause in ended})
    click.echo(f"Ended {counted(len(ended), 'pause')}, and woke {counted(woken, 'job')}.")
    if lasting := app.runtime.pauses.current():
        complain(f"still paused: {', '.join(lasting)}", "note")


@click.command()
def migrate() -> None:
    """Upgrade the library to this release's schema."""
    click.echo(f"The library is at schema version {open_library(catching_up=False).migrate()}.")


@click.command()
@click.option("--if-configured", is_flag=True, help="Without a Semiont address, stay idle. For the Procfile.")
def bridge(if_configured: bool) -> None:
    """Claim jobs from the Semiont knowledge system in SEMIONT_JOBS_KB, for the workers to run."""
    from semiont_jobs.transport.app import app
    from semiont_jobs.worker.knowledge_base import names_job_source

    stopped = threading.Event()
    for stop in (signal.SIGINT, signal.SIGTERM):
        # A claim that is on its way must reach the record.
        signal.signal(stop, lambda *_: stopped.set())
    if not names_job_source(app.settings):
        if not if_configured:
            raise click.UsageError(
                "set SEMIONT_JOBS_KB to the address of Semiont's gateway, such as https://kb.example"
            )
        complain("SEMIONT_JOBS_KB is not a Semiont address, so the bridge is idle", "note")
        stopped.wait()
        return
    from semiont_jobs.worker.bridge import Bridge

    logging.basicConfig(format="%(asctime)s %(levelname)s %(message)s", force=True)
    logging.getLogger("semiont_jobs").setLevel(logging.INFO)
    Bridge(app.runtime).run(stopped)
