"""A resource's complete jobs, and which of them speak for each entity type."""

from collections.abc import Collection, Mapping, Sequence
from typing import NamedTuple

import sqlalchemy as sa

from semiont_jobs.documents import tables
from semiont_jobs.documents.rows import names
from semiont_jobs.knowledge.annotated import Marked

REFERENCES = "reference-annotation"

Choice = Mapping[str, Collection[str] | None]
"""Jobs by id, each with the entity types, case-folded, that are taken from it. None takes all its marks."""

_events, _marks = tables.job_events.c, tables.annotations.c


class Result(NamedTuple):
    job_id: str
    job_type: str
    types: tuple[str, ...]
    """The entity types that the job looked for."""


def results_of(connection: sa.Connection, resource_id: str) -> list[Result]:
    """Of each job that has annotated the resource to its end, oldest first."""
    makers = sa.select(_marks.job_id).where(names(_marks.resource_id, resource_id))
    own = names(_events.resource_id, resource_id) | _events.job_id.in_(makers)
    events = connection.scalars(
        sa.select(_events.event).where(own, _events.name == "job:complete").order_by(_events.arrival)
    ).all()
    results = []
    for event in events:
        if "result" in event and not event["result"].get("declined") and event["jobType"] != "parse-document":
            types: Sequence[str] = ()
            if event["jobType"] == REFERENCES:
                types = event.get("completedUnits") or _types_of(connection, resource_id, event["jobId"])
            results.append(Result(event["jobId"], event["jobType"], tuple(types)))
    return results


def _types_of(connection: sa.Connection, resource_id: str, job_id: str) -> list[str]:
    """For a job of release 451544a, whose last event does not list them."""
    events = connection.scalars(sa.select(_events.event).where(_events.job_id == job_id))
    units = [unit for event in events for unit in event.get("completedUnits", ())]
    labels = [one.label for _, one in marks_of(connection, resource_id, {job_id: None})]
    return [*dict.fromkeys(units + labels)]


def latest_by_job_type(results: Sequence[Result]) -> Choice:
    return dict.fromkeys({one.job_type: one.job_id for one in results}.values())


def latest_by_entity_type(results: Sequence[Result], only: Collection[str] | None = None) -> Choice:
    """The latest job for each entity type, or for only these, and the latest of each other job type."""
    makers = {name.casefold(): one.job_id for one in results for name in one.types}
    taken: dict[str, set[str]] = {}
    for name, job_id in makers.items():
        if only is None or name in only:
            taken.setdefault(job_id, set()).add(name)
    return {**taken, **latest_by_job_type([one for one in results if one.job_type != REFERENCES])}


def marks_of(
    connection: sa.Connection, resource_id: str, choice: Choice | None, *where: sa.ColumnElement[bool]
) -> list[tuple[str, Marked]]:
    """The chosen marks, or those of every job, each with its job's id, in order of arrival."""
    query = sa.select(_marks.job_id, _marks.span_start, _marks.span_end, _marks.annotation).where(
        names(_marks.resource_id, resource_id), *where
    )
    if choice is not None:
        query = query.where(_marks.job_id.in_([*choice]))
    marks = []
    for job_id, start, end, annotation in connection.execute(query.order_by(_marks.arrival)):
        marked, types = Marked(start, end, annotation), choice[job_id] if choice else None
        if types is None or marked.label.casefold() in types:
            marks.append((job_id, marked))
    return marks
