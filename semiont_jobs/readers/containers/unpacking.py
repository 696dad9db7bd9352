"""From one file to its documents, through containers of any kind inside each other."""

import io
import tempfile
from collections.abc import Iterable, Iterator
from contextlib import closing
from dataclasses import dataclass, replace
from itertools import chain
from typing import IO, Literal, Self

from semiont_jobs.errors import DeclinedError, InputError
from semiont_jobs.readers import media_types
from semiont_jobs.readers.advice import advice_for
from semiont_jobs.readers.containers import archives, embedded, mail, records, signatures
from semiont_jobs.readers.containers.decryption import decrypted
from semiont_jobs.readers.containers.members import CHUNK_BYTES, Allowance, Member, Names, is_hidden
from semiont_jobs.readers.containers.message import (
    MAX_MESSAGE_BYTES,
    Attachment,
    Message,
    attachments_not_read,
)
from semiont_jobs.readers.containers.rows import Fields, Row
from semiont_jobs.readers.declines import too_large
from semiont_jobs.readers.isolation import isolated, isolated_each
from semiont_jobs.readers.media_types import CONTAINERS, FORMATS, MAIL, OUTLOOK, PLAIN, RECORDS, media_type_of
from semiont_jobs.readers.options import OpenOptions
from semiont_jobs.readers.parts import SEPARATOR, Part, Unread
from semiont_jobs.text_files import MAX_DOCUMENT_BYTES, OversizeError, check_size, decode_text
from semiont_jobs.wire import JobWarning

MAX_DEPTH = 16
MAX_HELD_BYTES = 16 * 2**20
"""A member past this waits in a temporary file that has no name."""

_LARGE_MESSAGE = f"it is larger than the limit of {MAX_MESSAGE_BYTES // 10**6} MB for a message"

Found = Iterator[Part | Unread]


@dataclass(frozen=True)
class Place:
    """A file, or a part of one."""

    name: str
    options: OpenOptions
    allowance: Allowance
    depth: int = 0

    def inner(self, name: str) -> Self:
        if self.depth >= MAX_DEPTH:
            raise too_large(f"it is nested past the limit of {MAX_DEPTH} containers")
        self.allowance.take_part(may_use_reserve=self.depth == 0)
        return replace(self, name=self.name + SEPARATOR + name, depth=self.depth + 1)

    @property
    def fields(self) -> Fields:
        return Fields(self.options.text_field or "", self.options.id_field or None)


def _is_table(name: str, options: OpenOptions) -> bool:
    return bool(options.text_field) and media_types.suffix_of(name) in RECORDS


def most_bytes(name: str, options: OpenOptions, fallback: str) -> int | None:
    """The limit of a file of this name. None for a container or a table of records, which have none."""
    media_type = media_type_of(name) or fallback
    if media_type in CONTAINERS or _is_table(name, options):
        return None
    return MAX_MESSAGE_BYTES if media_type in (MAIL, OUTLOOK) else MAX_DOCUMENT_BYTES


def unpack(name: str, stream: IO[bytes], options: OpenOptions, fallback: str | None) -> Found:
    """The documents in a file. `fallback` is its media type if neither its suffix nor its signature tells."""
    place = Place(name, options, Allowance.for_file(stream.seek(0, io.SEEK_END)))
    return _contained(place, _unpack(place, stream, fallback))


def _contained(place: Place, found: Found) -> Found:
    """Turn a refusal into an `Unread`, so that it ends this file or member and no other."""
    what = place.name
    try:
        for one in found:
            yield one
            what = f"the rest of {place.name}"
    except (InputError, DeclinedError) as error:
        reason = str(error) if isinstance(error, OversizeError) else f"cannot read {what}: {error}"
        if isinstance(error, DeclinedError):
            yield Unread(place.name, reason, DeclinedError(error.reason, reason))
        else:
            yield Unread(place.name, reason, InputError(reason))


