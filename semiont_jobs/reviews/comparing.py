"""What each export held, and the reviews that a changed copy of it amounts to."""

import json
import sys
from bisect import bisect_left
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from itertools import groupby
from operator import attrgetter
from typing import NamedTuple

import sqlalchemy as sa

from semiont_jobs.documents.annotations import marks_of
from semiont_jobs.documents.database import Database
from semiont_jobs.documents.rows import Row, digest, insert_missing, matches_id
from semiont_jobs.knowledge.annotated import Annotated, Marked
from semiont_jobs.readers.labelled import Labelled, Mention, Value
from semiont_jobs.reviews import tables
from semiont_jobs.reviews.drafts import Draft, drafting, is_same, located
from semiont_jobs.reviews.review import Review, Snapshot, new_review
from semiont_jobs.reviews.store import Reviews
from semiont_jobs.wire import JsonObject

RECORDED_AT_ONCE = 100

_exports = tables.exports.c

_Place = tuple[int, int, str]
"""A mark's start, end and case-folded label, which is all that a file says of which mark it is."""
_Held = dict[_Place, dict[str, str]]
"""The marks in a file, each with the values of its attributes."""


class Imported(NamedTuple):
    reviews: list[Review]
    overruled: int
    """Marks that the file has unchanged, and that somebody has rejected or changed since the export."""
    unheld: int
    """Mentions that the file lacks, and that stay because no export is known to have held them."""


def recorded(
    database: Database, documents: Iterable[Annotated], form: str, *, only_mentions: bool
) -> Iterator[Annotated]:
    """Yield the documents of an export, each with the id under which its marks are kept for an import."""
    rows: list[JsonObject] = []

    def flush() -> None:
        if rows:
            with database.writing() as connection:
                insert_missing(connection, tables.exports, rows)
            rows.clear()

    try:
        for annotated in documents:
            marks = (one for one in annotated.spans if one.is_entity or not only_mentions)
            # A start at a time, and with shared labels, so that many marks take little memory.
            starts = (
                {_place(one): _values(one) for one in some} for _, some in groupby(marks, attrgetter("start"))
            )
            held = {"version": 1, "form": form, "marks": [row for some in starts for row in _rows(some)]}
            # The same marks give the same id, so exporting again adds no row.
            export_id = f"exp-{digest(annotated.resource_id, json.dumps(held))}"
            rows.append({"id": export_id, "resource_id": annotated.resource_id, "held": held})
            yield replace(annotated, export_id=export_id)
            if len(rows) >= RECORDED_AT_ONCE:
                flush()
    finally:
        flush()


def exported_resource(database: Database, export_id: str | None) -> str | None:
    rows = database.rows(sa.select(_exports.resource_id).where(matches_id(_exports.id, export_id or "")))
    return rows[0].resource_id if rows else None


def import_document(
    reviews: Reviews, resource_id: str, given: Labelled, by: str, *, form: str, with_attributes: bool
) -> Imported:
    """Store what a person changed since the export, or since the last import of it.

    Without `with_attributes`, a mention that lists none keeps its own: the file may have no place for them.
    """
    mentions = {(one.start, one.end, one.type.casefold()): one for one in given.entities}
    with drafting(reviews, resource_id) as draft:
        export_id, before = _export(draft.connection, resource_id, given.export, form, mentions)
        is_repeat = False
        for review in draft.decisions.reviews:
            if review.action == "done" and review.details and review.details["export"] == export_id:
                before, is_repeat = _held(review.details["marks"]), True
        after = {
            place: {name: value.value for name, value in one.attributes.items()}
            if with_attributes or "attributes" in one.model_fields_set
            else before.get(place, {})
            for place, one in mentions.items()
        }
        if is_repeat and after == before:
            return Imported([], 0, 0)
        comparison = _Comparison(draft, by, before, after)
        done = new_review("done", by, details={"export": export_id, "marks": _rows(after)})
        draft.made += [done, *comparison.reviews(mentions)]
    return Imported(draft.made, comparison.overruled, 0 if export_id else len(comparison.left))


def _export(
    connection: sa.Connection, resource_id: str, export_id: str | None, form: str, places: Iterable[_Place]
) -> tuple[str | None, _Held]:
    """Find the export that the file names, or if a tool has dropped that field, the one most like it."""
    rows = connection.execute(sa.select(tables.exports).filter_by(resource_id=resource_id)).all()
    # W3C is what `export` gives by default, so having made one says nothing about a file of another form.
    rows = [row for row in rows if (row.held["form"] == "w3c") == (form == "w3c")]
    chosen = [row for row in rows if row.id == export_id] if export_id else rows
    wanted = {*places}

    def distance(row: Row) -> tuple[bool, int, int, str]:
        held = _held(row.held["marks"]).keys()
        return row.held["form"] != form, len(held ^ wanted), len(held), row.id

    best = min(chosen, key=distance, default=None)
    return (best.id, _held(best.held["marks"])) if best else (None, {})


