"""Bringing the library in line with a listing: what has moved, is missing or is back."""

import os
from collections import Counter, defaultdict
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import Literal, NamedTuple

import sqlalchemy as sa

from semiont_jobs.documents import tables
from semiont_jobs.documents.listing import Listing, containers_of
from semiont_jobs.documents.moves import LEAST_SHARE, Known, Plan, places_of, plan_moves, unnumbered
from semiont_jobs.documents.rows import (
    IS_CURRENT,
    Row,
    digest,
    in_batches,
    name_columns,
    rows_within,
    update_resources,
    withhold_like,
)
from semiont_jobs.wire import JsonObject

_resources = tables.resources.c
_VERSIONS = sa.select(
    *_resources[
        "id", "name", "name_digest", "digest", "superseded_by", "is_missing", "opened_with", "former_names"
    ],
    sa.exists().where(tables.job_events.c.resource_id == _resources.id).label("has_jobs"),
)
_TWINS = sa.select(*_resources["name", "digest", "opened_with"]).where(IS_CURRENT)


class Change(NamedTuple):
    """What a reading has shown of a document."""

    kind: Literal["moved", "joined", "missing", "back", "withheld"]
    id: str
    name: str
    former_name: str
    is_replaced: bool = False
    """Whether another document now has the name of this missing one."""


@dataclass
class _Document:
    versions: list[Row]
    """The latest first."""
    options: set[str] | None
    """The options with which it has been found in a file, or None if they were not kept."""
    changed: JsonObject = field(default_factory=dict)

    @property
    def latest(self) -> Row:
        return self.versions[0]


