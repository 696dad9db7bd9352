"""A resource's way into search: its stage, from Uploaded to Ready, and which version of a name is shown."""

from collections.abc import Sequence

import sqlalchemy as sa

from semiont_jobs.documents.events import resource_of
from semiont_jobs.documents.rows import update_resources
from semiont_jobs.documents.tables import resources
from semiont_jobs.wire import JsonObject

_resources = resources.c


def follow_events(connection: sa.Connection, events: Sequence[JsonObject]) -> None:
    """Set resources' stages by the events of their parse-document jobs. Only the index sets Ready."""
    for event in events:
        if event.get("jobType") != "parse-document":
            continue
        resource_id = resource_of(event)
        match event:
            case {"name": "job:start" | "job:hand-back" | "job:rescue"}:
                set_stage(connection, resource_id, "Processing")
            case {"name": "job:report-progress"}:
                set_stage(connection, resource_id, "Extracting")
            case {"name": "job:fail", "willRetry": will_retry, "error": error}:
                set_stage(connection, resource_id, "Processing" if will_retry else "Failed", last_error=error)
            case {"name": "job:complete", "result": {"declined": True, "reason": reason}}:
                set_stage(connection, resource_id, "Failed", last_error=f"declined: {reason}")
            case {"name": "job:cancel" | "job:skip"}:
                set_stage(connection, resource_id, "Uploaded")


def set_stage(connection: sa.Connection, resource_id: str | None, stage: str, **more: object) -> None:
    """Set a resource's stage, unless it is Ready."""
    unready = (_resources.id == resource_id) & (_resources.stage != "Ready")
    update_resources(connection, unready, stage=stage, **more)


def show_current_version(connection: sa.Connection, resource_id: str) -> None:
    """Show a Ready resource to search in place of its other versions, if it is current or none is shown."""
    own = connection.execute(sa.select(resources).filter_by(id=resource_id)).one()
    if own.stage != "Ready":
        return
    versions = (_resources.project == own.project) & (_resources.name_digest == own.name_digest)
    is_any_shown = sa.select(sa.exists().where(versions, _resources.is_searched))
    if own.superseded_by is None or not connection.scalar(is_any_shown):
        update_resources(connection, versions, is_searched=_resources.id == resource_id)
