"""From a document's bytes to its text."""

import os

from semiont_jobs.errors import DeclinedError, InputError
from semiont_jobs.readers import media_types
from semiont_jobs.readers.advice import advice_for
from semiont_jobs.readers.document import Document
from semiont_jobs.readers.isolation import isolated
from semiont_jobs.readers.media_types import CONTAINERS, FORMATS, PDF, PICTURES, PLAIN, TEXTS
from semiont_jobs.readers.monitor import SavedPages
from semiont_jobs.readers.options import ReadOptions
from semiont_jobs.text_files import check_size, decode_text, printable, read_bytes

READER_VERSION = 3
"""Stored with each parsed text. Raise it when a reader would give another text for the same file."""


class UnreadableError(InputError):
    """A document is refused for its format or its bytes. The message already names it."""


def read_file(path: str | os.PathLike[str]) -> tuple[bytes, str]:
    """The file's bytes and media type. One with an unknown suffix is taken for plain text."""
    media_type = media_types.media_type_of(os.fspath(path)) or PLAIN
    _refuse_container(media_type, os.fspath(path))
    return read_bytes(path), media_type


def read_document(
    data: bytes,
    media_type: str,
    *,
    name: str = "the document",
    options: ReadOptions | None = None,
    pages: SavedPages | None = None,
) -> Document:
    """The document's text with its line ends as they are, even if blank. `name` is for messages."""
    media_type, name = readable_type(data, media_type, name), printable(name)
    try:
        document = _read(data, media_type, options or ReadOptions(), pages)
        check_size(len(document.text), "its text")
    except InputError as error:
        raise InputError(
            f"cannot read {name}: {advice_for(data, media_type) or error}", detail=error.detail
        ) from None
    except DeclinedError as error:
        if error.reason == "corrupt" and (advice := advice_for(data)):
            raise DeclinedError("corrupt", f"cannot read {name}: {advice}", cause=advice) from None
        cause = str(error) if error.reason == "too-large" else error.cause
        raise DeclinedError(error.reason, f"cannot read {name}: {error}", cause=cause) from None
    return document


def _read(data: bytes, media_type: str, options: ReadOptions, pages: SavedPages | None) -> Document:
    if media_type in TEXTS:
        return Document(decode_text(data, options.encoding), media_type)
    if media_type in (PDF, *PICTURES):
        from semiont_jobs.readers.paged.reader import read_pages

        return read_pages(data, media_type, options, pages)
    document: Document = isolated(f"{__package__}.{FORMATS[media_type].reader}", data, media_type, options)
    return document


def readable_type(data: bytes, media_type: str, name: str) -> str:
    """The bare media type, if there is a reader for it and the data is within the limit."""
    check_size(len(data), printable(name))
    media_type = media_types.bare_media_type(media_type)
    _refuse_container(media_type, name)
    if media_type not in FORMATS:
        known = [name for name in FORMATS if name not in CONTAINERS]
        raise UnreadableError(
            f"cannot read {printable(name)}: the media type {media_type[:100]!r} is not supported. "
            f"Convert it to one of {', '.join(known)}."
        )
    return media_type


def _refuse_container(media_type: str, name: str) -> None:
    if media_type in CONTAINERS:
        raise UnreadableError(
            f"cannot read {printable(name)} as one document: it is an archive or a mailbox. "
            "Library.add_path adds the documents in it."
        )
