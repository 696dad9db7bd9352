"""Job events in the library, and the audit trail that is made of them."""

from collections.abc import Sequence
from datetime import datetime

import sqlalchemy as sa

from semiont_jobs.documents import tables
from semiont_jobs.documents.rows import insert_missing, is_id, matches_id
from semiont_jobs.jobs.states import is_personal
from semiont_jobs.wire import JsonObject

AUDITED = {
    "job:start": "job_start",
    "job:complete": "job_end",
    "job:cancel": "job_end",
    "job:fail": "job_error",
    "job:skip": "job_skipped_security",
    "project:purge-start": "project_purge_start",
    "project:purge-end": "project_purged",
}

KEPT = {
    *("id", "number", "name", "action", "at", "jobId", "jobType", "resourceId", "project"),
    *("tenant", "userId", "model", "attempt", "worker", "usage", "newUsage", "failureClass", "willRetry"),
}
"""The fields that an event keeps when its document is deleted."""

_events, _tombs = tables.job_events.c, tables.deletions.c
_REMOVED = sa.select(_tombs.id, _tombs.at).where(_tombs.id.in_(sa.bindparam("ids", expanding=True)))


def action_of(event: JsonObject) -> str:
    """Return an event's audit action. A document that cannot be ingested is an error, though no job fails."""
    match event:
        case {"action": str(action)}:
            return action
        case {"name": "job:complete", "jobType": "parse-document", "result": {"declined": True}}:
            return "job_error"
    return AUDITED[event["name"]]


def resource_of(event: JsonObject) -> str | None:
    """Return the id of the resource that an event's job worked on or made."""
    resource_id = event.get("resourceId") or event.get("result", {}).get("resourceId")
    return resource_id if is_id(resource_id) else None


def tombstone_of(job_id: str) -> str:
    return f"job:{job_id}"


def without_removed(connection: sa.Connection, events: Sequence[JsonObject]) -> list[JsonObject]:
    """Drop the events that come late, from a job that a deletion has removed since."""
    ids = [tombstone_of(event["jobId"]) for event in events]
    removed = {row.id: row.at for row in connection.execute(_REMOVED, {"ids": [*{*ids}]})}
    return [
        event
        for one, event in zip(ids, events, strict=True)
        if one not in removed or datetime.fromisoformat(event["at"]).timestamp() > removed[one].timestamp()
    ]


def record(connection: sa.Connection, events: Sequence[JsonObject]) -> None:
    rows = [
        {
            "id": event["id"],
            "job_id": event["jobId"],
            "resource_id": resource_of(event),
            "name": event["name"],
            "event": event,
        }
        for event in events
    ]
    insert_missing(connection, tables.job_events, rows)


def events_of(connection: sa.Connection, job_id: str) -> list[JsonObject]:
    query = sa.select(_events.event).where(matches_id(_events.job_id, job_id))
    return [*connection.scalars(query.order_by(_events.arrival))]


def audit_trail(connection: sa.Connection, job_id: str | None, limit: int | None) -> list[JsonObject]:
    query = sa.select(_events.event).where(_events.name.in_(AUDITED))
    if job_id is not None:
        query = query.where(_events.job_id.in_([job_id, tombstone_of(job_id)] if is_id(job_id) else []))
    latest = connection.scalars(query.order_by(_events.arrival.desc()).limit(limit)).all()
    return [{"action": action_of(event), **event} for event in reversed(latest)]


def scrub(connection: sa.Connection, which: sa.ColumnElement[bool]) -> None:
    """Keep of these events only the audit trail, as `scrubbed_row` leaves it."""
    connection.execute(tables.job_events.delete().where(which, _events.name.not_in(AUDITED)))
    rows = connection.execute(sa.select(_events.arrival, _events.event).where(which))
    if kept := [{"one": arrival, **scrubbed_row(event)} for arrival, event in rows]:
        connection.execute(tables.job_events.update().filter_by(arrival=sa.bindparam("one")), kept)


def scrub_sourceless(connection: sa.Connection, project: str) -> None:
    """Scrub the events of the project's generations that neither read nor made a resource."""
    rows = connection.execute(sa.select(_events.job_id, _events.event).filter_by(resource_id=None))
    for job_id in {job_id for job_id, event in rows if event.get("project") == project and is_id(job_id)}:
        scrub(connection, (_events.job_id == job_id) & _events.resource_id.is_(None))


def scrubbed_row(event: JsonObject) -> JsonObject:
    """Return a row with what was done and when: nothing of the document, and no user's name or address."""
    kept = {name: value for name, value in event.items() if name in KEPT}
    for name in "userId", "tenant":
        if is_personal(kept.get(name, ""), event.get("userName")):
            del kept[name]
    if event["name"] in AUDITED and (action := action_of(event)) != action_of(kept):
        kept["action"] = action
    # The document may be added again, and its new job have the same id.
    return {"event": kept, "job_id": tombstone_of(event["jobId"]), "resource_id": None}
