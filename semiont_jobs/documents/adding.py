"""Adding documents: their ids, which version of a name is current, and reading one again."""

import codecs
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from datetime import UTC, datetime
from typing import Literal, NamedTuple

import sqlalchemy as sa

from semiont_jobs.documents import tables
from semiont_jobs.documents.database import Database
from semiont_jobs.documents.projects import open_project
from semiont_jobs.documents.rows import (
    IS_CURRENT,
    Row,
    check_name,
    check_project_name,
    digest,
    name_columns,
    update_resources,
    withhold_like,
)
from semiont_jobs.documents.texts import Reading, Texts, forget_pages, store_text
from semiont_jobs.errors import InputError
from semiont_jobs.readers.document import Document
from semiont_jobs.readers.media_types import (
    CARDS,
    COMPOUND_FILE,
    HTML,
    MAIL,
    OUTLOOK,
    PDF,
    PICTURES,
    TEXTS,
    WORKBOOKS,
)
from semiont_jobs.readers.options import ReadOptions
from semiont_jobs.readers.parts import Part
from semiont_jobs.readers.reading import UnreadableError, read_document, readable_type
from semiont_jobs.text_files import check_size, detected_encoding, printable
from semiont_jobs.wire import JobWarning

MAX_NAME_CHARACTERS = 4096

_resources, _readings, _parsed = tables.resources.c, tables.readings.c, tables.parsed.c
_projects, _IS_LATEST = tables.projects.c, _resources.superseded_by.is_(None)
_COPY = sa.select(_readings.resource_id).filter_by(stands_for=sa.bindparam("id")).correlate(None)
_KNOWN = (
    sa.select(
        _resources.id,
        _resources.name_digest,
        _resources.digest,
        # Adding is activity in a project that expires, and is refused in one that is being purged.
        (IS_CURRENT & _projects.purge_began.is_(None) & _projects.expires_at.is_(None)).label("is_settled"),
        _readings.details,
        _parsed.resource_id.is_not(None).label("is_parsed"),
        _parsed.details.label("parsed"),
    )
    .select_from(tables.resources.join(tables.projects).outerjoin(tables.readings).outerjoin(tables.parsed))
    .where(_resources.id == sa.func.coalesce(_COPY.scalar_subquery(), sa.bindparam("id")))
)
"""The resource with an id, or the decrypted or reread copy that stands for it."""
_SAME = (
    sa.select(sa.func.coalesce(_readings.stands_for, _resources.id).label("id"))
    .select_from(tables.resources.outerjoin(tables.readings))
    .where(_resources.project == sa.bindparam("project"), _resources.name_digest == sa.bindparam("name"))
    # Written so that SQLite does not take the index of digests, where a text may have thousands of copies.
    .where(_resources.digest + "" == sa.bindparam("digest"))
    .order_by(_readings.stands_for.is_(None), ~_IS_LATEST, _resources.id)
)
_WITHHELD = (
    sa.select(_resources.id)
    .where(_resources.project == sa.bindparam("project"), _resources.withheld > "")
    .where(_resources.digest.in_(sa.bindparam("digests", expanding=True)))
    .limit(1)
)


class Added(NamedTuple):
    id: str
    name: str
    """The document's name, as the user would write it."""
    staleness: Literal["older-reader", "not-compared", "other-options"] | None = None
    """Why reading it again might give another text than the stored one."""
    warnings: tuple[JobWarning, ...] = ()
    """The warnings from opening its file, which its jobs repeat."""
    encoding: str | None = None
    """The older encoding that was detected in its file."""


