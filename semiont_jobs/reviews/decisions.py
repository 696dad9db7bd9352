"""One decision of a person: accept, reject, change or add a mark, or mark the document as done."""

from collections.abc import Sequence
from typing import Annotated, Literal, Self

import sqlalchemy as sa
from pydantic import ConfigDict, Field, StringConstraints, model_validator

from semiont_jobs.checkpoint import Range
from semiont_jobs.detection.attributes import resolve
from semiont_jobs.detection.candidates import Quote
from semiont_jobs.documents import tables
from semiont_jobs.documents.results import latest_by_entity_type, marks_of, results_of
from semiont_jobs.documents.rows import names
from semiont_jobs.errors import NotFoundError
from semiont_jobs.jobs.types.entity_types import MAX_ATTRIBUTES
from semiont_jobs.readers.document import Document
from semiont_jobs.readers.labelled import Value, check_span
from semiont_jobs.reviews.review import STATES, Decisions, Key, Review, ReviewConflictError, Snapshot
from semiont_jobs.reviews.store import Reviews, new_review
from semiont_jobs.wire import InputModel, JsonObject, WireModel

_marks = tables.annotations.c

Label = Annotated[str, StringConstraints(strip_whitespace=True, min_length=1, max_length=200)]


class Decision(InputModel, WireModel):
    model_config = ConfigDict(extra="forbid")

    action: Literal["accept", "reject", "change", "add", "done"]
    annotation_id: str | None = Field(None, max_length=128)
    """What is accepted, rejected or changed."""
    start: int | None = None
    end: int | None = None
    type: Label | None = None
    attributes: dict[Label, Value | None] | None = Field(None, max_length=MAX_ATTRIBUTES)
    """Those that change. None removes one."""
    after: str | None = Field(None, max_length=128)
    """The mark's last review that the person saw, or "" for none. By default, any of their own."""
    every_mention: bool = False
    """Also the document's other mentions with the same words and type that nobody else has reviewed."""

    @model_validator(mode="after")
    def _complete(self) -> Self:
        changes = {name: getattr(self, name) for name in ("start", "end", "type", "attributes")}
        given = [name for name, value in changes.items() if value is not None]
        if (self.annotation_id is None) != (self.action in ("add", "done")):
            raise ValueError("accept, reject and change need an annotationId, and add and done take none")
        if self.action == "add" and not {"start", "end", "type"} <= {*given}:
            raise ValueError("add needs start, end and type")
        if self.action == "change" and not given:
            raise ValueError("change needs start, end, type or attributes")
        if given and self.action not in ("add", "change"):
            raise ValueError(f"{self.action} takes no {given[0]}")
        if self.every_mention and self.action != "add" and {*given} - {"type"}:
            raise ValueError("everyMention changes only the type")
        return self


def decide(reviews: Reviews, resource_id: str, decision: Decision, by: str) -> list[Review]:
    """Store the decision, and return its reviews. The first one is that which undoes them all."""
    document = reviews.content(resource_id)
    with reviews.deciding(resource_id) as (connection, decisions, made):
        view = View(connection, resource_id, document, decisions)
        if decision.action == "done":
            done = [one for one in decisions.reviews if one.action == "done"]
            if not (left := view.unreviewed()) and done:
                return done[-1:]
            # What was left standing is now a person's word too, which no rerun removes.
            made += [new_review("done", by), *(new_review("accept", by, new=one) for one in left)]
        else:
            first, is_new = _review(view, decision, by)
            made += [first] * is_new + (_others(view, decision, first, by) if decision.every_mention else [])
            if not made:
                return [first]
        made[1:] = [one.model_copy(update={"part_of": made[0].id}) for one in made[1:]]
    return made


