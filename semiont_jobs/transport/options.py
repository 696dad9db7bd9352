"""What the options of `apply_async` mean for a job. One that could have no effect is refused."""

import uuid
from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from datetime import UTC, datetime, timedelta
from typing import Any

from celery import Celery
from kombu.utils.json import dumps, loads
from pydantic import BaseModel, TypeAdapter

from semiont_jobs.coordination.pauses import Waiting
from semiont_jobs.errors import InputError
from semiont_jobs.jobs import transitions
from semiont_jobs.jobs.records import is_job_id
from semiont_jobs.jobs.states import Follower, Job
from semiont_jobs.jobs.submission import JobRequest, Submission
from semiont_jobs.jobs.types.common import Params
from semiont_jobs.settings import Settings
from semiont_jobs.transport.routing import Router
from semiont_jobs.wire import JsonObject, Time

REFUSED = {
    "exchange": "give `queue`",
    "routing_key": "give `queue`",
    "shadow": "logs and Flower name a job by its type; give `task_id` to name this one",
}
CANVAS = ("callbacks", "errbacks", "chain", "chord", "group", "group_index", "root_id", "stamps")
"""What a follower keeps of its message."""

_TIME: TypeAdapter[datetime] = TypeAdapter(Time)


def as_json(job: object) -> object:
    """Return a job that was given as a model in a form that any app can serialise."""
    if isinstance(job, Params):
        job = JobRequest(params=job)
    return (
        job.model_dump(mode="json", by_alias=True, exclude_unset=True) if isinstance(job, BaseModel) else job
    )


def named(submission: Submission, options: JsonObject) -> Submission:
    """Make a `task_id` that the caller chose the job's id. Those that a canvas makes are followers' ids."""
    task_id, metadata = options.get("task_id"), submission.metadata
    if not task_id or _canvas_id(options):
        return submission
    if not is_job_id(task_id) or metadata.id not in (None, task_id):
        raise InputError(
            "task_id becomes the job's id, as `metadata.id` does. Give only one of them, of at most 128 "
            "letters, digits, '-' and '_'"
        )
    return replace(submission, metadata=metadata.model_copy(update={"id": task_id}))


def preparation(options: JsonObject, settings: Settings, job_type: str) -> Callable[[Job, datetime], Job]:
    """Return what puts the options into the record of a job that is new or reopened."""
    for name, instead in REFUSED.items():
        if options.get(name):
            raise InputError(f"a job does not take `{name}`: {instead}")
    if options.get("serializer") not in (None, "json"):
        raise InputError("a job does not take `serializer`: its messages are JSON, and hold only its id")
    if (priority := options.get("priority")) is not None and not isinstance(priority, int):
        raise InputError("priority must be a whole number, from 0 (first) to 9 (last)")
    queue = getattr(options.get("queue"), "name", options.get("queue"))
    delivery = {
        # Every signature names its queue. Unless somebody chose that, the workers' settings decide.
        "queue": settings.queues.get(job_type) if queue in (None, settings.queue_for(job_type)) else queue,
        "priority": priority,
        "expires_at": _time(options, "expires"),
        "time_limit": shortest(options.get("time_limit"), options.get("soft_time_limit")),
    }
    wait = scheduled(_time(options, "countdown") or _time(options, "eta"))
    return lambda job, now: transitions.postpone(transitions.deliver(job, **delivery), wait)


def follower_of(options: JsonObject, app: Celery) -> Follower | None:
    """Return who waits for the job's end, with each linked task's queue filled in."""
    routed = Router(app).options(options)
    links = {"callbacks": routed.get("link"), "errbacks": routed.get("link_error")}
    stamps = {name: options[name] for name in options.get("stamped_headers") or ()}
    canvas = without_blanks({**routed, **links, "group": options.get("group_id"), "stamps": stamps})
    if not (task_id := _canvas_id(options)) and not canvas:
        return None
    canvas["knows_job_id"] = not task_id
    return Follower(task_id=task_id or str(uuid.uuid4()), canvas=loads(dumps(canvas)))


def without_blanks(canvas: JsonObject) -> JsonObject:
    return {name: canvas[name] for name in CANVAS if canvas.get(name) not in (None, [], {})}


def scheduled(start: datetime | None) -> Waiting | None:
    return Waiting(reason="scheduled", until=start) if start else None


def shortest(*limits: Any) -> float | None:
    """Return the shortest of these time limits, of which any may be unset."""
    if not all(one is None or (isinstance(one, int | float) and one >= 0) for one in limits):
        raise InputError("a time limit must be a number of seconds")
    return min((float(one) for one in limits if one), default=None)


def _canvas_id(options: JsonObject) -> str | None:
    """Return the task id, if a chain, group or link gave it. Celery adds the other two options there."""
    return options.get("task_id") if options.keys() & {"reply_to", "parent_id"} else None


def _time(options: JsonObject, name: str) -> datetime | None:
    """Read one of Celery's times, which may be given as the seconds until then."""
    if not (given := options.get(name)):
        return None
    with suppress(ValueError, OverflowError):
        if isinstance(given, int | float):
            return datetime.now(UTC) + timedelta(seconds=given)
        # Pydantic would read "600" as a time in 1970.
        return _TIME.validate_python(datetime.fromisoformat(str(given)))
    raise InputError(f"`{name}` must be a number of seconds or a datetime, not {given!r:.50}")
