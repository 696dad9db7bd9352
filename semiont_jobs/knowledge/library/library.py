"""Resources, their annotations and their jobs' events."""

import codecs
import hashlib
import os
import re
from collections.abc import Sequence
from dataclasses import dataclass, fields
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

import sqlalchemy as sa

from semiont_jobs.formats.document import Document
from semiont_jobs.formats.reading import check_size, printable, read_document, read_file
from semiont_jobs.jobs.failures import InputError
from semiont_jobs.knowledge.library import tables
from semiont_jobs.knowledge.library.database import Database
from semiont_jobs.wire import ID_PATTERN, JsonObject

MAX_NAME_CHARACTERS = 4096
MAX_PROJECT_CHARACTERS = 200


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


class Library:
    """The built-in knowledge base. Threads and forked processes may share one.

    `url` is `sqlite:///FILE` or `postgresql://...`, by default the one in the settings. Nothing is
    opened until the first call.
    """

    def __init__(self, url: str | None = None) -> None:
        self._database = Database(url)

    def add(
        self, content: str | bytes, *, name: str, media_type: str = "text/plain", project: str = "default"
    ) -> str:
        """Make this the current document of its name, and return its resource id. Repeating is harmless."""
        _check_name("a resource's name", name, MAX_NAME_CHARACTERS)
        _check_name("a project's name", project, MAX_PROJECT_CHARACTERS)
        data = _encode(content, name) if isinstance(content, str) else content
        media_type = read_document(data, media_type, name=name).media_type
        resource_id = f"res-{_digest(project, name, media_type, data)}"
        now = datetime.now(UTC)
        row = {
            "id": resource_id,
            "project": project,
            "name": name,
            "name_digest": _digest(name),
            "media_type": media_type,
            "size": len(data),
            "created": now,
        }
        resources = tables.resources
        with self._database.writing() as connection:
            _lock_project(connection, project, now)
            revived = connection.execute(
                resources.update().where(resources.c.id == resource_id).values(superseded_by=None)
            )
            if revived.rowcount == 0:
                connection.execute(resources.insert(), row)
                connection.execute(tables.contents.insert(), {"resource_id": resource_id, "data": data})
            connection.execute(
                resources.update()
                .where(resources.c.project == project, resources.c.name_digest == row["name_digest"])
                .where(resources.c.superseded_by.is_(None), resources.c.id != resource_id)
                .values(superseded_by=resource_id)
            )
        return resource_id

    def add_file(self, path: str | os.PathLike[str], *, project: str = "default") -> str:
        """Add a file, named by its resolved path."""
        data, media_type = read_file(path)
        file = Path(path)
        # A pipe resolves to another path in every process, and its job could then never be resumed.
        name = file.resolve() if file.is_file() else file.absolute()
        return self.add(data, name=str(name), media_type=media_type, project=project)

    def resource(self, resource_id: str) -> Resource:
        with self._database.reading() as connection:
            return _find(connection, resource_id)

    def resources(self, project: str = "default") -> list[Resource]:
        """The project's resources, oldest first, superseded ones included."""
        columns = tables.resources.c
        query = _RESOURCES.where(columns.project == project).order_by(columns.created, columns.id)
        with self._database.reading() as connection:
            return [_resource(row) for row in connection.execute(query)]

    def content(self, resource_id: str) -> Document:
        query = sa.select(tables.contents.c.data).where(tables.contents.c.resource_id == resource_id)
        with self._database.reading() as connection:
            resource = _find(connection, resource_id)
            data = connection.execute(query).scalar_one()
        return read_document(data, resource.media_type, name=resource_id)

    def commit(self, resource_id: str, annotations: Sequence[JsonObject], *, job_id: str) -> None:
        """Store all of the annotations or none. One that this job has already committed is left as it is."""
        if not _is_id(job_id):
            raise InputError("a job id must be 1 to 128 letters, digits, hyphens or underscores.")
        rows = [
            {"resource_id": resource_id, "job_id": job_id, "id": one["id"], "annotation": one, **_span(one)}
            for one in annotations
        ]
        with self._database.writing() as connection:
            _find(connection, resource_id)
            _insert_missing(connection, tables.annotations, rows)

    def annotations(self, resource_id: str, *, job: str | None = None) -> list[JsonObject]:
        """In reading order: what one job produced, or else each annotation as it was first committed."""
        columns = tables.annotations.c
        of_resource = columns.resource_id == resource_id
        if job is None:
            firsts = sa.select(sa.func.min(columns.arrival)).where(of_resource).group_by(columns.id)
            wanted: sa.ColumnElement[bool] = columns.arrival.in_(firsts)
        else:
            wanted = of_resource & _names(columns.job_id, job)
        query = sa.select(columns.span_start, columns.span_end, columns.id, columns.annotation).where(wanted)
        with self._database.reading() as connection:
            _find(connection, resource_id)
            # Sorted here, because the order of ids in SQL depends on the server's collation.
            return [row.annotation for row in sorted(connection.execute(query), key=lambda row: row[:3])]

    def record_events(self, events: Sequence[JsonObject]) -> None:
        """Append events in order, skipping any whose `id` is already stored."""
        rows = [
            {
                "id": event["id"],
                "job_id": event["jobId"],
                "resource_id": event["resourceId"] if _is_id(event.get("resourceId")) else None,
                "name": event["name"],
                "event": event,
            }
            for event in events
        ]
        with self._database.writing() as connection:
            _insert_missing(connection, tables.job_events, rows)

    def events(self, job: str) -> list[JsonObject]:
        """A job's events, in the order in which they arrived."""
        columns = tables.job_events.c
        query = sa.select(columns.event).where(_names(columns.job_id, job)).order_by(columns.arrival)
        with self._database.reading() as connection:
            return list(connection.scalars(query))

    def ping(self) -> None:
        """Raise unless the library can be read."""
        with self._database.reading() as connection:
            connection.execute(sa.select(tables.projects.c.name).limit(1)).all()

    def close(self) -> None:
        """Release the connections. A later call opens new ones."""
        self._database.close()


