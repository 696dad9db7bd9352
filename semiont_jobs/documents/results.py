"""What was last asked of each document, type by type, and which job's marks are its current result."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Sequence
from datetime import UTC, datetime
from typing import Literal, NamedTuple

import sqlalchemy as sa

from semiont_jobs.documents import tables
from semiont_jobs.documents.database import Database
from semiont_jobs.documents.rows import digest, is_id, matches_id
from semiont_jobs.errors import InputError
from semiont_jobs.jobs.types.common import LEFT_OUT
from semiont_jobs.wire import JobWarning, JsonObject

State = Literal["pending", "complete", "partial", "failed", "not-read", "dropped"]
Choice = dict[str, set[str] | None]
"""Jobs by id, each with the types, case-folded, that are taken from it. None takes all its marks."""

REFERENCES = "reference-annotation"
FIELDS = "field-annotation"
GAPS = (*LEFT_OUT, "under-reported-pieces", "pieces-not-answered")
"""The codes of the warnings by which a result is partial."""
COPIES_LOOKED_AT = 50

_results, _resources, _events = tables.results.c, tables.resources.c, tables.job_events.c
_marks = tables.annotations.c


class Result(NamedTuple):
    """One row. `state` to `warnings` are about the job that was asked for last."""

    resource_id: str
    job_type: str
    key: str
    """The entity type or category, case-folded. It is empty for a job type that has one result."""
    type: str
    state: State
    job_id: str
    model: str | None
    asked_at: datetime
    number: int
    """The number of the job's latest event."""
    warnings: list[JsonObject]
    current_job: str | None = None
    """The last job asked for that finished."""
    current_at: datetime | None = None
    """When that was asked for, or when the type was dropped."""
    definition: str | None = None
    """A digest of what the type meant in the current job. An earlier release's job has none."""
    field: JsonObject | None = None
    """Of a field: its `definition`, `language` and `place`, and from the current job its status `ifEmpty`."""
    rated: int | None = None
    """How many of the current job's marks have a confidence."""
    doubt: float | None = None
    """How many of those the model expects to be wrong: the sum of 1 - confidence."""

    @property
    def said(self) -> list[JobWarning]:
        return [*map(JobWarning.model_validate, self.warnings)]


_ROWS = sa.select(*_results[Result._fields]).order_by(_results.asked_at, _results.place)
_OF_RESOURCE = _ROWS.where(_results.resource_id == sa.bindparam("id"))
_own = tables.resources.alias()
_IS_VERSION = (_own.c.project == _resources.project) & (_own.c.name_digest == _resources.name_digest)
_VERSIONS = sa.select(_resources.id).where(_IS_VERSION, _own.c.id == sa.bindparam("id"))
_ON_COPIES = (
    sa.select(_results.job_id)
    .join_from(tables.results, tables.resources)
    .join(_own, (_own.c.digest == _resources.digest) & (_own.c.project == _resources.project))
    .where(_own.c.id == sa.bindparam("id"), _resources.id != _own.c.id, _resources.withheld.is_(None))
    .where(_results.job_type == sa.bindparam("job_type"))
    .where((_results.state == "pending") | (_results.asked_at >= sa.bindparam("since")))
    .where(_results.state.in_(("pending", "complete", "partial")))
    .group_by(_results.job_id)
    .order_by(sa.func.min(_results.asked_at))
    .limit(COPIES_LOOKED_AT)
)
_LOCK = sa.select(_resources.id).filter_by(id=sa.bindparam("id")).with_for_update(key_share=True)
_END = (
    sa.select(_events.event)
    .where(_events.job_id == sa.bindparam("id"), _events.name == "job:complete")
    .order_by(_events.arrival.desc())
    .limit(1)
)


