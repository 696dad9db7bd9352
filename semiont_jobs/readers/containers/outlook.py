"""An Outlook item, from MSG or winmail.dat, as a `Message`. This runs in the parser's process."""

import email.utils
import io
import re
import struct
import uuid
from functools import partial
from typing import Any

import olefile
from w3lib.encoding import html_body_declared_encoding

from semiont_jobs.errors import DeclinedError
from semiont_jobs.readers.containers.items import add_fields
from semiont_jobs.readers.containers.mapi import NARROW, PUBLIC_STRINGS, WIDE, Key, Storage, named_key
from semiont_jobs.readers.containers.message import MAX_PARTS, Attachment, Message, attachments_not_read
from semiont_jobs.readers.declines import declined_as_corrupt

MAX_DEPTH = 16

_SUBJECT, _BODY, _RTF, _HTML = 0x0037, 0x1000, 0x1009, 0x1013
_SENT, _DELIVERED = 0x0039, 0x0E06
_SENDER_NAMES, _SENDER_ADDRESSES = (0x0042, 0x0C1A), (0x5D02, 0x0065, 0x5D01, 0x0C1F)
_DISPLAYED = {"To": 0x0E04, "Cc": 0x0E03, "Bcc": 0x0E02}
_RECIPIENT_KIND, _NAME, _ADDRESSES = 0x0C15, 0x3001, (0x39FE, 0x3003)
_CONTENT, _FILE_NAMES, _MEDIA_TYPE = 0x3701, (0x3707, 0x3704, _NAME), 0x370E
_CODE_PAGE, _INTERNET_CODE_PAGE = 0x3FFD, 0x3FDE
_PROPERTIES = "__properties_version1.0"
_STREAM = re.compile(r"__substg1\.0_([0-9a-f]{4})([01])([0-9a-f]{3})(-[0-9a-f]{8})?")


def parse_outlook(data: bytes, encoding: str | None) -> Message:
    with declined_as_corrupt():
        file = olefile.OleFileIO(io.BytesIO(data), raise_defects=olefile.DEFECT_INCORRECT)
        if not file.exists(_PROPERTIES):
            raise DeclinedError("corrupt", "it is not an Outlook message")
        return _Reader(_storage(file, _named_keys(file), [], file.root, 32), encoding).read(0)


def parse_tnef(data: bytes, encoding: str | None) -> Message:
    from semiont_jobs.readers.containers.tnef import tnef_storage

    with declined_as_corrupt():
        return _Reader(tnef_storage(data), encoding).read(0)


def _stream(file: Any, path: list[str]) -> bytes:
    return bytes(file.openstream(path).read())