_RESOURCES = sa.select(*(tables.resources.c[field.name] for field in fields(Resource)))


def _find(connection: sa.Connection, resource_id: str) -> Resource:
    row = connection.execute(_RESOURCES.where(_names(tables.resources.c.id, resource_id))).first()
    if row is None:
        raise InputError(
            f"the library has no resource {str(resource_id)[:128]!r}. Add the document first, and check "
            "that producer and worker share SEMIONT_JOBS_KB or SEMIONT_JOBS_HOME."
        )
    return _resource(row)


def _resource(row: sa.Row[Any]) -> Resource:
    # SQLite drops the time zone, and PostgreSQL answers in the session's.
    created = row.created.astimezone(UTC) if row.created.tzinfo else row.created.replace(tzinfo=UTC)
    return Resource(**{**row._asdict(), "created": created})


def _is_id(value: object) -> bool:
    return isinstance(value, str) and re.fullmatch(ID_PATTERN, value) is not None


def _names(column: sa.ColumnElement[str], wanted: str) -> sa.ColumnElement[bool]:
    """A malformed id matches nothing, and is kept from drivers that would raise on it."""
    return column == wanted if _is_id(wanted) else sa.false()


def _lock_project(connection: sa.Connection, project: str, now: datetime) -> None:
    """Two edits added at once must see each other, or both would stay current."""
    projects = tables.projects
    _insert_missing(connection, projects, [{"name": project, "created": now}])
    lock = sa.select(projects.c.name).where(projects.c.name == project).with_for_update(key_share=True)
    connection.execute(lock).all()


def _insert_missing(connection: sa.Connection, table: sa.Table, rows: Sequence[JsonObject]) -> None:
    if not rows:
        return
    if connection.dialect.name == "sqlite":
        from sqlalchemy.dialects import sqlite

        connection.execute(sqlite.insert(table).on_conflict_do_nothing(), rows)
    else:
        from sqlalchemy.dialects import postgresql

        connection.execute(postgresql.insert(table).on_conflict_do_nothing(), rows)


def _span(annotation: JsonObject) -> dict[str, int]:
    """Where the annotation sorts. One with no position, such as a whole resource's, comes first."""
    target = annotation.get("target")
    selectors = target.get("selector", []) if isinstance(target, dict) else []
    for selector in selectors if isinstance(selectors, list) else [selectors]:
        if selector.get("type") == "TextPositionSelector":
            return {"span_start": selector["start"], "span_end": selector["end"]}
    return {"span_start": 0, "span_end": 0}


def _check_name(what: str, name: str, limit: int) -> None:
    if not name.strip() or len(name) > limit:
        raise InputError(f"{what} must have 1 to {limit} characters, and not be blank.")


def _encode(text: str, name: str) -> bytes:
    check_size(len(text), printable(name))
    try:
        data = text.encode()
    except UnicodeEncodeError as error:
        raise InputError(
            f"cannot read {printable(name)}: character {error.start} is half of a surrogate pair. "
            "Decode the text again, or pass its bytes."
        ) from None
    # Reading strips one byte-order mark, which would shift the caller's offsets by one.
    return codecs.BOM_UTF8 + data if data.startswith(codecs.BOM_UTF8) else data


def _digest(*parts: str | bytes) -> str:
    digest = hashlib.sha256()
    for part in parts:
        data = part.encode(errors="surrogatepass") if isinstance(part, str) else part
        digest.update(len(data).to_bytes(8))
        digest.update(data)
    return digest.hexdigest()[:32]
