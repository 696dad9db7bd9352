"""Keeping reviews, and giving a document's annotations as they leave them."""

from collections.abc import Callable, Collection, Iterable, Sequence
from dataclasses import dataclass
from datetime import UTC, datetime
from typing import NamedTuple

import sqlalchemy as sa

from semiont_jobs.documents.annotations import marks_of
from semiont_jobs.documents.database import Database
from semiont_jobs.documents.projects import open_project
from semiont_jobs.documents.results import Choice, Result, current, dropped_types, results_of
from semiont_jobs.documents.rows import find_resource, matches_id
from semiont_jobs.documents.tables import resources
from semiont_jobs.errors import DeclinedError, NotFoundError, SkippedError
from semiont_jobs.fields.cells import cells_of, field_of, field_results
from semiont_jobs.fields.marks import can_hold
from semiont_jobs.knowledge.annotated import Marked, reading_order
from semiont_jobs.readers.document import Document
from semiont_jobs.reviews import tables
from semiont_jobs.reviews.moving import move
from semiont_jobs.reviews.outcome import Decisions
from semiont_jobs.reviews.progress import Progress, progress_in
from semiont_jobs.reviews.review import (
    CORRECTIONS,
    RULINGS,
    STATES,
    VERDICTS,
    Definitions,
    Review,
    ReviewConflictError,
    check_reviewer,
)
from semiont_jobs.reviews.rulings import under_rulings
from semiont_jobs.reviews.stamps import are_corrections, check_seen, review_stamps, rulings_stamp, state_of

_reviews, _resources = tables.reviews.c, resources.c
_ROWS = sa.select(_reviews.serial, _reviews.review).order_by(_reviews.serial)

LATELY = 100
"""How many of a project's last decisions are read for the types that people give."""

Numbered = dict[int, Review]
"""Reviews by their serial numbers, which give the order in which they were made."""


class Stored(NamedTuple):
    """What a decision or an undo did to a document."""

    reviews: list[Review]
    is_new: bool
    state_before: str
    state: str
    disputed: Collection[str] = ()
    """The ids of the reviews that differ from another person's."""


@dataclass(frozen=True)
class Reviewed:
    """One document after its reviews. An annotation that a person decided on has a `review`."""

    marks: list[Marked]
    """The marks that stand, in reading order."""
    rejected: list[Marked]
    makers: dict[str, str | None]
    """The job that made each annotation, by its id."""
    done: str | None
    """The review that marked it as done, unless anything is left to review."""
    progress: Progress
    state: str
    """A digest of the document's marks and reviews, which a decision may give as `seen`."""
    unmoved: list[Review]
    """Reviews of another version, whose words or context this one does not have."""
    unfit: list[Review]
    """Reviews that gave a field a value which it can no longer hold."""

    def unmoved_warning(self, name: str) -> str | None:
        """Say which reviews the document of this name has left behind, if any."""
        causes = [
            (
                self.unmoved,
                "of an earlier version did not move to this one, since their words or context changed",
            ),
            (self.unfit, "are set aside, since their field now has another kind or other values"),
        ]
        said = [f"reviews {cause}: {_listed(reviews)}" for reviews, cause in causes if reviews]
        return f"{name}: {'; '.join(said)}. `semiont-jobs reviews list` shows them" if said else None


