"""The health of the broker, the store, the library and the workers, and why jobs wait."""

from collections import Counter
from collections.abc import Callable

from semiont_jobs.coordination.store import refuse_redis_mode
from semiont_jobs.errors import JobError
from semiont_jobs.jobs.states import PendingJob
from semiont_jobs.settings import certificate_trouble
from semiont_jobs.transport.app import JobsApp
from semiont_jobs.transport.ping import OTHER_STORE, workers_of
from semiont_jobs.wire import JsonObject


def status_of(app: JobsApp) -> JsonObject:
    parts = {
        "broker": _trouble(lambda: _connect(app), "it does not answer; see SEMIONT_JOBS_BROKER_URL"),
        "store": _trouble(app.records.now, "it does not answer; see SEMIONT_JOBS_RESULT_BACKEND"),
        "library": _trouble(
            lambda: app.runtime.ping(),
            "it does not answer; see SEMIONT_JOBS_KB",
        ),
    }
    workers = {} if parts["broker"] else workers_of(app)
    jobs = {} if parts["store"] else _jobs(app)
    problems = [f"{name}: {trouble}" for name, trouble in parts.items() if trouble]
    if strangers := [name for name, shares in workers.items() if not shares]:
        problems.append(f"{', '.join(strangers)}: {OTHER_STORE}")
    # Embedded, a command runs its own jobs, so a worker is missed only when jobs are left waiting.
    counts = jobs.get("counts", {})
    if not workers and (app.settings.broker_url or (counts.get("pending") and not counts["running"])):
        problems.append("no worker answers; start one with: celery -A semiont_jobs worker")
    problems += [f"{scope}: {reason}" for scope, reason in jobs.get("pauses", {}).items()]
    return {
        "healthy": not problems,
        **{name: "down" if trouble else "ok" for name, trouble in parts.items()},
        "workers": sorted(workers),
        **jobs,
        "problems": problems,
    }


def _jobs(app: JobsApp) -> JsonObject:
    waiting, oldest = Counter[str](), None
    for job in app.records.store.jobs("pending", 0):
        oldest = job
        if isinstance(job, PendingJob) and job.waiting:
            waiting[job.waiting.reason] += 1
    seconds = oldest and round((app.records.now() - oldest.metadata.created).total_seconds())
    return {
        "counts": app.records.store.counts(),
        "oldestPending": oldest and {"id": oldest.id, "ageSeconds": seconds},
        "waiting": dict(waiting.most_common()),
        "pauses": {scope: pause.reason for scope, pause in app.pauses.current().items()},
        "warnings": app.records.store.risks(),
    }


def _connect(app: JobsApp) -> None:
    refuse_redis_mode(app.settings.broker_url, app.settings)
    with app.connection_for_write() as connection:
        connection.ensure_connection(max_retries=0)


def _trouble(check: Callable[[], object], otherwise: str) -> str | None:
    """What is wrong, if the check raises. A driver's own words can hold a password, so they stay out."""
    try:
        check()
    except Exception as error:
        if isinstance(error, JobError):
            return str(error)
        return certificate_trouble(error) or f"{otherwise} ({type(error).__name__})"
    return None