class View:
    """A document's marks, as a person is about to decide on them."""

    def __init__(
        self, connection: sa.Connection, resource_id: str, document: Document, decisions: Decisions
    ) -> None:
        self.connection, self.resource_id = connection, resource_id
        self.document, self.decisions = document, decisions
        self._choice = latest_by_entity_type(results_of(connection, resource_id))

    def unreviewed(self, *where: sa.ColumnElement[bool]) -> list[Snapshot]:
        marks = marks_of(self.connection, self.resource_id, self._choice, *where)
        return [
            Snapshot.of(marked, job_id)
            for job_id, marked in marks
            if marked.start < marked.end and not self.decisions.hides(Key.of(marked))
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
            found = marks_of(self.connection, self.resource_id, choice, names(_marks.id, annotation_id))
            if found and found[-1][1].end:
                return Snapshot.of(found[-1][1], found[-1][0])
        raise NotFoundError(f"the document has no annotation {annotation_id!r} on a span")

    def beside(self, new: Snapshot, old: Snapshot | None) -> tuple[Range, ...] | None:
        overlapping = self.unreviewed(_marks.span_start < new.end, _marks.span_end > new.start)
        keys = {one.key for one in overlapping} - {new.key, old.key if old else None}
        return tuple(sorted((key.start, key.end) for key in keys if key.label == new.key.label)) or None


def _review(view: View, decision: Decision, by: str) -> tuple[Review, bool]:
    """The review, and whether it is new. One that says what stands already is not stored again."""
    text, decisions = view.document.text, view.decisions
    old = view.find(decision.annotation_id) if decision.annotation_id is not None else None
    new = old if decision.action == "accept" else None
    if decision.action in ("add", "change"):
        start = old.start if old and decision.start is None else decision.start or 0
        end = old.end if old and decision.end is None else decision.end or 0
        attributes = {**old.marked.attributes} if old else {}
        for name, value in (decision.attributes or {}).items():
            if value and value.value.strip():
                attributes[name] = located(text, (start, end), value, attributes.get(name))
            else:
                attributes.pop(name, None)
        check_span(text, start, end)
        label = decision.type or (old.marked.label if old else "")
        new = (old.changed if old else Snapshot.added)(by, (start, end), label, attributes)
    subject = old or new
    assert subject
    if earlier := decisions.latest.get(subject.key):
        stands = decisions.confirmed.get(new.key if new else subject.key)
        if (
            (is_same(stands, new) and (not old or earlier.new is stands))
            if new
            else earlier.action == "reject"
        ):
            return earlier, False
        has_seen = earlier.by == by if decision.after is None else decision.after == earlier.id
        if not has_seen:
            raise ReviewConflictError(
                f"{earlier.by} has {STATES[earlier.action]} this mark meanwhile. That stands, and yours is "
                "not stored: look again, and repeat yours if it should replace theirs",
                earlier,
            )
    return new_review(
        decision.action,
        by,
        old=None if decision.action == "accept" else old,
        new=new,
        beside=new and view.beside(new, old),
    ), True


def _others(view: View, decision: Decision, first: Review, by: str) -> list[Review]:
    text, decisions = view.document.text, view.decisions
    subject = view.find(decision.annotation_id) if decision.annotation_id else first.new
    assert subject

    def name(one: Snapshot) -> tuple[str, Sequence[str]]:
        return one.key.label, text[one.start : one.end].casefold().split()

    if decision.action == "add":
        return _add_everywhere(view, subject, by)
    own = [one for key, one in decisions.confirmed.items() if decisions.latest[key].by == by]
    marks = [*view.unreviewed(), *(own if decision.action != "accept" else ())]
    reviews = []
    for one in {
        one.key: one for one in marks if name(one) == name(subject) and one.key != subject.key
    }.values():
        if decision.action == "change":
            new = one.changed(by, (one.start, one.end), decision.type or one.marked.label)
            reviews.append(new_review("change", by, old=one, new=new))
        else:
            reviews.append(new_review(decision.action, by, **{"new" if first.new else "old": one}))
    return reviews


def _add_everywhere(view: View, added: Snapshot, by: str) -> list[Review]:
    """Wherever the words stand whole, and are not part of a mention of that type or a review."""
    import regex

    text, label = view.document.text, added.key.label
    words = r"\s+".join(map(regex.escape, text[added.start : added.end].split()))
    taken = bytearray(len(text))
    for key in (added.key, *view.decisions.latest, *(one.key for one in view.unreviewed())):
        if key.label == label:
            taken[key.start : key.end] = b"\1" * (key.end - key.start)
    return [
        new_review("add", by, new=Snapshot.added(by, match.span(), added.marked.label, None))
        for match in regex.finditer(rf"(?w)\b{words}(?:\b|(?=['’]s\b))", text)
        if words and 1 not in taken[match.start() : match.end()]
    ]


def is_same(one: Snapshot | None, other: Snapshot) -> bool:
    return one is not None and (one.key, one.marked.attributes) == (other.key, other.marked.attributes)


def located(text: str, mention: Range, given: Value, earlier: JsonObject | None) -> JsonObject:
    """An attribute as a person gave it. A quoted one whose span is stale or missing is looked for again."""
    if given.start is not None and given.start >= 0 and text[given.start : given.end] == given.value:
        return {"value": given.value, "start": given.start, "end": given.start + len(given.value)}
    if earlier and earlier["value"] == given.value:
        return earlier
    is_quoted = given.start is not None or "start" in (earlier or {})
    found = resolve(text, mention, "", (), Quote(given.value)) if is_quoted else None
    if found and found.value.casefold().split() == given.value.casefold().split():
        return {"value": found.value, "start": found.start, "end": found.end}
    return {"value": given.value}
