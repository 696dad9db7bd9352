"""One decision of a person: accept, reject, change or add a mark, or mark the document as done."""

from collections.abc import Iterator, Sequence
from typing import Annotated, Literal, Self

from pydantic import ConfigDict, Field, StringConstraints, model_validator

from semiont_jobs.detection.words import trimmed
from semiont_jobs.documents.results import dropped_types
from semiont_jobs.documents.rows import find_resource
from semiont_jobs.errors import InputError
from semiont_jobs.jobs.types.entity_types import MAX_ATTRIBUTES
from semiont_jobs.readers.labelled import Value, check_span
from semiont_jobs.reviews import cells
from semiont_jobs.reviews.drafts import Draft, drafting, is_same, located
from semiont_jobs.reviews.outcome import Decisions
from semiont_jobs.reviews.review import (
    OTHER_TYPES,
    STATES,
    Review,
    ReviewConflictError,
    Snapshot,
    new_review,
)
from semiont_jobs.reviews.stamps import check_seen, state_of
from semiont_jobs.reviews.store import Reviews, Stored, finishes
from semiont_jobs.wire import InputModel, WireModel

Label = Annotated[str, StringConstraints(strip_whitespace=True, min_length=1, max_length=200)]


class Decision(InputModel, WireModel):
    model_config = ConfigDict(extra="forbid")

    action: Literal["accept", "reject", "change", "add", "done"]
    annotation_id: str | None = Field(None, max_length=128)
    """What is accepted, rejected or changed."""
    start: int | None = None
    end: int | None = None
    type: Label | None = None
    """An entity type, a category or a field. A reject with a field's name rejects all its candidates."""
    value: str | None = Field(None, max_length=10_000)
    """A field's value, where its words leave a choice. It must be one that they bear out."""
    attributes: dict[Label, Value | None] | None = Field(None, max_length=MAX_ATTRIBUTES)
    """The attributes that change. None removes one."""
    after: str | None = Field(None, max_length=128)
    """The mark's last review that the person saw, or "" for none. With it, the decision replaces others'."""
    seen: str | None = Field(None, max_length=128)
    """The document's `state` that the person saw. With it too, the decision replaces others'."""
    every_mention: bool = False
    """Whether it covers other mentions with the same words and type that nobody else has reviewed."""

    @model_validator(mode="after")
    def _complete(self) -> Self:
        changes = {name: getattr(self, name) for name in ("start", "end", "type", "value", "attributes")}
        given = [name for name, value in changes.items() if value is not None]
        if self.action == "reject" and given == ["type"] and self.annotation_id is None:
            if self.after is not None or self.every_mention:
                raise ValueError("the reject of a whole field takes seen, but no after or everyMention")
            return self
        if (self.annotation_id is None) != (self.action in ("add", "done")):
            raise ValueError("accept, reject and change need an annotationId, and add and done take none")
        if self.action == "add" and not {"start", "end", "type"} <= {*given}:
            raise ValueError("add needs start, end and type")
        if self.action == "change" and not given:
            raise ValueError("change needs start, end, type, value or attributes")
        if given and self.action not in ("add", "change"):
            raise ValueError(f"{self.action} takes no {given[0]}")
        if self.every_mention and self.action != "add" and {*given} - {"type"}:
            raise ValueError("everyMention changes only the type")
        return self


