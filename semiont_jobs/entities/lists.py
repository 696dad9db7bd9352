"""Making a project's entities, and keeping them until what they were made of changes.

Each stored list has a stamp, a digest of all that it depends on. No writer has to know of them, and a list
that is stale, or of another release's rules, is made again.
"""

import functools
import json
import zlib
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from itertools import islice
from typing import Any, NamedTuple

import sqlalchemy as sa

from semiont_jobs.documents import tables
from semiont_jobs.documents.errors import LibraryUnavailableError
from semiont_jobs.documents.rows import digest, insert_missing
from semiont_jobs.entities.corrections import Correction, usage_of
from semiont_jobs.entities.grouping import VERSION, Usage, group_document
from semiont_jobs.entities.register import Entity, Register
from semiont_jobs.errors import SkippedError
from semiont_jobs.reviews.store import Reviews, standing

DOCUMENTS_AT_ONCE = 100

_resources, _reviews, _events = tables.resources.c, tables.reviews.c, tables.job_events.c
_mentions, _lists = tables.mention_lists.c, tables.entity_lists.c


class MentionList(NamedTuple):
    """One document's mentions."""

    aliases: list[tuple[str, str, str]]
    """Each with its usage's key and its entity type."""
    mentions: list[tuple[int, int, int]]
    """Each one's start, end, and place in `aliases`, in reading order."""


class EntityList:
    """A project's entities at one moment. What a plain list does not need is unpacked when first used."""

    def __init__(self, stamps: Mapping[str, str], stamp: str, entities: bytes, members: bytes) -> None:
        self.stamps, self.stamp, self._members = stamps, stamp, members
        self.entities = [Entity._make((*one[:3], tuple(one[3]), *one[4:])) for one in _unpack(entities)]

    @functools.cached_property
    def members(self) -> dict[str, tuple[list[str], list[int]]]:
        """By an entity's id: the keys of its usages, and its documents' places in `stamps`."""
        return dict(zip((one.id for one in self.entities), _unpack(self._members), strict=True))

    @functools.cached_property
    def by_usage(self) -> dict[str, Entity]:
        return {key: one for one in self.entities for key in self.members[one.id][0]}

    @functools.cached_property
    def by_id(self) -> dict[str, Entity]:
        return {one.id: one for one in self.entities}

    def usages(self, entity: Entity) -> list[Usage]:
        return [usage_of(json.loads(key)) for key in self.members[entity.id][0]]

    def documents(self, entity: Entity) -> list[str]:
        return [self._resource_ids[at] for at in self.members[entity.id][1]]

    @functools.cached_property
    def _resource_ids(self) -> list[str]:
        return [*self.stamps]


def document_stamps(connection: sa.Connection, project: str, only: str | None = None) -> dict[str, str]:
    """Of the documents that count, by id: those that are current and not withheld."""
    ends = sa.select(sa.func.count()).where(
        _events.resource_id == _resources.id, _events.name == "job:complete"
    )
    current = sa.select(_resources.id, _resources.name_digest, ends.scalar_subquery()).where(
        _resources.project == project if only is None else _resources.id == only,
        _resources.superseded_by.is_(None),
        _resources.withheld.is_(None),
    )
    if not (rows := sorted(map(tuple, connection.execute(current)))):
        return {}
    # Reviews move between the versions of a name, unless their own is withheld. None is ever deleted.
    reviews = (
        sa.select(
            _resources.name_digest,
            sa.func.count(),
            sa.func.count(sa.case((_reviews.is_undone, 1))),
            sa.func.sum(sa.case((_resources.withheld.is_(None), _reviews.serial), else_=0)),
        )
        .join_from(tables.reviews, tables.resources)
        .where(_resources.project == project, *([_resources.name_digest == rows[0][1]] if only else []))
        .group_by(_resources.name_digest)
    )
    reviewed = {name: " ".join(map(str, counts)) for name, *counts in connection.execute(reviews)}
    return {one: f"{VERSION} {jobs} {reviewed.get(name, '')}" for one, name, jobs in rows}


def corrections_stamp(connection: sa.Connection, project: str) -> str:
    query = sa.select(_reviews.id).where(*_are_corrections(project), ~_reviews.is_undone)
    return digest(*connection.scalars(query.order_by(_reviews.serial)))


def _are_corrections(project: str) -> list[sa.ColumnElement[bool]]:
    # Written so that SQLite takes the index of resources, and does not scan all of the project's reviews.
    in_project = sa.case((_reviews.project == project, 1), else_=0) == 1
    return [_reviews.resource_id.is_(None), in_project, _reviews.action.in_(["merge", "split"])]


