"""Documents as the library would have them if they were added. Nothing here writes, or makes a library."""

import os
import zlib
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path

import sqlalchemy as sa

from semiont_jobs.documents import tables
from semiont_jobs.documents.adding import Added, Adder, content_digest
from semiont_jobs.documents.database import Database
from semiont_jobs.documents.listing import stored_name
from semiont_jobs.documents.memory import Memory
from semiont_jobs.documents.rows import Row, check_project_name, digest
from semiont_jobs.documents.texts import Texts
from semiont_jobs.errors import DeclinedError, InputError, SkippedError
from semiont_jobs.jobs.stores.answers import Payer
from semiont_jobs.knowledge.port import KeptAnswer
from semiont_jobs.readers.media_types import TEXTS
from semiont_jobs.readers.opening import files_under, open_file
from semiont_jobs.readers.options import OpenOptions, ReadOptions
from semiont_jobs.readers.parts import SEPARATOR, Part, Unread
from semiont_jobs.readers.reading import readable_type

TWINS_LOOKED_AT = 50

_resources = tables.resources.c
_IN_PROJECT = sa.select(_resources.id).where(_resources.project == sa.bindparam("project"))
_ALIKE = (
    _IN_PROJECT.add_columns(_resources.name, _resources.withheld, _resources.is_missing)
    .add_columns(tables.parsed.c.resource_id.is_not(None).label("is_parsed"))
    .select_from(tables.resources.outerjoin(tables.readings).outerjoin(tables.parsed))
    .where(_resources.digest == sa.bindparam("digest"))
)
_SAME = _ALIKE.where(_resources.name_digest == sa.bindparam("name")).order_by(
    tables.readings.c.stands_for.is_(None), _resources.superseded_by.is_not(None)
)
_TWINS = _ALIKE.where(_resources.superseded_by.is_(None)).limit(TWINS_LOOKED_AT)


class Preview(Memory):
    """It is also the answer cache, as those documents would find it."""

    def __init__(self, database: Database, texts: Texts) -> None:
        super().__init__(database)
        self.has_library = database.exists()
        self.unstored: dict[str, str] = {}
        """The project of each document that the library lacks, by an id that stands in for its own."""
        self._texts = texts
        self._read: dict[str, bytes] = {}
        """The texts that the library lacks, compressed."""
        self._found: set[str] = set()

    def adder(self, project: str, options: ReadOptions | None = None, *, reread: bool = False) -> Adder:
        """Return an adder that serves only to read."""
        return Adder(self._database, self._texts, lambda *_: None, project, options or ReadOptions(), reread)

    def add_path(self, adder: Adder, path: str, opening: OpenOptions) -> Iterator[Added | Unread]:
        is_folder = os.path.isdir(path)  # noqa: PTH112 (Path raises on a name that is too long)
        for file in files_under(path) if is_folder else [path]:
            parts = [file] if isinstance(file, Unread) else open_file(file, opening, is_named=not is_folder)
            for part in parts:
                yield part if isinstance(part, Unread) else self._try(adder, part, str(file))

    def _try(self, adder: Adder, part: Part, file: str) -> Added | Unread:
        try:
            resource_id = self.add(adder, part, stored_name(file) + part.name.removeprefix(file))
        except InputError as error:
            return Unread(part.name, str(error), error)
        return Added(resource_id, part.name, warnings=part.warnings)

    def add(self, adder: Adder, part: Part, name: str) -> str:
        """Return the id of the resource that the part is under this name, or one that stands in for it."""
        check_project_name(adder.project)
        part = replace(part, media_type=readable_type(part.data, part.media_type, part.name))
        content = content_digest(part)
        known = self._known(adder.project, name, content)
        has_text = known and (known.is_parsed or part.media_type in TEXTS)
        if known and (known.withheld or (has_text and not adder.reread)):
            return str(known.id)
        try:
            text = adder.read(part).text
        except (DeclinedError, SkippedError):
            text = ""
        if known and (not has_text or text == self.text(known.id)):
            resource_id = str(known.id)
        else:
            self.unstored[resource_id := f"res-{digest('preview', name, content)}"] = adder.project
        self._read[resource_id] = zlib.compress(text.encode(errors="surrogatepass"), 1)
        return resource_id

    def text(self, resource_id: str) -> str:
        if resource_id in self._read:
            return zlib.decompress(self._read[resource_id]).decode(errors="surrogatepass")
        return self._texts.peek(resource_id)

    def recall(
        self, resource_id: str, questions: Sequence[str], pieces: Sequence[str] | None, payer: Payer
    ) -> list[KeptAnswer]:
        if project := self.unstored.get(resource_id):
            # Answers about pieces are the project's, so any of its resources finds them.
            others = self._rows(_IN_PROJECT.limit(1), project=project) if pieces else ()
            return super().recall(others[0].id, questions, pieces, payer) if others else []
        return super().recall(resource_id, questions, pieces, payer)

    def _known(self, project: str, name: str, content: str) -> Row | None:
        """Return the resource with this content that has the name, or that would move to it."""
        rows = self._rows(_SAME, project=project, digest=content, name=digest(name)) or [
            row
            for row in self._rows(_TWINS, project=project, digest=content)
            if row.id not in self._found and (row.is_missing or row.withheld or _may_move(row.name, name))
        ]
        self._found.update(row.id for row in rows[:1])
        return rows[0] if rows else None

    def _rows(self, query: sa.Executable, **parameters: object) -> Sequence[Row]:
        return self._database.rows(query, **parameters) if self.has_library else ()


def _may_move(old: str, new: str) -> bool:
    """Return whether the old name is of a file that is gone, or of another place in the same container."""
    file = old.partition(SEPARATOR)[0]
    return file == new.partition(SEPARATOR)[0] or (Path(file).is_absolute() and not os.path.lexists(file))
