"""The rows of resources and projects, and the statements on them that the library's parts share."""

import functools
import hashlib
import importlib
import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, fields
from datetime import UTC, datetime
from typing import Any

import sqlalchemy as sa

from semiont_jobs.documents import tables
from semiont_jobs.errors import InputError, NotFoundError, SkippedError
from semiont_jobs.readers.parts import is_within
from semiont_jobs.wire import ID_PATTERN, JsonObject

MAX_PROJECT_CHARACTERS = 200
KEYS_AT_ONCE = 500
NAME_START_CHARACTERS = 256

Row = sa.Row[*tuple[Any, ...]]


@dataclass(frozen=True)
class Resource:
    id: str
    project: str
    name: str
    media_type: str
    size: int
    """The size of its file, in bytes."""
    created: datetime
    superseded_by: str | None
    """The resource that took its place under this name, or `None` while it is the current one."""
    status: str
    """Uploaded, Processing, Extracting, Ready or Failed; or else Quarantined or Rejected."""
    last_error: str | None
    is_missing: bool = False
    """Whether the folder or container that held it was read again without it."""

    @property
    def is_current(self) -> bool:
        return self.is_listed(missing=False)

    def is_listed(self, *, missing: bool) -> bool:
        """Return whether it is its document's latest version, in a list with or without the missing."""
        return not self.superseded_by and (missing or not self.is_missing)

    @property
    def is_withheld(self) -> bool:
        return self.status in ("Quarantined", "Rejected")


IS_CURRENT = tables.resources.c.superseded_by.is_(None) & ~tables.resources.c.is_missing
_STATUS = sa.func.coalesce(tables.resources.c.withheld, tables.resources.c.stage).label("status")
_RESOURCES = sa.select(*(tables.resources.c.get(field.name, _STATUS) for field in fields(Resource)))
_GUARD = (
    sa.select(tables.resources.c.withheld, tables.projects)
    .join_from(tables.resources, tables.projects)
    .where(tables.resources.c.id == sa.bindparam("id"))
)
_LOCKING_GUARD = _GUARD.with_for_update(read=True, of=tables.projects)


def guard(connection: sa.Connection, resource_id: str, *, writing: bool = False) -> Row:
    """Return the resource's project, or raise if it may not be worked on. A purge waits for such a writer."""
    return guarded(connection, _LOCKING_GUARD if writing else _GUARD, resource_id)


def guarded(connection: sa.Connection, query: sa.Executable, resource_id: str) -> Row:
    """Run a query by `id` that has `withheld` and `purge_began`, and raise as `guard` does."""
    row = connection.execute(query, {"id": resource_id}).first() if is_id(resource_id) else None
    if row is None:
        raise _unknown(resource_id)
    if row.purge_began:
        raise InputError(f"the project of resource {resource_id} has been purged")
    if row.withheld:
        raise SkippedError(f"resource {resource_id} is {row.withheld}")
    return row


def _unknown(resource_id: str) -> NotFoundError:
    return NotFoundError(
        f"the library has no resource {str(resource_id)[:128]!r}. Add the document first, and check "
        "that producer and worker share SEMIONT_JOBS_KB or SEMIONT_JOBS_HOME."
    )


def find_resource(connection: sa.Connection, resource_id: str) -> Resource:
    row = connection.execute(_RESOURCES.where(matches_id(tables.resources.c.id, resource_id))).first()
    if row is None:
        raise _unknown(resource_id)
    return Resource(*row)


def list_resources(connection: sa.Connection, project: str) -> list[Resource]:
    columns = tables.resources.c
    query = _RESOURCES.where(columns.project == project).order_by(columns.created, columns.id)
    return [Resource(*row) for row in connection.execute(query)]


def withhold(connection: sa.Connection, resource_id: str, status: str | None) -> None:
    """Mark a resource and its copies as Quarantined or Rejected, or with None release them."""
    columns = tables.resources.c
    lock_project(connection, find_resource(connection, resource_id).project)
    which = (columns.id == resource_id) | (columns.withheld_for == resource_id)
    update_resources(connection, which, withheld=status)
    update_resources(connection, columns.id == resource_id if status else which, withheld_for=None)
    withhold_like(connection, resource_id, resource_id)


