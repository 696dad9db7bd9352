"""A folder of pages: one for each document and each entity, the lists of entities, and the index."""

import hashlib
import itertools
import re
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import closing
from dataclasses import dataclass, field, replace
from typing import NamedTuple
from urllib.parse import quote

from semiont_jobs.entities.excerpts import Excerpt, Excerpts, excerpt_of, in_sentences
from semiont_jobs.exports.html.colours import Palette
from semiont_jobs.exports.html.names import relative_names, title_of, without_paths
from semiont_jobs.exports.html.page import Link, Links, page, render
from semiont_jobs.exports.html.view import Item, Kind, View, view_of
from semiont_jobs.exports.table import Row, row_of, rows_for
from semiont_jobs.knowledge.annotated import Annotated, FileEntry

ENTITIES = "entities"
"""The subfolder of the entities' pages."""
PAGE_NAME = re.compile(r"[\w-]*-[0-9a-f]{8}(?:[0-9a-f]{8}(?:-\d+)?)?\.html")
"""What the name of each page but the index is like."""
IN_INDEX = 12
"""Entities of each type that the index shows. The rest are in the type's list."""
IN_LIST = 2000
IN_PAGE = 500
"""Mentions on one page of an entity."""
COMPANIONS = 20
"""Entities that are listed as occurring with one."""


class Written(NamedTuple):
    name: str
    file: str
    kinds: list[Kind]


@dataclass
class Entity:
    """An entity, as far as it occurs in this folder."""

    id: str
    name: str
    type: str
    spellings: Counter[str] = field(default_factory=Counter)
    documents: set[str] = field(default_factory=set)

    @property
    def mentions(self) -> int:
        return self.spellings.total()

    @property
    def file(self) -> str:
        return _file(self.name, self.id)


class Companion(NamedTuple):
    """An entity that occurs with another."""

    entity: Entity
    documents: int
    sentences: Counter[int]
    """How many sentences they share, by the part of the other's mentions."""


