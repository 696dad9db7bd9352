"""Deleting documents for good. A tombstone says how far each deletion has come, so any step may be repeated.

rows ──erase──▶ jobs ──end──▶ done
"""

import re
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from datetime import UTC, datetime, timedelta
from itertools import accumulate, takewhile
from typing import NamedTuple

import sqlalchemy as sa

from semiont_jobs.documents import events, space, tables
from semiont_jobs.documents.database import Database
from semiont_jobs.documents.packs import drop_unused
from semiont_jobs.documents.request_keys import erase_replies
from semiont_jobs.documents.rows import (
    Row,
    digest,
    guard,
    in_batches,
    insert_missing,
    lock_project,
    update_resources,
)
from semiont_jobs.errors import NotFoundError
from semiont_jobs.readers.parts import SEPARATOR

ERASED_AT_ONCE, BYTES_AT_ONCE = 50, 2_000_000
"""What one transaction deletes at most, so that it holds up no writer, and needs little room."""
REMEMBERED = timedelta(days=1)
"""For so long a tombstone outlasts its deletion, to stop the late writes of a cancelled job."""

_tombs, _resources, _origins = tables.deletions.c, tables.resources.c, tables.origins.c
_FACTS = sa.select(*_resources["id", "project", "name", "name_digest", "is_missing"])
_IS_PENDING = _tombs.stage.in_(["rows", "jobs"])
_WITH_ROWS = tables.deletions.outerjoin(tables.resources, _tombs.id == _resources.id)


class Doomed(NamedTuple):
    id: str
    project: str
    name: str
    is_derived: bool
    """Whether it goes only because it was generated from another."""


class Deletions:
    def __init__(self, database: Database, forget: Callable[[Database, str], None]) -> None:
        """`forget` clears what the packages above this one hold of a project's deleted documents."""
        self._database, self._forget = database, forget

    def doomed(self, resource_ids: Collection[str]) -> list[Doomed]:
        """Return the resources with their other versions, their parts, and what was generated from any."""
        with self._database.reading() as connection:
            return _doomed(connection, resource_ids)

    def begin(self, resource_ids: Collection[str]) -> list[Doomed]:
        """Withhold all that is `doomed` under tombstones, and return it."""
        with self._database.writing() as connection:
            return entomb(connection, resource_ids)

    def forget_unread(self, project: str, names: Collection[str]) -> int:
        """Delete the notes on what was not read at or within these names, and count them."""
        with self._database.writing() as connection:
            return _forget_unread(connection, project, names, f"{SEPARATOR}|/")

    def pending(self) -> dict[str, datetime | None]:
        """Return the resources whose deletion is not done, with its time if they have been added again."""
        query = sa.select(tables.deletions, _resources.id.label("present")).select_from(_WITH_ROWS)
        rows = self._database.rows(query.where(_IS_PENDING))
        return {row.id: row.at if row.present and row.stage == "jobs" else None for row in rows}

    def makers(self) -> dict[str, str]:
        """Return the generated ones among the `pending`, by the ids of the jobs that made them."""
        query = sa.select(_tombs.maker, _tombs.id).where(_IS_PENDING, _tombs.maker.is_not(None))
        return {row.maker: row.id for row in self._database.rows(query)}

    def erase(self) -> None:
        """Delete the rows under tombstones."""
        begun = self._database.rows(sa.select(_tombs.id, _tombs.project).filter_by(stage="rows"))
        for project in {row.project for row in begun}:
            while self._erase_some(project):
                pass
            self._forget(self._database, project)
        self._advance([row.id for row in begun], "rows", "jobs")

    def erase_jobs(self, jobs: Mapping[str, str | None], now: datetime) -> None:
        """Delete what these jobs, given with their resources, have stored. `now` is their store's time."""
        for some in in_batches(jobs):
            with self._database.writing() as connection:
                _erase_jobs(connection, some, {jobs[one] for one in some})
                entomb_jobs(connection, some, now)

    def reclaim(self) -> bool:
        """Give the freed space back. Return False if a reader still keeps deleted bytes in the files."""
        return space.reclaim(self._database)

    def end(self, resource_ids: Collection[str]) -> bool:
        """Note that the jobs on these resources are gone too, and return what `reclaim` does."""
        is_old = _tombs.at < datetime.now(UTC) - REMEMBERED
        with self._database.writing() as connection:
            events.scrub(connection, tables.job_events.c.resource_id.in_(_gone(_tombs.stage == "jobs")))
            connection.execute(tables.deletions.delete().where(_tombs.stage == "done", is_old))
        if is_clean := self.reclaim():
            self._advance(resource_ids, "jobs", "done")
        return is_clean

    def _erase_some(self, project: str) -> bool:
        is_next = (_tombs.stage == "rows") & (_tombs.project == project)
        waiting = sa.select(_resources.id, _resources.size).join_from(
            tables.deletions, tables.resources, _tombs.id == _resources.id
        )
        with self._database.writing() as connection:
            lock_project(connection, project)
            if not (rows := connection.execute(waiting.where(is_next).limit(ERASED_AT_ONCE)).all()):
                return False
            fitting = takewhile(lambda size: size < BYTES_AT_ONCE, accumulate(row.size for row in rows))
            some = [row.id for row in rows[: max(1, len([*fitting]))]]
            made = connection.execute(sa.select(tables.origins).where(_origins.resource_id.in_(some))).all()
            _erase_jobs(connection, {row.maker for row in made}, {row.source_id for row in made})
            events.scrub(connection, tables.job_events.c.resource_id.in_(some))
            # An entity's names may be from any document.
            erase_replies(connection, [*some, "/v1/entities/"], project)
            with space.unwiped(connection):
                for table in tables.contents, tables.parsed:
                    connection.execute(table.delete().where(table.c.resource_id.in_(some)))
            connection.execute(tables.resources.delete().where(_resources.id.in_(some)))
        return True

    def _advance(self, resource_ids: Iterable[str], old: str, new: str) -> None:
        for some in in_batches(resource_ids):
            with self._database.writing() as connection:
                which = tables.deletions.update().where(_tombs.id.in_(some), _tombs.stage == old)
                connection.execute(which.values(stage=new))


