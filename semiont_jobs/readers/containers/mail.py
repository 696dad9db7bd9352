"""Reading a message, as a container of attachments or as one document, and splitting a mailbox."""

import codecs
import re
from collections.abc import Iterator
from typing import IO

from semiont_jobs.readers.containers.envelopes import unwrapped
from semiont_jobs.readers.containers.members import CHUNK_BYTES
from semiont_jobs.readers.containers.message import MAX_MESSAGE_BYTES, Message, attachments_not_read
from semiont_jobs.readers.document import Document
from semiont_jobs.readers.isolation import isolated
from semiont_jobs.readers.media_types import COMPOUND_FILE, TNEF
from semiont_jobs.readers.options import ReadOptions

SECONDS = 8
BYTES_A_SECOND = 5_000_000

# Not every program escapes a body's "From ", so a separator also needs a time, or a usual header after it.
_SEPARATOR = re.compile(
    rb"\nFrom (?:(?=[^\n]{0,300}\d:\d\d)[^\n]{0,400}\n(?=[!-9;-~]{1,80}:)"
    rb"|[^\n]{0,400}\n(?=(?i:from|received|return-path|delivered-to|message-id|mime-version|date|x-[\w-]{1,78}):))"
)
_LONGEST_SEPARATOR = 512
_ESCAPED = re.compile(rb"\n>(?=>*From )")


def open_message(data: bytes, encoding: str | None) -> Message:
    seconds = SECONDS + len(data) // BYTES_A_SECOND
    message: Message = isolated(f"{__name__}:parse_message", data, encoding, seconds=seconds)
    return message


def parse_message(data: bytes, encoding: str | None) -> Message:
    """Parse a message by its signature, since some programs save Internet mail as .msg."""
    if data.startswith(COMPOUND_FILE):
        from semiont_jobs.readers.containers.outlook import parse_outlook

        return unwrapped(parse_outlook(data, encoding))
    if data.startswith(TNEF):
        from semiont_jobs.readers.containers.outlook import parse_tnef

        return unwrapped(parse_tnef(data, encoding))
    from semiont_jobs.readers.containers.mime import parse_mime

    return unwrapped(parse_mime(data, encoding))


def read_mail(data: bytes, media_type: str, options: ReadOptions) -> Document:
    message = parse_message(data, options.encoding)
    if names := [one.name for one in message.attachments]:
        message.warnings.append(attachments_not_read(names, ". Library.add_path adds them as documents"))
    return Document(message.text, media_type, warnings=tuple(message.warnings))


def messages(stream: IO[bytes]) -> Iterator[bytes | None]:
    """The bytes of each message of an MBOX file, or None for one that is past the limit of size."""
    # The standard library's reader needs a file on disk.
    held = bytearray(b"\n" + stream.read(3).removeprefix(codecs.BOM_UTF8))
    searched, is_too_large = 0, False
    while chunk := stream.read(CHUNK_BYTES):
        held += chunk
        while found := _SEPARATOR.search(held, searched):
            yield from _finished(held[: found.start() + 1], is_too_large)
            del held[: found.end()]
            searched, is_too_large = 0, False
        if len(held) > MAX_MESSAGE_BYTES:
            del held[:-_LONGEST_SEPARATOR]
            is_too_large = True
        searched = max(0, len(held) - _LONGEST_SEPARATOR)
    yield from _finished(held, is_too_large)


def _finished(message: bytearray, is_too_large: bool) -> Iterator[bytes | None]:
    if is_too_large:
        yield None
    elif not message.isspace():
        yield _ESCAPED.sub(b"\n", message)
