"""The health of the broker, the store, the library and the workers, and why jobs wait."""

from collections.abc import Callable
from contextlib import suppress

from semiont_jobs.batches.status import overdue
from semiont_jobs.coordination.commands import STOPPED
from semiont_jobs.coordination.pauses import EVERYTHING, Pause, is_a_keys
from semiont_jobs.coordination.store import refuse_redis_mode
from semiont_jobs.coordination.workers import WorkerEntry, live_workers
from semiont_jobs.errors import JobError
from semiont_jobs.jobs.recording import check_room
from semiont_jobs.jobs.stores.contract import Due, read_jobs
from semiont_jobs.jobs.survey import MOST_READ, survey
from semiont_jobs.knowledge.port import WriteChecked
from semiont_jobs.settings import DEFAULT_QUEUE, certificate_trouble
from semiont_jobs.threads import in_background
from semiont_jobs.transport.app import app
from semiont_jobs.transport.ping import OTHER_STORE, workers_of
from semiont_jobs.wire import JsonObject
from semiont_jobs.workflows.access import cap_of

LISTEN_SECONDS = 0.25
"""How long workers that are not on the list have to answer. Those that are on it are waited for."""
START_ONE = "start one with: celery -A semiont_jobs worker"


def status_of() -> JsonObject:
    # Side by side, so that a store that hangs is waited for once.
    written = in_background(app.records.store.prove_write)
    jobs: JsonObject = {}
    listed: list[WorkerEntry] = []
    batches: list[str] = []
    killed = 0
    # A store that takes no writes can still be read.
    with suppress(JobError):
        listed, killed = live_workers(app.records.store), _killed()
        jobs, batches = _jobs(listed, killed), [*dict.fromkeys(overdue(app.runtime))]
    store = _trouble(written.result, "it does not answer; see SEMIONT_JOBS_RESULT_BACKEND")
    counts = jobs.get("counts", {})
    broker = _trouble(_connect, "it does not answer; see SEMIONT_JOBS_BROKER_URL")
    # Where jobs wait and no worker is listed, one with another store may be the cause.
    expected = len(listed) or int(bool(app.settings.broker_url and counts.get("pending")))
    asked = in_background(lambda: {} if broker else _workers(expected))
    library = _trouble(_check_library, "it does not answer; see SEMIONT_JOBS_KB")
    parts, workers = {"broker": broker, "store": store, "library": library}, asked.result()

    problems = [f"{name}: {trouble}" for name, trouble in parts.items() if trouble]
    if elsewhere := [name for name, shares in workers.items() if not shares]:
        problems.append(f"{', '.join(elsewhere)}: {OTHER_STORE}")
    # Without the store, workers can neither check in nor, on the same server or disk, answer.
    if not store:
        problems += _missing_workers(jobs, killed, are_any=bool(workers))
        problems += [] if library else _lost_caps()
        jobs.get("warnings", []).extend([] if library else _undelivered())
        if no_room := _trouble(lambda: check_room(app.records, app.settings, ""), "it does not answer"):
            problems.append(f"new jobs are refused: {no_room}")
    for scope, reason in jobs.get("pauses", {}).items():
        problems.append(f"{'all models' if scope == EVERYTHING else scope}: {reason}")
    problems += batches
    return {
        "healthy": not problems,
        **{name: "down" if trouble else "ok" for name, trouble in parts.items()},
        "workers": sorted(workers),
        **jobs,
        "problems": problems,
    }


def _killed() -> int:
    """Count the jobs that are on record as running, though their command has stopped."""
    store = app.records.store
    job_ids = [] if app.settings.broker_url else [*store.due_times(Due.RESCUE)]
    return sum(map(app.records.is_stopped, read_jobs(store, job_ids)))


def _jobs(listed: list[WorkerEntry], killed: int) -> JsonObject:
    found, warnings = survey(app.records, app.settings), app.records.store.risks()
    if killed:
        found.waiting[STOPPED] += killed
    queues = [
        {"name": name, "pending": size, "workers": sum(name in one.queues for one in listed)}
        for name, size in found.queues.items()
    ]
    if listed:
        # A message that a plain Celery program sent there has no record yet.
        idle = [one["name"] for one in queues if not (one["workers"] or one["pending"])]
        warnings += [f"no worker takes the queue {name}, so a job sent there would wait" for name in idle]
    # Fewer may only have come or gone between the two readings.
    if (missing := found.counts["pending"] - found.tenants.total()) > MOST_READ / 10:
        warnings.append(f"{missing:,} pending jobs are not indexed yet, so no tenant or queue shows them")
    return {
        "counts": found.counts,
        "oldestPending": found.oldest_id
        and {"id": found.oldest_id, "ageSeconds": round(found.oldest_seconds)},
        "waiting": dict(found.waiting.most_common()),
        "backlog": [{"tenant": name or None, "pending": size} for name, size in found.tenants.most_common()],
        "queues": queues,
        "pauses": {scope: _explained(scope, pause) for scope, pause in app.runtime.pauses.current().items()},
        "warnings": warnings,
    }


def _explained(scope: str, pause: Pause) -> str:
    """Return the pause's reason. For a key's, add the tenant whose job last met it."""
    jobs = read_jobs(app.records.store, [pause.job_id]) if pause.job_id and is_a_keys(scope) else ()
    tenant = next((job.metadata.share for job in jobs), "")
    return f"{pause.reason} (last for the tenant {tenant!r})" if tenant else pause.reason


def _workers(expected: int) -> dict[str, bool]:
    workers = workers_of(app, seconds=LISTEN_SECONDS)
    return workers if sum(workers.values()) >= expected else workers | workers_of(app, enough=expected)


def _missing_workers(jobs: JsonObject, killed: int, *, are_any: bool) -> list[str]:
    are_queued = any(one["pending"] for one in jobs.get("queues", ()))
    # Embedded, a command runs its own jobs, so a worker is missed only when jobs are left waiting.
    if not (are_any or app.settings.broker_url or (are_queued and jobs["counts"]["running"] <= killed)):
        return []
    return [f"no worker answers; {START_ONE}"] * (not are_any) + [
        f"no worker takes the queue {one['name']}, which has {one['pending']:,} pending; "
        f"{START_ONE} -Q {one['name']}"
        for one in jobs.get("queues", ())
        if one["pending"] and not one["workers"] and (are_any or one["name"] != DEFAULT_QUEUE)
    ]


def _lost_caps() -> list[str]:
    library = app.runtime.library
    tokens = [one for one in library.tokens.all() if not one.revoked] if library else []
    return [*filter(None, (_trouble(cap_of(one).check, "a cap cannot be read") for one in tokens))]


def _undelivered() -> list[str]:
    library = app.runtime.library
    return [
        f"the webhook of {token_id} has notices: {one}"
        + f"; `semiont-jobs tokens resend {token_id}` sends them now" * bool(one.last_error)
        for token_id, one in (library.webhooks.standings() if library else {}).items()
        if one.waiting or one.given_up
    ]


def _check_library() -> None:
    if checked := app.runtime.port(WriteChecked):
        checked.prove_write()
    else:
        app.runtime.ping()


def _connect() -> None:
    refuse_redis_mode(app.settings.broker_url, app.settings)
    with app.connection_for_write() as connection:
        connection.ensure_connection(max_retries=0)


def _trouble(check: Callable[[], object], otherwise: str) -> str | None:
    """Say what is wrong, if the check raises. A driver's own words can hold a password, so they stay out."""
    try:
        check()
    except Exception as error:
        if isinstance(error, JobError):
            return str(error)
        return certificate_trouble(error) or f"{otherwise} ({type(error).__name__})"
    return None
