"""The fields that a project's documents were asked for, found without reading each document's results."""

from typing import Any

import sqlalchemy as sa

from semiont_jobs.documents.database import Database
from semiont_jobs.documents.results import FIELDS
from semiont_jobs.documents.tables import resources, results

_results = results.c


def has_fields(database: Database, project: str) -> bool:
    return bool(database.rows(_asked(project, _results.key).limit(1)))


def columns_in(database: Database, project: str) -> list[str]:
    """Return the fields' names, in the order in which they were asked for."""
    first = sa.func.min(sa.func.coalesce(_results.current_at, _results.asked_at))
    query = _asked(project, sa.func.max(_results.type)).group_by(_results.key)
    return [name for (name,) in database.rows(query.order_by(first, sa.func.min(_results.place)))]


def _asked(project: str, column: sa.ColumnElement[str]) -> sa.Select[Any]:
    return (
        sa.select(column)
        .join_from(results, resources)
        .where(resources.c.project == project, resources.c.superseded_by.is_(None))
        .where(_results.job_type == FIELDS, _results.state != "dropped")
    )
