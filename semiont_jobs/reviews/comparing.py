"""What each export held, and the reviews that a changed copy of it amounts to."""

import functools
import json
import sys
from bisect import bisect_left
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from itertools import chain, groupby
from operator import attrgetter
from typing import NamedTuple

import sqlalchemy as sa

from semiont_jobs.documents.annotations import marks_of
from semiont_jobs.documents.database import Database
from semiont_jobs.documents.results import results_of
from semiont_jobs.documents.rows import Row, digest, insert_missing, matches_id
from semiont_jobs.knowledge.annotated import Annotated, Marked
from semiont_jobs.readers.labelled import Labelled, Mention, Value
from semiont_jobs.reviews import tables
from semiont_jobs.reviews.drafts import Draft, drafting, is_same, located
from semiont_jobs.reviews.outcome import View, votes_of
from semiont_jobs.reviews.review import OTHER_TYPES, Definitions, Review, Snapshot, new_review
from semiont_jobs.reviews.store import Reviews, definitions_of, finishes
from semiont_jobs.wire import JsonObject

RECORDED_AT_ONCE = 100

_exports = tables.exports.c

_Place = tuple[int, int, str]
"""A mark's start, end and case-folded label, which is all that a file says of which mark it is."""
_Held = dict[_Place, dict[str, str]]
"""The marks in a file, each with the values of its attributes."""


class ImportOptions(NamedTuple):
    form: str
    types: dict[str, str]
    """The types in the whole file, each under its case-folded name."""
    with_attributes: bool
    """Without it, a mention that lists no attribute keeps its own: the file may have no place for them."""
    replace: bool
    """Whether the file decides the marks on which other people differ."""


class Imported(NamedTuple):
    reviews: list[Review]
    overruled: int
    """Marks that the file has unchanged, and that stay as they were decided since the export."""
    unheld: int
    """Mentions that the file lacks, and that stay because no export is known to have held them."""


def recorded(
    database: Database,
    documents: Iterable[Annotated],
    form: str,
    about: Callable[[str], tuple[Definitions, bool]],
    *,
    only_mentions: bool,
) -> Iterator[Annotated]:
    """Yield the documents of an export, each with the id under which its marks are kept for an import.

    `about` gives the definitions of a resource's exported types, and whether anybody has reviewed it.
    """
    rows: list[JsonObject] = []

    def flush() -> None:
        if rows:
            with database.writing() as connection:
                insert_missing(connection, tables.exports, rows)
            rows.clear()

    try:
        for annotated in documents:
            marks = (one for one in annotated.spans if one.is_entity or not (only_mentions or one.is_field))
            # A start at a time, and with shared labels, so that many marks take little memory.
            starts = (
                {_place(one): _values(one) for one in some} for _, some in groupby(marks, attrgetter("start"))
            )
            definitions, is_reviewed = about(annotated.resource_id)
            held: JsonObject = {
                "version": 2,
                "form": form,
                "definitions": definitions,
                "isReviewed": is_reviewed,
            }
            held["marks"] = [row for some in starts for row in _rows(some)]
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
    reviews: Reviews, resource_id: str, given: Labelled, by: str, options: ImportOptions
) -> Imported:
    """Store a person's view of a document, as far as they have not said it before."""
    mentions = {(one.start, one.end, one.type.casefold()): one for one in given.entities}
    with drafting(reviews, resource_id) as draft:
        export_id, held = _export(draft.connection, resource_id, given.export, options.form, mentions)
        before, is_repeat = _held(held.get("marks", ())), False
        for review in finishes(draft.decisions, resource_id):
            if review.by == by and review.details and review.details["export"] == export_id:
                before, is_repeat = _held(review.details["marks"]), True
        after = {
            place: {name: value.value for name, value in one.attributes.items()}
            if options.with_attributes or "attributes" in one.model_fields_set
            else before.get(place, {})
            for place, one in mentions.items()
        }
        is_repeat &= after == before
        if is_repeat and not options.replace:
            return Imported([], 0, 0)
        done = new_review(
            "done",
            by,
            details={"export": export_id, "marks": _rows(after)}
            | ({} if export_id else {"types": options.types}),
            definitions=held.get("definitions") or _been_through(draft, before, options),
            saw_others=(held.get("isReviewed") and any(one.by != by for one in draft.decisions.reviews))
            or None,
        )
        comparison = _Comparison(draft, done, before, after, replace=options.replace)
        parts = [*comparison.reviews(mentions)]
        # An export from before a definition changed was reviewed under the old one.
        draft.definitions = {**draft.definitions, **(done.definitions or {})}
        draft.made += [done, *parts] if parts or not is_repeat else []
    return Imported(draft.made, comparison.overruled, 0 if export_id else len(comparison.left))


