"""Opening the files and folders that a user names."""

import os
from collections.abc import Iterator
from pathlib import Path

from semiont_jobs.errors import DeclinedError, InputError
from semiont_jobs.formats.media_types import media_type_of
from semiont_jobs.formats.options import OpenOptions
from semiont_jobs.formats.parts import Part, Unread
from semiont_jobs.formats.reading import read_file


def open_file(path: str, options: OpenOptions, *, is_named: bool) -> Iterator[Part | Unread]:
    """The documents in a file. One of an unknown format is taken for text only if the user named it."""
    if not (is_named or media_type_of(path)):
        yield Unread(path, f"{path} has an unsupported format")
        return
    try:
        yield Part(path, *read_file(path))
    except (InputError, DeclinedError) as error:
        yield Unread(path, str(error), error)


def files_under(path: str) -> Iterator[str | Unread]:
    """The files in a folder and below it."""
    unreadable: list[OSError] = []
    for folder, folders, names in os.walk(path, onerror=unreadable.append):
        hidden = {name for name in (*folders, *names) if name.startswith((".", "~$"))}
        links = {name for name in folders if Path(folder, name).is_symlink()}
        for name in sorted({*names, *hidden, *links}):
            file = Path(folder, name)
            if name in hidden:
                yield Unread(str(file), f"{file} is hidden")
            elif name in links:
                yield Unread(str(file), f"{file} is a link to a folder, and is read only if you name it")
            else:
                yield str(file) if file.is_file() else Unread(str(file), f"{file} is not an ordinary file")
        folders[:] = sorted({*folders} - hidden)
    for error in unreadable:
        yield Unread(str(error.filename), f"cannot read {error.filename}: {error.strerror}")