class Relocation:
    """Works out the changes by reading alone, so that a rerun with none takes no lock."""

    def __init__(self, connection: sa.Connection, project: str, listing: Listing) -> None:
        self._connection, self._project, self._listing = connection, project, listing
        self._documents: dict[str, _Document] = {}
        self.changes: list[Change] = []
        self._abandoned = self._load_abandoned()
        self.vacated = self._load_candidates() | self._abandoned
        self._infer_options()
        self._decide()

    @property
    def is_needed(self) -> bool:
        return any(one.changed for one in self._documents.values())

    def apply(self, on_restore: Callable[[sa.Connection, str], None]) -> None:
        connection, changed = self._connection, [one for one in self._documents.values() if one.changed]
        # By id, so that documents can trade names.
        updates = defaultdict[tuple[str, ...], list[JsonObject]](list)
        for one in changed:
            updates[*one.changed] += ({"which": row.id} | one.changed for row in one.versions)
        for rows in updates.values():
            connection.execute(tables.resources.update().where(_resources.id == sa.bindparam("which")), rows)
        for one in changed:
            # A twin, or an edited file of a renamed folder, has been added as a document of its own.
            if "name" in one.changed and (newer := self._other_at(one.changed["name_digest"], one.latest.id)):
                update_resources(connection, _resources.id == one.latest.id, superseded_by=newer.id)
                withhold_like(connection, newer.id, one.latest.id)
                on_restore(connection, newer.id)

    def _load_candidates(self) -> set[str]:
        """Load the source's documents, those with a doubtful part's content, and the rest of what they left.

        Return the folders and containers that they left.
        """
        listing = self._listing
        for source in listing.source, *listing.linked:
            self._load(self._within(source))
        doubtful = {one for name, one in listing.found.items() if name not in listing.settled}
        keys = {row.name_digest for row in self._having(_resources.digest, doubtful) if not row.superseded_by}
        self._load(self._having(_resources.name_digest, keys - self._documents.keys()))
        vacated = set[str]()
        for key in keys & self._documents.keys():
            for place in places_of(self._documents[key].latest.name):
                if place in vacated or not listing.is_vacated(place):
                    break
                vacated.add(place)
        outermost = {place for place in vacated if vacated.isdisjoint(places_of(place[:-1]))}
        for place in outermost:
            self._load(self._within(place))
        return outermost

    def _load_abandoned(self) -> set[str]:
        """Load and return the folders that are gone, of which the listed one was added as a copy."""
        listing, folder = self._listing, self._listing.source.rstrip("/") + "/"
        if not (listing.is_on_disk and os.path.isdir(folder)):  # noqa: PTH112 (Path raises on a long name)
            return set()
        twins, old_twins = Counter[str](), Counter[str]()
        for some in in_batches({listing.found[name] for name in listing.settled}):
            query = _TWINS.where(_resources.project == self._project, _resources.digest.in_(some))
            for name, content, opened_with in self._connection.execute(query):
                for place in places_of(name) if not listing.holds(name) else ():
                    own = folder + name.removeprefix(place)
                    if own in listing.settled and listing.found[own] == content:
                        twins[place] += 1
                        old_twins[place] += opened_with is None
        # A release that kept no options followed no moves, so the two may have drifted far apart.
        size = len(listing.settled)
        alike = (place for place in twins if twins[place] >= size or old_twins[place] >= LEAST_SHARE * size)
        abandoned = {place for place in alike if not os.path.lexists(place) and listing.is_vacated(place)}
        for place in abandoned:
            self._load(self._within(place))
        return abandoned

    def _load(self, rows: Iterable[Row]) -> None:
        groups = defaultdict[str, list[Row]](list)
        for row in sorted(rows, key=lambda row: row.superseded_by is not None):
            groups[row.name_digest].append(row)
        for key, versions in groups.items():
            options = {each for row in versions for each in (row.opened_with or "").split()}
            is_known = options or all(row.opened_with is not None for row in versions)
            self._documents[key] = _Document(versions, options if is_known else None)

    def _rows(self, *where: sa.ColumnElement[bool]) -> Sequence[Row]:
        return self._connection.execute(_VERSIONS.where(_resources.project == self._project, *where)).all()

    def _within(self, source: str) -> list[Row]:
        return rows_within(self._connection, _VERSIONS, tables.resources, self._project, source)

    def _having(self, column: sa.ColumnElement[str], values: Iterable[str]) -> Iterator[Row]:
        return (row for some in in_batches(values) for row in self._rows(column.in_(some)))

    def _other_at(self, key: str, own_id: str) -> Row | None:
        rows = self._rows(_resources.name_digest == key, _resources.superseded_by.is_(None))
        return next((row for row in rows if row.id != own_id), None)

    def _infer_options(self) -> None:
        """Take unknown options for the listing's: for rows, only if it has another of their table's."""
        listing, contents = self._listing, {*self._listing.found.values()}
        unknown = [
            one for one in self._documents.values() if one.options is None and listing.holds(one.latest.name)
        ]
        alike = {listing.table_of(one.latest.name) for one in unknown if one.latest.digest in contents}
        for one in unknown:
            if (table := listing.table_of(one.latest.name)) is None or table in alike:
                self._note_options(one)

    def _note_options(self, one: _Document) -> None:
        if self._listing.opened_with not in (one.options or ()):
            one.options = {*(one.options or ()), self._listing.opened_with}
            one.changed["opened_with"] = " ".join(sorted(one.options))

    def _known(self, key: str, one: _Document) -> Known:
        listing, latest = self._listing, one.latest
        holds_name, is_renumbered = key == digest(latest.name), False
        if (holds_name and latest.name in listing.settled) or latest.is_missing:
            has_left = False
        elif one.options != set() and listing.is_deleted(latest.name):
            has_left = True
        else:
            is_read = listing.holds(latest.name) and listing.would_have_found(latest.name)
            has_left = is_read and listing.opened_with in (one.options or ())
            is_renumbered = is_read and not has_left and listing.table_of(latest.name) is not None
        earlier = [row.digest for row in one.versions[1:]]
        is_new = not any(row.has_jobs for row in one.versions)
        states = holds_name, latest.is_missing, has_left, is_new, is_renumbered
        return Known(key, latest.name, latest.digest, earlier, *states)

    def _decide(self) -> None:
        listing = self._listing
        known = [self._known(key, one) for key, one in self._documents.items()]
        plan, joined = self._plan(known, listing.settled), dict[str, str]()
        for place in self._abandoned:
            left = [one for one in known if one.name.startswith(place) and one.key not in plan.names]
            again = self._plan([one._replace(is_new=False) for one in left if one.has_left], ())
            joined |= again.names
            plan.lost |= again.lost
        for one in known:
            document, would_be = self._documents[one.key], plan.lost.get(one.key)
            if name := plan.names.get(one.key) or joined.get(one.key):
                self._note_options(document)
                self._move(document, name, "joined" if one.key in joined else "moved")
            elif would_be and not listing.holds(would_be) and self._is_waiting(would_be):
                self._move(document, would_be)
            else:
                self._leave(
                    document, one, is_asked=listing.holds(would_be or one.name) or listing.holds(one.name)
                )

    def _plan(self, known: Iterable[Known], settled: Collection[str]) -> Plan:
        listing = self._listing
        return plan_moves(
            known, listing.found, settled=settled, has_ids=listing.has_ids, is_vacated=listing.is_vacated
        )

    def _is_waiting(self, name: str) -> bool:
        """Return whether a file that was not read this time is there, and is no older document."""
        other = self._other_at(digest(name), "")
        is_there = any(map(os.path.isfile, containers_of(name)))
        return is_there and not (other and (other.has_jobs or other.is_missing))

    def _move(self, document: _Document, name: str, kind: Literal["moved", "joined"] = "moved") -> None:
        latest = document.latest
        if latest.is_missing:
            document.changed["is_missing"] = False
        if latest.name_digest != digest(name):
            # An export has the name that the document had then.
            former = {each for row in document.versions for each in row.former_names or ()}
            document.changed |= name_columns(name) | {"name_digest": digest(name)}
            document.changed["former_names"] = sorted({*former, unnumbered(latest.name)})
        has_ids = self._listing.has_ids
        if unnumbered(latest.name, has_ids=has_ids) != unnumbered(name, has_ids=has_ids):
            self.changes.append(Change(kind, latest.id, name, latest.name))
        elif latest.is_missing:
            self.changes.append(Change("back", latest.id, name, latest.name))

    def _leave(self, document: _Document, one: Known, *, is_asked: bool) -> None:
        """Deal with a document that was not found. `is_asked` says that the source is where it should be."""
        listing = self._listing
        is_replaced = one.holds_name and one.name in listing.found
        if is_replaced:
            document.changed["name_digest"] = digest(one.name, document.latest.id, "replaced")
        if one.is_missing or not is_asked:
            return
        if is_replaced and unnumbered(one.name, has_ids=listing.has_ids) == one.name:
            is_missing = True
        elif is_missing := one.has_left and listing.is_whole:
            # Other options make nothing missing, until they are used for a second time.
            is_missing = document.options is None or listing.opened_with in document.options
            self._note_options(document)
        if is_missing:
            document.changed["is_missing"] = True
            self.changes.append(Change("missing", document.latest.id, one.name, one.name, is_replaced))
