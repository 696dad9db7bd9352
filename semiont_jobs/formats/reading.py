"""From a file to its bytes, and from bytes to a document."""

import os
from collections.abc import Callable
from pathlib import Path

from semiont_jobs.formats.document import Document
from semiont_jobs.formats.text import read_text
from semiont_jobs.jobs.failures import DeclinedError, InputError

MAX_DOCUMENT_BYTES = 50_000_000

_READERS: dict[str, Callable[[bytes, str], Document]] = {
    "text/plain": read_text,
    "text/markdown": read_text,
}

# Formats without a reader are listed so that they are refused by name, not misread as text.
_MEDIA_TYPES = {
    ".md": "text/markdown",
    ".markdown": "text/markdown",
    ".pdf": "application/pdf",
    ".docx": "application/vnd.openxmlformats-officedocument.wordprocessingml.document",
}


def read_file(path: str | os.PathLike[str]) -> tuple[bytes, str]:
    """The file's bytes, and the media type that its suffix stands for."""
    file = Path(path)
    name = printable(str(file))
    try:
        with file.open("rb") as stream:
            check_size(os.fstat(stream.fileno()).st_size, name)
            # Pipes and devices report no size.
            data = stream.read(MAX_DOCUMENT_BYTES + 1)
    except (FileNotFoundError, NotADirectoryError, ValueError):
        raise InputError(f"{name} does not exist. Check the path.") from None
    except IsADirectoryError:
        raise InputError(f"{name} is a folder. Name a file in it.") from None
    except PermissionError:
        raise InputError(f"no permission to read {name}. Check its owner and mode.") from None
    except OSError as error:
        raise InputError(f"cannot read {name}: {error.strerror}. Check the path.") from None
    check_size(len(data), name)
    return data, _MEDIA_TYPES.get(file.suffix.strip().lower(), "text/plain")


def read_document(data: bytes, media_type: str, *, name: str = "the document") -> Document:
    """The document's text with its line ends as they are, even if blank. `name` is for messages."""
    name = printable(name)
    check_size(len(data), name)
    media_type = bare_media_type(media_type)
    if media_type not in _READERS:
        raise InputError(
            f"cannot read {name}: the media type {media_type[:100]!r} is not supported. "
            f"Convert it to one of {', '.join(_READERS)}."
        )
    try:
        return _READERS[media_type](data, media_type)
    except InputError as error:
        raise InputError(f"cannot read {name}: {error}", detail=error.detail) from None


def bare_media_type(media_type: str) -> str:
    """`text/plain` for a header's `Text/Plain; charset=utf-8`."""
    return media_type.partition(";")[0].strip().lower()


def check_size(size: int, name: str) -> None:
    if size > MAX_DOCUMENT_BYTES:
        limit = f"{MAX_DOCUMENT_BYTES // 1_000_000} MB"
        raise DeclinedError("too-large", f"{name} is larger than the limit of {limit}. Split it into parts.")


def printable(name: str) -> str:
    """A name as a one-line message can show it."""
    return name if name.isprintable() else repr(name)