class Reviews:
    def __init__(self, database: Database, content: Callable[[str], Document]) -> None:
        self.database, self.content = database, content

    def all(self, project: str = "default", resource_id: str | None = None) -> list[Review]:
        """List the reviews of a project or of one resource, oldest first, undone ones included."""
        which = matches_id(_reviews.resource_id, resource_id) if resource_id else sa.true()
        rows = self.database.rows(_ROWS.where(_reviews.project == project, which))
        return [Review.model_validate(row.review) for row in rows]

    def types_given(self, project: str) -> list[str]:
        """Return the types that people have lately given to mentions in the project, oldest first."""
        made = _reviews.action.in_(("add", "change")), _reviews.part_of.is_(None), ~_reviews.is_undone
        query = sa.select(_reviews.review).where(_reviews.project == project, *made)
        rows = self.database.rows(query.order_by(_reviews.serial.desc()).limit(LATELY))
        marks = (new.marked for row in reversed(rows) if (new := Review.model_validate(row.review).new))
        return [*dict.fromkeys(one.label for one in marks if one.is_entity)]

    def get(self, review_id: str, project: str) -> Review | None:
        query = _ROWS.where(matches_id(_reviews.id, review_id), _reviews.project == project)
        rows = self.database.rows(query)
        return Review.model_validate(rows[0].review) if rows else None

    def progress(self, project: str) -> dict[str, Progress]:
        """Return how far the review has come, for each resource that has reviews of its own."""
        return self._progress_in(project, of_fields=False)

    def with_open_cells(self, project: str) -> set[str]:
        """Return the resources that have a cell which needs a person."""
        return {key for key, one in self._progress_in(project, of_fields=True).items() if one.open_fields}

    def _progress_in(self, project: str, *, of_fields: bool) -> dict[str, Progress]:
        def work_out(resource_id: str, has_reviews: bool) -> Progress:
            try:
                if has_reviews:
                    return self.apply(resource_id, targets=False).progress
                # With no review, the text need not be read.
                with self.database.reading() as connection:
                    results = field_results(results_of(connection, resource_id))
                    marks = [one for _, one in marks_of(connection, resource_id, current(results))]
                return Progress(open_fields=_open_fields(marks, results, ()))
            except (SkippedError, DeclinedError, NotFoundError):
                return Progress()

        with self.database.reading() as connection:
            stamps = review_stamps(connection, project, None) | {"": rulings_stamp(connection, project)}
        return progress_in(self.database, project, stamps, work_out, of_fields=of_fields)

    def results(self, resource_id: str) -> list[Result]:
        with self.database.reading() as connection:
            return results_of(connection, resource_id)

    def decisions(self, resource_id: str) -> Decisions:
        """Return the outcome of the resource's reviews, with those that move to it from other versions."""
        moved, _ = self.moved(resource_id)
        with self.database.reading() as connection:
            return decisions_of(connection, resource_id, moved)

    def apply(self, resource_id: str, choice: Choice | None = None, *, targets: bool = True) -> Reviewed:
        """Apply the reviews to the chosen jobs' marks: by default those of the current results.

        Without `targets`, a reviewed mark may lack its own, which takes most of the time to build.
        """
        document, (moved, unmoved) = self.content(resource_id), self.moved(resource_id)
        with self.database.reading() as connection:
            # The state first, so that it is never newer than what is shown with it.
            state, results = state_of(connection, resource_id), results_of(connection, resource_id)
            decisions = decisions_of(connection, resource_id, moved)
            unfit = decisions.unfit
            decisions = with_rulings(connection, resource_id, document, decisions, choice)
            if choice is None:
                choice = current(results)
            marks, rejected, makers = dict[str, Marked](), [], dict[str, str | None]()
            for job_id, marked in marks_of(connection, resource_id, choice):
                if not (decisions.latest and decisions.hides_mark(marked)):
                    marks[marked.id], makers[marked.id] = marked, job_id
            dropped = dropped_types(connection, resource_id) if decisions.latest else {}
        for key, review in decisions.latest.items():
            snapshot = decisions.confirmed.get(key) or (review.action in VERDICTS and review.old)
            if snapshot and not (key.label in dropped and review.at <= dropped[key.label]):
                # A review that moved here has the id of the other version's annotation.
                is_built = targets or review.resource_id != resource_id
                marked = snapshot.built(document, resource_id) if is_built else snapshot.marked
                marked.annotation["review"] = decisions.summary(key)
                makers[marked.id] = snapshot.job_id
                if key in decisions.confirmed:
                    marks[marked.id] = marked
                else:
                    rejected.append(marked)
        done = finishes(decisions, resource_id)
        progress = _progress([*marks.values(), *rejected], results, done)
        return Reviewed(
            reading_order(marks.values()),
            rejected,
            makers,
            done[-1].id if progress.is_done else None,
            progress,
            state,
            # Whoever marked this version as done has seen what became of the earlier reviews.
            [review for review in unmoved if not done or review.at > done[-1].at],
            [] if progress.is_done else unfit,
        )

    def undo(self, review_id: str, *, by: str, project: str = "default") -> list[Review]:
        """Undo a review with its parts, and return them. They stay on record. Repeating is harmless."""
        with self.database.writing() as connection:
            return self._undo(connection, review_id, by, project)

    def undo_as_seen(self, review_id: str, resource_id: str, seen: str, *, by: str) -> Stored:
        """Undo a review only if the document is still in the state that the person saw."""
        with self.database.writing() as connection:
            project = find_resource(connection, resource_id).project
            open_project(connection, project, may_revive=False)
            check_seen(seen, state_of(connection, resource_id))
            undone = self._undo(connection, review_id, by, project)
            return Stored(undone, False, seen, state_of(connection, resource_id))

    @staticmethod
    def _undo(connection: sa.Connection, review_id: str, by: str, project: str) -> list[Review]:
        check_reviewer(by)
        own, in_project = matches_id(_reviews.id, review_id), _reviews.project == project
        if not (row := connection.execute(sa.select(_reviews.serial).where(own, in_project)).first()):
            raise NotFoundError(f"the project {project!r} has no review {review_id[:128]!r}")
        open_project(connection, project, may_revive=False)
        undone = [*standing(connection, in_project, own | (_reviews.part_of == review_id)).values()]
        ids = {one.id for one in undone}
        made = {(one.resource_id, one.new.key) for one in undone if one.new and one.action != "accept"}
        same_resource = _reviews.resource_id.in_({resource_id for resource_id, _ in made})
        for later in standing(connection, same_resource, _reviews.serial > row.serial).values():
            # Another person's own view of the mark holds without it.
            builds = later.replaces or later.version == 1 or later.by == undone[0].by
            if builds and later.id not in ids and later.old and (later.resource_id, later.old.key) in made:
                message = f"the review {later.id} builds on it. Undo that first"
                raise ReviewConflictError(message, later, "built-on")
        change = {"undone_by": by, "undone_at": datetime.now(UTC)}
        undone = [one.model_copy(update=change) for one in undone]
        if undone:
            connection.execute(
                tables.reviews.update().where(_reviews.id == sa.bindparam("which")),
                [{"which": one.id, "is_undone": True, "review": one.wire()} for one in undone],
            )
        return undone

    def moved(self, resource_id: str) -> tuple[Numbered, list[Review]]:
        """Return the other versions' reviews that have a place in this one, and those that have none."""
        own = resources.alias()
        versions = sa.select(_resources.id).where(
            matches_id(own.c.id, resource_id),
            _resources.project == own.c.project,
            _resources.name_digest == own.c.name_digest,
            _resources.id != own.c.id,
            own.c.superseded_by.is_(None) | (_resources.created < own.c.created),
        )
        with self.database.reading() as connection:
            others = standing(connection, _reviews.resource_id.in_(versions))
        # A `done` finishes only its own version, but what it renewed or lacked stays so.
        moved = {serial: others.pop(serial) for serial, one in [*others.items()] if one.action == "done"}
        unmoved = list[Review]()
        for version in sorted({one.resource_id for one in others.values() if one.resource_id}):
            reviews = {serial: one for serial, one in others.items() if one.resource_id == version}
            try:
                old = self.content(version).text
            except SkippedError:
                unmoved += reviews.values()
                continue
            places = move([*reviews.values()], old, self.content(resource_id).text)
            for serial, (review, placed) in zip(reviews, places, strict=True):
                if placed:
                    moved[serial] = placed
                else:
                    unmoved.append(review)
        return moved, unmoved