@dataclass(frozen=True)
class Adder:
    database: Database
    texts: Texts
    on_restore: Callable[[sa.Connection, str], None]
    """Is called with the id of each stored resource that is added again, in the same transaction."""
    project: str
    options: ReadOptions
    reread: bool
    opened_with: str = ""
    """Stands for the options with which the documents were found in a file, if they were."""

    def add(self, part: Part, maker: str | None = None) -> Added:
        """Make this the current document of its name. `maker` is the job that generated it."""
        check_name("a resource's name", part.name, MAX_NAME_CHARACTERS)
        check_project_name(self.project)
        part = replace(part, media_type=readable_type(part.data, part.media_type, part.name))
        place = (part.name,) if maker is None else (part.name, maker)
        (own_id, known), is_text = self._own_id(part, place), part.media_type in TEXTS
        is_read = known is not None and (is_text or known.is_parsed)
        reading = self._reading(part, may_detect=self.reread or not is_read)
        if is_text and maker is None and not known:
            # Other formats are slow to parse, and that is a job's work.
            try:
                read_document(part.data, part.media_type, name=part.name, options=reading.settled)
            except InputError as error:
                raise UnreadableError(str(error), detail=error.detail) from None
        resource_id = known.id if known else own_id
        if part.encrypted and resource_id == own_id:
            resource_id, known = f"res-{digest(own_id, 'decrypted')}", None
        has_text = known is not None and (is_text or known.is_parsed)
        stored = Reading.model_validate((known and known.details) or {})
        new_reading = reading
        if has_text and part.has_parts:
            new_reading = reading.model_copy(update={"options": stored.options})
            has_new_reading = new_reading != stored
        elif has_text:
            # A message's text stays the same when a password opens its attachment.
            has_new_reading = part.is_decoded and reading.warnings != stored.warnings
        else:
            # Until a text is stored, the options may still change, as for a scan that was declined.
            has_new_reading = reading != stored or resource_id != own_id
        if has_new_reading or not (known and known.is_settled and known.digest == content_digest(part)):
            with self.database.writing() as connection:
                self._make_current(connection, resource_id, part, place)
                if has_new_reading:
                    _set_reading(connection, resource_id, new_reading, own_id)
        added = Added(resource_id, part.name, encoding=reading.detected_encoding or part.encoding)
        if not (known and has_text):
            return added
        if self.reread:
            return added._replace(id=self._reread(resource_id, own_id, part, reading))
        added = added._replace(encoding=stored.detected_encoding or part.encoding)
        if reading.options not in (stored.options, stored.settled, ReadOptions()):
            return added._replace(staleness="other-options")
        if not is_text and (is_outdated := self.texts.is_outdated(resource_id, known.parsed)) is not False:
            return added._replace(staleness="older-reader" if is_outdated else "not-compared")
        return added

    def _own_id(self, part: Part, place: Sequence[str]) -> tuple[str, Row | None]:
        """Return the id of these bytes in this place, and the resource that has it or stands for it."""
        name_digest, parameters = digest(*place), {"project": self.project, "digest": content_digest(part)}
        # A document that moved here has the id of its first name.
        same = self.database.rows(_SAME, name=name_digest, **parameters)
        own_id = same[0].id if same else f"res-{digest(self.project, *place, part.media_type, part.came)}"
        while (known := self.database.rows(_KNOWN, id=own_id)) and known[0].name_digest != name_digest:
            own_id = f"res-{digest(own_id, 'moved')}"
        return own_id, next(iter(known), None)

    def _reading(self, part: Part, *, may_detect: bool = True) -> Reading:
        """Return how to read the part, with only the options that bear on its format."""
        options, warnings, detected = ReadOptions(), part.warnings, None
        if part.media_type in (PDF, *PICTURES):
            options = ReadOptions(ocr=self.options.ocr, language=self.options.language)
        elif _may_be_text(part) and not part.is_decoded:
            options = ReadOptions(encoding=self.options.encoding)
            detected = _detected_encoding(part) if may_detect and not options.encoding else None
        if (
            options.encoding not in (None, "utf-8")
            and part.media_type not in (MAIL, OUTLOOK)
            and _looks_like_utf8(part.data)
        ):
            message = (
                f"it was read as {options.encoding}, but looks like UTF-8. Add --reread without --encoding"
            )
            warnings = (*warnings, JobWarning(code="encoding-doubtful", message=message))
        return Reading(
            options=options, warnings=warnings, has_parts=part.has_parts or None, detected_encoding=detected
        )

    def read(self, part: Part) -> Document:
        """Read the part as it would be read once added, and store nothing."""
        return read_document(part.data, part.media_type, name=part.name, options=self._reading(part).settled)

    def _reread(self, current_id: str, own_id: str, part: Part, reading: Reading) -> str:
        document = self.texts.read(current_id, part.media_type, reading.settled)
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
        older = connection.scalars(sa.select(_resources.id).where(versions, _IS_LATEST)).all()
        is_older = _IS_LATEST & (_resources.id != resource_id)
        if older:
            superseded_by = sa.case((is_older, resource_id), else_=_resources.superseded_by)
            update_resources(connection, versions, superseded_by=superseded_by, is_missing=False)
        own = {"superseded_by": None, "digest": content_digest(part)}
        if update_resources(connection, _resources.id == resource_id, **own):
            self.on_restore(connection, resource_id)
            originals = [one for one in older if one != resource_id]
        else:
            # The same text may have another suffix.
            media_types = TEXTS if part.media_type in TEXTS else [part.media_type]
            alike = {"project": self.project, "digests": [digest(one, part.came) for one in media_types]}
            originals = [*older, *connection.scalars(_WITHHELD, alike)]
            row = {"id": resource_id, "project": self.project, "name_digest": name_digest}
            facts = {"media_type": part.media_type, "size": len(part.data), "created": datetime.now(UTC)}
            row |= name_columns(part.name) | {"opened_with": self.opened_with}
            connection.execute(tables.resources.insert(), row | facts | own)
            connection.execute(tables.contents.insert(), {"resource_id": resource_id, "data": part.data})
        for original in originals:
            withhold_like(connection, resource_id, original)


def content_digest(part: Part) -> str:
    return digest(part.media_type, part.came)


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
    return part.media_type in (*TEXTS, *CARDS, HTML, MAIL, OUTLOOK) or (is_workbook and not is_binary)


def _detected_encoding(part: Part) -> str | None:
    if part.media_type in (MAIL, OUTLOOK) or not (encoding := detected_encoding(part.data)):
        return None
    if part.media_type in TEXTS:
        return encoding
    from semiont_jobs.readers.markup import declared_encoding

    return None if declared_encoding(part.data) else encoding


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