def _unpack(place: Place, stream: IO[bytes], fallback: str | None) -> Found:
    size, options = stream.seek(0, io.SEEK_END), place.options
    stream.seek(0)
    if not (media_type := media_type_of(place.name) or _sniffed(place, stream, size) or fallback):
        yield _unsupported(place)
        return
    if isinstance(media_type, signatures.Foreign):
        yield _unsupported(place, media_type.advice, is_named=bool(fallback) and not place.depth)
        return
    _check_size(place, media_type, size)
    stream.seek(0)
    if media_type in CONTAINERS:
        found = _container(place, stream, media_type, size)
        yield next(found, Unread(place.name, f"{place.name} is empty"))
        yield from found
    elif _is_table(place.name, options):
        detected = None if options.encoding else records.table_encoding(stream)
        rows = records.text_rows(stream, place.name, place.fields, options.encoding or detected)
        for one in _records(place, rows):
            yield replace(one, encoding=detected) if detected and isinstance(one, Part) else one
    elif media_type in (MAIL, OUTLOOK):
        yield from _message(place, mail.open_message(stream.read(), options.encoding))
    else:
        part = decrypted(Part(place.name, stream.read(), media_type), options.password)
        if part.encrypted and not media_type_of(place.name) and part.data.startswith(b"PK"):
            inner = signatures.zipped_type(io.BytesIO(part.data))
            part = replace(part, media_type=inner) if isinstance(inner, str) else part
        has_rows = options.text_field and part.media_type in media_types.WORKBOOKS
        if has_rows:
            yield from _sheets(place, part)
        elif embedded.may_hold_files(part.data, part.media_type):
            yield from _with_attachments(place, part, _embedded(place, part))
        else:
            yield part


def _sniffed(place: Place, stream: IO[bytes], size: int) -> str | signatures.Foreign | None:
    media_type = signatures.signed_type(head := stream.read(signatures.HEAD_BYTES))
    stream.seek(0)
    if not media_type and (advice := advice_for(head)):
        return signatures.Foreign(advice)
    if media_type == media_types.ZIP:
        return signatures.zipped_type(stream)
    if media_type == signatures.COMPOUND:
        check_size(size, place.name)
        media_type = isolated(f"{signatures.__name__}:compound_type", stream.read(), seconds=mail.SECONDS)
    return media_type


def _check_size(place: Place, media_type: str | None, size: int) -> None:
    if media_type in (MAIL, OUTLOOK):
        if size > MAX_MESSAGE_BYTES:
            raise too_large(_LARGE_MESSAGE)
    elif media_type not in (*CONTAINERS, signatures.COMPOUND) and not _is_table(place.name, place.options):
        check_size(size, place.name)


def _unsupported(place: Place, advice: str | None = None, *, is_named: bool = False) -> Unread:
    reason = f"{place.name} has an unsupported format" + (f": {advice}" if advice else "")
    code: Literal["foreign-format", "unsupported-format"] = (
        "foreign-format" if advice else "unsupported-format"
    )
    return Unread(place.name, reason, InputError(reason) if is_named else None, code)


def _container(place: Place, stream: IO[bytes], media_type: str, size: int) -> Found:
    if media_type == media_types.MAILBOX:
        for number, data in enumerate(mail.messages(stream), 1):
            inner = place.inner(f"message-{number}")
            yield from _contained(inner, _mailbox_message(inner, data))
        return
    names = Names()
    for member in archives.members(stream, media_type, place.name, size, place.options):
        inner = place.inner(name := names.give(member.name))
        if place.depth == 0 and member.packed_size is not None:
            # With an allowance of its own, a bomb cannot use up that of the other members.
            inner = replace(inner, allowance=place.allowance.for_member(member.packed_size))
        if is_hidden(name):
            yield Unread(inner.name, f"{inner.name} is hidden", code="hidden")
        else:
            yield from _contained(inner, _member(inner, member))


def _member(place: Place, member: Member) -> Found:
    if member.chunks is None:
        yield Unread(place.name, f"{place.name} is a link or a device, not an ordinary file")
        return
    chunks, head = member.chunks(), b""
    if not (media_type := media_type_of(place.name)):
        while len(head) < signatures.HEAD_BYTES and (chunk := next(chunks, b"")):
            head += chunk
        if not (media_type := signatures.signed_type(head[: signatures.HEAD_BYTES])):
            yield _unsupported(place, advice_for(head))
            return
    allowed = member.size or 0
    _check_size(place, media_type, allowed)
    place.allowance.take_bytes(allowed, may_use_reserve=place.depth == 1 and allowed <= CHUNK_BYTES)
    with tempfile.SpooledTemporaryFile(MAX_HELD_BYTES) as copy:
        for chunk in chain([head], chunks):
            if (size := copy.tell() + len(chunk)) > allowed:
                _check_size(place, media_type, size)
                place.allowance.take_bytes(size - allowed)
                allowed = size
            try:
                copy.write(chunk)
            except OSError as error:
                raise InputError(
                    f"{error.strerror} in the temporary folder. Set TMPDIR to another."
                ) from None
        yield from _unpack(place, copy, None)