class Folder:
    """Makes a folder's pages. `home` is the index's address from it, and `inside` its own from the index."""

    def __init__(self, home: str, inside: str) -> None:
        self._home, self._inside, self._palette = quote(home), quote(inside), Palette()
        self._written: dict[str, Written] = {}
        self._entities: dict[str, Entity] = {}
        self._foremost: dict[str, list[str]] = {}
        """The most mentioned entities of each document."""
        self._names: dict[str, str] = {}
        self._files: list[FileEntry] = []
        self._rows: dict[str, Row] = {}

    def pages(
        self, documents: Iterable[Annotated], files: Callable[[], Iterable[FileEntry]]
    ) -> Iterator[tuple[str, str]]:
        """Yield each page but the index, with its path in the folder. Two documents are held at a time."""
        with closing(Excerpts()) as excerpts:
            previous = None
            for annotated, following in itertools.pairwise(itertools.chain(documents, [None])):
                assert annotated
                view, own = view_of(_with_links(annotated), self._palette), _link(annotated)
                links = Links(self._home, previous, _link(following) if following else None, self._address)
                self._written[annotated.resource_id] = Written(annotated.name, own.href, view.kinds)
                self._rows[annotated.resource_id] = row_of(annotated)
                self._count(annotated, view, excerpts)
                yield own.href, page(annotated, view, links)
                previous = own
            self._account(files())
            for entity in self._entities.values():
                yield from self._entity_pages(entity, excerpts)
        for label, entities in self._by_type().items():
            if len(entities) > IN_INDEX:
                yield from self._lists(label, entities)

    def index(self) -> str:
        """Return the index, which is known only once `pages` has run."""
        fields = {key: one.field for row in self._rows.values() for key, one in row.cells.items()}
        return render(
            "index.html",
            title="Annotated documents",
            inside=self._inside,
            files=self._files,
            written=self._written,
            fields=[*fields.values()],
            rows=rows_for(self._files, self._rows.get),
            entities=len(self._entities),
            types=[
                (label, self._palette.colour(label), entities[:IN_INDEX], len(entities), _list_file(label))
                for label, entities in self._by_type().items()
            ],
        )

    def _address(self, entity_id: str) -> str:
        return f"{ENTITIES}/{self._entities[entity_id].file}"

    def _count(self, annotated: Annotated, view: View, excerpts: Excerpts) -> None:
        # A merged entity is listed under each type of its mentions.
        found = defaultdict[str, list[Item]](list)
        types = {one.id: one.type for one in annotated.entities.values()}
        for kind, entities in view.entities.items():
            for one in entities:
                self._entities.setdefault(one.id, Entity(one.id, one.name, types.get(one.id) or kind.label))
                found[one.id] += one.items
        places = sorted((item.marked.start, key) for key, items in found.items() for item in items)
        starts, ids = [start for start, _ in places], [key for _, key in places]
        self._foremost[annotated.resource_id] = [key for key, _ in Counter(ids).most_common(COMPANIONS + 1)]
        for key, items in found.items():
            items.sort(key=lambda item: item.number)
            self._entities[key].spellings.update(item.quote for item in items)
            self._entities[key].documents.add(annotated.resource_id)
            own = (excerpt_of(annotated, item.marked, item.number) for item in items)
            beside = in_sentences(annotated.document.text, (item.marked[:2] for item in items), starts, ids)
            excerpts.add(
                key, (one._replace(beside=[*ids - {key}]) for one, ids in zip(own, beside, strict=True))
            )

    def _companions(self, entity: Entity, mentions: Iterable[Excerpt]) -> list[Companion]:
        """Return the entities that share most sentences with this one, and then most documents."""
        shared = {key: Counter[int]() for document in entity.documents for key in self._foremost[document]}
        for at, mention in enumerate(mentions):
            for key in mention.beside:
                shared.setdefault(key, Counter())[at // IN_PAGE] += 1
        others = [(self._entities[key], sentences) for key, sentences in shared.items() if key != entity.id]
        found = [Companion(one, len(one.documents & entity.documents), shared) for one, shared in others]
        found.sort(key=lambda one: (-one.sentences.total(), -one.documents, one.entity.name, one.entity.id))
        return found[:COMPANIONS]

    def _account(self, files: Iterable[FileEntry]) -> None:
        entries = [*files] or [FileEntry(one.name, resource_id=key) for key, one in self._written.items()]
        shown = relative_names(entry.name for entry in entries)
        for entry in entries:
            name = shown[entry.name]
            reason = without_paths(entry.reason, entry.name, name)
            self._files.append(entry._replace(name=name, reason=reason))
            self._names[entry.resource_id or ""] = name

    def _by_type(self) -> dict[str, list[Entity]]:
        """Return the entities by type, the most mentioned first."""
        found = defaultdict(list)
        for entity in sorted(self._entities.values(), key=lambda one: (-one.mentions, one.name)):
            found[entity.type].append(entity)
        return dict(sorted(found.items(), key=lambda pair: -sum(one.mentions for one in pair[1])))

    def _entity_pages(self, entity: Entity, excerpts: Excerpts) -> Iterator[tuple[str, str]]:
        parts = [
            Link(f"{at + 1:,}–{min(at + IN_PAGE, entity.mentions):,}", _file(entity.name, entity.id, number))
            for number, at in enumerate(range(0, entity.mentions, IN_PAGE))
        ]
        companions = self._companions(entity, excerpts.of(entity.id))
        values = {"entity": entity, "companions": companions}
        found = excerpts.of(entity.id)
        for part in parts:
            groups = itertools.groupby(itertools.islice(found, IN_PAGE), lambda one: one.resource_id)
            documents = [(self._names[key], self._written[key].file, [*own]) for key, own in groups]
            yield self._inner(
                "entity.html", entity.name, entity.type, part, parts, documents=documents, **values
            )

    def _lists(self, label: str, entities: Sequence[Entity]) -> Iterator[tuple[str, str]]:
        ordered = sorted(entities, key=lambda one: unicodedata.normalize("NFKD", one.name).casefold())
        lists = [ordered[at : at + IN_LIST] for at in range(0, len(ordered), IN_LIST)]
        parts = [
            Link(f"{some[0].name[:8]} – {some[-1].name[:8]}", _list_file(label, number))
            for number, some in enumerate(lists)
        ]
        for part, some in zip(parts, lists, strict=True):
            yield self._inner("entities.html", label, label, part, parts, entities=some, total=len(ordered))

    def _inner(
        self, template: str, title: str, label: str, part: Link, parts: list[Link], **values: object
    ) -> tuple[str, str]:
        values |= {"home": f"../{self._home}", "colour": self._palette.colour(label)}
        return f"{ENTITIES}/{part.href}", render(template, title=title, part=part, parts=parts, **values)


def _link(annotated: Annotated) -> Link:
    return Link(title_of(annotated.name), _page_file(annotated.name, annotated.resource_id))


def _page_file(name: str, resource_id: str) -> str:
    return f"{_stem(name.rpartition('/')[2])}-{resource_id[-8:]}.html"


def _with_links(annotated: Annotated) -> Annotated:
    """Give an address to each cited passage that has a page in the folder."""
    linked = {
        key: one._replace(href=f"{quote(_page_file(one.name, one.resource_id))}#m{one.number}")
        for key, one in annotated.citations.items()
        if one.number is not None
    }
    return replace(annotated, citations={**annotated.citations, **linked})


def _file(name: str, key: str, part: int = 0) -> str:
    digest = hashlib.sha256(key.encode(errors="replace")).hexdigest()[:16]
    # In ASCII, which comes through any archive and file system unchanged.
    plain = unicodedata.normalize("NFKD", name).encode("ascii", "ignore").decode().lower()
    return f"{_stem(plain) or 'entity'}-{digest}{f'-{part + 1}' if part else ''}.html"


def _list_file(label: str, part: int = 0) -> str:
    return _file(f"all {label}", f"list\0{label}", part)


def _stem(name: str) -> str:
    return re.sub(r"[^\w-]+", "-", name)[:40].strip("-")
