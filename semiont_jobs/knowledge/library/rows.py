"""The statements that the parts of the library share."""

import hashlib
import re
from collections.abc import Sequence
from dataclasses import dataclass, fields
from datetime import UTC, datetime
from typing import Any

import sqlalchemy as sa

from semiont_jobs.jobs.failures import InputError
from semiont_jobs.knowledge.library import tables
from semiont_jobs.wire import ID_PATTERN, JsonObject


@dataclass(frozen=True)
class Resource:
    id: str
    project: str
    name: str
    media_type: str
    size: int
    """In bytes."""
    created: datetime
    superseded_by: str | None
    """The resource that took its place under this name, or `None` while it is the current one."""


RESOURCES = sa.select(*(tables.resources.c[field.name] for field in fields(Resource)))


def find_resource(connection: sa.Connection, resource_id: str) -> Resource:
    row = connection.execute(RESOURCES.where(names(tables.resources.c.id, resource_id))).first()
    if row is None:
        raise InputError(
            f"the library has no resource {str(resource_id)[:128]!r}. Add the document first, and check "
            "that producer and worker share SEMIONT_JOBS_KB or SEMIONT_JOBS_HOME."
        )
    return resource_of(row)


def resource_of(row: sa.Row[Any]) -> Resource:
    # SQLite drops the time zone, and PostgreSQL answers in the session's.
    created = row.created.astimezone(UTC) if row.created.tzinfo else row.created.replace(tzinfo=UTC)
    return Resource(**{**row._asdict(), "created": created})


def is_id(value: object) -> bool:
    return isinstance(value, str) and re.fullmatch(ID_PATTERN, value) is not None


def names(column: sa.ColumnElement[str], wanted: str) -> sa.ColumnElement[bool]:
    """A malformed id matches nothing, and is kept from drivers that would raise on it."""
    return column == wanted if is_id(wanted) else sa.false()


def lock_project(connection: sa.Connection, project: str, now: datetime) -> None:
    """Two edits added at once must see each other, or both would stay current."""
    projects = tables.projects
    insert_missing(connection, projects, [{"name": project, "created": now}])
    lock = sa.select(projects.c.name).where(projects.c.name == project).with_for_update(key_share=True)
    connection.execute(lock).all()


def insert_missing(connection: sa.Connection, table: sa.Table, rows: Sequence[JsonObject]) -> None:
    if not rows:
        return
    if connection.dialect.name == "sqlite":
        from sqlalchemy.dialects import sqlite

        connection.execute(sqlite.insert(table).on_conflict_do_nothing(), rows)
    else:
        from sqlalchemy.dialects import postgresql

        connection.execute(postgresql.insert(table).on_conflict_do_nothing(), rows)


def digest(*parts: str | bytes) -> str:
    digest = hashlib.sha256()
    for part in parts:
        data = part.encode(errors="surrogatepass") if isinstance(part, str) else part
        digest.update(len(data).to_bytes(8))
        digest.update(data)
    return digest.hexdigest()[:32]
