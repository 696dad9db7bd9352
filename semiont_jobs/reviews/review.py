"""A review, and what a document's reviews make of a model's marks."""

import secrets
from collections.abc import Mapping, Sequence
from datetime import UTC, datetime
from typing import Any, Literal, NamedTuple, Self

from semiont_jobs.checkpoint import Range
from semiont_jobs.documents.rows import check_name
from semiont_jobs.errors import InputError
from semiont_jobs.knowledge.annotated import Marked
from semiont_jobs.knowledge.annotations import agent_of, annotate_span, attribute_body, textual_body
from semiont_jobs.readers.document import Document
from semiont_jobs.reviews.worked_out import is_worked_out
from semiont_jobs.wire import JsonObject, Time, WireModel

Action = Literal["accept", "reject", "change", "add", "done", "merge", "split", "reject-name", "retype-name"]
STATES = {"accept": "accepted", "reject": "rejected", "change": "changed", "add": "added"}
"""What each action on a mark leaves it as."""
VERDICTS = ("accept", "reject")
"""The actions that judge a mark as it is. The page has a button for each, with its first letter as key."""
RULINGS = ("reject-name", "retype-name")
"""The actions on a name, which hold for each of its mentions that nobody has decided on."""
CORRECTIONS = ("merge", "split", *RULINGS)
"""The actions on entities, which hold for a whole project."""
MAX_REVIEWER_CHARACTERS = 320

Definitions = Mapping[str, str]
"""A digest of each type's definition, or "" if that is not known, by the case-folded type."""
OTHER_TYPES = ""
"""Among the definitions of a `done`, it stands for all the types that no job has looked for."""


class ReviewConflictError(InputError):
    """The document or the mark is no longer as the person saw it, or another review is in the way."""

    def __init__(self, message: str, earlier: "Review | None" = None, code: str = "changed") -> None:
        super().__init__(message)
        self.earlier, self.code = earlier, code


class ValueNeededError(InputError):
    """A person has to say which of several values a field has."""

    def __init__(self, message: str, choices: Sequence[str]) -> None:
        super().__init__(f"{message}. Give one of these as the value: {', '.join(choices)}")
        self.choices = choices


class Key(NamedTuple):
    """What makes two marks the same, whichever model or job made them."""

    start: int
    end: int
    label: str
    note: str = ""

    @classmethod
    def of(cls, marked: Marked) -> Self:
        return cls(marked.start, marked.end, marked.label.casefold(), marked.note)


class Snapshot(WireModel):
    """An annotation as a person saw it or left it, which stands whatever later jobs find."""

    start: int
    end: int
    job_id: str | None = None
    annotation: JsonObject
    """The annotation without its target, which the document gives again."""

    @classmethod
    def of(cls, marked: Marked, job_id: str | None = None) -> Self:
        kept = ("id", "motivation", "body", "creator", "generator", "created", "confidence")
        whole = marked.annotation
        fields = {name: whole[name] for name in kept if name in whole}
        return cls(start=marked.start, end=marked.end, job_id=job_id, annotation=fields)

    @property
    def marked(self) -> Marked:
        return Marked(self.start, self.end, self.annotation)

    @property
    def key(self) -> Key:
        return Key.of(self.marked)

    @property
    def values(self) -> dict[str, str]:
        """The value of each attribute."""
        return {name: one["value"] for name, one in self.marked.attributes.items()}

    def built(self, document: Document, resource_id: str) -> Marked:
        own = self.annotation
        annotation = annotate_span(
            document,
            self.start,
            self.end,
            resource_id=resource_id,
            motivation=own["motivation"],
            body=own.get("body"),
            creator=own.get("creator"),
            generator=own.get("generator") or own.get("creator", {}),
            confidence=own.get("confidence"),
        )
        if "generator" not in own:
            del annotation["generator"]
        if "created" in own:
            annotation["created"] = own["created"]
        return Marked(self.start, self.end, annotation)

    def changed(
        self, by: str, span: Range, label: str, attributes: Mapping[str, JsonObject] | None = None
    ) -> Self:
        """Return a copy with another span, type or attributes. None keeps those that still hold."""
        marked, fields = self.marked, dict(self.annotation)
        if attributes is None:
            is_retyped = label.casefold() != marked.label.casefold()
            own = marked.attributes.items()
            attributes = {name: one for name, one in own if not (is_retyped and is_worked_out(marked, name))}
        if label != marked.label or attributes != marked.attributes:
            bodies = [one for one in marked.bodies if "attribute" not in one]
            if not any(one.get("purpose") == "tagging" for one in bodies):
                raise InputError(f"a {marked.label.lower()} has no type or attributes; only its span changes")
            fields["body"] = [
                *({**one, "value": label} if one.get("purpose") == "tagging" else one for one in bodies),
                *(attribute_body(name, **one) for name, one in attributes.items()),
            ]
        fields.pop("created", None)
        fields.pop("confidence", None)
        fields["creator"] = agent_of(by)
        return self.model_copy(update={"start": span[0], "end": span[1], "annotation": fields})

    @classmethod
    def added(cls, by: str, span: Range, label: str, attributes: Mapping[str, JsonObject] | None) -> Self:
        fields = {"motivation": "linking", "body": [textual_body(label, "tagging", "en")]}
        return cls(start=span[0], end=span[1], annotation=fields).changed(by, span, label, attributes)


