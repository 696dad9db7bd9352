"""How far each document's review has come, kept so that a list need not work it out for each."""

from collections import defaultdict
from collections.abc import Callable
from typing import NamedTuple

import sqlalchemy as sa

from semiont_jobs.documents.database import Database
from semiont_jobs.documents.results import FIELDS
from semiont_jobs.documents.rows import digest, in_batches, insert_missing
from semiont_jobs.documents.tables import resources, results
from semiont_jobs.reviews import tables

VERSION = "2"
"""Raise it when the same reviews and results give another `Progress`."""

_reviews, _resources, _kept = tables.reviews.c, resources.c, tables.progress.c


class Progress(NamedTuple):
    is_done: bool = False
    was_finished: bool = False
    """Whether somebody has finished or imported it, though more may have come since."""
    types_left: tuple[str, ...] = ()
    """The types with unreviewed marks, and those that nobody has finished as they are now defined."""
    disputed: int = 0
    outdated: tuple[str, ...] = ()
    """Those of the types left that were reviewed under an earlier definition."""
    open_fields: tuple[str, ...] = ()
    """The fields whose cells need a person."""


def progress_in(
    database: Database,
    project: str,
    stamps: dict[str, str],
    work_out: Callable[[str, bool], Progress],
    *,
    of_fields: bool = False,
) -> dict[str, Progress]:
    """Return the progress of the resources with reviews, or with `of_fields` of those with fields.

    `stamps` are those of the reviews, by name. `work_out` is told whether any version has reviews.
    """
    in_project = _resources.project == project
    has_reviews = sa.exists().where(_reviews.resource_id == _resources.id, ~_reviews.is_undone)
    other = results.alias().c
    has_fields = sa.exists().where(other.resource_id == _resources.id, other.job_type == FIELDS)
    wanted = in_project, has_fields if of_fields else has_reviews
    found = (
        sa.select(_resources.id, _resources.name_digest, _resources.superseded_by)
        .add_columns(_kept.stamp, _kept.progress)
        .outerjoin_from(resources, tables.progress)
        .where(*wanted)
    )
    columns = results.c["resource_id", "job_type", "key", "current_job", "current_at", "definition"]
    current = defaultdict[str, list[str]](list)
    for resource_id, *result in database.rows(sa.select(*columns).join(resources).where(*wanted)):
        current[resource_id].append(repr(result))
    progress, stale = {}, {}
    for one in database.rows(found):
        reviews = stamps.get(one.name_digest, ""), stamps.get("", "")
        stamp = digest(VERSION, *reviews, one.superseded_by or "", *sorted(current[one.id]))
        if stamp == one.stamp:
            progress[one.id] = Progress(
                **one.progress
                | {key: (*one.progress[key],) for key in ("types_left", "outdated", "open_fields")}
            )
        else:
            progress[one.id] = work_out(one.id, one.name_digest in stamps)
            stale[one.id] = {"resource_id": one.id, "stamp": stamp, "progress": progress[one.id]._asdict()}
    for some in in_batches(sorted(stale)):
        with database.writing() as connection:
            # Locked, so that no deletion comes in between.
            query = sa.select(_resources.id).where(_resources.id.in_(some)).order_by(_resources.id)
            left = connection.scalars(query.with_for_update(key_share=True, skip_locked=True)).all()
            connection.execute(tables.progress.delete().where(_kept.resource_id.in_(left)))
            insert_missing(connection, tables.progress, [stale[one] for one in left])
    return progress
