"""A resource's annotations, and the jobs that made them."""

import sys
from collections.abc import Iterator, Sequence

import sqlalchemy as sa

from semiont_jobs.documents import tables
from semiont_jobs.documents.packs import Unpacker, pack
from semiont_jobs.documents.results import Choice
from semiont_jobs.documents.rows import find_resource, guard, insert_missing, is_id, matches_id
from semiont_jobs.errors import InputError
from semiont_jobs.knowledge.annotated import Marked, reading_order
from semiont_jobs.knowledge.annotations import span_of
from semiont_jobs.wire import JsonObject

READ_AT_ONCE = 1000

_marks = tables.annotations.c


def commit(
    connection: sa.Connection, resource_id: str, annotations: Sequence[JsonObject], job_id: str
) -> None:
    if not is_id(job_id):
        raise InputError("a job id must be 1 to 128 letters, digits, hyphens or underscores.")
    guard(connection, resource_id, writing=True)
    owner = {"resource_id": resource_id, "job_id": job_id}
    places, packs = pack(annotations)
    rows = [
        owner | {"id": one["id"], "annotation": place, "span_start": start, "span_end": end}
        for one, place, (start, end) in zip(annotations, places, map(span_of, annotations), strict=True)
    ]
    used = {
        row.annotation[1] for row in insert_missing(connection, tables.annotations, rows, _marks.annotation)
    }
    kept = [{"resource_id": resource_id, "id": one, "data": packs[one]} for one in used]
    insert_missing(connection, tables.annotation_packs, kept)


def in_reading_order(connection: sa.Connection, resource_id: str, job_id: str | None) -> list[Marked]:
    """Return one job's marks, or else the first copy of each that any job made."""
    find_resource(connection, resource_id)
    firsts = sa.select(sa.func.min(_marks.arrival)).filter_by(resource_id=resource_id).group_by(_marks.id)
    wanted = _marks.arrival.in_(firsts) if job_id is None else matches_id(_marks.job_id, job_id)
    # Sorted here, because the order of ids in SQL depends on the server's collation.
    marks = marks_of(connection, resource_id, None, wanted)
    return reading_order(Marked(one.start, one.end, one.annotation) for _, one in marks)


def marks_of(
    connection: sa.Connection, resource_id: str, choice: Choice | None, *where: sa.ColumnElement[bool]
) -> Iterator[tuple[str, Marked]]:
    """Yield the chosen marks, or those of every job, each with its job's id, in order of arrival."""
    query = sa.select(_marks.job_id, _marks.span_start, _marks.span_end, _marks.annotation).where(
        matches_id(_marks.resource_id, resource_id), *where
    )
    if choice is not None:
        query = query.where(_marks.job_id.in_([*choice]))
    unpacker = Unpacker(connection, resource_id)
    with connection.execute(query.order_by(_marks.arrival)) as result:
        for rows in result.partitions(READ_AT_ONCE):
            for row, marked in zip(rows, unpacker.marks(rows), strict=True):
                types = choice[row.job_id] if choice else None
                if types is None or marked.label.casefold() in types:
                    yield sys.intern(row.job_id), marked
