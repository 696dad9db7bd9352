"""Internet mail (EML), from its bytes to a `Message`. This runs in the parser's own process."""

import binascii
import codecs
import email.errors
import email.feedparser
import email.header
import email.message
import email.policy
import re
from typing import Any

from w3lib.encoding import html_body_declared_encoding

from semiont_jobs.errors import DeclinedError
from semiont_jobs.readers.containers.message import HEADERS, MAX_PARTS, Attachment, Message, decode_labelled
from semiont_jobs.readers.declines import too_large
from semiont_jobs.readers.media_types import (
    CALENDAR,
    CARDS,
    HTML,
    MAIL,
    MEDIA_TYPES,
    PLAIN,
    TEXTS,
    VCARD,
    media_type_of,
)
from semiont_jobs.text_files import marked_encoding

MAX_LINES = 2_000_000
MAX_DEPTH = 30

_STEP = 2**16
_FORWARDED = "application/x-forwarded-message"
_SIGNATURES = ("application/pgp-signature", "application/pkcs7-signature", "application/x-pkcs7-signature")
_ALIASES = {"application/ics": CALENDAR, "text/x-vcalendar": CALENDAR, "text/x-vcard": VCARD}
_WORD = r"=\?[^?\s]+\?[bBqQ]\?[^?]*\?="
_WORDS = re.compile(rf"{_WORD}(?:\s*{_WORD})*")
_SUFFIXES = {media_type: suffix for suffix, media_type in reversed(MEDIA_TYPES.items())}


class _Raw(email.policy.Compat32):
    """Keeps headers as they came. The modern policy replaces bytes that are not UTF-8, and is much slower."""

    def header_fetch_parse(self, name: str, value: str) -> str:
        return value.strip()


class _Entity(email.message.Message):
    depth = 0

    def get_content_type(self) -> str:
        """Disguise a forwarded message, so that the parser leaves it as bytes like any other attachment."""
        media_type = super().get_content_type()
        if media_type in (MAIL, "message/global"):
            return _FORWARDED
        return PLAIN if media_type.endswith(("delivery-status", "disposition-notification")) else media_type

    def get_content_maintype(self) -> str:
        return super().get_content_maintype().replace("message", "application")

    def attach(self, payload: Any) -> None:
        payload.depth = self.depth + 1
        if payload.depth > MAX_DEPTH:
            raise too_large(f"its parts are nested past the limit of {MAX_DEPTH} levels")
        super().attach(payload)


def parse_mime(data: bytes, encoding: str | None) -> Message:
    if (marked := marked_encoding(data)) and not data.startswith(codecs.BOM_UTF8):
        data = data.decode(marked, "replace").encode()
    data = data.removeprefix(codecs.BOM_UTF8).lstrip()
    if not data:
        raise DeclinedError("empty", "it is empty")
    if max(data.count(b"\n"), data.count(b"\r")) > MAX_LINES:
        raise too_large(f"it has more than the limit of {MAX_LINES:,} lines")
    message = Message(encoding)
    root, entities = _parse(data)
    if not any(name in root for name in (*HEADERS, "Content-Type", "Received", "Message-ID")):
        raise DeclinedError("corrupt", "it has no mail headers. If it is plain text, rename it to .txt.")
    if len(entities) > MAX_PARTS:
        message.warn_of_too_many_parts()
    elif any(_has(one, email.errors.CloseBoundaryNotFoundDefect) for one in entities):
        message.warn("content-not-read", "it is cut short, so its end may be missing")
    label = next(filter(None, (one.get_content_charset() for one in entities)), None)
    walk = _Walk(message, label, {id(one) for one in entities[MAX_PARTS:]})
    for name in HEADERS:
        message.headers[name] = ", ".join(walk.header(value) for value in root.get_all(name, []))
    message.body = walk.body(root)
    return message


def _parse(data: bytes) -> tuple[Any, list[_Entity]]:
    """The top entity, and all of them in order. It stops soon after the limit of parts."""
    entities: list[_Entity] = []

    def entity(policy: Any) -> _Entity:
        entities.append(_Entity(policy))
        return entities[-1]

    factory: Any = entity
    parser = email.feedparser.BytesFeedParser(factory, policy=_Raw())
    entities.clear()  # The parser tries the factory out.
    for start in range(0, len(data), _STEP):
        if len(entities) <= MAX_PARTS:
            parser.feed(data[start : start + _STEP])
    return parser.close(), entities


