"""Keeping reviews, and giving a document's annotations as they leave them."""

import secrets
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import UTC, datetime
from itertools import groupby
from typing import Any

import sqlalchemy as sa

from semiont_jobs.documents import tables
from semiont_jobs.documents.database import Database
from semiont_jobs.documents.projects import open_project
from semiont_jobs.documents.results import (
    Choice,
    Result,
    latest_by_entity_type,
    marks_of,
    results_of,
)
from semiont_jobs.documents.rows import check_name, find_resource, guard, names
from semiont_jobs.errors import NotFoundError, SkippedError
from semiont_jobs.knowledge.annotated import Marked
from semiont_jobs.readers.document import Document
from semiont_jobs.reviews.moving import move
from semiont_jobs.reviews.review import Action, Decisions, Key, Review, ReviewConflictError, Snapshot
from semiont_jobs.wire import JsonObject

MAX_REVIEWER_CHARACTERS = 320

_reviews, _resources = tables.reviews.c, tables.resources.c
_ROWS = sa.select(_reviews.serial, _reviews.review).order_by(_reviews.serial)

_Numbered = list[tuple[int, Review]]


@dataclass(frozen=True)
class Reviewed:
    """One document after its reviews. An annotation that a person decided on has a `review`."""

    marks: list[Marked]
    """In reading order."""
    rejected: list[Marked]
    makers: dict[str, str | None]
    """The job that made each annotation, by its id."""
    done: str | None
    """The review that marked it as done."""
    unmoved: list[Review]
    """Reviews of another version, whose words or context this one does not have."""

    @property
    def is_done(self) -> bool:
        return self.done is not None


def new_review(action: Action, by: str, **fields: Any) -> Review:
    check_name("a reviewer's name", by, MAX_REVIEWER_CHARACTERS)
    return Review(id=f"rev-{secrets.token_hex(12)}", action=action, by=by, at=datetime.now(UTC), **fields)


def store(connection: sa.Connection, project: str, reviews: Sequence[Review]) -> None:
    """The caller has locked the project."""
    rows = [
        {"id": one.id, "project": project, "resource_id": one.resource_id, "action": one.action}
        | {"part_of": one.part_of, "is_undone": False, "review": one.wire()}
        for one in reviews
    ]
    if rows:
        connection.execute(tables.reviews.insert(), rows)


def standing(connection: sa.Connection, *where: sa.ColumnElement[bool]) -> list[Review]:
    """The reviews that are not undone, oldest first."""
    return [review for _, review in _numbered(connection, *where)]


def _numbered(connection: sa.Connection, *where: sa.ColumnElement[bool]) -> _Numbered:
    rows = connection.execute(_ROWS.where(~_reviews.is_undone, *where))
    return [(serial, Review.model_validate(review)) for serial, review in rows]