def _named_keys(file: Any) -> dict[int, Key | None]:
    """What the tags from 0x8000 stand for in this file."""
    paths = (["__nameid_version1.0", f"__substg1.0_000{number}0102"] for number in (2, 3, 4))
    sets, entries, names = (_stream(file, path) if file.exists(path) else b"" for path in paths)
    groups = {2: PUBLIC_STRINGS} | {
        3 + at: uuid.UUID(bytes_le=sets[16 * at : 16 * at + 16]) for at in range(len(sets) // 16)
    }
    keys = {}
    for name, group, index in struct.iter_unpack("<IHH", entries[: len(entries) // 8 * 8]):
        size = min(int.from_bytes(names[name : name + 4], "little"), 512)
        text = names[name + 4 : name + 4 + size].decode("utf-16-le", "replace")
        keys[0x8000 + index] = named_key(groups.get(group >> 1), text if group & 1 else name)
    return keys


def _storage(
    file: Any, keys: dict[int, Key | None], path: list[str], entry: Any, header_bytes: int
) -> Storage:
    storage, entries = Storage(), entry.kids_dict
    table = _stream(file, [*path, _PROPERTIES])[header_bytes:] if _PROPERTIES in entries else b""
    for kind, tag, _, value in struct.iter_unpack("<HHIQ", table[: len(table) // 16 * 16]):
        if (key := keys.get(tag, tag)) is not None:
            storage.numbers[key] = value & 0xFFFFFFFF if kind == 3 else value
    for name, child in sorted(entries.items()):
        inner = partial(_storage, file, keys, [*path, name], child)
        if name.startswith("__recip_version1.0_") and header_bytes > 8:
            storage.recipients.append(inner(8))
        elif name.startswith("__attach_version1.0_") and header_bytes > 8:
            storage.attachments.append(inner(8))
        elif name == f"__substg1.0_{_CONTENT:04x}000d" and _PROPERTIES in child.kids_dict:
            storage.embedded = partial(inner, 24)
        # A property with several values has a stream for each, and one for their lengths.
        elif (found := _STREAM.fullmatch(name)) and (found[2] == "0" or found[4]):
            tag = int(found[1], 16)
            if (key := keys.get(tag, tag)) is not None:
                read = partial(_stream, file, [*path, name])
                storage.streams.setdefault((key, int(found[3], 16)), []).append(read)
    return storage


class _Reader:
    def __init__(self, storage: Storage, encoding: str | None) -> None:
        self._top, self._message = storage, Message(encoding)
        self._label = storage.label(_CODE_PAGE, _INTERNET_CODE_PAGE)

    def read(self, depth: int) -> Message:
        top, message = self._top, self._message
        message.headers = {
            "From": self._person(top, _SENDER_NAMES, _SENDER_ADDRESSES),
            "Subject": self._text(top, _SUBJECT),
        }
        recipients = top.recipients
        for kind, (header, displayed) in enumerate(_DISPLAYED.items(), 1):
            those = [one for one in recipients if one.numbers.get(_RECIPIENT_KIND, 1) & 3 == kind]
            people = ", ".join(self._person(one, (_NAME,), _ADDRESSES) for one in those)
            message.headers[header] = people or self._text(top, displayed)
        if sent := top.time(_SENT, _DELIVERED):
            message.headers["Date"] = email.utils.format_datetime(sent)
        message.body = self._text(top, _BODY).strip() or self._html() or self._rtf()
        add_fields(message, top, partial(self._texts, top))
        if top.is_damaged:
            message.warn("content-not-read", "a part of its winmail.dat is damaged or of an unknown kind")
        attachments = top.attachments
        if len(attachments) > MAX_PARTS:
            message.warn_of_too_many_parts()
        for number, one in enumerate(attachments[:MAX_PARTS], 1):
            self._attach(one, self._text(one, *_FILE_NAMES) or f"attachment-{number}", depth)
        return message

    def _attach(self, storage: Storage, name: str, depth: int) -> None:
        message = self._message
        content: bytes | Message | None = None
        try:
            with declined_as_corrupt():
                content = storage.binary(_CONTENT)
                if storage.embedded:
                    reader = _Reader(storage.embedded(), message.encoding)
                    content = reader.read(depth + 1) if depth < MAX_DEPTH else None
        except DeclinedError:
            content = None
        if content is None:
            why = " (a link, an embedded object, or damaged)"
            message.warnings.append(attachments_not_read([name], why))
        else:
            message.attachments.append(Attachment(name, content, self._text(storage, _MEDIA_TYPE).lower()))

    def _text(self, storage: Storage, *tags: int) -> str:
        """The first of these properties that has any."""
        return next((text for tag in tags for text in self._texts(storage, tag) if text), "")

    def _texts(self, storage: Storage, key: Key) -> list[str]:
        wide = [one.decode("utf-16-le", "replace").rstrip("\0") for one in storage.values(key, WIDE)]
        narrow = (one.rstrip(b"\0") for one in storage.values(key, NARROW))
        return wide or [self._message.decode(one, self._label) for one in narrow]

    def _person(self, storage: Storage, names: tuple[int, ...], addresses: tuple[int, ...]) -> str:
        name = self._text(storage, *names)
        # Exchange's own addresses, such as /O=FIRM/OU=…, mean nothing to a reader.
        address = next((one for tag in addresses if "@" in (one := self._text(storage, tag))), "")
        return f"{name} <{address}>" if name and address and name != address else name or address

    def _html(self) -> str:
        if data := self._top.binary(_HTML):
            label = self._top.label(_INTERNET_CODE_PAGE) or html_body_declared_encoding(data)
            return self._message.visible(self._message.decode(data.rstrip(b"\0"), label))
        return self._message.visible(html) if (html := self._text(self._top, _HTML)) else ""

    def _rtf(self) -> str:
        if not (data := self._top.binary(_RTF)):
            return ""
        from compressed_rtf import decompress
        from striprtf.striprtf import rtf_to_text

        try:
            with declined_as_corrupt():
                text: str = rtf_to_text(decompress(data).rstrip(b"\0").decode("cp1252"))
        except DeclinedError:
            self._message.warn("content-not-read", "its body is damaged, and was not read")
            return ""
        return text
