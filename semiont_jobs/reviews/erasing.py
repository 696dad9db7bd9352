"""Taking a tenant's or a user's names out of the reviews, which stay."""

import secrets
from collections import defaultdict
from collections.abc import Mapping

import sqlalchemy as sa

from semiont_jobs.documents.database import Database
from semiont_jobs.documents.rows import lock_project
from semiont_jobs.knowledge.annotations import agent_of
from semiont_jobs.knowledge.parties import Party, without_creator
from semiont_jobs.reviews.tables import progress, reviews
from semiont_jobs.wire import JsonObject

ERASED = "erased-"
"""How the name begins that takes the place of an erased reviewer's. The rest is random."""

_ROWS = sa.select(reviews.c.serial, reviews.c.review).with_for_update()


def erase_names(database: Database, party: Party) -> int:
    """Return how many reviews changed. It is all or nothing, so that one person gets one new name."""
    stand_ins, count = defaultdict[str, str](lambda: ERASED + secrets.token_hex(4)), 0
    with database.writing() as connection:
        for project in sorted(connection.scalars(sa.select(reviews.c.project).distinct())):
            lock_project(connection, project)
            changed = [
                {"one": serial, "review": nameless}
                for serial, review in connection.execute(_ROWS.filter_by(project=project))
                if (nameless := _without_names(review, project, party, stand_ins)) != review
            ]
            if changed:
                connection.execute(reviews.update().filter_by(serial=sa.bindparam("one")), changed)
            count += len(changed)
        if count:
            # Two names that become one person's no longer dispute each other.
            connection.execute(progress.delete())
    return count


def _without_names(
    review: JsonObject, project: str, party: Party, stand_ins: Mapping[str, str]
) -> JsonObject:
    def renamed(name: str) -> str:
        if name.startswith(ERASED) or not party.has(name, project):
            return name
        # A tenant has many people, and all the names of a user are one person's.
        return stand_ins[name if party.tenant else ""]

    new = review | {field: renamed(review[field]) for field in ("by", "undoneBy") if review.get(field)}
    for field in filter(review.get, ("old", "new")):
        annotation = review[field]["annotation"]
        creator = annotation.get("creator", {}).get("@id", ERASED)
        if "generator" in annotation and party.made(annotation, review[field].get("jobId")):
            new[field] = review[field] | {"annotation": without_creator(annotation)}
        elif renamed(creator) != creator:
            new[field] = review[field] | {"annotation": annotation | {"creator": agent_of(renamed(creator))}}
    return new
