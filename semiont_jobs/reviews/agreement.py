"""How far each pair of reviewers agree, type by type, from each one's own decisions."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import combinations
from typing import NamedTuple

from semiont_jobs.checkpoint import Range
from semiont_jobs.documents.results import dropped_types
from semiont_jobs.documents.rows import Resource, list_resources
from semiont_jobs.reviews.outcome import Decisions, votes_of
from semiont_jobs.reviews.review import Definitions, Key, Review
from semiont_jobs.reviews.store import Reviews, definitions_of, finishes
from semiont_jobs.wire import JsonObject

HEADINGS = ("Reviewer A", "Reviewer B", "Type", "Documents", "Marks of A", "Marks of B", "Matching", "F1")
METHOD = (
    "F1 = 2 × matching / (marks of A + marks of B), summed over the documents that both have finished for "
    "the type, under the same definition. Two marks match if their start, end and type are the same; "
    "attributes are not compared. A field's marks match by their value alone. "
    "Each reviewer's marks are those that they accepted, changed or added, "
    "whichever stands. What a reviewer decided in a dispute after finishing is left out."
)


@dataclass
class Agreement:
    reviewers: tuple[str, str]
    type: str
    documents: int = 0
    marks_of_a: int = 0
    marks_of_b: int = 0
    matching: int = 0

    @property
    def f1(self) -> float | None:
        """None if neither has any mark."""
        total = self.marks_of_a + self.marks_of_b
        return 2 * self.matching / total if total else None

    def wire(self) -> JsonObject:
        return {"reviewers": [*self.reviewers], "type": self.type, "documents": self.documents, "f1": self.f1}

    def as_row(self) -> list[str]:
        counts = self.documents, self.marks_of_a, self.marks_of_b, self.matching
        f1 = "-" if self.f1 is None else f"{self.f1:.3f}"
        return [*self.reviewers, self.type, *(f"{one:,}" for one in counts), f1]


class _Reading(NamedTuple):
    """One person's own marks on one document, by type, and each time that they finished it."""

    marks: defaultdict[str, dict[Key, Range | str]]
    """What is compared of each mark: its span, or a field's value."""
    finishes: list[Review]

    def finish(self, label: str, asked: Definitions) -> Review | None:
        return next((one for one in reversed(self.finishes) if one.covers(label, asked)), None)


def agreements(reviews: Reviews, project: str) -> tuple[list[Agreement], list[str]]:
    """Return the agreement of each pair on each type, and warnings. A document counts in one version."""
    names, documents = dict[str, str](), []
    for resource in _finished(reviews, project):
        decisions = reviews.decisions(resource.id)
        if len(readings := _readings(decisions, resource.id)) < 2:
            continue
        results = reviews.results(resource.id)
        with reviews.database.reading() as connection:
            dropped = dropped_types(connection, resource.id)
        added = (one.new.marked.label for one in decisions.reviews if one.new and one.new.marked.is_entity)
        asked = dict.fromkeys(definitions_of(results), "")
        for name in *(one.type for one in results if one.type.casefold() in asked), *added:
            names.setdefault(name.casefold(), name)
        documents.append((resource.name, readings, asked, dropped))

    found, counted = dict[tuple[str, str, str], Agreement](), set[tuple[str, str, str, str]]()
    dependent, unlike = set[str](), set[str]()
    for name, readings, asked, dropped in documents:
        for (a, ours), (b, theirs) in combinations(sorted(readings.items()), 2):
            for label in names.keys() - dropped.keys():
                first, second = ours.finish(label, asked), theirs.finish(label, asked)
                if not (first and second) or (name, a, b, label) in counted:
                    continue
                if label in first.changed_types(second.definitions or {}):
                    unlike.add(name)
                    continue
                counted.add((name, a, b, label))
                row = found.setdefault((a, b, label), Agreement((a, b), names[label]))
                row.documents += 1
                of_a, of_b = {*ours.marks[label].values()}, {*theirs.marks[label].values()}
                row.marks_of_a += len(of_a)
                row.marks_of_b += len(of_b)
                row.matching += len(of_a & of_b)
                if first.saw_others or second.saw_others:
                    dependent.add(name)
    counts = {
        "documents on which a reviewer saw another's decisions, so that agreement may be too high": dependent,
        "documents that are left out for a type, since two reviewers had different definitions": unlike,
    }
    warnings = [f"{what}: {len(some):,}" for what, some in counts.items() if some]
    return [found[key] for key in sorted(found)], warnings


def _finished(reviews: Reviews, project: str) -> Iterator[Resource]:
    """Yield the resources that somebody has finished, newest first."""
    progress = reviews.progress(project)
    with reviews.database.reading() as connection:
        resources = list_resources(connection, project)
    for one in sorted(resources, key=lambda one: (not one.superseded_by, one.created), reverse=True):
        if one.id in progress and progress[one.id].was_finished and not one.is_withheld:
            yield one


def _readings(decisions: Decisions, resource_id: str) -> dict[str, _Reading]:
    readings = defaultdict[str, _Reading](lambda: _Reading(defaultdict(dict), []))
    own_finishes = {one.id for one in finishes(decisions, resource_id)}
    for review in decisions.reviews:
        own = readings[review.by]
        if review.id in own_finishes:
            # Version 1 stored no agreement with another person, so only an import's file tells all.
            if review.version == 1 and review.details:
                own.marks.clear()
                for start, end, label, _ in review.details["marks"]:
                    own.marks[label][Key(start, end, label)] = start, end
            if review.version > 1 or review.details or len(readings) == 1:
                own.finishes.append(review)
        elif not _settles(review, own.finishes, decisions.definitions):
            for key, vote in votes_of(review).items():
                if vote.mark:
                    own.marks[key.label][key] = key.note if vote.mark.marked.is_field else key[:2]
                else:
                    own.marks[key.label].pop(key, None)
    return {by: one for by, one in readings.items() if one.finishes}


def _settles(review: Review, finished: Sequence[Review], definitions: Definitions) -> bool:
    """Return whether the review settles a difference, after the person had given their own view."""
    earlier = (one for one in finished if one.id != review.part_of)
    return bool(review.replaces) and any(
        one.covers(review.snapshots[0].key.label, definitions) for one in earlier
    )
