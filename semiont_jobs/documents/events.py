"""Job events in the library, and the audit trail that is made of them."""

from collections.abc import Sequence

import sqlalchemy as sa

from semiont_jobs.documents import tables
from semiont_jobs.documents.rows import insert_missing, is_id, matches_id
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

_events = tables.job_events.c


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
        query = query.where(matches_id(_events.job_id, job_id))
    latest = connection.scalars(query.order_by(_events.arrival.desc()).limit(limit)).all()
    return [{"action": action_of(event), **event} for event in reversed(latest)]


def scrub(connection: sa.Connection, which: sa.ColumnElement[bool]) -> None:
    """Strip events of all that names what a document says, and keep who did what and when."""
    connection.execute(tables.job_events.delete().where(which, _events.name.not_in(AUDITED)))
    for arrival, event in connection.execute(sa.select(_events.arrival, _events.event).where(which)).all():
        kept = {
            name: value for name, value in event.items() if name not in ("result", "completedUnits", "error")
        }
        if (action := action_of(event)) != action_of(kept):
            kept["action"] = action
        connection.execute(
            tables.job_events.update().where(_events.arrival == arrival).values(event=kept, resource_id=None)
        )