class _Comparison:
    def __init__(self, draft: Draft, by: str, before: _Held, after: _Held) -> None:
        self._text, self._decisions = draft.text, draft.decisions
        self._by, self._before, self._after = by, before, after
        unreviewed = draft.unreviewed()
        made = (Snapshot.of(one, job) for job, one in marks_of(draft.connection, draft.resource_id, None))
        reviewed = (one for review in draft.decisions.reviews for one in review.snapshots)
        self._known = {_place(one.marked): one for one in (*made, *reviewed, *unreviewed)}
        self._labels = {place[2]: one for place, one in self._known.items()}
        named = before.keys() | after.keys()
        mentions = (_place(one.marked) for one in unreviewed if one.marked.is_entity)
        self.left = sorted(place for place in mentions if place not in named)
        self._longest = max((end - start for start, end, _ in self.left), default=0)
        self.overruled = 0

    def reviews(self, mentions: Mapping[_Place, Mention]) -> Iterator[Review]:
        removed = {place for place in self._before.keys() - self._after.keys() if place in self._known}
        sources = _sources(removed, sorted(self._after.keys() - self._before.keys() - self._known.keys()))
        for place in sorted(removed - {*sources.values()}):
            earlier = self._decisions.latest.get((old := self._known[place]).key)
            if not earlier or old.key in self._decisions.confirmed:
                yield new_review("reject", self._by, old=old)
        for place, mention in mentions.items():
            if review := self._review(place, mention, self._known.get(sources.get(place, place))):
                yield review

    def _review(self, place: _Place, mention: Mention, old: Snapshot | None) -> Review | None:
        is_unchanged = self._before.get(place) == self._after[place]
        if is_unchanged and old and self._decisions.hides(old.key):
            stands = self._decisions.confirmed.get(old.key)
            self.overruled += not stands or _values(stands.marked) != self._after[place]
            return None
        new = self._as_given(place, mention, old)
        if is_same(self._decisions.confirmed.get(new.key), new) and (not old or old.key == new.key):
            return None
        low, high = (bisect_left(self.left, (at,)) for at in (new.start - self._longest, new.end))
        beside = tuple(one[:2] for one in self.left[low:high] if one[1] > new.start and one[2] == place[2])
        if old and is_same(old, new):
            return new_review("accept", self._by, new=old, beside=beside or None)
        return new_review("change" if old else "add", self._by, old=old, new=new, beside=beside or None)

    def _as_given(self, place: _Place, mention: Mention, old: Snapshot | None) -> Snapshot:
        span, alike = place[:2], self._labels.get(place[2])
        label, earlier = alike.marked.label if alike else mention.type, old.marked.attributes if old else {}
        values = mention.attributes or {name: Value(value=one) for name, one in self._after[place].items()}
        attributes = {name: located(self._text, span, one, earlier.get(name)) for name, one in values.items()}
        if old and (old.marked.is_entity or old.key.label == place[2]):
            return old.changed(self._by, span, label, attributes)
        if alike and not alike.marked.is_entity and not alike.marked.note:
            # A new highlight or tag is no mention.
            fields = {name: one for name, one in alike.annotation.items() if name in ("motivation", "body")}
            return Snapshot(start=0, end=0, annotation=fields).changed(self._by, span, label)
        return Snapshot.added(self._by, span, label, attributes)


def _sources(removed: Iterable[_Place], added: Sequence[_Place]) -> dict[_Place, _Place]:
    """Pair new marks with the removed ones they change: of the same span, or else of their type nearby."""
    starting = defaultdict(list)
    for place in sorted(removed):
        starting[place[0]].append(place)
    longest = max((end - start for places in starting.values() for start, end, _ in places), default=0)
    sources = {}
    for new in added:
        near = [old for at in range(new[0] - longest, new[1]) for old in starting.get(at, ())]
        same = [old for old in near if old[:2] == new[:2]]
        if found := same or [old for old in near if old[2] == new[2] and old[1] > new[0]]:
            sources[new] = found[0]
            starting[found[0][0]].remove(found[0])
    return sources


def _place(marked: Marked) -> _Place:
    return marked.start, marked.end, sys.intern(marked.label.casefold())


def _values(marked: Marked) -> dict[str, str]:
    return {name: one["value"] for name, one in marked.attributes.items()}


def _rows(held: _Held) -> list[list[object]]:
    return [[*place, held[place]] for place in sorted(held)]


def _held(rows: Iterable[tuple[int, int, str, dict[str, str]]]) -> _Held:
    return {(start, end, label): values for start, end, label, values in rows}