class Reviews:
    def __init__(self, database: Database, content: Callable[[str], Document]) -> None:
        self.database, self.content = database, content

    def all(self, project: str = "default", resource_id: str | None = None) -> list[Review]:
        """Oldest first, undone ones included."""
        which = names(_reviews.resource_id, resource_id) if resource_id else sa.true()
        with self.database.reading() as connection:
            rows = connection.execute(_ROWS.where(_reviews.project == project, which))
            return [Review.model_validate(row.review) for row in rows]

    def get(self, review_id: str, project: str = "default") -> Review | None:
        with self.database.reading() as connection:
            found = connection.execute(
                _ROWS.where(names(_reviews.id, review_id), _reviews.project == project)
            )
            return next((Review.model_validate(row.review) for row in found), None)

    def reviewed_resources(self, project: str) -> dict[str, bool]:
        """The resources that have reviews of their own, and whether each is done."""
        query = (
            sa.select(_reviews.resource_id, sa.func.max(sa.case((_reviews.action == "done", 1), else_=0)))
            .where(_reviews.project == project, ~_reviews.is_undone, _reviews.resource_id.is_not(None))
            .group_by(_reviews.resource_id)
        )
        with self.database.reading() as connection:
            return {resource_id: bool(is_done) for resource_id, is_done in connection.execute(query)}

    def results(self, resource_id: str) -> list[Result]:
        with self.database.reading() as connection:
            return results_of(connection, resource_id)

    def decisions(self, resource_id: str) -> Decisions:
        """By its own reviews, and those that move to it from other versions."""
        moved, _ = self._moved(resource_id)
        with self.database.reading() as connection:
            return _decisions(connection, resource_id, moved)

    def apply(self, resource_id: str, choice: Choice | None = None, *, targets: bool = True) -> Reviewed:
        """To the marks of the chosen jobs, by default the latest for each entity type and other job type.

        Without `targets`, a reviewed mark may lack its own, which takes most of the time to build.
        """
        document, (moved, unmoved) = self.content(resource_id), self._moved(resource_id)
        with self.database.reading() as connection:
            decisions = _decisions(connection, resource_id, moved)
            if choice is None:
                choice = latest_by_entity_type(results_of(connection, resource_id))
            made = marks_of(connection, resource_id, choice)
        marks, rejected, makers = dict[str, Marked](), [], dict[str, str | None]()
        for job_id, marked in made:
            if not (decisions.latest and decisions.hides(Key.of(marked))):
                marks[marked.annotation["id"]], makers[marked.annotation["id"]] = marked, job_id
        for key, review in decisions.latest.items():
            snapshot = decisions.confirmed.get(key) or (review.action == "reject" and review.old)
            if snapshot:
                # A review that moved here has the id of the other version's annotation.
                is_built = targets or review.resource_id != resource_id
                marked = snapshot.built(document, resource_id) if is_built else snapshot.marked
                marked.annotation["review"] = review.summary()
                makers[marked.annotation["id"]] = snapshot.job_id
                if key in decisions.confirmed:
                    marks[marked.annotation["id"]] = marked
                else:
                    rejected.append(marked)
        done = [review for review in decisions.reviews if review.action == "done"]
        return Reviewed(
            sorted(marks.values(), key=lambda one: (one.start, one.end, one.annotation["id"])),
            rejected,
            makers,
            done[-1].id if done else None,
            # Whoever marked this version as done has seen what became of the earlier reviews.
            [review for review in unmoved if not done or review.at > done[-1].at],
        )

    @contextmanager
    def deciding(self, resource_id: str) -> Iterator[tuple[sa.Connection, Decisions, list[Review]]]:
        """The decisions so far, and a list for new reviews, which are stored together at the end.

        No other review of the project comes in between.
        """
        document, (moved, _) = self.content(resource_id), self._moved(resource_id)
        with self.database.writing() as connection:
            project = find_resource(connection, resource_id).project
            open_project(connection, project, may_revive=False)
            guard(connection, resource_id)
            reviews: list[Review] = []
            yield connection, _decisions(connection, resource_id, moved), reviews
            for at, one in enumerate(reviews):
                new = one.new and Snapshot.of(one.new.built(document, resource_id), one.new.job_id)
                reviews[at] = one.model_copy(update={"resource_id": resource_id, "new": new})
            store(connection, project, reviews)

    def undo(self, review_id: str, *, by: str, project: str = "default") -> list[Review]:
        """Undo a review with its parts, and return them. They stay on record. Repeating is harmless."""
        check_name("a reviewer's name", by, MAX_REVIEWER_CHARACTERS)
        own, in_project = names(_reviews.id, review_id), _reviews.project == project
        with self.database.writing() as connection:
            if not (row := connection.execute(sa.select(_reviews.serial).where(own, in_project)).first()):
                raise NotFoundError(f"the project {project!r} has no review {review_id[:128]!r}")
            open_project(connection, project, may_revive=False)
            undone = standing(connection, in_project, own | (_reviews.part_of == review_id))
            ids = {one.id for one in undone}
            made = {(one.resource_id, one.new.key) for one in undone if one.new and one.action != "accept"}
            same_resource = _reviews.resource_id.in_({resource_id for resource_id, _ in made})
            for later in standing(connection, same_resource, _reviews.serial > row.serial):
                if later.id not in ids and later.old and (later.resource_id, later.old.key) in made:
                    raise ReviewConflictError(f"the review {later.id} builds on it. Undo that first", later)
            change = {"undone_by": by, "undone_at": datetime.now(UTC)}
            undone = [one.model_copy(update=change) for one in undone]
            if undone:
                connection.execute(
                    tables.reviews.update().where(_reviews.id == sa.bindparam("which")),
                    [{"which": one.id, "is_undone": True, "review": one.wire()} for one in undone],
                )
        return undone

    def _moved(self, resource_id: str) -> tuple[_Numbered, list[Review]]:
        """The other versions' reviews that have a place in this one, and those that have none."""
        own = tables.resources.alias()
        versions = sa.select(_resources.id).where(
            names(own.c.id, resource_id),
            _resources.project == own.c.project,
            _resources.name_digest == own.c.name_digest,
            _resources.id != own.c.id,
            own.c.superseded_by.is_(None) | (_resources.created < own.c.created),
        )
        with self.database.reading() as connection:
            others = _numbered(connection, _reviews.resource_id.in_(versions), _reviews.action != "done")
        moved, unmoved, serials = [], list[Review](), {review.id: serial for serial, review in others}
        ordered = sorted((review for _, review in others), key=lambda one: one.resource_id or "")
        for version, reviews in groupby(ordered, lambda one: one.resource_id or ""):
            try:
                old = self.content(version).text
            except SkippedError:
                unmoved += reviews
                continue
            for review, placed in move([*reviews], old, self.content(resource_id).text):
                if placed:
                    moved.append((serials[review.id], placed))
                else:
                    unmoved.append(review)
        return moved, unmoved


def _decisions(connection: sa.Connection, resource_id: str, moved: _Numbered) -> Decisions:
    own = _numbered(connection, names(_reviews.resource_id, resource_id))
    return Decisions(review for _, review in sorted(own + moved, key=lambda pair: pair[0]))


def listed(review: Review, text: str | None = None) -> JsonObject:
    """A review as users are shown it. With its document's text, a mark has its quote."""

    def mark(snapshot: Snapshot) -> JsonObject:
        marked = snapshot.marked
        fields = {"annotationId": marked.annotation.get("id"), "start": marked.start, "end": marked.end}
        return (
            fields
            | {"type": marked.label}
            | ({"quote": text[marked.start : marked.end]} if text else {})
            | ({"attributes": marked.attributes} if marked.attributes else {})
        )

    hidden = {"version", "old", "new", "beside", "details"}
    shown = review.model_dump(mode="json", exclude_none=True, exclude=hidden)
    if review.action in ("merge", "split") and review.details:
        shown["details"] = {"names": review.details["names"]}
    return shown | {name: mark(one) for name, one in (("old", review.old), ("new", review.new)) if one}
