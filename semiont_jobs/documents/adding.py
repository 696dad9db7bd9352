"""Adding documents: their ids, which version of a name is current, and reading one again."""

import codecs
import os
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from datetime import UTC, datetime
from pathlib import Path
from typing import IO, Literal, NamedTuple

import sqlalchemy as sa

from semiont_jobs.documents import tables
from semiont_jobs.documents.database import Database
from semiont_jobs.documents.projects import open_project
from semiont_jobs.documents.rows import (
    NAME_START_CHARACTERS,
    check_name,
    check_project_name,
    digest,
    update_resources,
)
from semiont_jobs.documents.texts import Reading, Texts, forget_pages, store_text
from semiont_jobs.errors import DeclinedError, InputError, OutageError, SkippedError
from semiont_jobs.readers.media_types import (
    COMPOUND_FILE,
    HTML,
    MAIL,
    OUTLOOK,
    PDF,
    PICTURES,
    TEXTS,
    WORKBOOKS,
)
from semiont_jobs.readers.opening import files_under, open_file, open_stream
from semiont_jobs.readers.options import OpenOptions, ReadOptions
from semiont_jobs.readers.parts import Part, Unread
from semiont_jobs.readers.reading import READER_VERSION, UnreadableError, read_document, readable_type
from semiont_jobs.text_files import OversizeError, check_size, printable
from semiont_jobs.wire import JobWarning

MAX_NAME_CHARACTERS = 4096

_resources, _readings, _parsed = tables.resources.c, tables.readings.c, tables.parsed.c
_COPY = sa.select(_readings.resource_id).filter_by(stands_for=sa.bindparam("id")).correlate(None)
_KNOWN = (
    sa.select(
        _resources.id,
        _readings.details,
        _parsed.resource_id.is_not(None).label("is_parsed"),
        _parsed.details.label("parsed"),
    )
    .select_from(tables.resources.outerjoin(tables.readings).outerjoin(tables.parsed))
    .where(_resources.id == sa.func.coalesce(_COPY.scalar_subquery(), sa.bindparam("id")))
)
"""The resource with an id, or the decrypted or reread copy that stands for it."""


class Added(NamedTuple):
    id: str
    name: str
    """The document's name, as the user would write it."""
    staleness: Literal["older-reader", "other-options"] | None = None
    """Why reading it again might give another text than the stored one."""
    warnings: tuple[JobWarning, ...] = ()
    """The warnings from opening its file, which its jobs repeat."""


