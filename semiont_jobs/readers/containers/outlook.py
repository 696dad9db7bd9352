"""Outlook's MSG files ([MS-OXMSG]), as a `Message`. This runs in the parser's own process."""

import email.utils
import io
import struct
from datetime import UTC, datetime, timedelta
from typing import Any

import olefile
from w3lib.encoding import html_body_declared_encoding

from semiont_jobs.errors import DeclinedError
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
_LABELS = {65001: "utf-8", 20127: "ascii", 20866: "koi8-r", 21866: "koi8-u", 50220: "iso-2022-jp"} | {
    28590 + number: f"iso-8859-{number}" for number in range(1, 16)
}
_PROPERTIES = "__properties_version1.0"


class _Storage:
    """The properties of a message, a recipient or an attachment."""

    def __init__(self, file: Any, path: list[str], entry: Any, header_bytes: int) -> None:
        self._file, self._path, self._entries = file, path, entry.kids_dict
        self.has_properties = _PROPERTIES in self._entries
        table = (self._stream(_PROPERTIES) or b"")[header_bytes:]
        rows = struct.iter_unpack("<HHIQ", table[: len(table) // 16 * 16])
        self.numbers = {tag: value & 0xFFFFFFFF if kind == 3 else value for kind, tag, _, value in rows}

    def binary(self, tag: int, kind: str = "0102") -> bytes | None:
        return self._stream(f"__substg1.0_{tag:04x}{kind}")

    def children(self, prefix: str, header_bytes: int = 8) -> list["_Storage"]:
        names = sorted(name for name in self._entries if name.startswith(prefix))
        return [
            _Storage(self._file, [*self._path, name], self._entries[name], header_bytes) for name in names
        ]

    def label(self, *tags: int) -> str | None:
        page = next(filter(None, map(self.numbers.get, tags)), None)
        return _LABELS.get(page, f"cp{page}") if page else None

    def _stream(self, name: str) -> bytes | None:
        return self._file.openstream([*self._path, name]).read() if name in self._entries else None


def parse_outlook(data: bytes, encoding: str | None) -> Message:
    with declined_as_corrupt():
        file = olefile.OleFileIO(io.BytesIO(data), raise_defects=olefile.DEFECT_INCORRECT)
        if not file.exists(_PROPERTIES):
            raise DeclinedError("corrupt", "it is not an Outlook message")
        return _Reader(_Storage(file, [], file.root, 32), encoding).read(0)


class _Reader:
    def __init__(self, storage: _Storage, encoding: str | None) -> None:
        self._top, self._message = storage, Message(encoding)
        self._label = storage.label(_CODE_PAGE, _INTERNET_CODE_PAGE)

    def read(self, depth: int) -> Message:
        top, message = self._top, self._message
        message.headers = {
            "From": self._person(top, _SENDER_NAMES, _SENDER_ADDRESSES),
            "Subject": self._text(top, _SUBJECT),
        }
        recipients = top.children("__recip_version1.0_")
        for kind, (header, displayed) in enumerate(_DISPLAYED.items(), 1):
            those = [one for one in recipients if one.numbers.get(_RECIPIENT_KIND, 1) & 3 == kind]
            people = ", ".join(self._person(one, (_NAME,), _ADDRESSES) for one in those)
            message.headers[header] = people or self._text(top, displayed)
        ticks = top.numbers.get(_SENT) or top.numbers.get(_DELIVERED)
        if ticks and ticks < 2**61:
            sent = datetime(1601, 1, 1, tzinfo=UTC) + timedelta(microseconds=ticks // 10)
            message.headers["Date"] = email.utils.format_datetime(sent)
        message.body = self._text(top, _BODY).strip() or self._html() or self._rtf()
        attachments = top.children("__attach_version1.0_")
        if len(attachments) > MAX_PARTS:
            message.warn_of_too_many_parts()
        for number, one in enumerate(attachments[:MAX_PARTS], 1):
            self._attach(one, self._text(one, *_FILE_NAMES) or f"attachment-{number}", depth)
        return message

    def _attach(self, storage: _Storage, name: str, depth: int) -> None:
        message = self._message
        content: bytes | Message | None = None
        try:
            with declined_as_corrupt():
                content = storage.binary(_CONTENT)
                for inner in storage.children(f"__substg1.0_{_CONTENT:04x}000d", 24):
                    if depth < MAX_DEPTH and inner.has_properties:
                        content = _Reader(inner, message.encoding).read(depth + 1)
        except DeclinedError:
            content = None
        if content is None:
            why = " (a link, an embedded object, or damaged)"
            message.warnings.append(attachments_not_read([name], why))
        else:
            message.attachments.append(Attachment(name, content, self._text(storage, _MEDIA_TYPE).lower()))

    def _text(self, storage: _Storage, *tags: int) -> str:
        """The first of these properties that has any."""
        for tag in tags:
            if wide := storage.binary(tag, "001f"):
                return wide.decode("utf-16-le", "replace").rstrip("\0")
            if narrow := storage.binary(tag, "001e"):
                return self._message.decode(narrow.rstrip(b"\0"), self._label)
        return ""

    def _person(self, storage: _Storage, names: tuple[int, ...], addresses: tuple[int, ...]) -> str:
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