def _been_through(draft: Draft, before: _Held, options: ImportOptions) -> dict[str, str]:
    """Return the definitions of the types that a file speaks for, where no export has recorded them."""
    marked = {one.key.label for one in (*draft.unreviewed(), *draft.decisions.confirmed.values())}
    silent = marked - {place[2] for place in before} - options.types.keys()
    return {label: one for label, one in draft.definitions.items() if label not in silent} | {OTHER_TYPES: ""}


def _export(
    connection: sa.Connection, resource_id: str, export_id: str | None, form: str, places: Iterable[_Place]
) -> tuple[str | None, JsonObject]:
    """Find the export that the file names, or if a tool has dropped that field, the one most like it."""
    rows = connection.execute(sa.select(tables.exports).filter_by(resource_id=resource_id)).all()
    # W3C is what `export` gives by default, so having made one says nothing about a file of another form.
    rows = [row for row in rows if (row.held["form"] == "w3c") == (form == "w3c")]
    chosen = [row for row in rows if row.id == export_id] if export_id else rows
    wanted, today = {*places}, definitions_of(results_of(connection, resource_id))

    def distance(row: Row) -> tuple[bool, int, int, int, bool, str]:
        held, definitions = _held(row.held["marks"]).keys(), row.held.get("definitions", {})
        unlike, is_reviewed = len(today.items() - definitions.items()), row.held.get("isReviewed", False)
        return row.held["form"] != form, len(held ^ wanted), len(held), unlike, is_reviewed, row.id

    best = min(chosen, key=distance, default=None)
    return (best.id, best.held) if best else (None, {})