@dataclass(frozen=True)
class Adder:
    database: Database
    texts: Texts
    on_restore: Callable[[sa.Connection, str], None]
    """Is called with the id of each stored resource that is added again, in the same transaction."""
    project: str
    options: ReadOptions
    reread: bool

    def add_path(self, path: str, opening: OpenOptions) -> Iterator[Added | Unread]:
        """Add a file, a container or a folder. A document that is bad does not stop the others."""
        check_project_name(self.project)
        is_folder = os.path.isdir(path)  # noqa: PTH112 (Path raises on a name that is too long)
        for file in files_under(path) if is_folder else [path]:
            if isinstance(file, Unread):
                yield file
                continue
            for part in open_file(file, opening, is_named=not is_folder):
                yield part if isinstance(part, Unread) else self._try(part, file, stored_name(file))

    def add_stream(
        self, stream: IO[bytes], name: str, opening: OpenOptions, fallback: str
    ) -> Iterator[Added | Unread]:
        """Add a file that has no path. `fallback` is its media type if nothing else tells."""
        check_name("a resource's name", name, MAX_NAME_CHARACTERS)
        for part in open_stream(name, stream, opening, fallback):
            yield part if isinstance(part, Unread) else self._try(part, name, name)

    def add(self, part: Part, maker: str | None = None) -> Added:
        """Make this the current document of its name. `maker` is the job that generated it."""
        check_name("a resource's name", part.name, MAX_NAME_CHARACTERS)
        check_project_name(self.project)
        part = replace(part, media_type=readable_type(part.data, part.media_type, part.name))
        place = (part.name,) if maker is None else (part.name, maker)
        own_id = f"res-{digest(self.project, *place, part.media_type, part.encrypted or part.data)}"
        reading, known = self._reading(part), next(iter(self.database.rows(_KNOWN, id=own_id)), None)
        is_text = part.media_type in TEXTS
        if is_text and maker is None and not known:
            # Other formats are slow to parse, and that is a job's work.
            try:
                read_document(part.data, part.media_type, name=part.name, options=reading.options)
            except InputError as error:
                raise UnreadableError(str(error), detail=error.detail) from None
        resource_id = known.id if known else own_id
        if part.encrypted and resource_id == own_id:
            resource_id, known = f"res-{digest(own_id, 'decrypted')}", None
        has_text = known is not None and (is_text or known.is_parsed)
        stored = Reading.model_validate((known and known.details) or {})
        if has_text:
            # A message's text stays the same when a password opens its attachment.
            has_new_reading = part.is_decoded and reading.warnings != stored.warnings
        else:
            # Until a text is stored, the options may still change, as for a scan that was declined.
            has_new_reading = reading != stored or resource_id != own_id
        with self.database.writing() as connection:
            self._make_current(connection, resource_id, part, place)
            if has_new_reading:
                _set_reading(connection, resource_id, reading, own_id)
        if not (known and has_text):
            return Added(resource_id, part.name)
        if self.reread:
            return Added(self._reread(resource_id, own_id, part, reading), part.name)
        if not is_text and (known.parsed or {}).get("reader", 1) < READER_VERSION:
            return Added(resource_id, part.name, "older-reader")
        is_other = reading.options not in (stored.options, ReadOptions())
        return Added(resource_id, part.name, "other-options" if is_other else None)

    def _try(self, part: Part, file: str, stored_as: str) -> Added | Unread:
        name = stored_as + part.name.removeprefix(file)
        try:
            return self.add(replace(part, name=name))._replace(name=part.name, warnings=part.warnings)
        except OutageError:
            raise
        except (UnreadableError, OversizeError) as error:
            return Unread(part.name, str(error).replace(printable(name), printable(part.name)), error)
        except (InputError, DeclinedError, SkippedError) as error:
            refusal = error if isinstance(error, InputError | DeclinedError) else None
            return Unread(part.name, f"cannot read {part.name}: {error}", refusal)

    def _reading(self, part: Part) -> Reading:
        """Return how to read the part, with only the options that bear on its format."""
        options, warnings = ReadOptions(), part.warnings
        if part.media_type in (PDF, *PICTURES):
            options = ReadOptions(ocr=self.options.ocr, language=self.options.language)
        elif _may_be_text(part) and not part.is_decoded:
            options = ReadOptions(encoding=self.options.encoding)
        if (
            options.encoding not in (None, "utf-8")
            and part.media_type not in (MAIL, OUTLOOK)
            and _looks_like_utf8(part.data)
        ):
            message = (
                f"it was read as {options.encoding}, but looks like UTF-8. Add --reread without --encoding"
            )
            warnings = (*warnings, JobWarning(code="encoding-doubtful", message=message))
        return Reading(options=options, warnings=warnings)

    def _reread(self, current_id: str, own_id: str, part: Part, reading: Reading) -> str:
        document = self.texts.read(current_id, part.media_type, reading.options)
        is_same = document.text == self.texts.content(current_id).text
        resource_id = current_id if is_same else f"res-{digest(own_id, document.text)}"
        # From the library, which has the open copy of an encrypted file.
        part = replace(part, data=self.texts.data(current_id))
        with self.database.writing() as connection:
            self._make_current(connection, resource_id, part, (part.name,))
            _set_reading(connection, resource_id, reading, own_id)
            if part.media_type not in TEXTS:
                store_text(connection, resource_id, document)
                forget_pages(connection, current_id)
        return resource_id

    def _make_current(
        self, connection: sa.Connection, resource_id: str, part: Part, place: Sequence[str]
    ) -> None:
        open_project(connection, self.project, may_revive=len(place) == 1)
        name_digest = digest(*place)
        versions = (_resources.project == self.project) & (_resources.name_digest == name_digest)
        is_older = versions & _resources.superseded_by.is_(None) & (_resources.id != resource_id)
        update_resources(connection, is_older, superseded_by=resource_id)
        if update_resources(connection, _resources.id == resource_id, superseded_by=None):
            self.on_restore(connection, resource_id)
            return
        row = {"id": resource_id, "project": self.project, "name": part.name, "name_digest": name_digest}
        facts = {"media_type": part.media_type, "size": len(part.data), "created": datetime.now(UTC)}
        known_by = {
            "digest": digest(part.media_type, part.encrypted or part.data),
            "name_start": part.name[:NAME_START_CHARACTERS],
        }
        connection.execute(tables.resources.insert(), row | facts | known_by)
        connection.execute(tables.contents.insert(), {"resource_id": resource_id, "data": part.data})


def stored_name(path: str | os.PathLike[str]) -> str:
    """Return a file's resolved path. A pipe's differs in every process, so its job could never resume."""
    file = Path(path)
    return str(file.resolve() if file.is_file() else file.absolute())


def _set_reading(connection: sa.Connection, resource_id: str, reading: Reading, own_id: str) -> None:
    readings = tables.readings
    connection.execute(readings.update().filter_by(stands_for=own_id).values(stands_for=None))
    connection.execute(readings.delete().filter_by(resource_id=resource_id))
    stands_for = own_id if own_id != resource_id else None
    connection.execute(
        readings.insert(), {"resource_id": resource_id, "details": reading.wire(), "stands_for": stands_for}
    )


def _may_be_text(part: Part) -> bool:
    """Return whether an encoding may apply to the part. Many a bank's `.xls` is text or HTML."""
    is_workbook = part.media_type in WORKBOOKS
    is_binary = part.data.startswith((b"PK", COMPOUND_FILE))
    return part.media_type in (*TEXTS, HTML, MAIL, OUTLOOK) or (is_workbook and not is_binary)


def _looks_like_utf8(data: bytes) -> bool:
    is_utf8 = data.decode(errors="ignore").encode() == data
    return is_utf8 and not data.isascii() and not data.startswith(codecs.BOM_UTF8)


def encode_text(text: str, name: str) -> bytes:
    check_size(len(text), printable(name))
    try:
        data = text.encode()
    except UnicodeEncodeError as error:
        raise InputError(
            f"cannot read {printable(name)}: character {error.start} is half of a surrogate pair. "
            "Decode the text again, or pass its bytes."
        ) from None
    # Reading strips one byte-order mark, which would shift the caller's offsets by one.
    return codecs.BOM_UTF8 + data if data.startswith(codecs.BOM_UTF8) else data
