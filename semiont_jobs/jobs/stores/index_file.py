"""An index beside the record files: a small SQLite file, which is made anew if it is lost or damaged."""

import errno
import sqlite3
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, closing, contextmanager
from pathlib import Path

from semiont_jobs.private import make_file

Locked = Callable[[], AbstractContextManager[None]]


@contextmanager
def opened(path: Path, schema: str, locked: Locked) -> Iterator[sqlite3.Connection]:
    """Open the file for one transaction. No connection outlives it, so none crosses a fork."""
    # Under our own lock, since SQLite waits for its locks by sleeping.
    with locked():
        make_file(path)
        try:
            with closing(sqlite3.connect(f"{path.as_uri()}?nolock=1", uri=True)) as index, index:
                index.execute("PRAGMA synchronous = OFF")
                index.execute("PRAGMA secure_delete = ON")  # a tenant may be an address
                if index.execute("PRAGMA user_version").fetchall() == [(0,)]:
                    index.executescript(schema)
                yield index
        except sqlite3.DatabaseError as error:
            if not isinstance(error, sqlite3.OperationalError):
                path.unlink()
            raise OSError(errno.EIO, str(error)) from None
