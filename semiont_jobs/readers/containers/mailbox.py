"""The messages of an MBOX file, one at a time. The standard library's reader needs a file on disk."""

import codecs
import re
from collections.abc import Iterator
from typing import IO

from semiont_jobs.readers.containers.members import CHUNK_BYTES
from semiont_jobs.readers.containers.message import MAX_MESSAGE_BYTES

# Not every program escapes a body's "From ", so a separator also needs a time, or a usual header after it.
_SEPARATOR = re.compile(
    rb"\nFrom (?:(?=[^\n]{0,300}\d:\d\d)[^\n]{0,400}\n(?=[!-9;-~]{1,80}:)"
    rb"|[^\n]{0,400}\n(?=(?i:from|received|return-path|delivered-to|message-id|mime-version|date|x-[\w-]{1,78}):))"
)
_LONGEST_SEPARATOR = 512
_ESCAPED = re.compile(rb"\n>(?=>*From )")


def messages(stream: IO[bytes]) -> Iterator[bytes | None]:
    """The bytes of each message, or None for one that is past the limit of size."""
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
