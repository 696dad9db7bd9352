"""Digests that change whenever reviews do, by which a page or a stored list knows that it is behind."""

from collections.abc import Collection

import sqlalchemy as sa

from semiont_jobs.documents.results import results_of
from semiont_jobs.documents.rows import digest, find_resource
from semiont_jobs.documents.tables import resources
from semiont_jobs.reviews import tables
from semiont_jobs.reviews.review import (
    CORRECTIONS,
    RULINGS,
    ReviewConflictError,
)

_reviews, _resources = tables.reviews.c, resources.c


def state_of(connection: sa.Connection, resource_id: str, without: Collection[str] = ()) -> str:
    """Return a digest that changes whenever the document's marks or reviews do, `without` some reviews."""
    own = find_resource(connection, resource_id)
    name = sa.select(_resources.name_digest).filter_by(id=resource_id).scalar_subquery()
    versions = sa.select(_resources.id).where(
        _resources.project == own.project, _resources.name_digest == name
    )
    query = sa.select(_reviews.id).where(_reviews.resource_id.in_(versions), ~_reviews.is_undone)
    results = (one for one in results_of(connection, resource_id) if one.current_job)
    return digest(
        own.superseded_by or "",
        rulings_stamp(connection, own.project),
        *sorted(f"{one.key} {one.current_job} {one.current_at}" for one in results),
        " ".join(one for one in connection.scalars(query.order_by(_reviews.serial)) if one not in without),
    )


def check_seen(seen: str | None, state: str) -> None:
    if seen not in (None, state):
        raise ReviewConflictError(
            "the document's marks or reviews have changed meanwhile, so nothing is stored. Look again"
        )


def rulings_stamp(connection: sa.Connection, project: str) -> str:
    """Return a digest that changes whenever the project's rulings do."""
    query = sa.select(_reviews.id).where(
        are_corrections(project), _reviews.action.in_(RULINGS), ~_reviews.is_undone
    )
    return digest(*connection.scalars(query.order_by(_reviews.serial)))


def corrections_stamp(connection: sa.Connection, project: str) -> str:
    """Return a digest that changes whenever the project's `corrections` do."""
    query = sa.select(_reviews.id).where(are_corrections(project), ~_reviews.is_undone)
    return digest(*connection.scalars(query.order_by(_reviews.serial)))


def review_stamps(connection: sa.Connection, project: str, only: str | None) -> dict[str, str]:
    """Return, by the digest of a document's name, a text that changes whenever its reviews do."""
    # Reviews move between the versions of a name, unless their own is withheld. None is ever deleted.
    query = (
        sa.select(
            _resources.name_digest,
            sa.func.count(),
            sa.func.count(sa.case((_reviews.is_undone, 1))),
            sa.func.sum(sa.case((_resources.withheld.is_(None), _reviews.serial), else_=0)),
        )
        .join_from(tables.reviews, resources)
        .where(_resources.project == project, _resources.name_digest == only if only else sa.true())
        .group_by(_resources.name_digest)
    )
    return {name: " ".join(map(str, counts)) for name, *counts in connection.execute(query)}


def are_corrections(project: str | sa.ScalarSelect[str]) -> sa.ColumnElement[bool]:
    # Written so that SQLite takes the index of resources, and does not scan all of the project's reviews.
    in_project = sa.case((_reviews.project == project, 1), else_=0) == 1
    return _reviews.resource_id.is_(None) & in_project & _reviews.action.in_(CORRECTIONS)
