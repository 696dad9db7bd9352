"""Writing the search index, and each resource's stage on its way there, from Uploaded to Ready."""

import shlex
from collections.abc import Sequence

import sqlalchemy as sa

from semiont_jobs.documents.database import Database
from semiont_jobs.documents.events import resource_of
from semiont_jobs.documents.projects import resource_ids
from semiont_jobs.documents.rows import (
    IS_CURRENT,
    find_resource,
    guard,
    insert_missing,
    lock_project,
    update_project,
    update_resources,
)
from semiont_jobs.documents.tables import projects, resources
from semiont_jobs.errors import InputError
from semiont_jobs.knowledge.port import Chunk
from semiont_jobs.search import matching, tables
from semiont_jobs.search.terms import Passage, term_rows
from semiont_jobs.wire import JsonObject

_chunks, _resources = tables.chunks.c, resources.c


class Index:
    """The library's index, as the protocol of that name has it. A project's vectors are of one embedder."""

    def __init__(self, database: Database) -> None:
        self._database = database

    def begin(self, resource_id: str, embedder: str) -> list[tuple[int, int]]:
        with self._database.writing() as connection:
            project = lock_project(connection, find_resource(connection, resource_id).project)
            if project.embedder != embedder and not _is_in_use(connection, project.name):
                update_project(connection, project.name, embedder=embedder)
            _guard(connection, resource_id, embedder)
            matching.prepare(connection)
            set_stage(connection, resource_id, "Processing")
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
            if made:
                matching.store(connection, [(row.id, by_range[row[1:]], terms[row[1:]]) for row in made])

    def publish(self, resource_id: str, embedder: str) -> int:
        with self._database.writing() as connection:
            lock_project(connection, find_resource(connection, resource_id).project)
            _guard(connection, resource_id, embedder)
            update_resources(connection, _resources.id == resource_id, stage="Ready", last_error=None)
            matching.store_counts(connection, resource_id)
            show_current_version(connection, resource_id)
            count = sa.select(sa.func.count()).where(_chunks.resource_id == resource_id)
            return connection.execute(count).scalar_one()

    def check(self, project: str, embedder: str) -> bool:
        """Return whether the project has an index. Raise if that is another embedder's."""
        query = sa.select(projects.c.embedder).filter_by(name=project, purge_began=None)
        with self._database.reading() as connection:
            recorded = connection.scalar(query)
            if recorded is None or not _is_in_use(connection, project):
                return False
        _check_embedder(project, recorded, embedder)
        return True

    def reset(self, project: str, embedder: str, *, always: bool = False) -> None:
        """Drop the project's index, if it is another embedder's."""
        with self._database.writing() as connection:
            if lock_project(connection, project).embedder == embedder and not always:
                return
            update_project(connection, project, embedder=embedder)
            connection.execute(tables.chunks.delete().where(_chunks.resource_id.in_(resource_ids(project))))
            ingested = (_resources.project == project) & (_resources.stage != "Uploaded")
            stage = sa.case((IS_CURRENT, "Processing"), else_="Uploaded")
            update_resources(connection, ingested, stage=stage, is_searched=False)


def _check_embedder(project: str, recorded: str | None, wanted: str) -> None:
    if recorded != wanted:
        raise InputError(
            f"the project's index is of {recorded}, and the embedder is now {wanted}. Set "
            f"SEMIONT_JOBS_EMBEDDER back, or run: semiont-jobs reindex --project {shlex.quote(project)}"
        )


def _guard(connection: sa.Connection, resource_id: str, embedder: str) -> None:
    project = guard(connection, resource_id, writing=True)
    _check_embedder(project.name, project.embedder, embedder)


def _is_in_use(connection: sa.Connection, project: str) -> bool:
    has_chunks = sa.exists().where(_chunks.resource_id.in_(resource_ids(project)))
    return bool(connection.scalar(sa.select(has_chunks)))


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
