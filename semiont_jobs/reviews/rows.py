"""The queries on the table of reviews that several modules, and the entities, share."""

from collections.abc import Sequence

import sqlalchemy as sa

from semiont_jobs.documents.rows import digest, matches_id
from semiont_jobs.documents.tables import resources
from semiont_jobs.reviews import tables
from semiont_jobs.reviews.review import CORRECTIONS, Decisions, Review

_reviews, _resources = tables.reviews.c, resources.c
ROWS = sa.select(_reviews.serial, _reviews.review).order_by(_reviews.serial)

Numbered = dict[int, Review]
"""Reviews by their serial numbers, which give the order in which they were made."""


def store(connection: sa.Connection, project: str, reviews: Sequence[Review]) -> None:
    """Insert new reviews. The caller has locked the project."""
    rows = [
        {"id": one.id, "project": project, "resource_id": one.resource_id, "action": one.action}
        | {"part_of": one.part_of, "is_undone": False, "review": one.wire()}
        for one in reviews
    ]
    if rows:
        connection.execute(tables.reviews.insert(), rows)


def standing(connection: sa.Connection, *where: sa.ColumnElement[bool]) -> Numbered:
    """Return the matching reviews that are not undone, oldest first."""
    rows = connection.execute(ROWS.where(~_reviews.is_undone, *where))
    return {serial: Review.model_validate(review) for serial, review in rows}


def decisions_of(connection: sa.Connection, resource_id: str, moved: Numbered) -> Decisions:
    reviews = standing(connection, matches_id(_reviews.resource_id, resource_id)) | moved
    return Decisions(reviews[serial] for serial in sorted(reviews))


def corrections(connection: sa.Connection, project: str) -> list[Review]:
    """Return the project's merges and splits that are not undone, oldest first."""
    return [*standing(connection, _are_corrections(project)).values()]


def corrections_stamp(connection: sa.Connection, project: str) -> str:
    """Return a digest that changes whenever the project's `corrections` do."""
    query = sa.select(_reviews.id).where(_are_corrections(project), ~_reviews.is_undone)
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


def _are_corrections(project: str) -> sa.ColumnElement[bool]:
    # Written so that SQLite takes the index of resources, and does not scan all of the project's reviews.
    in_project = sa.case((_reviews.project == project, 1), else_=0) == 1
    return _reviews.resource_id.is_(None) & in_project & _reviews.action.in_(CORRECTIONS)