def entomb(connection: sa.Connection, resource_ids: Collection[str]) -> list[Doomed]:
    for project in sorted({row.project for row in _facts(connection, resource_ids)}):
        lock_project(connection, project)
    doomed = _doomed(connection, resource_ids)
    _write_tombstones(connection, {one.id: one.project for one in doomed}, "rows", datetime.now(UTC))
    maker = sa.select(sa.func.max(_origins.maker)).where(_origins.resource_id == _tombs.id).scalar_subquery()
    for some in in_batches(one.id for one in doomed):
        update_resources(connection, _resources.id.in_(some), withheld="Rejected", withheld_for=None)
        connection.execute(tables.deletions.update().where(_tombs.id.in_(some)).values(maker=maker))
    rows = [*_facts(connection, [one.id for one in doomed])]
    for project in {row.project for row in rows}:
        names = {row.name for row in rows if row.project == project and row.name_digest == digest(row.name)}
        _forget_unread(connection, project, names)
    return doomed


def entomb_jobs(connection: sa.Connection, job_ids: Collection[str], now: datetime) -> None:
    """Refuse from now on the events that these jobs have had so far."""
    _write_tombstones(connection, dict.fromkeys(map(events.tombstone_of, job_ids)), "done", now)


def note_origin(connection: sa.Connection, made: str, maker: str, sources: Collection[str]) -> None:
    """Store what a document was generated from, so that it goes when any of that does."""
    if connection.scalar(_gone(_tombs.id.in_(sources)).limit(1)):
        raise NotFoundError("a source of the generated document has been deleted")
    for source in _facts(connection, sources):
        guard(connection, source.id, writing=True)
    rows = [{"resource_id": made, "source_id": one, "maker": maker} for one in sources or [""]]
    insert_missing(connection, tables.origins, rows)