def _listed(reviews: Sequence[Review]) -> str:
    more = f" and {len(reviews) - 3:,} more" if len(reviews) > 3 else ""
    return ", ".join(map(_described, reviews[:3])) + more


def _described(review: Review) -> str:
    marked = review.snapshots[-1].marked
    return f"{review.id} ({marked.label} at {marked.start}-{marked.end}, {STATES[review.action]})"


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
    rows = connection.execute(_ROWS.where(~_reviews.is_undone, *where))
    return {serial: Review.model_validate(review) for serial, review in rows}


def decisions_of(connection: sa.Connection, resource_id: str, moved: Numbered) -> Decisions:
    reviews = standing(connection, matches_id(_reviews.resource_id, resource_id)) | moved
    results = results_of(connection, resource_id) if reviews else []
    ordered, definitions = [reviews[serial] for serial in sorted(reviews)], definitions_of(results)
    fields = {one.key: field_of(one) for one in field_results(results)}
    unfit = {
        one.id: one
        for one in ordered
        if fields and one.new and one.changed_types(definitions) and one.new.marked.is_field
        if (field := fields.get(one.new.key.label)) and not can_hold(field, one.new.key.note)
    }
    fitting = (one for one in ordered if one.id not in unfit and one.part_of not in unfit)
    return Decisions(fitting, definitions, unfit.values())


