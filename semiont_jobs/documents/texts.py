"""A resource's bytes and its text. A parsed text is stored, so that no later reader moves its offsets."""

import math
import threading
import time
from dataclasses import dataclass, replace
from weakref import WeakValueDictionary

import sqlalchemy as sa

from semiont_jobs.documents import tables
from semiont_jobs.documents.database import Database
from semiont_jobs.documents.rows import Row, digest, guard, guarded, insert_missing
from semiont_jobs.errors import DeclinedError, JobError
from semiont_jobs.readers.document import Document, Section
from semiont_jobs.readers.layout import Layout
from semiont_jobs.readers.media_types import TEXTS
from semiont_jobs.readers.options import ReadOptions
from semiont_jobs.readers.parts import ATTACHED_NOT_READ, EMBEDDED_NOT_READ
from semiont_jobs.readers.reading import READER_VERSION, read_document
from semiont_jobs.wire import JobWarning, JsonObject, WireModel

PEEKED_CHARACTERS = 50_000_000
COMPARING_SECONDS = 30
"""The time that a process spends in each `COMPARING_PERIOD` on comparing older readers' texts."""
COMPARING_PERIOD = 600

_resources, _parsed, _pages = tables.resources.c, tables.parsed.c, tables.ocr_pages.c
_DATA = sa.select(tables.contents.c.data).where(tables.contents.c.resource_id == sa.bindparam("id"))
_IS_TEXT = sa.or_(*(_resources.media_type == one for one in TEXTS))
_STORED = (
    sa.select(
        _resources.withheld,
        tables.projects.c.purge_began,
        _resources.media_type,
        sa.case((_IS_TEXT, _DATA.scalar_subquery())).label("data"),
        tables.readings.c.details.label("reading"),
        _parsed.text,
        _parsed.layout,
        _parsed.details,
    )
    .select_from(tables.resources.join(tables.projects).outerjoin(tables.readings).outerjoin(tables.parsed))
    .where(_resources.id == sa.bindparam("id"))
)


class Reading(WireModel):
    """What is stored of how a resource is read."""

    version: int = 1
    options: ReadOptions = ReadOptions()
    warnings: tuple[JobWarning, ...] = ()
    """The warnings from opening its file."""
    has_parts: bool | None = None
    """Whether the files embedded in it were added as parts."""
    detected_encoding: str | None = None
    """What its encoding was found to be when it was added. Another chardet might find another."""

    def applied_to(self, document: Document) -> Document:
        """Return the document with these warnings, and with none of files that were made parts."""
        moot = (EMBEDDED_NOT_READ, ATTACHED_NOT_READ) if self.has_parts else ()
        return replace(
            document, warnings=(*self.warnings, *(one for one in document.warnings if one not in moot))
        )

    @property
    def settled(self) -> ReadOptions:
        """The options, with the encoding that was detected."""
        if not self.detected_encoding:
            return self.options
        return self.options.model_copy(update={"encoding": self.detected_encoding})


class _Details(WireModel):
    reader: int = 1
    differs_from: int | None = None
    """The version of a later reader that was found to give another text."""
    sections: tuple[Section, ...] = ()
    warnings: tuple[JobWarning, ...] = ()
    date: str | None = None