def just_deleted(connection: sa.Connection, project: str) -> set[str]:
    """Return the resources of the project that are being deleted, or were in the last day."""
    query = sa.select(_tombs.id).select_from(_WITH_ROWS).where(_tombs.project == project)
    return {*connection.scalars(query.where((_tombs.stage == "rows") | _resources.id.is_(None)))}


def _doomed(connection: sa.Connection, resource_ids: Collection[str]) -> list[Doomed]:
    found, is_derived = dict[str, Doomed](), False
    while named := [row for row in _facts(connection, resource_ids) if row.id not in found]:
        new = []
        for project in sorted({row.project for row in named}):
            rows = connection.execute(_FACTS.where(_resources.project == project)).all()
            documents = _with_parts([row for row in named if row.project == project], rows)
            new += [
                Doomed(row.id, project, row.name, is_derived) for row in rows if row.name_digest in documents
            ]
        found = {one.id: one for one in new} | found
        made = (
            sa.select(_origins.resource_id).where(_origins.source_id.in_(some)) for some in in_batches(found)
        )
        resource_ids, is_derived = {one for query in made for one in connection.scalars(query)}, True
    return sorted(found.values(), key=lambda one: (one.is_derived, one.name))


def _with_parts(named: Sequence[Row], rows: Sequence[Row]) -> set[str]:
    """Return the `name_digest` of the named documents, and of their parts among the rows."""
    documents = {row.name_digest for row in named}
    # A generated document has no parts, and a missing one may have lost its name to another.
    holders = {row.name for row in named if row.name_digest == digest(row.name)}
    replaced = {row.name for row in rows if row.is_missing and row.name_digest not in documents}
    missing = (holders - replaced) | {row.name for row in named if row.is_missing}
    parts = (row for row in rows if _is_within(row.name, missing if row.is_missing else holders))
    return documents | {row.name_digest for row in parts}


def _is_within(name: str, places: Collection[str], separator: str = SEPARATOR) -> bool:
    return any(name[: found.start()] in places for found in re.finditer(separator, name))


def _forget_unread(
    connection: sa.Connection, project: str, names: Collection[str], separator: str = SEPARATOR
) -> int:
    rows = connection.execute(sa.select(*tables.unread.c["arrival", "name"]).filter_by(project=project))
    gone = [{"one": one} for one, name in rows if name in names or _is_within(name, names, separator)]
    if gone:
        connection.execute(tables.unread.delete().filter_by(arrival=sa.bindparam("one")), gone)
    return len(gone)


def _erase_jobs(connection: sa.Connection, job_ids: Collection[str], resource_ids: set[str | None]) -> None:
    """Delete what the jobs stored on these resources. A job's id may have served for others too."""
    for table in tables.job_events, tables.annotations, tables.results, tables.kept_calls:
        on_them: sa.ColumnElement[bool] = table.c.resource_id.in_(resource_ids - {None})
        if table.c.resource_id.nullable:
            on_them |= table.c.resource_id.is_(None)
        which = table.c.job_id.in_(job_ids) & on_them
        if table is tables.job_events:
            events.scrub(connection, which)
        else:
            connection.execute(table.delete().where(which))
    for source in _facts(connection, filter(None, resource_ids)):
        drop_unused(connection, source.id)


def _write_tombstones(
    connection: sa.Connection, projects: Mapping[str, str | None], stage: str, at: datetime
) -> None:
    for some in in_batches(projects):
        connection.execute(tables.deletions.delete().where(_tombs.id.in_(some)))
        rows = [{"id": one, "project": projects[one], "stage": stage, "at": at} for one in some]
        insert_missing(connection, tables.deletions, rows)


def _gone(which: sa.ColumnElement[bool]) -> sa.Select[str]:
    return sa.select(_tombs.id).select_from(_WITH_ROWS).where(which, _resources.id.is_(None))


def _facts(connection: sa.Connection, resource_ids: Iterable[str]) -> Iterator[Row]:
    for some in in_batches(resource_ids):
        yield from connection.execute(_FACTS.where(_resources.id.in_(some))).all()