def decide(
    reviews: Reviews, resource_id: str, decision: Decision, by: str, review_id: str | None = None
) -> Stored:
    """Store the decision, and return its reviews. The first one is that which undoes them all.

    With a `review_id` for that one, a repeat stores nothing, and returns what was stored.
    """
    is_informed = decision.after is not None or decision.seen is not None
    with drafting(reviews, resource_id) as draft:
        if made := [
            one for one in draft.decisions.reviews if review_id and review_id in (one.id, one.part_of)
        ]:
            before = state_of(draft.connection, resource_id, without={one.id for one in made})
            return Stored(made, True, before, draft.state, _disputed(made, draft.decisions))
        if is_informed and find_resource(draft.connection, resource_id).superseded_by:
            raise ReviewConflictError("a newer version has taken this document's place. Review that one")
        check_seen(decision.seen, before := draft.state)
        if decision.action == "done":
            first, draft.made = _finish(draft, by)
        elif decision.annotation_id is None and decision.action == "reject":
            rejections = cells.rejections(draft, decision.type or "", by)
            draft.made += map(draft.deciding, rejections) if decision.seen else rejections
            first = draft.made[0]
        else:
            first, is_new = _review(draft, decision, by, is_informed=is_informed)
            if is_new:
                draft.made += [first, *(() if is_informed else _withdrawn(draft, first))]
            if decision.every_mention:
                others = _others(draft, decision, first, by)
                draft.made += map(draft.deciding, others) if decision.seen else others
            draft.made += _ruled_out(draft, decision, first)
        if not draft.made:
            return Stored([first], False, before, before)
        draft.made[0] = draft.made[0].model_copy(update={"id": review_id or draft.made[0].id})
    disputed = set[str]()
    if any(not one.replaces and draft.decisions.is_contested(one) for one in draft.made):
        disputed = _disputed(draft.made, Decisions([*draft.decisions.reviews, *draft.made]))
    return Stored(draft.made, True, before, draft.state, disputed)


def _ruled_out(draft: Draft, decision: Decision, first: Review) -> Iterator[Review]:
    """Reject a field's other values. Another person's choice is replaced only by someone who saw it."""
    said = {one.key for review in draft.made for one in review.snapshots}
    seen = {one.part_of or one.id for one in draft.decisions.reviews if one.id == decision.after}
    for review in cells.rivals(draft, first):
        if (key := review.snapshots[0].key) not in said:
            last = draft.decisions.last.get(key)
            is_seen = decision.seen or (last and (last.part_of or last.id) in seen)
            yield draft.deciding(review) if is_seen else review


def _disputed(made: Sequence[Review], decisions: Decisions) -> set[str]:
    return {one.id for one in made if any(mark.key in decisions.disputed for mark in one.snapshots)}


def _finish(draft: Draft, by: str) -> tuple[Review, list[Review]]:
    """Return the person's `done`, and what is to be stored: nothing, if they have said it all before."""
    decisions, definitions = draft.decisions, {**draft.definitions, OTHER_TYPES: ""}
    # What was left standing is now this person's word too, which no rerun removes.
    parts = [new_review("accept", by, new=one) for one in draft.unreviewed() if not one.marked.is_field]
    parts += cells.at_finish(draft, by)
    dropped = dropped_types(draft.connection, draft.resource_id)
    for key, review in decisions.latest.items():
        is_dropped = key.label in dropped and review.at <= dropped[key.label]
        if by in decisions.voters(key) or review.is_ruling or is_dropped:
            continue
        if stands := decisions.confirmed.get(key):
            parts.append(new_review("accept", by, new=stands, beside=review.beside))
        elif review.action == "reject":
            parts.append(new_review("reject", by, old=review.old))
    own = [one for one in finishes(decisions, draft.resource_id) if one.by == by]
    is_current = own and own[-1].definitions == definitions
    if is_current and not parts and not any(map(decisions.is_outdated, decisions.latest.values())):
        return own[-1], []
    saw_others = any(one.by != by for one in decisions.reviews) or None
    done = new_review("done", by, definitions=definitions, saw_others=saw_others)
    return done, [done, *parts]