class _Comparison:
    def __init__(self, draft: Draft, done: Review, before: _Held, after: _Held, *, replace: bool) -> None:
        self._draft, self._text, self._decisions = draft, draft.text, draft.decisions
        self._done, self._by, self._before, self._after, self._replace = done, done.by, before, after, replace
        unreviewed = draft.unreviewed()
        marks = marks_of(draft.connection, draft.resource_id, None)
        made = {_place(one): Snapshot.of(one, job) for job, one in marks if not one.is_field}
        reviewed = (one for review in draft.decisions.reviews for one in review.snapshots)
        known = (one for one in (*reviewed, *unreviewed) if not one.marked.is_field)
        self._known = made | {_place(one.marked): one for one in known}
        self._made, self._unreviewed = {*made}, {one.key for one in unreviewed}
        self._labels = {place[2]: one for place, one in self._known.items()}
        self._own = View()
        for review in draft.decisions.reviews:
            self._own |= votes_of(review) if review.by == self._by and not review.is_ruling else {}
        self._finishes = [one for one in finishes(draft.decisions, draft.resource_id) if one.by != self._by]
        named = before.keys() | after.keys()
        mentions = (_place(one.marked) for one in unreviewed if one.marked.is_entity)
        self.left = sorted(place for place in mentions if place not in named)
        self._longest = max((end - start for start, end, _ in self.left), default=0)
        self.overruled = 0

    def reviews(self, mentions: Mapping[_Place, Mention]) -> Iterator[Review]:
        removed = {place for place in self._before.keys() - self._after.keys() if place in self._known}
        removed = {*filter(self._is_rejection_new, removed)} | self._lacking()
        sources = _sources(removed, sorted(self._after.keys() - self._before.keys() - self._made))
        rejected = sorted(removed - {*sources.values()})
        made = chain(
            (new_review("reject", self._by, old=self._known[place]) for place in rejected),
            (self._review(place, mention, sources.get(place)) for place, mention in mentions.items()),
        )
        return (self._draft.deciding(one) if self._replace else one for one in made if one)

    def _is_rejection_new(self, place: _Place) -> bool:
        key, decisions = self._known[place].key, self._decisions
        is_open = key in decisions.confirmed or key in decisions.disputed
        return key not in self._own or bool(self._own[key].mark) or (self._replace and is_open)

    def _lacking(self) -> set[_Place]:
        """Return other people's mentions that neither the file nor its export has."""
        decisions, named = self._decisions, self._before.keys() | self._after.keys()
        # Where the file has another version of the mark, that already says how it differs.
        judged = decisions.are_one(self._known[place].key for place in named if place in self._known)
        lacking = set()
        for key, review in decisions.latest.items():
            mark, voters = decisions.confirmed.get(key), decisions.voters(key)
            if self._replace:
                is_undecided = key in decisions.disputed and review.action == "reject" and key not in judged
                mark = mark or (review.old if is_undecided else None)
                is_open = voters != {self._by}
            else:
                is_open = self._by not in voters and key not in judged
            is_mention = mark and mark.marked.is_entity and key[:3] not in named
            if voters and is_open and is_mention and self._done.covers(key.label, self._types):
                lacking.add(key[:3])
        return lacking

    @functools.cached_property
    def _types(self) -> Definitions:
        """The types that jobs looked for. People may differ across a change of definition."""
        return dict.fromkeys(self._draft.definitions, "")

    def _review(self, place: _Place, mention: Mention, source: _Place | None) -> Review | None:
        decisions, old = self._decisions, self._known.get(source or place)
        if old and self._before.get(place) == self._after[place]:
            stands, voters = decisions.confirmed.get(old.key), decisions.voters(old.key)
            # The person's own later decision outranks a file that only repeats its export.
            is_decided = self._by in voters and not (self._replace and voters != {self._by})
            if is_decided or (not voters and decisions.hides(old.key) and not self._replace):
                self.overruled += not stands or stands.values != self._after[place]
                return None
        new = self._as_given(place, mention, old)
        low, high = (bisect_left(self.left, (at,)) for at in (new.start - self._longest, new.end))
        beside = tuple(one[:2] for one in self.left[low:high] if one[1] > new.start and one[2] == place[2])
        fields: JsonObject = {"beside": beside or None}
        is_offered = source or place in self._before or new.key in self._unreviewed
        if not (is_offered or new.key in decisions.confirmed or self._replace):
            lacks = (one.id for one in self._finishes if one.covers(place[2], self._types))
            fields["against"] = (*lacks,) or None
        if old and is_same(old, new):
            review = new_review("accept", self._by, new=old, **fields)
        else:
            review = new_review("change" if old else "add", self._by, old=old, new=new, **fields)
        is_said = not source and new.key in self._own and is_same(self._own[new.key].mark, new)
        return None if is_said and not (self._replace and decisions.is_contested(review)) else review

    def _as_given(self, place: _Place, mention: Mention, old: Snapshot | None) -> Snapshot:
        span, alike = place[:2], self._labels.get(place[2])
        label, earlier = alike.marked.label if alike else mention.type, old.marked.attributes if old else {}
        values = mention.attributes or {name: Value(value=one) for name, one in self._after[place].items()}
        attributes = {name: located(self._text, span, one, earlier.get(name)) for name, one in values.items()}
        if old and (old.marked.is_entity or old.key.label == place[2]):
            return old.changed(self._by, span, label, self._draft.reworked(old, span, label, attributes))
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
