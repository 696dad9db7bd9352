"""Making a project's entities, and keeping them until what they were made of changes.

Each stored list has a stamp, a digest of all that it depends on. No writer has to know of them, and a list
that is stale, or of another release's rules, is made again.
"""

import functools
import json
import time
import zlib
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from itertools import islice
from typing import Any, NamedTuple

import sqlalchemy as sa

from semiont_jobs.documents.deletions import just_deleted
from semiont_jobs.documents.errors import LibraryUnavailableError
from semiont_jobs.documents.results import current
from semiont_jobs.documents.rows import IS_CURRENT, digest, find_resource, insert_missing
from semiont_jobs.documents.tables import projects, resources, results
from semiont_jobs.entities import tables
from semiont_jobs.entities.register import Entity, Register
from semiont_jobs.errors import NotFoundError, SkippedError
from semiont_jobs.names.grouping import VERSION, Span, Usage, addresses_in, group_document, usage_of
from semiont_jobs.names.name import alias_at, read_name
from semiont_jobs.reviews import Review, Reviews
from semiont_jobs.reviews.review import RULINGS
from semiont_jobs.reviews.rulings import Ruling
from semiont_jobs.reviews.stamps import corrections_stamp, review_stamps
from semiont_jobs.reviews.store import corrections

LAYING = 2
"""The version of how corrections are laid over the groups. Raise it, and stored entities are made again."""
DOCUMENTS_AT_ONCE = 100
ALWAYS_CHECKED = 200
"""Documents in a project up to which `recent` looks for changes in all of them at each call."""

_resources, _results = resources.c, results.c
_mentions, _lists = tables.mention_lists.c, tables.entity_lists.c


class MentionList(NamedTuple):
    """One document's mentions."""

    aliases: list[tuple[str, str, str]]
    """Each alias, with its usage's key and its entity type."""
    mentions: list[tuple[int, int, int]]
    """Each mention's start, end, and place in `aliases`, in reading order."""
    rulings: Sequence[str] = ()
    """The ids of the project's rulings when it was made."""
    ruled: Sequence[Sequence[str]] = ()
    """The words of the names that it has lost to a review, which a ruling may go on holding."""

    def fits(self, rulings: Mapping[str, Ruling]) -> bool:
        """Return whether it is what these rulings give, so that a new one regroups only its own documents."""
        later = [one for key, one in rulings.items() if key not in self.rulings]
        usages = [usage_of(json.loads(key)) for _, key, _ in self.aliases] if later else []
        is_touched = any(one.covers(usage) for one in later for usage in usages)
        return not is_touched and all(key in rulings for key in self.rulings)


@dataclass
class EntityList:
    """A project's entities at one moment. What a plain list does not need is unpacked when first used."""

    project: str
    stamps: Mapping[str, str]
    """The stamp of each document that counts, by its id."""
    corrections: str
    """The stamp of the project's merges, splits and rulings."""
    rulings: Mapping[str, Ruling]
    """The project's rulings, by their ids."""
    packed: Sequence[bytes]
    """The entities and their members, as they are stored."""
    trusted_until: float = 0

    @functools.cached_property
    def entities(self) -> list[Entity]:
        return [Entity._make((*one[:3], tuple(one[3]), *one[4:])) for one in _unpack(self.packed[0])]

    @functools.cached_property
    def members(self) -> dict[str, tuple[list[str], list[int]]]:
        """By an entity's id: the keys of its usages, and its documents' places in `stamps`."""
        return dict(zip((one.id for one in self.entities), _unpack(self.packed[1]), strict=True))

    @functools.cached_property
    def by_usage(self) -> dict[str, Entity]:
        return {key: one for one in self.entities for key in self.members[one.id][0]}

    @functools.cached_property
    def by_id(self) -> dict[str, Entity]:
        return {one.id: one for one in self.entities}

    def usages(self, entity: Entity) -> list[Usage]:
        return [usage_of(json.loads(key)) for key in self.members[entity.id][0]]

    def documents(self, entity: Entity) -> list[str]:
        resource_ids = [*self.stamps]
        return [resource_ids[at] for at in self.members[entity.id][1]]


