"""The compact form of annotations. Those of one commit say much the same, so they are compressed together.

A pack is zlib over lines of JSON, an annotation on each. In place of its annotation, a row of `annotations`
has `[version, the pack's id, the line]`. A row of an earlier release has the annotation itself.
"""

import functools
import json
import zlib
from collections.abc import Collection, Sequence
from typing import Any, cast

import sqlalchemy as sa

from semiont_jobs.documents import tables
from semiont_jobs.documents.rows import Row, digest
from semiont_jobs.errors import InputError
from semiont_jobs.knowledge.annotated import GIST, Marked
from semiont_jobs.wire import JsonObject

VERSION = 1
LINES = 100
"""The most annotations in a pack. With more, reading one of them takes longer."""

_packs = tables.annotation_packs.c
_encode = json.JSONEncoder(separators=(",", ":")).encode


def pack(annotations: Sequence[JsonObject]) -> tuple[list[list[Any]], dict[str, bytes]]:
    """Return what each annotation's row has in its place, and the packs by id."""
    places, packs = list[list[Any]](), {}
    for at in range(0, len(annotations), LINES):
        try:
            lines = [*map(_encode, annotations[at : at + LINES])]
        except (TypeError, ValueError):
            raise InputError("an annotation must hold only what JSON can.") from None
        data = zlib.compress("\n".join(lines).encode())
        packs[pack_id := digest(data)[:16]] = data
        places += ([VERSION, pack_id, line] for line in range(len(lines)))
    return places, packs


def drop_unused(connection: sa.Connection, resource_id: str) -> None:
    """Delete the resource's packs in which no row has its place any more."""
    places = connection.scalars(sa.select(tables.annotations.c.annotation).filter_by(resource_id=resource_id))
    used = {place[1] for place in places if isinstance(place, list)}
    own = tables.annotation_packs.delete().filter_by(resource_id=resource_id)
    connection.execute(own.where(_packs.id.not_in(used)))


def read(connection: sa.Connection, resource_id: str, pack_id: str) -> list[JsonObject]:
    data = connection.scalar(sa.select(_packs.data).filter_by(resource_id=resource_id, id=pack_id))
    return [*map(json.loads, zlib.decompress(data).splitlines())] if data else []


def replace(connection: sa.Connection, resource_id: str, pack_id: str, lines: Sequence[JsonObject]) -> None:
    """Change what a pack's annotations say. It keeps its id, so that their rows need no change."""
    [data] = pack(lines)[1].values()
    own = tables.annotation_packs.update().filter_by(resource_id=resource_id, id=pack_id)
    connection.execute(own.values(data=data))


def resources_with(connection: sa.Connection, agent_ids: Collection[str]) -> set[str]:
    """Return the resources in whose packs any of these agents is named."""
    wanted = [f'"@id":{_encode(one)}'.encode() for one in agent_ids]
    query = sa.select(_packs.resource_id, _packs.data).execution_options(yield_per=LINES)
    with connection.execute(query) as rows:
        return {one for one, data in rows if any(map(zlib.decompress(data).__contains__, wanted))}


class Unpacker:
    """Makes marks of one resource's rows. They leave their annotations packed, and share equal gists."""

    def __init__(self, connection: sa.Connection, resource_id: str) -> None:
        self._connection, self._resource_id = connection, resource_id
        self._packs: dict[str, bytes] = {}
        self._gists: dict[str, JsonObject] = {}

    def marks(self, rows: Sequence[Row]) -> list[Marked]:
        named = {row.annotation[1] for row in rows if isinstance(row.annotation, list)}
        if wanted := [one for one in named if one not in self._packs]:
            query = sa.select(_packs.id, _packs.data).filter_by(resource_id=self._resource_id)
            found = self._connection.execute(query.where(_packs.id.in_(wanted)))
            self._packs |= {pack_id: bytes(data) for pack_id, data in found}
        return [self._mark(row.span_start, row.span_end, row.annotation) for row in rows]

    def _mark(self, start: int, end: int, stored: JsonObject | list[Any]) -> Marked:
        if isinstance(stored, dict):
            return Marked(start, end, stored)
        data, line = self._packs[stored[1]], stored[2]
        annotation = _unpack(data, line)
        gist = {name: annotation[name] for name in GIST if name in annotation}
        gist, confidence = self._gists.setdefault(repr(gist), gist), annotation.get("confidence")
        return tuple.__new__(_Packed, (start, end, gist, annotation["id"], confidence, data, line))


class _Packed(Marked):
    """A mark whose annotation is unpacked anew at each use. That takes far less memory.

    Its tuple is the start, the end, the gist, the id, the confidence, the pack and the line.
    """

    __slots__ = ()

    @property
    def id(self) -> str:
        return cast(str, cast(Any, self)[3])

    @property
    def confidence(self) -> float | None:
        return cast(float | None, cast(Any, self)[4])

    @property
    def annotation(self) -> JsonObject:
        return _unpack(*cast(Any, self)[5:])


def _unpack(data: bytes, line: int) -> JsonObject:
    annotation: JsonObject = json.loads(_lines(data)[line])
    return annotation


# Reading order goes to and fro between the packs of a passage's entity types.
@functools.lru_cache(maxsize=32)
def _lines(data: bytes) -> list[str]:
    return zlib.decompress(data).decode().split("\n")
