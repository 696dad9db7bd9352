"""A document while a person decides on its marks, whether by one decision or by an import."""

from collections.abc import Iterator
from contextlib import contextmanager

import sqlalchemy as sa

from semiont_jobs.checkpoint import Range
from semiont_jobs.detection.attributes import resolve
from semiont_jobs.detection.candidates import Quote
from semiont_jobs.detection.values import ValueReader
from semiont_jobs.documents.annotations import marks_of
from semiont_jobs.documents.projects import open_project
from semiont_jobs.documents.results import current, results_of
from semiont_jobs.documents.rows import find_resource, guard, matches_id
from semiont_jobs.documents.tables import annotations
from semiont_jobs.errors import NotFoundError
from semiont_jobs.readers.document import Document
from semiont_jobs.readers.labelled import Value
from semiont_jobs.reviews.outcome import Decisions
from semiont_jobs.reviews.review import Review, Snapshot
from semiont_jobs.reviews.stamps import state_of
from semiont_jobs.reviews.store import Reviews, decisions_of, definitions_of, store, with_rulings
from semiont_jobs.reviews.worked_out import reworked
from semiont_jobs.wire import JsonObject

_marks = annotations.c


class Draft:
    """A document's marks and the decisions so far, with the reviews that are being `made`."""

    def __init__(
        self, connection: sa.Connection, resource_id: str, document: Document, decisions: Decisions
    ) -> None:
        self.connection, self.resource_id = connection, resource_id
        self.document, self.text, self.decisions = document, document.text, decisions
        self.made: list[Review] = []
        self.state = state_of(connection, resource_id)
        """The document's state, which is the new one once the reviews are stored."""
        self.results = results = results_of(connection, resource_id)
        self.definitions = definitions_of(results)
        """Those under which the person decides."""
        self._choice = current(results)
        self._values = ValueReader(self.text, None)

    def unreviewed(self, *where: sa.ColumnElement[bool]) -> list[Snapshot]:
        marks = marks_of(self.connection, self.resource_id, self._choice, *where)
        return [
            Snapshot.of(marked, job_id)
            for job_id, marked in marks
            if marked.start < marked.end and not self.decisions.hides_mark(marked)
        ]

    def find(self, annotation_id: str) -> Snapshot:
        for review in reversed(self.decisions.reviews):
            for one in reversed(review.snapshots):
                # A review that moved here has the id of the other version's annotation.
                is_own = review.resource_id == self.resource_id
                marked = one.marked if is_own else one.built(self.document, self.resource_id)
                if marked.annotation["id"] == annotation_id:
                    return Snapshot.of(marked, one.job_id)
        for choice in self._choice, None:
            found = [
                *marks_of(self.connection, self.resource_id, choice, matches_id(_marks.id, annotation_id))
            ]
            if found and found[-1][1].end:
                return Snapshot.of(found[-1][1], found[-1][0])
        raise NotFoundError(f"the document has no annotation {annotation_id!r} on a span")

    def deciding(self, review: Review) -> Review:
        """Return the review as one that decides its mark, since the person knows what the others said."""
        decisions = self.decisions
        stands = filter(None, (decisions.latest.get(one.key) for one in review.snapshots))
        is_needed = decisions.is_contested(review) or any(map(decisions.is_outdated, stands))
        return review.model_copy(update={"replaces": True}) if is_needed else review

    def reworked(self, old: Snapshot, span: Range, label: str, attributes: JsonObject) -> JsonObject:
        """Return the attributes of a changed mention, in which no worked-out value is stale."""
        return reworked(self.text, self._values, old.marked, span, label, attributes)

    def beside(self, new: Snapshot, old: Snapshot | None) -> tuple[Range, ...] | None:
        overlapping = self.unreviewed(_marks.span_start < new.end, _marks.span_end > new.start)
        keys = {one.key for one in overlapping} - {new.key, old.key if old else None}
        return tuple(sorted((key.start, key.end) for key in keys if key.label == new.key.label)) or None


@contextmanager
def drafting(reviews: Reviews, resource_id: str) -> Iterator[Draft]:
    """Give a draft, and store what it has `made` when the block ends. No other review comes in between.

    The later reviews become parts of the first, and so are undone with it.
    """
    document, (moved, _) = reviews.content(resource_id), reviews.moved(resource_id)
    with reviews.database.writing() as connection:
        project = find_resource(connection, resource_id).project
        open_project(connection, project, may_revive=False)
        guard(connection, resource_id)
        own = decisions_of(connection, resource_id, moved)
        draft = Draft(connection, resource_id, document, with_rulings(connection, resource_id, document, own))
        yield draft
        for at, one in enumerate(draft.made):
            new = one.new and Snapshot.of(one.new.built(document, resource_id), one.new.job_id)
            first = draft.made[0].id if at else None
            fields: JsonObject = {"version": 2, "resource_id": resource_id, "new": new, "part_of": first}
            labels = {snapshot.key.label for snapshot in one.snapshots}
            if known := {label: draft.definitions[label] for label in labels if draft.definitions.get(label)}:
                fields["definitions"] = known
            draft.made[at] = one.model_copy(update=fields)
        if draft.made:
            store(connection, project, draft.made)
            draft.state = state_of(connection, resource_id)


def is_same(one: Snapshot | None, other: Snapshot) -> bool:
    return one is not None and (one.key, one.marked.attributes) == (other.key, other.marked.attributes)


def located(text: str, mention: Range, given: Value, earlier: JsonObject | None) -> JsonObject:
    """Return an attribute as a person gave it. A quoted one with a stale or missing span is found again."""
    if given.start is not None and given.start >= 0 and text[given.start : given.end] == given.value:
        return {"value": given.value, "start": given.start, "end": given.start + len(given.value)}
    if earlier and earlier["value"] == given.value:
        return earlier
    is_quoted = given.start is not None or "start" in (earlier or {})
    found = resolve(text, mention, "", (), Quote(given.value)) if is_quoted else None
    if found and found.value.casefold().split() == given.value.casefold().split():
        return {"value": found.value, "start": found.start, "end": found.end}
    return {"value": given.value}
