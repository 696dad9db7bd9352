"""One decision of a person: accept, reject, change or add a mark, or mark the document as done."""

from collections.abc import Sequence
from typing import Annotated, Literal, Self

from pydantic import ConfigDict, Field, StringConstraints, model_validator

from semiont_jobs.jobs.types.entity_types import MAX_ATTRIBUTES
from semiont_jobs.readers.labelled import Value, check_span
from semiont_jobs.reviews.drafts import Draft, drafting, is_same, located
from semiont_jobs.reviews.review import (
    STATES,
    Review,
    ReviewConflictError,
    Snapshot,
    new_review,
)
from semiont_jobs.reviews.store import Reviews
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
    attributes: dict[Label, Value | None] | None = Field(None, max_length=MAX_ATTRIBUTES)
    """The attributes that change. None removes one."""
    after: str | None = Field(None, max_length=128)
    """The mark's last review that the person saw, or "" for none. By default, any of their own."""
    every_mention: bool = False
    """Whether it covers other mentions with the same words and type that nobody else has reviewed."""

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
    with drafting(reviews, resource_id) as draft:
        if decision.action == "done":
            done = [one for one in draft.decisions.reviews if one.action == "done"]
            if not (left := draft.unreviewed()) and done:
                return done[-1:]
            # What was left standing is now a person's word too, which no rerun removes.
            draft.made += [new_review("done", by), *(new_review("accept", by, new=one) for one in left)]
        else:
            first, is_new = _review(draft, decision, by)
            if is_new:
                draft.made.append(first)
            if decision.every_mention:
                draft.made += _others(draft, decision, first, by)
            if not draft.made:
                return [first]
    return draft.made


def _review(draft: Draft, decision: Decision, by: str) -> tuple[Review, bool]:
    """Return the review, and whether it is new. One that says what stands already is not stored again."""
    text, decisions = draft.text, draft.decisions
    old = draft.find(decision.annotation_id) if decision.annotation_id is not None else None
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
    if (earlier := decisions.latest.get(subject.key)) and not earlier.is_ruling:
        if new:
            stands = decisions.confirmed.get(new.key)
            is_repeat = is_same(stands, new) and (not old or earlier.new is stands)
        else:
            is_repeat = earlier.action == "reject"
        if is_repeat:
            return earlier, False
        has_seen = earlier.by == by if decision.after is None else decision.after == earlier.id
        if not has_seen:
            raise ReviewConflictError(
                f"{earlier.by} has {STATES[earlier.action]} this mark meanwhile. That stands, and yours is "
                "not stored: look again, and repeat yours if it should replace theirs",
                earlier,
            )
    replaced = None if decision.action == "accept" else old
    return new_review(decision.action, by, old=replaced, new=new, beside=new and draft.beside(new, old)), True


def _others(draft: Draft, decision: Decision, first: Review, by: str) -> list[Review]:
    text, decisions = draft.text, draft.decisions
    subject = draft.find(decision.annotation_id) if decision.annotation_id else first.new
    assert subject

    def name(one: Snapshot) -> tuple[str, Sequence[str]]:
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