def withhold_like(connection: sa.Connection, resource_id: str, original_id: str) -> None:
    """Withhold a resource and its copies for as long as the original is withheld, if it is."""
    columns = tables.resources.c
    query = sa.select(columns.project, columns.digest, columns.withheld, columns.withheld_for)
    if (original := connection.execute(query.filter_by(id=original_id)).one()).withheld:
        own = connection.execute(query.filter_by(id=resource_id)).one()
        copies = (
            (columns.project == own.project) & (columns.digest == own.digest) & columns.withheld.is_(None)
        )
        cause = original.withheld_for or original_id
        update_resources(connection, copies, withheld=original.withheld, withheld_for=cause)


def name_columns(name: str) -> JsonObject:
    return {"name": name, "name_start": name[:NAME_START_CHARACTERS]}


def rows_within(
    connection: sa.Connection, query: sa.Select[*tuple[Any, ...]], table: sa.Table, project: str, source: str
) -> list[Row]:
    """Run a query for those of a table's rows whose names are within a folder or file."""
    # In the order of characters, "0" comes after "!" and "/".
    low, high = (f"{source.rstrip('/')}{last}"[:NAME_START_CHARACTERS] for last in ("", "0"))
    rows = connection.execute(query.where(table.c.project == project, table.c.name_start.between(low, high)))
    return [row for row in rows if is_within(row.name, source)]


def in_batches(keys: Iterable[str]) -> list[list[str]]:
    """Split keys into lists that each fit in one statement."""
    listed = [*keys]
    return [listed[at : at + KEYS_AT_ONCE] for at in range(0, len(listed), KEYS_AT_ONCE)]


def is_id(value: object) -> bool:
    return isinstance(value, str) and re.fullmatch(ID_PATTERN, value) is not None


def matches_id(column: sa.ColumnElement[str], wanted: str) -> sa.ColumnElement[bool]:
    """Compare a column with an id. A malformed id, on which drivers would raise, matches nothing."""
    return column == wanted if is_id(wanted) else sa.false()


def lock_project(connection: sa.Connection, project: str) -> Row:
    """Lock the project's row, and make it if it is new. Two edits added at once then see each other."""
    insert_missing(connection, tables.projects, [{"name": project, "created": datetime.now(UTC)}])
    query = sa.select(tables.projects).filter_by(name=project)
    return connection.execute(query.with_for_update(key_share=True)).one()


def update_project(connection: sa.Connection, project: str, **values: object) -> None:
    connection.execute(tables.projects.update().filter_by(name=project).values(values))


def update_resources(connection: sa.Connection, *where: sa.ColumnElement[bool], **values: object) -> int:
    """Set columns of the resources that match, and return how many those are."""
    return connection.execute(tables.resources.update().where(*where).values(values)).rowcount


def insert_missing(
    connection: sa.Connection, table: sa.Table, rows: Sequence[JsonObject], *returned: sa.ColumnElement[Any]
) -> Sequence[Row]:
    """Insert the rows that are not there yet, and return their `returned` columns."""
    if not rows:
        return ()
    result = connection.execute(_insertion(connection.dialect.name, table, *returned), rows)
    return result.all() if returned else ()


@functools.cache
def _insertion(dialect: str, table: sa.Table, *returned: sa.ColumnElement[Any]) -> sa.Insert:
    insert = importlib.import_module(f"sqlalchemy.dialects.{dialect}").insert
    statement: sa.Insert = insert(table).on_conflict_do_nothing()
    return statement.returning(*returned) if returned else statement


def digest(*parts: str | bytes) -> str:
    digest = hashlib.sha256()
    for part in parts:
        data = part.encode(errors="surrogatepass") if isinstance(part, str) else part
        digest.update(len(data).to_bytes(8))
        digest.update(data)
    return digest.hexdigest()[:32]


def check_name(what: str, name: str, limit: int) -> None:
    if not name.strip() or len(name) > limit:
        raise InputError(f"{what} must have 1 to {limit} characters, and not be blank.")


def check_project_name(name: str) -> None:
    check_name("a project's name", name, MAX_PROJECT_CHARACTERS)