def _has(entity: _Entity, defect: type) -> bool:
    return any(isinstance(one, defect) for one in entity.defects)


class _Walk:
    """Goes through a message's entities, and notes the attachments on the way."""

    def __init__(self, message: Message, label: str | None, left_out: set[int]) -> None:
        self._message, self._label, self._left_out = message, label, left_out

    def header(self, raw: str) -> str:
        # Bytes past ASCII are most likely in the encoding of the body.
        label = None if raw.isascii() else self._label
        text = self._message.decode(raw.encode(errors="surrogateescape"), label)
        return _WORDS.sub(self._words, text)

    def body(self, entity: Any) -> str:
        if id(entity) in self._left_out or entity.get_content_type() in _SIGNATURES:
            return ""
        if entity.is_multipart():
            texts = [text for part in entity.get_payload() if (text := self.body(part)).strip()]
            if entity.get_content_subtype() != "alternative":
                return "\n\n".join(text.strip("\r\n") for text in texts)
            # The plainest comes first, but may only say that the message is in HTML.
            longest = max((len(text.split()) for text in texts), default=0)
            return next((text for text in texts if len(text.split()) >= 0.8 * longest), "")
        media_type, name, data = entity.get_content_type(), self._file_name(entity), self._bytes(entity)
        if entity.get_content_maintype() == "multipart":
            if re.search(rb"(?im)^content-(type|transfer-encoding):", data):
                self._message.warn(
                    "content-not-read", "its body was not read: its parts cannot be told apart"
                )
                return ""
            media_type = PLAIN
        label = entity.get_content_charset()
        if media_type == HTML:
            label = label or html_body_declared_encoding(data)
        if name or media_type not in (PLAIN, HTML) or entity.get_content_disposition() == "attachment":
            self._attach(name, data, media_type, label)
            return ""
        text = self._message.decode(data, label)
        if str(entity.get_param("delsp")).lower() == "yes":
            text = re.sub(r" \r?\n", "", text)
        return self._message.visible(text) if media_type == HTML else text

    def _attach(self, name: str, data: bytes, media_type: str, label: str | None) -> None:
        if media_type == _FORWARDED:
            media_type = MAIL
        elif media_type in _ALIASES:
            media_type = _ALIASES[media_type]
        elif media_type.startswith("text/") and media_type not in (HTML, *CARDS, "text/rtf"):
            media_type = PLAIN
        name = name or f"attachment-{len(self._message.attachments) + 1}{_SUFFIXES.get(media_type, '')}"
        text = None
        if label and (media_type_of(name) or media_type) in (*TEXTS, HTML, *CARDS) and not data.isascii():
            text = decode_labelled(data, label)
        if text is not None:
            # The mark wins over whatever an HTML page says of itself.
            data = codecs.BOM_UTF8 + text.encode(errors="replace")
        self._message.attachments.append(Attachment(name, data, media_type, text is not None))

    def _bytes(self, entity: Any) -> bytes:
        data: bytes = entity.get_payload(decode=True) or b""
        if _has(entity, email.errors.InvalidBase64LengthDefect):
            # The library hands back the base64 itself.
            self._message.warn("content-not-read", "a part of it is damaged or cut short")
            letters = re.sub(rb"[^A-Za-z0-9+/]", b"", data)
            return binascii.a2b_base64(letters[: len(letters) // 4 * 4])
        return data

    def _file_name(self, entity: Any) -> str:
        value = entity.get_param("filename", header="content-disposition") or entity.get_param("name") or ""
        if isinstance(value, tuple):
            raw = value[2].encode("latin-1", "surrogateescape")
            return self._message.decode(raw, value[0]).strip('"')
        return self.header(value).replace("\r", "").replace("\n", "")

    def _words(self, found: re.Match[str]) -> str:
        try:
            words = email.header.decode_header(found[0])
        except email.errors.HeaderParseError:
            self._message.warn("encoding-doubtful", "a header is damaged, and was left undecoded")
            return found[0]
        return "".join(
            word if isinstance(word, str) else self._message.decode(word, (label or "").partition("*")[0])
            for word, label in words
        )