class Results:
    def __init__(self, database: Database) -> None:
        self._database = database

    def of(self, resource_id: str) -> list[Result]:
        with self._database.reading() as connection:
            return results_of(connection, resource_id)

    def in_project(self, project: str) -> defaultdict[str, list[Result]]:
        """Return the results of each of the project's resources, by its id."""
        query = _ROWS.join_from(tables.results, tables.resources).where(_resources.project == project)
        found = defaultdict(list)
        for row in self._database.rows(query.where(_results.state != "dropped")):
            found[row.resource_id].append(Result(*row))
        return found

    def doubts(self, project: str) -> dict[str, tuple[int, float]]:
        """Return the sums of `rated` and of `doubt`, for each resource that has a current result."""
        query = (
            sa.select(_results.resource_id, sa.func.sum(_results.rated), sa.func.sum(_results.doubt))
            .join(tables.resources)
            .where(_resources.project == project, _results.current_job.is_not(None))
            .group_by(_results.resource_id)
        )
        return {one: (rated or 0, doubt or 0) for one, rated, doubt in self._database.rows(query)}

    def only_in_earlier_versions(self, project: str) -> dict[str, list[str]]:
        """Return, by the id of each edited document, the types that nobody has asked for since the edit."""
        again = tables.results.alias()
        is_asked = sa.exists().where(
            again.c.resource_id == _own.c.id,
            again.c.job_type == _results.job_type,
            again.c.key == _results.key,
        )
        query = (
            sa.select(_own.c.id, _results.type, _results.state)
            .join_from(tables.results, tables.resources)
            .join(_own, _IS_VERSION)
            .where(_resources.project == project, _resources.superseded_by.is_not(None))
            .where(_own.c.superseded_by.is_(None), _results.job_type != "generation", ~is_asked)
        )
        states = {row[:2]: row.state for row in self._database.rows(query.order_by(_results.asked_at))}
        found = defaultdict(list)
        for (resource_id, name), state in states.items():
            if name and state != "dropped":
                found[resource_id].append(name)
        return found

    def end_of(self, job_id: str) -> JsonObject | None:
        """Return the event with the job's result, which outlasts its record."""
        return next((row.event for row in self._database.rows(_END, id=job_id)), None)

    def whole_job(self, resource_id: str, job_type: str, units: Iterable[str]) -> JsonObject | None:
        """Return the end of the job that was the last asked for each of these types, if it finished."""
        rows = {one.key: one for one in self.of(resource_id) if one.job_type == job_type}
        own = [rows.get(unit.casefold()) for unit in [*units] or [""]]
        jobs = {one.job_id if one and one.state in ("complete", "partial") else "" for one in own}
        return self.end_of(jobs.pop()) if len(jobs) == 1 else None

    def complete_jobs(self, resource_id: str) -> Choice:
        """Choose every job that has annotated the resource to its end, current or not."""
        makers = sa.select(_marks.job_id).filter_by(resource_id=resource_id)
        query = sa.select(_events.job_id).where(_events.job_id.in_(makers), _events.name == "job:complete")
        return dict.fromkeys(row.job_id for row in self._database.rows(query.order_by(_events.arrival)))

    def drop(self, resource_ids: Iterable[str], types: Collection[str], fields: Collection[str] = ()) -> int:
        """Take these types and fields, case-folded, out of every version, and count their documents.

        If no document has one of the types, this raises and changes nothing.
        """
        found, documents, now = set[str](), set[str](), datetime.now(UTC)
        with self._database.writing() as connection:
            for resource_id in resource_ids:
                for version in connection.scalars(_VERSIONS, {"id": resource_id}).all():
                    for row in locked_rows(connection, version) or ():
                        wanted = fields if row.job_type == FIELDS else types
                        if row.type.casefold() in wanted and row.state != "dropped":
                            # The row stays, so that no late event brings the type back.
                            at = max(now, row.asked_at)
                            gone = row._replace(state="dropped", asked_at=at, current_job=None, current_at=at)
                            store_rows(connection, [gone])
                            found.add(row.type.casefold())
                            documents.add(resource_id)
            if unknown := sorted({*types, *fields} - found):
                raise InputError(
                    f"no document has a result for {', '.join(unknown)}; `results list` shows the types"
                )
        return len(documents)

    def give_up(self, rows: Iterable[Result]) -> None:
        """Fail pending results whose job has no record. If it ends after all, its end still counts."""
        message = "its job's record is gone. Ask for it again"
        lost = {"state": "failed", "warnings": [{"code": "record-lost", "message": message}]}
        with self._database.writing() as connection:
            for row in rows:
                which = {"resource_id": row.resource_id, "job_id": row.job_id, "number": row.number}
                connection.execute(tables.results.update().filter_by(**which, state="pending").values(lost))

    def dismiss_failures(self, resource_id: str) -> None:
        failed = _results.resource_id == resource_id, _results.state.in_(("failed", "not-read"))
        with self._database.writing() as connection:
            connection.execute(tables.results.update().where(*failed).values(is_dismissed=True))

    def dismissed(self, project: str) -> set[tuple[str, str]]:
        """Return the failures that were dismissed, each as its resource's id and its job's."""
        query = sa.select(_results.resource_id, _results.job_id).join(tables.resources)
        rows = self._database.rows(query.where(_resources.project == project, _results.is_dismissed))
        return {(row.resource_id, row.job_id) for row in rows}

    def model_of(self, resource_id: str, job_id: str) -> str | None:
        models = (one.model for one in self.of(resource_id) if one.job_id == job_id)
        return next((one for one in models if one and not one.startswith("rule:")), None)

    def jobs_on_copies(self, resource_id: str, job_type: str, since: datetime) -> list[str]:
        """Return the first jobs of this type on a resource's copies that are pending, or asked since."""
        rows = self._database.rows(_ON_COPIES, id=resource_id, job_type=job_type, since=since)
        return [row.job_id for row in rows]

    def count_marks(self, resource_id: str, job_id: str) -> int:
        own = sa.select(sa.func.count()).where(_marks.resource_id == resource_id, _marks.job_id == job_id)
        return int(self._database.rows(own)[0][0])

    def set_aside(self, resource_id: str, job_id: str) -> None:
        """Give another id to what a restarted job made before. It stays current until the job ends."""
        own = _marks.resource_id == resource_id, _marks.job_id == job_id
        ends = _events.job_id == job_id, _events.name == "job:complete"
        if not (self.count_marks(resource_id, job_id) or self.end_of(job_id)):
            return
        earlier = f"job-{digest(job_id, datetime.now(UTC).isoformat())}"
        with self._database.writing() as connection:
            locked_rows(connection, resource_id)
            connection.execute(tables.annotations.update().where(*own).values(job_id=earlier))
            connection.execute(tables.job_events.update().where(*ends).values(job_id=earlier))
            current = tables.results.update().filter_by(resource_id=resource_id, current_job=job_id)
            connection.execute(current.values(current_job=earlier))


