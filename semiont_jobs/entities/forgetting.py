"""Taking the names that only deleted documents had out of a project's lists and corrections."""

from collections.abc import Collection, Iterable

import sqlalchemy as sa

from semiont_jobs.documents.projects import resource_ids
from semiont_jobs.documents.rows import lock_project
from semiont_jobs.entities import tables
from semiont_jobs.entities.lists import EntityLists, stored_words
from semiont_jobs.names.grouping import Usage, usage_of
from semiont_jobs.names.name import read_name
from semiont_jobs.reviews import Review, Reviews
from semiont_jobs.reviews.rulings import as_stored
from semiont_jobs.reviews.tables import reviews as stored_reviews

_reviews = stored_reviews.c


def forget_names(reviews: Reviews, project: str) -> None:
    # Undone ones too, which stay on record.
    corrections = sa.select(_reviews.review).filter_by(project=project, resource_id=None)
    if reviews.database.rows(corrections.limit(1)):
        EntityLists(reviews).current(project)  # so that every document has its list
    with reviews.database.writing() as connection:
        lock_project(connection, project)
        tables.erase_project(connection, project)
        if not (stored := connection.scalars(corrections).all()):
            return
        known = stored_words(connection, resource_ids(project))
        for review in map(Review.model_validate, stored):
            if (left := _with_only(review, known)) is None:
                connection.execute(stored_reviews.delete().filter_by(id=review.id))
            elif left != review:
                connection.execute(stored_reviews.update().filter_by(id=review.id).values(review=left.wire()))


def _with_only(review: Review, known: Collection[tuple[str, ...]]) -> Review | None:
    """Return a correction with only the names of these words, or None if it then does nothing."""
    details = review.details or {}

    def left(usages: Iterable[Usage]) -> list[Usage]:
        return [
            Usage(name, meant if meant.words in known else name)
            for name, meant in usages
            if name.words in known
        ]

    usages = [[*map(usage_of, part)] for part in details.get("parts", ())]
    parts = [*map(left, usages)]
    parts = [part for part in parts if part]
    if len(parts) < (2 if review.action == "merge" else 1):
        return None
    types = {usage.name.type for part in usages for usage in part}
    names = [one for one in details["names"] if any(read_name(one, kind).words in known for kind in types)]
    kept = {"names": names, "parts": as_stored(parts)}
    if "spared" in details:
        spared = (one for one in map(usage_of, details["spared"]) if one.meant.words in known)
        [kept["spared"]] = as_stored([left(spared)])
    return review.model_copy(update={"details": details | kept})