class Review(WireModel):
    version: Literal[1, 2] = 1
    """One of version 1 knows no definition, and always `replaces`."""
    id: str
    action: Action
    by: str
    at: Time
    resource_id: str | None = None
    """The version of the document that the person saw. A merge or a split has none."""
    old: Snapshot | None = None
    """What was rejected or changed."""
    new: Snapshot | None = None
    """What was accepted, added or changed to."""
    beside: tuple[Range, ...] | None = None
    """Marks of the same type that overlapped the new one, and that the person left."""
    part_of: str | None = None
    """The review with which this one is undone."""
    details: JsonObject | None = None
    """A merge's or a split's names, or else the export that an import answered and its mentions."""
    replaces: bool | None = None
    """Whether it decides the mark, whatever other people have said."""
    against: tuple[str, ...] | None = None
    """The `done` of each other person who had been through the document, and lacked this mention."""
    definitions: dict[str, str] | None = None
    """The `Definitions` of its types. Those of a `done` are the types that the person has been through."""
    saw_others: bool | None = None
    """Whether the person who made this `done` had other people's decisions before them."""
    undone_by: str | None = None
    undone_at: Time | None = None

    @property
    def snapshots(self) -> list[Snapshot]:
        return [one for one in (self.old, self.new) if one]

    @property
    def is_ruling(self) -> bool:
        """Whether it is a ruling, or what one says of a mark. Any decision on that mark replaces it."""
        return "parts" in (self.details or ()) and self.action not in ("merge", "split")

    def changed_types(self, current: Definitions) -> set[str]:
        """Return its types whose definition is known to be another now."""
        own = (self.definitions or {}).items()
        return {label for label, one in own if one and current.get(label) not in (None, "", one)}

    def covers(self, label: str, current: Definitions) -> bool:
        """Return whether this `done` has been through the type, as it is now defined."""
        if self.definitions is None:
            return True
        if label in self.definitions:
            return label not in self.changed_types(current)
        return label not in current and OTHER_TYPES in self.definitions

    def summary(self) -> JsonObject:
        """Return what an annotation's field `review` says of it."""
        said: JsonObject = {"id": self.id, "state": STATES[self.action], "by": self.by}
        return said | {"at": self.at.isoformat()} | ({"ruling": True} if self.is_ruling else {})


def check_reviewer(by: str) -> None:
    check_name("a reviewer's name", by, MAX_REVIEWER_CHARACTERS)


def new_review(action: Action, by: str, **fields: Any) -> Review:
    check_reviewer(by)
    return Review(id=f"rev-{secrets.token_hex(12)}", action=action, by=by, at=datetime.now(UTC), **fields)