def _mailbox_message(place: Place, data: bytes | None) -> Found:
    if data is None:
        raise too_large(_LARGE_MESSAGE)
    yield from _message(place, mail.open_message(data, place.options.encoding))


def _message(place: Place, message: Message) -> Found:
    part = Part(place.name, message.text.encode(), PLAIN, tuple(message.warnings), is_decoded=True)
    return _with_attachments(place, part, message.attachments)


def _embedded(place: Place, part: Part) -> Iterator[Attachment | Unread | JobWarning]:
    files = isolated_each(f"{embedded.__name__}:files_in", part.data, part.media_type, seconds=mail.SECONDS)
    try:
        with closing(files):
            for name, data in files:
                place.allowance.take_bytes(len(data or b""))
                reason = f"it is damaged, or larger than the limit of {MAX_DOCUMENT_BYTES // 10**6} MB"
                yield Unread(name, reason) if data is None else Attachment(name, data)
    except DeclinedError as error:
        yield JobWarning(
            code="attachments-not-read", message=f"not all of its embedded files were read: {error}"
        )


def _with_attachments(
    place: Place, part: Part, attachments: Iterable[Attachment | Unread | JobWarning]
) -> Found:
    """A message or a document, then the files in it. Those that are too many to hold back come before it."""
    held, held_bytes, unread, names = list[Part | Unread](), 0, list[str](), Names()
    for attachment in attachments:
        part = replace(part, has_parts=not part.is_decoded)
        if isinstance(attachment, JobWarning):
            part = replace(part, warnings=(*part.warnings, attachment))
            continue
        name = names.give(attachment.name)
        where = replace(place, name=place.name + SEPARATOR + name)
        for one in _contained(where, _attachment(place, name, attachment)):
            if isinstance(one, Unread):
                if one.code != "hidden" and name not in unread[-1:]:
                    unread.append(name)
                # The message is read in part, which is a warning and no failure.
                one = replace(one, error=None)
            held.append(one)
            held_bytes += len(one.name) + (len(one.data) if isinstance(one, Part) else 0)
            if held_bytes > MAX_DOCUMENT_BYTES:
                yield from held
                held.clear()
    yield replace(part, warnings=(*part.warnings, attachments_not_read(unread))) if unread else part
    yield from held


def _attachment(message: Place, name: str, attachment: Attachment | Unread) -> Found:
    place = message.inner(name)
    if isinstance(attachment, Unread):
        raise InputError(attachment.reason)
    if isinstance(attachment.content, Message):
        yield from _message(place, attachment.content)
        return
    declared = attachment.media_type if attachment.media_type in FORMATS else None
    for one in _unpack(place, io.BytesIO(attachment.content), declared):
        if isinstance(one, Part) and one.name == place.name and not one.is_decoded:
            one = replace(one, is_decoded=attachment.is_decoded)
            if one.media_type in media_types.TEXTS:
                # Tried here, so that the message can warn of it.
                decode_text(one.data, place.options.encoding)
        yield one


def _records(place: Place, rows: Iterable[Row]) -> Found:
    for one in records.record_parts(place.name, rows, place.fields):
        if place.depth:
            place.allowance.take_part()
        yield one


def _sheets(place: Place, workbook: Part) -> Found:
    data = workbook.data
    sheets: dict[str, list[Row] | str] = isolated(
        "semiont_jobs.readers.containers.sheets:read_sheets", data, place.fields, seconds=60
    )
    if not sheets:
        yield Unread(place.name, f"{place.name} is empty")
    names, has_rows = Names(), any(isinstance(rows, list) for rows in sheets.values())
    if len(sheets) == 1 and not has_rows:
        raise InputError(str(*sheets.values()))
    for title, rows in sheets.items():
        sheet = replace(place, name=place.name + SEPARATOR + names.give(title))
        if isinstance(rows, str):
            reason = f"cannot read {sheet.name}: {rows}"
            yield Unread(sheet.name, reason, None if has_rows else InputError(reason))
        else:
            yield from _records(sheet, rows)
