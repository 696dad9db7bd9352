"""The search index: what parse-document jobs write. A project's vectors are all of one embedder."""

import shlex
from collections.abc import Sequence
from datetime import UTC, datetime

import sqlalchemy as sa

from semiont_jobs.documents import tables
from semiont_jobs.documents.database import Database
from semiont_jobs.documents.rows import (
    find_resource,
    guard,
    insert_missing,
    lock_project,
    show_current_version,
)
from semiont_jobs.errors import InputError
from semiont_jobs.knowledge.port import Chunk
from semiont_jobs.search import matching
from semiont_jobs.search.keywords import Keywords
from semiont_jobs.search.terms import Passage, term_rows

_chunks, _resources, _projects = tables.chunks.c, tables.resources.c, tables.projects.c


class Index:
    def __init__(self, database: Database) -> None:
        self._database = database

    def begin(self, resource_id: str, embedder: str) -> list[tuple[int, int]]:
        with self._database.writing() as connection:
            project = lock_project(
                connection, find_resource(connection, resource_id).project, datetime.now(UTC)
            )
            if project.embedder != embedder and not _is_in_use(connection, project.name):
                connection.execute(
                    tables.projects.update().where(_projects.name == project.name).values(embedder=embedder)
                )
            _guard(connection, resource_id, embedder)
            matching.prepare(connection)
            unready = (_resources.id == resource_id) & (_resources.stage != "Ready")
            connection.execute(tables.resources.update().where(unready).values(stage="Processing"))
            query = sa.select(_chunks.own_start, _chunks.own_end).where(_chunks.resource_id == resource_id)
            return [(start, end) for start, end in connection.execute(query)]

    def add(self, resource_id: str, embedder: str, chunks: Sequence[Chunk]) -> None:
        rows = [
            {
                "resource_id": resource_id,
                "own_start": one.start,
                "own_end": one.end,
                "span_start": one.shown_start,
                "span_end": one.shown_end,
                "page": one.page,
            }
            for one in chunks
        ]
        by_range = {(one.start, one.end): one for one in chunks}
        passages = [Passage(one.start, one.text, one.end - one.shown_start) for one in by_range.values()]
        terms = dict(zip(by_range, term_rows(resource_id, passages), strict=True))
        with self._database.writing() as connection:
            _guard(connection, resource_id, embedder)
            made = insert_missing(
                connection, tables.chunks, rows, _chunks.id, _chunks.own_start, _chunks.own_end
            )
            matching.store(
                connection,
                {chunk_id: by_range[start, end] for chunk_id, start, end in made},
                {chunk_id: terms[start, end] for chunk_id, start, end in made},
            )

    def publish(self, resource_id: str, embedder: str) -> int:
        with self._database.writing() as connection:
            lock_project(connection, find_resource(connection, resource_id).project, datetime.now(UTC))
            _guard(connection, resource_id, embedder)
            connection.execute(
                tables.resources.update()
                .where(_resources.id == resource_id)
                .values(stage="Ready", last_error=None)
            )
            matching.store_counts(connection, resource_id)
            show_current_version(connection, resource_id)
            return connection.execute(
                sa.select(sa.func.count()).where(_chunks.resource_id == resource_id)
            ).scalar_one()

    def check(self, project: str, embedder: str) -> bool:
        """Whether the project has an index. Raises if that is another embedder's."""
        with self._database.reading() as connection:
            recorded = connection.scalar(
                sa.select(_projects.embedder).where(
                    _projects.name == project, _projects.purge_began.is_(None)
                )
            )
            if is_in_use := recorded is not None and _is_in_use(connection, project):
                check_embedder(project, recorded, embedder)
        return is_in_use

    def is_empty(self, project: str) -> bool:
        """Whether a search has nothing to look in."""
        with self._database.reading() as connection:
            return not matching.counts(connection, project)

    def has_words(self, project: str, query: str) -> bool:
        """Whether any chunk has words of the query, as `Hit.has_words` counts them."""
        with self._database.reading() as connection:
            return Keywords(connection, project, query).are_anywhere

    def reset(self, project: str, embedder: str, *, always: bool = False) -> None:
        """Drop the project's index, if it is another embedder's."""
        with self._database.writing() as connection:
            if lock_project(connection, project, datetime.now(UTC)).embedder == embedder and not always:
                return
            connection.execute(
                tables.projects.update().where(_projects.name == project).values(embedder=embedder)
            )
            connection.execute(tables.chunks.delete().where(_chunks.resource_id.in_(_ids(project))))
            ingested = (_resources.project == project) & (_resources.stage != "Uploaded")
            current = sa.case((_resources.superseded_by.is_(None), "Processing"), else_="Uploaded")
            connection.execute(
                tables.resources.update().where(ingested).values(stage=current, is_searched=False)
            )


def check_embedder(project: str, recorded: str | None, wanted: str) -> None:
    if recorded != wanted:
        raise InputError(
            f"the project's index is of {recorded}, and the embedder is now {wanted}. Set "
            "SEMIONT_JOBS_EMBEDDER "
            f"back, or run: semiont-jobs reindex --project {shlex.quote(project)}"
        )


def _guard(connection: sa.Connection, resource_id: str, embedder: str) -> None:
    project = guard(connection, resource_id, writing=True)
    check_embedder(project.name, project.embedder, embedder)


def _is_in_use(connection: sa.Connection, project: str) -> bool:
    return bool(connection.scalar(sa.select(sa.exists().where(_chunks.resource_id.in_(_ids(project))))))


def _ids(project: str) -> sa.Select[str]:
    return sa.select(_resources.id).where(_resources.project == project)