class Texts:
    def __init__(self, database: Database) -> None:
        self._database = database
        self._reading: WeakValueDictionary[str, threading.Semaphore] = WeakValueDictionary()
        self._peeked: dict[tuple[str, ReadOptions], str] = {}
        self._period_began, self._compared_seconds = -math.inf, 0.0

    def data(self, resource_id: str) -> bytes:
        with self._database.reading() as connection:
            guard(connection, resource_id)
            return bytes(connection.execute(_DATA, {"id": resource_id}).scalar_one())

    def content(self, resource_id: str) -> Document:
        row = self._row(resource_id)
        reading = Reading.model_validate(row.reading or {})
        if row.media_type in TEXTS:
            options = ReadOptions(encoding=reading.settled.encoding or "utf-8")
            document = read_document(bytes(row.data), row.media_type, name=resource_id, options=options)
        else:
            document = _document(row if row.text is not None else self._parse(resource_id, reading.settled))
        return reading.applied_to(document)

    def peek(self, resource_id: str) -> str:
        """Return the text, and store nothing. A page estimates at each key, so memory keeps a parsed one."""
        row = self._row(resource_id)
        if row.media_type in TEXTS or row.text is not None:
            return self.content(resource_id).text
        options = Reading.model_validate(row.reading or {}).settled
        if (text := self._peeked.get((resource_id, options))) is None:
            text = read_document(
                self.data(resource_id), row.media_type, name=resource_id, options=options
            ).text
            if sum(map(len, [*self._peeked.values()])) > PEEKED_CHARACTERS:
                self._peeked.clear()
            self._peeked[resource_id, options] = text
        return text

    def read(
        self, resource_id: str, media_type: str, options: ReadOptions, until: float = math.inf
    ) -> Document:
        """Read the bytes with today's reader. Only the pages of its OCR are stored."""
        key = digest(str(READER_VERSION), options.model_dump_json())
        pages = _OcrPages(self._database, resource_id, key, until)
        return read_document(
            self.data(resource_id), media_type, name=resource_id, options=options, pages=pages
        )

    def is_outdated(self, resource_id: str, details: JsonObject | None) -> bool | None:
        """Return whether today's reader gives another text than the stored one, or None if that is unknown.

        `details` are those of the stored text. The answer is stored in them, so a document is compared once.
        """
        details = details or {}
        if (stored := _Details.model_validate(details)).reader >= READER_VERSION:
            return False
        if stored.differs_from == READER_VERSION:
            return True
        if (began := time.monotonic()) > self._period_began + COMPARING_PERIOD:
            self._period_began, self._compared_seconds = began, 0
        if (left := COMPARING_SECONDS - self._compared_seconds) <= 0:
            return None
        try:
            return self._compare(resource_id, details, began + left)
        except (JobError, TimeoutError):
            return None
        except DeclinedError:
            return False
        finally:
            self._compared_seconds += time.monotonic() - began

    def _compare(self, resource_id: str, details: JsonObject, until: float) -> bool:
        row = self._row(resource_id)
        options = Reading.model_validate(row.reading or {}).settled
        document = self.read(resource_id, row.media_type, options, until)
        had, has = ({one.code for one in either.warnings} for either in (_document(row), document))
        if document.text != row.text and "ocr-pages" in had - has and has & {"pages-not-read", "ocr-not-run"}:
            # OCR cannot run here, so another text would be a worse one.
            return False
        with self._database.writing() as connection:
            guard(connection, resource_id, writing=True)
            if document.text == row.text:
                store_text(connection, resource_id, document)
                return False
            found = details | {"differsFrom": READER_VERSION}
            connection.execute(
                tables.parsed.update().filter_by(resource_id=resource_id).values(details=found)
            )
        return True

    def _parse(self, resource_id: str, options: ReadOptions) -> Row:
        # Of a process's jobs on one document, one reads it and the others wait.
        with self._reading.setdefault(resource_id, threading.Semaphore()):
            if (row := self._row(resource_id)).text is not None:
                return row
            document = self.read(resource_id, row.media_type, options)
            with self._database.writing() as connection:
                guard(connection, resource_id, writing=True)
                store_text(connection, resource_id, document)
        return self._row(resource_id)

    def _row(self, resource_id: str) -> Row:
        with self._database.reading() as connection:
            return guarded(connection, _STORED, resource_id)


def store_text(connection: sa.Connection, resource_id: str, document: Document) -> None:
    """Store the text unless the resource has one. If that is the same, it takes the new reader's details."""
    details = _Details(
        reader=READER_VERSION, sections=document.sections, warnings=document.warnings, date=document.date
    ).wire()
    own = {"layout": document.layout.packed if document.layout else None, "details": details}
    which = {"resource_id": resource_id, "text": document.text}
    if not insert_missing(connection, tables.parsed, [which | own], _parsed.resource_id):
        connection.execute(tables.parsed.update().filter_by(**which).values(own))
    forget_pages(connection, resource_id)


def forget_pages(connection: sa.Connection, resource_id: str) -> None:
    connection.execute(tables.ocr_pages.delete().where(_pages.resource_id == resource_id))


def _document(row: Row) -> Document:
    details = _Details.model_validate(row.details or {})
    layout = Layout(bytes(row.layout)) if row.layout else None
    return Document(row.text, row.media_type, layout, details.sections, details.warnings, details.date)


@dataclass(frozen=True)
class _OcrPages:
    database: Database
    resource_id: str
    options: str
    until: float
    """The monotonic time after which reading stops. The next one goes on from the saved pages."""

    def get(self, page: int) -> bytes | None:
        which = {"resource_id": self.resource_id, "options": self.options, "page": page}
        rows = self.database.rows(sa.select(_pages.result).filter_by(**which))
        return bytes(rows[0].result) if rows else None

    def save(self, page: int, result: bytes) -> None:
        row = {"resource_id": self.resource_id, "options": self.options, "page": page, "result": result}
        with self.database.writing() as connection:
            guard(connection, self.resource_id, writing=True)
            insert_missing(connection, tables.ocr_pages, [row])
        if time.monotonic() > self.until:
            raise TimeoutError