def _document_stamps(connection: sa.Connection, project: str, only: str | None = None) -> dict[str, str]:
    """Return the stamp of each document that counts, by its id: those that are current and not withheld."""
    query = (
        sa.select(
            _resources.id, _resources.name_digest, _results.key, _results.current_job, _results.current_at
        )
        .outerjoin(results)
        .where(
            _resources.project == project if only is None else _resources.id == only,
            IS_CURRENT,
            _resources.withheld.is_(None),
        )
    )
    found: defaultdict[tuple[str, str], list[str]] = defaultdict(list)
    for one, name, *result in connection.execute(query):
        found[one, name].append(str(result))
    reviewed = review_stamps(connection, project, next(iter(found))[1] if only else None) if found else {}
    return {
        one: f"{VERSION} {digest(*sorted(own))} {reviewed.get(name, '')}"
        for (one, name), own in sorted(found.items())
    }


class EntityLists:
    def __init__(self, reviews: Reviews) -> None:
        self._reviews, self._database = reviews, reviews.database
        self._last: EntityList | None = None

    def current(self, project: str) -> EntityList:
        began = time.monotonic()
        listing = self._load(project)
        if len(listing.stamps) > ALWAYS_CHECKED:
            # So a walk through a large project spends at most a tenth of its time on looking for changes.
            now = time.monotonic()
            listing.trusted_until = now + 10 * (now - began)
        self._last = listing
        return listing

    def recent(self, resource_id: str) -> EntityList | None:
        """Return a list that is up to date for this document, or None if the document does not count."""
        with self._database.reading() as connection:
            project = find_resource(connection, resource_id).project
            stamp = _document_stamps(connection, project, resource_id).get(resource_id)
            corrected = corrections_stamp(connection, project)
        if stamp is None:
            return None
        last = self._last
        fits = last and (last.stamps.get(resource_id), last.corrections) == (stamp, corrected)
        return last if last and fits and time.monotonic() < last.trusted_until else self.current(project)

    def mentions(self, listing: EntityList, resource_id: str) -> dict[Span, Entity]:
        """Return the entity of each mention in a document, in reading order."""
        stamps = {resource_id: listing.stamps[resource_id]} if resource_id in listing.stamps else {}
        return {
            (start, end, aliases[at][2]): entity
            for aliases, mentions, *_ in self._mention_lists(listing.project, stamps, listing.rulings)
            for start, end, at in mentions
            if (entity := listing.by_usage.get(aliases[at][1]))
        }

    def under(self, listing: EntityList, ruling: Ruling) -> Iterator[tuple[str, int]]:
        """Yield each document that has a ruling's names, with how many such mentions it has left alone."""
        lists = self._mention_lists(listing.project, listing.stamps, listing.rulings)
        usage = functools.cache(lambda key: usage_of(json.loads(key)))
        for resource_id, found in zip(listing.stamps, lists, strict=True):
            is_left = [
                kind != ruling.new_type and ruling.covers(usage(key)) for _, key, kind in found.aliases
            ]
            if any(is_left) or not ruling.words.isdisjoint(map(tuple, found.ruled)):
                yield resource_id, sum(is_left[at] for _, _, at in found.mentions)

    def _load(self, project: str) -> EntityList:
        """Return the last list or the stored one if nothing has changed, or else make one and store it."""
        last = self._last
        with self._database.reading() as connection:
            stamps, corrected = _document_stamps(connection, project), corrections_stamp(connection, project)
            if last and (last.project, last.stamps, last.corrections) == (project, stamps, corrected):
                return last
            rulings = {one.id: Ruling(one) for one in corrections(connection, project, RULINGS)}
            key = {"project": project, "stamp": digest(json.dumps(stamps), corrected, str(LAYING))}
            if row := connection.execute(sa.select(_lists.entities, _lists.members).filter_by(**key)).first():
                return EntityList(project, stamps, corrected, rulings, row)
            reviews = corrections(connection, project)
        entities, members = self._make(self._mention_lists(project, stamps, rulings), reviews)
        if stamps:
            self._keep(project, _lists.project, [{**key, "entities": entities, "members": members}], stamps)
        return EntityList(project, stamps, corrected, rulings, (entities, members))

    def _make(self, documents: Iterable[MentionList], reviews: list[Review]) -> tuple[bytes, bytes]:
        register, usages = Register(), dict[str, Usage]()
        for aliases, mentions, *_ in documents:
            for _, key, _ in aliases:
                if key not in usages:
                    usages[key] = usage_of(json.loads(key))
            counts = Counter(at for _, _, at in mentions)
            register.add((usages[key], alias, counts[at]) for at, (alias, key, _) in enumerate(aliases))
        keys = {usage: key for key, usage in usages.items()}
        found = register.entities(reviews)
        members = [([keys[one] for one in group], sorted(register.documents_of(group))) for _, group in found]
        return _pack([entity for entity, _ in found]), _pack(members)

    def _mention_lists(
        self, project: str, stamps: Mapping[str, str], rulings: Mapping[str, Ruling]
    ) -> Iterator[MentionList]:
        """Yield the mentions of each of these documents, and store those that had to be grouped anew."""
        waiting = iter(stamps)
        while some := [*islice(waiting, DOCUMENTS_AT_ONCE)]:
            rows = self._database.rows(sa.select(tables.mention_lists).where(_mentions.resource_id.in_(some)))
            packed = {row.resource_id: row.mentions for row in rows if row.stamp == stamps[row.resource_id]}
            made = []
            for one in some:
                if one in packed and (mentions := MentionList(*_unpack(packed[one]))).fits(rulings):
                    yield mentions
                    continue
                try:
                    mentions = self._group(one, rulings)
                    made.append({"resource_id": one, "stamp": stamps[one], "mentions": _pack(mentions)})
                except (SkippedError, NotFoundError):
                    mentions = MentionList([], [])
                yield mentions
            self._keep(project, _mentions.resource_id, made, some)

    def _group(self, resource_id: str, rulings: Mapping[str, Ruling]) -> MentionList:
        # A document that nothing has annotated may not be readable, or take an OCR to read.
        if not (
            current(self._reviews.results(resource_id)) or self._reviews.decisions(resource_id).confirmed
        ):
            return MentionList([], [])
        reviewed, text = self._reviews.apply(resource_id), self._reviews.content(resource_id).text
        marks = [one for one in reviewed.marks if one.start < one.end and one.is_entity]
        grouped = group_document(text, [(one.start, one.end, one.label) for one in marks])
        lost = [*reviewed.rejected, *(one for one in marks if one.decision == "changed")]
        types = {kind for ruling in rulings.values() for kind in ruling.types}
        ruled = {
            read_name(alias_at(text, one.start, one.end, kind), kind).words
            for one in lost
            if one.is_entity
            for kind in {one.label, *types}
        }
        # One that came since `rulings` were read has left its mark too.
        applied = {one.gist["review"]["id"] for one in lost if one.gist["review"].get("ruling")}
        places: dict[tuple[str, Usage], int] = {}
        mentions = [
            (start, end, places.setdefault((alias, usage), len(places)))
            for (start, end, _), alias, usage in grouped
        ]
        # An address is its owner's alias even where no job has marked it.
        for address, usage in addresses_in(text, grouped).items():
            places.setdefault((address, usage), len(places))
        aliases = [(alias, json.dumps(usage), usage.name.type) for alias, usage in places]
        return MentionList(aliases, mentions, sorted({*rulings, *applied}), sorted(ruled))

    def _keep(
        self, project: str, key: sa.Column[Any], rows: Sequence[dict[str, Any]], of: Iterable[str]
    ) -> None:
        """Store lists, unless their documents are being deleted. A read-only library still answers."""
        if not rows:
            return
        is_active = sa.select(projects.c.purge_began.is_(None)).where(projects.c.name == project)
        with suppress(LibraryUnavailableError), self._database.writing() as connection:
            if connection.scalar(is_active.with_for_update(key_share=True)) and just_deleted(
                connection, project
            ).isdisjoint(of):
                connection.execute(key.table.delete().where(key.in_([row[key.name] for row in rows])))
                insert_missing(connection, key.table, rows)


def stored_words(connection: sa.Connection, resource_ids: sa.Select[str]) -> set[tuple[str, ...]]:
    """Return the words of each name in these documents' stored lists, stale or not."""
    query = sa.select(_mentions.mentions).where(_mentions.resource_id.in_(resource_ids))
    keys, ruled = set[str](), set[tuple[str, ...]]()
    for packed in connection.scalars(query):
        found = MentionList(*_unpack(packed))
        keys.update(key for _, key, _ in found.aliases)
        ruled.update(map(tuple, found.ruled))
    return ruled | {name.words for key in keys for name in usage_of(json.loads(key))}


def _pack(value: object) -> bytes:
    return zlib.compress(json.dumps(value, separators=(",", ":")).encode(), 1)


def _unpack(data: bytes) -> Any:
    return json.loads(zlib.decompress(data))
