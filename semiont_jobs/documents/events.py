"""Job events in the library, and what they mean for a resource's status and the audit trail."""

from collections.abc import Sequence

import sqlalchemy as sa

from semiont_jobs.documents import tables
from semiont_jobs.documents.rows import insert_missing, is_id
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

_events, _resources = tables.job_events.c, tables.resources.c


def action_of(event: JsonObject) -> str:
    """An audited event's action. A document that cannot be ingested is an error, though no job fails."""
    match event:
        case {"action": str(action)}:
            return action
        case {"name": "job:complete", "jobType": "parse-document", "result": {"declined": True}}:
            return "job_error"
    return AUDITED[event["name"]]


def record(connection: sa.Connection, events: Sequence[JsonObject]) -> None:
    rows = []
    for event in events:
        resource_id = event.get("resourceId") or event.get("result", {}).get("resourceId")
        resource_id = resource_id if is_id(resource_id) else None
        keys = {"id": event["id"], "job_id": event["jobId"], "resource_id": resource_id}
        rows.append({**keys, "name": event["name"], "event": event})
        if event.get("jobType") == "parse-document" and (changes := _ingest_changes(event)):
            unready = (_resources.id == resource_id) & (_resources.stage != "Ready")
            connection.execute(tables.resources.update().where(unready).values(changes))
    insert_missing(connection, tables.job_events, rows)


def scrub(connection: sa.Connection, which: sa.ColumnElement[bool]) -> None:
    """Keep who did what and when, but nothing that names what a document says."""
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


def _ingest_changes(event: JsonObject) -> JsonObject | None:
    """What an event changes in its resource's row. The index itself sets Ready."""
    match event:
        case {"name": "job:start" | "job:hand-back" | "job:rescue"}:
            return {"stage": "Processing"}
        case {"name": "job:report-progress"}:
            return {"stage": "Extracting"}
        case {"name": "job:fail", "willRetry": will_retry, "error": error}:
            return {"stage": "Processing" if will_retry else "Failed", "last_error": error}
        case {"name": "job:complete", "result": {"declined": True, "reason": reason}}:
            return {"stage": "Failed", "last_error": f"declined: {reason}"}
        case {"name": "job:cancel" | "job:skip"}:
            return {"stage": "Uploaded"}
    return None