def _review(draft: Draft, decision: Decision, by: str, *, is_informed: bool) -> tuple[Review, bool]:
    """Return the review, and whether it is new. What the person has said already is not stored again."""
    text, decisions = draft.text, draft.decisions
    old = draft.find(decision.annotation_id) if decision.annotation_id is not None else None
    new = old if decision.action == "accept" else None
    if decision.action in ("add", "change"):
        start = old.start if old and decision.start is None else decision.start or 0
        end = old.end if old and decision.end is None else decision.end or 0
        check_span(text, start, end)
        start, end = trimmed(text, start, end)
        attributes = {**old.marked.attributes} if old else {}
        for name, value in (decision.attributes or {}).items():
            if value and value.value.strip():
                attributes[name] = located(text, (start, end), value.trimmed(text), attributes.get(name))
            else:
                attributes.pop(name, None)
        label = decision.type or (old.marked.label if old else "")
        attributes = draft.reworked(old, (start, end), label, attributes) if old else attributes
        if not (field := cells.field_meant(draft, label, old, decision.value)):
            new = (old.changed if old else Snapshot.added)(by, (start, end), label, attributes)
        elif decision.attributes or decision.every_mention:
            raise InputError("a field's value is added or changed without attributes or everyMention")
        else:
            new = cells.valued(draft, field, (start, end), decision.value, old, by)
    subject = old or new
    assert subject
    last = decisions.last.get(subject.key)
    if decision.after not in (None, last.id if last else ""):
        what = f"{last.by} has {STATES[last.action]} this mark" if last else "this mark's review was undone"
        raise ReviewConflictError(
            f"{what} meanwhile, so yours is not stored. Look again, and repeat yours if it should stand", last
        )
    replaced = None if decision.action == "accept" else old
    review = new_review(decision.action, by, old=replaced, new=new, beside=new and draft.beside(new, old))
    review = draft.deciding(review) if is_informed else review
    view = decisions.view(by, subject.key)
    own = view.get(subject.key)
    if not own or own.review.by != by or review.replaces or decisions.is_outdated(own.review):
        return review, True
    if new:
        stands = view.get(new.key)
        is_repeat = stands and is_same(stands.mark, new) and stands.review is own.review
    else:
        is_repeat = own.review.action == "reject"
    return (own.review, False) if is_repeat else (review, True)


def _withdrawn(draft: Draft, review: Review) -> Iterator[Review]:
    """Reject the person's own version of a disputed mark, since they now decide on the one that stands."""
    subject, decisions = review.snapshots[0].key, draft.decisions
    said = {one.key for one in review.snapshots}
    for key, vote in decisions.view(review.by, subject).items() if subject in decisions.disputed else ():
        if vote.mark and key not in said and key not in decisions.confirmed:
            yield new_review("reject", review.by, old=vote.mark)


def _others(draft: Draft, decision: Decision, first: Review, by: str) -> list[Review]:
    text, decisions = draft.text, draft.decisions
    subject = draft.find(decision.annotation_id) if decision.annotation_id else first.new
    assert subject

    def name(one: Snapshot) -> tuple[str, Sequence[str]]:
        if one.marked.is_field:
            return one.key.label, ("", one.key.note)
        return one.key.label, text[one.start : one.end].casefold().split()

    if decision.action == "add":
        return _add_everywhere(draft, subject, by)
    own = [one for key, one in decisions.confirmed.items() if decisions.latest[key].by == by]
    marks = [*draft.unreviewed(), *(own if decision.action != "accept" else ())]
    alike = {one.key: one for one in marks if name(one) == name(subject) and one.key != subject.key}
    reviews = []
    for one in alike.values():
        if decision.action == "change":
            new = one.changed(by, (one.start, one.end), decision.type or one.marked.label)
            reviews.append(new_review("change", by, old=one, new=new))
        else:
            reviews.append(new_review(decision.action, by, **{"new" if first.new else "old": one}))
    return reviews


def _add_everywhere(draft: Draft, added: Snapshot, by: str) -> list[Review]:
    """Add the mention wherever its words stand whole, outside any mention or review of that type."""
    import regex

    text, label = draft.text, added.key.label
    words = r"\s+".join(map(regex.escape, text[added.start : added.end].split()))
    taken = bytearray(len(text))
    for key in (added.key, *draft.decisions.latest, *(one.key for one in draft.unreviewed())):
        if key.label == label:
            taken[key.start : key.end] = b"\1" * (key.end - key.start)
    return [
        new_review("add", by, new=Snapshot.added(by, match.span(), added.marked.label, None))
        for match in regex.finditer(rf"(?w)\b{words}(?:\b|(?=['’]s\b))", text)
        if words and 1 not in taken[match.start() : match.end()]
    ]
