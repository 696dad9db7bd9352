"""What was asked of each document and what came of it, worked out once from the events of its jobs."""

import itertools
from collections.abc import Iterable, Iterator
from datetime import UTC, datetime
from typing import Any

import sqlalchemy as sa
from alembic import op

from semiont_jobs.documents.tables import UtcTime, WholeText, resource_column
from semiont_jobs.jobs.types.common import DECLINES, warnings_of

revision = "0010"
down_revision = "0009"

_LABELS = {"highlight": "Highlight", "comment": "Comment", "assessment": "Assessment", "reference": ""}
_GAPS = ("pages-not-read", "attachments-not-read", "content-not-read", "under-reported-pieces")
_CHANGES = ("job:queued", "job:start", "job:fail", "job:complete", "job:cancel", "job:skip")

_events = sa.table(
    "job_events", *map(sa.column, ("arrival", "job_id", "resource_id", "name")), sa.column("event", sa.JSON)
)
_marks = sa.table("annotations", *map(sa.column, ("resource_id", "job_id")), sa.column("annotation", sa.JSON))

Json = dict[str, Any]


def upgrade() -> None:
    results = op.create_table(
        "results",
        resource_column(primary_key=True),
        sa.Column("job_type", sa.Text, primary_key=True),
        sa.Column("key", WholeText, primary_key=True),
        sa.Column("type", WholeText, nullable=False),
        sa.Column("place", sa.Integer, nullable=False),
        sa.Column("state", sa.Text, nullable=False),
        sa.Column("job_id", sa.Text, nullable=False),
        sa.Column("model", sa.Text),
        sa.Column("asked_at", UtcTime, nullable=False),
        sa.Column("number", sa.Integer, nullable=False),
        sa.Column("warnings", sa.JSON, nullable=False),
        sa.Column("current_job", sa.Text),
        sa.Column("current_at", UtcTime),
        sa.Column("definition", sa.Text),
        sa.Column("is_dismissed", sa.Boolean),
    )
    connection = op.get_bind()
    for resource_id in connection.scalars(sa.text("SELECT id FROM resources")).all():
        if rows := _rows(connection, resource_id):
            connection.execute(results.insert(), rows)


def _rows(connection: sa.Connection, resource_id: str) -> list[Json]:
    makers = sa.select(_marks.c.job_id).where(_marks.c.resource_id == resource_id)
    jobs = sa.union(makers, sa.select(_events.c.job_id).where(_events.c.resource_id == resource_id))
    query = sa.select(_events.c.event).where(_events.c.job_id.in_(jobs))
    events = connection.scalars(query.order_by(_events.c.job_id, _events.c.arrival)).all()
    asked = [
        row
        for _, own in itertools.groupby(events, lambda event: event["jobId"])
        for row in _asked(connection, resource_id, [*own])
    ]
    rows: dict[tuple[str, str], Json] = {}
    for row in sorted(asked, key=lambda row: row["asked_at"]):
        if row["key"]:
            rows.pop((row["job_type"], ""), None)
        earlier = rows.get((row["job_type"], row["key"]), row)
        finished = row if row["current_job"] else earlier
        rows[row["job_type"], row["key"]] = row | {
            name: finished[name] for name in ("current_job", "current_at")
        }
    return [*rows.values()]


def _asked(connection: sa.Connection, resource_id: str, events: list[Json]) -> Iterator[Json]:
    """Yield a job's rows. Only a complete job's events name its types, so another has one row with none."""
    changes = [one for one in events if one["name"] in _CHANGES and "jobType" in one]
    # A job that is submitted again after its record has expired ends as it did before.
    ends = [one for one in changes if "result" in one and not one["result"].get("declined")]
    if not changes or (last := (ends or changes)[-1])["jobType"] == "parse-document":
        return
    job_type, job_id, (state, warnings) = last["jobType"], last["jobId"], _outcome(last)
    if job_type == "generation" and not ends:
        return
    queued = [one for one in changes if one["name"] == "job:queued"] or changes
    at = datetime.fromisoformat(queued[-1]["at"]) if "at" in queued[-1] else datetime.now(UTC)
    own = _marks.c.resource_id == resource_id, _marks.c.job_id == job_id
    query, types = (
        sa.select(_marks.c.annotation).where(*own),
        {"": _LABELS.get(job_type.split("-")[0], job_type)},
    )
    if ends and job_type in ("reference-annotation", "tag-annotation"):
        # The last event of release 451544a lists no units.
        units = last.get("completedUnits") or [
            *(unit for one in events for unit in one.get("completedUnits", ())),
            *(one["body"][0]["value"] for one in connection.scalars(query) if one.get("body")),
        ]
        types = {name.casefold(): name for name in units}
    job = {"resource_id": resource_id, "job_type": job_type, "job_id": job_id, "asked_at": at}
    job |= {"model": last.get("model") or _model(connection.scalars(query.limit(1000)))}
    job |= {"state": state, "warnings": warnings, "number": last.get("number", 0)}
    job |= {"current_job": job_id if ends else None, "current_at": at if ends else None}
    for place, (key, name) in enumerate(types.items()):
        yield job | {"key": key, "type": name, "place": place}


def _model(annotations: Iterable[Json]) -> str | None:
    agents = (one.get("generator", {}) for one in annotations)
    models = [f"{one['provider']}:{one['model']}" for one in agents if one.get("provider", "rule") != "rule"]
    return models[0] if models else None


def _outcome(event: Json) -> tuple[str, list[Json]]:
    warnings = [one.wire() for one in warnings_of(event.get("result", {}))]
    match event:
        case {"result": {"declined": True, "reason": reason}}:
            return "not-read", warnings or [{"code": reason, "message": DECLINES[reason]}]
        case {"name": "job:complete"}:
            return "partial" if any(one["code"] in _GAPS for one in warnings) else "complete", warnings
        case {"name": "job:fail", "willRetry": False}:
            return "failed", [{"code": "failed", "message": event["error"]}]
        case {"name": "job:cancel"}:
            return "failed", [{"code": "cancelled", "message": "its job was cancelled"}]
        case {"name": "job:skip"}:
            return "not-read", [{"code": "withheld", "message": "it was withheld when its job ran"}]
    return "pending", []
