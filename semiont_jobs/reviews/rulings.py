"""Rulings: rejecting or retyping a name throughout a project, in the documents that come later too."""

import json
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from typing import Any

from semiont_jobs.knowledge.annotated import Marked
from semiont_jobs.names.grouping import Usage, group_document, usage_of
from semiont_jobs.readers.document import Document
from semiont_jobs.reviews.outcome import Decisions
from semiont_jobs.reviews.review import Key, Review, Snapshot


class Ruling:
    """A review that holds an entity's names as its documents used them, and no spans."""

    def __init__(self, review: Review) -> None:
        details: dict[str, Any] = review.details or {}
        self.review = review
        self.new_type: str | None = details.get("newType")
        self.usages = {usage_of(one) for part in details["parts"] for one in part}
        self._spared = {usage_of(one) for one in details.get("spared", ())}
        """Usages that it would cover, but which were another entity's."""
        self.types = {usage.name.type for usage in self.usages}
        self.words = {name.words for usage in self.usages for name in usage}

    def covers(self, usage: Usage) -> bool:
        """Return whether a document means this entity. One that has a fuller name for it means another."""
        meant = usage.meant
        if usage in self.usages or meant.words not in self.words or usage in self._spared:
            return usage in self.usages
        return any(name[:2] == meant[:2] and name.agrees_with(meant) for name, _ in self.usages)


def as_stored(parts: Iterable[Iterable[Usage]]) -> Any:
    """Return usages as they come back from JSON, so that a review is the same before and after storing."""
    return json.loads(json.dumps([[*part] for part in parts]))


def under_rulings(
    own: Decisions,
    rulings: Sequence[Review],
    found: Iterable[tuple[str, Marked]],
    document: Document,
    resource_id: str,
) -> list[Review]:
    """Return what the rulings say of the mentions that jobs `found` and that nobody has decided on.

    Each is a review of one mark, with its ruling's id, and is never stored.
    """
    mentions = {
        Key.of(marked): Snapshot.of(marked, job_id)
        for job_id, marked in found
        if marked.start < marked.end and marked.is_entity and not own.hides(Key.of(marked))
    }
    firsts, made = dict(mentions), dict[Key, Review]()
    named = _Named(document.text, mentions, own)
    for ruling in map(Ruling, rulings):
        for key in [*named.covered_by(ruling)]:
            now, new, review = mentions.pop(key), None, ruling.review
            if ruling.new_type:
                changed = now.changed(review.by, (now.start, now.end), ruling.new_type)
                new = mentions[key] = Snapshot.of(changed.built(document, resource_id), now.job_id)
            fields = {"action": "change" if new else "reject", "old": firsts[key], "new": new}
            made[key] = review.model_copy(update=fields | {"resource_id": resource_id})
            named.forget()
    # Once somebody has decided on the retyped mention, the ruling only hides the job's.
    return [
        one.model_copy(update={"new": None}) if one.new and own.hides(one.new.key) else one
        for one in made.values()
    ]


class _Named:
    """A document's undecided mentions with their usages, which are worked out only for the ruled types."""

    def __init__(self, text: str, mentions: dict[Key, Snapshot], own: Decisions) -> None:
        self._text, self._mentions = text, mentions
        self._confirmed = [one.marked for one in own.confirmed.values() if one.marked.is_entity]
        self._by_type: dict[str, dict[Usage, list[Key]]] = {}

    def forget(self) -> None:
        self._by_type.clear()

    def covered_by(self, ruling: Ruling) -> Iterator[Key]:
        for label in ruling.types - {ruling.new_type}:
            if label not in self._by_type:
                self._by_type[label] = self._usages(label)
            for usage, keys in self._by_type[label].items():
                if ruling.covers(usage):
                    yield from keys

    def _usages(self, label: str) -> dict[Usage, list[Key]]:
        keys = defaultdict(list)
        for key, one in self._mentions.items():
            if one.marked.label == label:
                keys[one.start, one.end, label].append(key)
        beside = [(one.start, one.end, label) for one in self._confirmed if one.label == label]
        found = defaultdict[Usage, list[Key]](list)
        for span, _, usage in group_document(self._text, [*keys, *beside]):
            found[usage] += keys.get(span, ())
        return found