def definitions_of(results: Iterable[Result]) -> Definitions:
    return {one.type.casefold(): one.definition or "" for one in results if _has_type(one)}


def _has_type(result: Result) -> bool:
    return bool(result.current_job and result.type) and result.job_type != "generation"


def finishes(decisions: Decisions, resource_id: str) -> list[Review]:
    """Return each `done` of this version of the document, oldest first."""
    return [one for one in decisions.reviews if one.action == "done" and one.resource_id == resource_id]


def _progress(marks: Sequence[Marked], results: Sequence[Result], done: Sequence[Review]) -> Progress:
    definitions, disputed = definitions_of(results), 0
    left = {
        one.type.casefold(): one.type
        for one in filter(_has_type, results)
        if not any(review.covers(one.type.casefold(), definitions) for review in done)
    }
    outdated = {label for review in done for label in review.changed_types(definitions)}
    for one in marks:
        review = one.gist.get("review", {})
        outdated |= {one.label.casefold()} if "outdated" in review else set()
        disputed += "disputed" in review
        if one.start < one.end and (not review or "outdated" in review):
            left.setdefault(one.label.casefold(), one.label)
    old = tuple(name for label, name in left.items() if label in outdated)
    return Progress(
        bool(done and not left),
        bool(done),
        (*left.values(),),
        disputed,
        old,
        _open_fields(marks, results, done),
    )


def _open_fields(
    marks: Sequence[Marked], results: Sequence[Result], done: Sequence[Review]
) -> tuple[str, ...]:
    """Return the fields with a conflict or a doubtful review, and those with a gap that nobody finished."""
    if not (results := [one for one in field_results(results) if one.current_job]):
        return ()
    marks, definitions = [one for one in marks if one.is_field], definitions_of(results)
    doubtful = {one.label.casefold() for one in marks if one.review_flags}

    def is_open(name: str, status: str) -> bool:
        is_gap = status in ("not-read", "unsupported")
        is_finished = any(one.covers(name, definitions) for one in done)
        return status == "conflict" or name in doubtful or (is_gap and not is_finished)

    cells = cells_of((one for one in marks if one.decision != "rejected"), results)
    return tuple(one.field for one in cells if is_open(one.field.casefold(), one.status))


def with_rulings(
    connection: sa.Connection,
    resource_id: str,
    document: Document,
    own: Decisions,
    choice: Choice | None = None,
) -> Decisions:
    """Add what the project's rulings say of the current marks, and of those of `choice`."""
    project = sa.select(_resources.project).where(matches_id(_resources.id, resource_id)).scalar_subquery()
    if not (rulings := corrections(connection, project, RULINGS)):
        return own
    latest = current(results_of(connection, resource_id))
    choices = [latest] if choice in (None, latest) else [choice, latest]
    found = (one for some in choices for one in marks_of(connection, resource_id, some))
    return Decisions(
        [*under_rulings(own, rulings, found, document, resource_id), *own.reviews], own.definitions
    )


def corrections(
    connection: sa.Connection, project: str | sa.ScalarSelect[str], actions: Sequence[str] = CORRECTIONS
) -> list[Review]:
    """Return the project's merges, splits and rulings that are not undone, oldest first."""
    return [*standing(connection, are_corrections(project), _reviews.action.in_(actions)).values()]
