"""From a file to its bytes, and from bytes to a document."""

import os
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path

from semiont_jobs.errors import DeclinedError, InputError
from semiont_jobs.formats.document import Document
from semiont_jobs.formats.isolation import isolated
from semiont_jobs.text_files import check_size, decode_text, printable, read_bytes

PDF = "application/pdf"
DOCX = "application/vnd.openxmlformats-officedocument.wordprocessingml.document"
TEXTS = ("text/plain", "text/markdown")
PARSERS = {
    PDF: "semiont_jobs.formats.pdf.text:read_pdf",
    "text/html": "semiont_jobs.formats.markup:read_html",
    DOCX: "semiont_jobs.formats.markup:read_docx",
}
"""Each runs in a process of its own."""

MEDIA_TYPES = {
    ".txt": "text/plain",
    ".text": "text/plain",
    ".md": "text/markdown",
    ".markdown": "text/markdown",
    ".pdf": PDF,
    ".html": "text/html",
    ".htm": "text/html",
    ".docx": DOCX,
}
"""A file that is named outright, and has another suffix, is taken for plain text."""
_REFUSED = {
    ".rtf": "application/rtf",
    ".doc": "application/msword",
    ".odt": "application/vnd.oasis.opendocument.text",
}


def read_file(path: str | os.PathLike[str]) -> tuple[bytes, str]:
    """The file's bytes, and the media type that its suffix stands for."""
    return read_bytes(path), (MEDIA_TYPES | _REFUSED).get(Path(path).suffix.strip().lower(), "text/plain")


def read_document(data: bytes, media_type: str, *, name: str = "the document") -> Document:
    """The document's text with its line ends as they are, even if blank. `name` is for messages."""
    media_type, name = readable_type(data, media_type, name), printable(name)
    try:
        if media_type in TEXTS:
            return Document(decode_text(data), media_type)
        document: Document = isolated(PARSERS[media_type], data, media_type)
    except InputError as error:
        raise InputError(f"cannot read {name}: {error}", detail=error.detail) from None
    except DeclinedError as error:
        raise DeclinedError(error.reason, f"cannot read {name}: {error}") from None
    check_size(len(document.text), name)
    return document


def readable_type(data: bytes, media_type: str, name: str) -> str:
    """The bare media type, if there is a reader for it and the data is within the limit."""
    check_size(len(data), printable(name))
    media_type = bare_media_type(media_type)
    if media_type not in (*TEXTS, *PARSERS):
        raise InputError(
            f"cannot read {printable(name)}: the media type {media_type[:100]!r} is not supported. "
            f"Convert it to one of {', '.join([*TEXTS, *PARSERS])}."
        )
    return media_type


def files_under(paths: Iterable[str], passed_over: Callable[[str], object]) -> Iterator[str]:
    """The paths, each folder replaced by the documents in it and below it. Hidden ones are left out."""
    for path in paths:
        if not os.path.isdir(path):  # noqa: PTH112 (Path raises on a name that is too long)
            yield path
            continue
        for folder, folders, names in os.walk(path, onerror=lambda error: passed_over(str(error.filename))):
            folders[:] = sorted(name for name in folders if not name.startswith("."))
            for file in (Path(folder, name) for name in sorted(names) if not name.startswith((".", "~$"))):
                if file.suffix.strip().lower() in MEDIA_TYPES and file.is_file():
                    yield str(file)
                else:
                    passed_over(str(file))


def bare_media_type(media_type: str) -> str:
    """`text/plain` for a header's `Text/Plain; charset=utf-8`."""
    return media_type.partition(";")[0].strip().lower()
