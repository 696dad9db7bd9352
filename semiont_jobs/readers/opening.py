"""Opening the files and folders that a user names."""

import io
import os
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import IO

from semiont_jobs.errors import DeclinedError, InputError
from semiont_jobs.readers.containers.members import is_hidden
from semiont_jobs.readers.media_types import PLAIN
from semiont_jobs.readers.options import OpenOptions
from semiont_jobs.readers.own_pages import is_own_page
from semiont_jobs.readers.parts import Part, Unread
from semiont_jobs.text_files import read_bytes


def open_file(path: str, options: OpenOptions, *, is_named: bool) -> Iterator[Part | Unread]:
    """The documents in a file. One of an unknown format is taken for text only if the user named it."""
    try:
        stream = _seekable(path)
    except (InputError, DeclinedError) as error:
        yield Unread(path, str(error), error)
        return
    with stream:
        yield from open_stream(path, stream, options, PLAIN if is_named else None)


def open_stream(
    name: str, stream: IO[bytes], options: OpenOptions, fallback: str | None
) -> Iterator[Part | Unread]:
    from semiont_jobs.readers.containers.unpacking import unpack

    try:
        yield from unpack(name, stream, options, fallback)
    except OSError as error:
        reason = f"cannot read {name}: {error.strerror}"
        yield Unread(name, reason, InputError(reason))


def _seekable(path: str) -> IO[bytes]:
    with suppress(OSError, ValueError):
        if Path(path).is_file() and Path(path).stat().st_size:
            return Path(path).open("rb")
    # A pipe, or a path whose fault `read_bytes` names.
    return io.BytesIO(read_bytes(path))


def files_under(path: str) -> Iterator[str | Unread]:
    """The files in a folder and below it, but for the pages that we wrote."""
    own: list[Path] = []
    unreadable: list[OSError] = []
    for folder, folders, names in os.walk(path, onerror=unreadable.append):
        hidden = {name for name in (*folders, *names) if is_hidden(name)}
        # Unlike `Path`, `os.path` does not raise in a folder that can be listed but not entered.
        links = {name for name in folders if os.path.islink(Path(folder, name))}  # noqa: PTH114
        for name in sorted({*names, *hidden, *links}):
            file = Path(folder, name)
            if name in hidden:
                yield Unread(str(file), f"{file} is hidden", code="hidden")
            elif name in links:
                yield Unread(str(file), f"{file} is a link to a folder, and is read only if you name it")
            elif file.suffix.lower() in (".html", ".htm", "") and is_own_page(file):
                own.append(file)
            elif os.path.isfile(file):  # noqa: PTH113
                yield str(file)
            else:
                yield Unread(str(file), f"{file} is not an ordinary file, or is closed to you")
        folders[:] = sorted({*folders} - hidden)
    if len(own) == 1:
        yield Unread(str(own[0]), f"{own[0]} is a page that semiont-jobs wrote")
    elif own:
        shared = os.path.commonpath(own) or "."
        yield Unread(shared, f"{shared} holds {len(own):,} pages that semiont-jobs wrote")
    for error in unreadable:
        reason = f"cannot read {error.filename}: {error.strerror}"
        yield Unread(str(error.filename), reason, code="unlisted-folder")