class EntityLists:
    def __init__(self, reviews: Reviews) -> None:
        self._reviews, self._database = reviews, reviews.database

    def current(self, project: str, known: EntityList | None) -> EntityList:
        with self._database.reading() as connection:
            stamps = document_stamps(connection, project)
            stamp = digest(json.dumps(stamps), corrections_stamp(connection, project))
            if known and known.stamp == stamp:
                return known
            stored = sa.select(_lists.entities, _lists.members).filter_by(project=project, stamp=stamp)
            if row := connection.execute(stored).first():
                return EntityList(stamps, stamp, *row)
            corrections = [
                Correction(
                    "merge" if one.action == "merge" else "split",
                    [[*map(usage_of, part)] for part in (one.details or {}).get("parts", ())],
                )
                for one in standing(connection, *_are_corrections(project))
            ]
        entities, members = self._make(project, stamps, corrections)
        if stamps:
            made = {"project": project, "stamp": stamp, "entities": entities, "members": members}
            self._keep(project, _lists.project, [made])
        return EntityList(stamps, stamp, entities, members)

    def _make(
        self, project: str, stamps: Mapping[str, str], corrections: Sequence[Correction]
    ) -> tuple[bytes, bytes]:
        register, usages = Register(), dict[str, Usage]()
        for _, (aliases, mentions) in self.mention_lists(project, stamps):
            for _, key, _ in aliases:
                if key not in usages:
                    usages[key] = usage_of(json.loads(key))
            counts = Counter(at for _, _, at in mentions)
            register.add((usages[key], alias, counts[at]) for at, (alias, key, _) in enumerate(aliases))
        keys = {usage: key for key, usage in usages.items()}
        found = register.entities(corrections)
        members = [([keys[one] for one in group], sorted(register.documents_of(group))) for _, group in found]
        return _pack([entity for entity, _ in found]), _pack(members)

    def mention_lists(self, project: str, stamps: Mapping[str, str]) -> Iterator[tuple[str, MentionList]]:
        """Of each of these documents, in their order."""
        waiting = iter(stamps)
        while some := [*islice(waiting, DOCUMENTS_AT_ONCE)]:
            with self._database.reading() as connection:
                rows = connection.execute(
                    sa.select(tables.mention_lists).where(_mentions.resource_id.in_(some))
                )
                packed = {
                    row.resource_id: row.mentions for row in rows if row.stamp == stamps[row.resource_id]
                }
            made = []
            for one in some:
                if one in packed:
                    yield one, MentionList(*_unpack(packed[one]))
                    continue
                try:
                    mentions = self._group(one)
                    made.append({"resource_id": one, "stamp": stamps[one], "mentions": _pack(mentions)})
                except SkippedError:
                    mentions = MentionList([], [])
                yield one, mentions
            self._keep(project, _mentions.resource_id, made)

    def _group(self, resource_id: str) -> MentionList:
        # A document that nothing has annotated may not be readable, or take an OCR to read.
        if not self._reviews.results(resource_id) and not self._reviews.decisions(resource_id).confirmed:
            return MentionList([], [])
        marks = self._reviews.apply(resource_id).marks
        spans = [(one.start, one.end, one.label) for one in marks if one.start < one.end and one.is_entity]
        places: dict[tuple[str, Usage], int] = {}
        mentions = [
            (start, end, places.setdefault((alias, usage), len(places)))
            for (start, end, _), alias, usage in group_document(
                self._reviews.content(resource_id).text, spans
            )
        ]
        return MentionList([(alias, json.dumps(usage), usage.name.type) for alias, usage in places], mentions)

    def _keep(self, project: str, key: sa.Column[Any], rows: Sequence[dict[str, Any]]) -> None:
        """Store lists, unless a purge has begun. A library that cannot be written still answers."""
        if not rows:
            return
        projects = tables.projects.c
        is_active = sa.select(projects.purge_began.is_(None)).where(projects.name == project)
        with suppress(LibraryUnavailableError), self._database.writing() as connection:
            if connection.scalar(is_active.with_for_update(key_share=True)):
                connection.execute(key.table.delete().where(key.in_([row[key.name] for row in rows])))
                insert_missing(connection, key.table, rows)


def _pack(value: object) -> bytes:
    return zlib.compress(json.dumps(value, separators=(",", ":")).encode(), 1)


def _unpack(data: bytes) -> Any:
    return json.loads(zlib.decompress(data))