def results_of(connection: sa.Connection, resource_id: str) -> list[Result]:
    """Return the resource's results, in the order in which they were asked for."""
    rows = connection.execute(_OF_RESOURCE, {"id": resource_id}) if is_id(resource_id) else ()
    return [Result(*row) for row in rows if row.state != "dropped"]


def current(results: Iterable[Result]) -> Choice:
    """Choose the marks of the current results."""
    choice: Choice = {}
    for one in results:
        if one.current_job:
            choice[one.current_job] = (choice.get(one.current_job) or set()) | {one.key} if one.key else None
    return choice


def entity_types(results: Iterable[Result]) -> dict[str, str]:
    """Return the entity types that have a current result, each under its case-folded name."""
    return {one.key: one.type for one in results if one.current_job and one.job_type == REFERENCES}


def dropped_types(connection: sa.Connection, resource_id: str) -> dict[str, datetime]:
    """Return when each type was dropped, in any version of the document, unless it was asked for since."""
    query = (
        _ROWS.join_from(tables.results, tables.resources)
        .join(_own, _IS_VERSION)
        .where(matches_id(_own.c.id, resource_id))
    )
    latest = {(row.job_type == FIELDS, row.type.casefold()): row for row in connection.execute(query)}
    # A field and an entity type may share a name, and the one that is kept must keep its reviews.
    kept = {name for (_, name), row in latest.items() if row.state != "dropped"}
    return {name: row.asked_at for (_, name), row in latest.items() if name not in kept}


def locked_rows(connection: sa.Connection, resource_id: str) -> list[Result] | None:
    """Lock the resource against other writers of its results, and return them. None if it is unknown."""
    if not connection.execute(_LOCK, {"id": resource_id}).first():
        return None
    return [Result(*row) for row in connection.execute(_OF_RESOURCE, {"id": resource_id})]


def store_rows(connection: sa.Connection, rows: Sequence[Result]) -> None:
    for place, row in enumerate(rows):
        which = {"resource_id": row.resource_id, "job_type": row.job_type, "key": row.key}
        change = tables.results.update().filter_by(**which)
        if not connection.execute(change, row._asdict() | {"is_dismissed": None}).rowcount:
            connection.execute(tables.results.insert(), row._asdict() | {"place": place})
