"""The calls of jobs that asked to keep them. They quote a document, so they go when it does."""

from datetime import UTC, datetime

import sqlalchemy as sa

from semiont_jobs.documents import tables
from semiont_jobs.documents.projects import open_project
from semiont_jobs.documents.rows import guard, matches_id
from semiont_jobs.wire import JsonObject

_calls = tables.kept_calls.c


def store_call(
    connection: sa.Connection, job_id: str, call: JsonObject, resource_id: str | None, project: str
) -> None:
    if resource_id:
        guard(connection, resource_id, writing=True)
    else:
        open_project(connection, project, may_revive=False)
    owner = {"resource_id": resource_id} if resource_id else {"project": project}
    stored = {"version": 1, "at": datetime.now(UTC).isoformat(), **call}
    connection.execute(tables.kept_calls.insert(), {"job_id": job_id, "call": stored, **owner})


def read_calls(connection: sa.Connection, job_id: str) -> list[JsonObject]:
    query = sa.select(tables.kept_calls).where(matches_id(_calls.job_id, job_id)).order_by(_calls.arrival)
    rows = connection.execute(query).all()
    for resource_id in {row.resource_id for row in rows if row.resource_id}:
        guard(connection, resource_id)
    return [row.call for row in rows]
