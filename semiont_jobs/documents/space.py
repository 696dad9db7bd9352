"""Giving the space of deleted rows back to the disk, so that no file keeps their bytes."""

import shutil
import sqlite3
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any, cast

import sqlalchemy as sa

from semiont_jobs.documents.database import Database
from semiont_jobs.documents.errors import LibraryUnavailableError

PAGES_AT_ONCE = 500
UNSPILLED_PAGES = 50_000
"""So many changed pages stay in memory. Those that are then cut off never reach the log."""
READERS_SECONDS = 5
"""How long readers are waited for before the log is left for later."""
_INCREMENTAL = 2


@contextmanager
def unwiped(connection: sa.Connection) -> Iterator[None]:
    """Cut the pages that the block frees off the file. Zeroing them first would copy them all to the log."""
    if connection.dialect.name != "sqlite" or not _can_shrink(connection):
        yield
        return
    _pragma(connection, "secure_delete = FAST")
    _pragma(connection, f"cache_spill = {UNSPILLED_PAGES}")
    try:
        yield
        # In the same transaction, or another writer could take a page with its old bytes.
        _pragma(connection, "incremental_vacuum")
    finally:
        _pragma(connection, "secure_delete = ON")
        _pragma(connection, "cache_spill = 1")


def reclaim(database: Database) -> bool:
    """Shrink the database, and return whether SQLite's log, which holds deleted rows, could be emptied."""
    if database.is_together:
        return False
    with database.reading() as connection:
        if connection.dialect.name != "sqlite":
            # Autovacuum comes to the other tables in its own time.
            connection.execution_options(isolation_level="AUTOCOMMIT")
            connection.exec_driver_sql("VACUUM (SKIP_LOCKED) contents, parsed, resources, job_events")
            return True
    with suppress(LibraryUnavailableError), database.reading() as connection:
        if not _can_shrink(connection):
            _convert(connection)
    while _shrink_some(database):
        pass
    deadline = time.monotonic() + READERS_SECONDS
    while not (is_empty := _empty_log(database)) and time.monotonic() < deadline:
        time.sleep(0.05)
    return is_empty


def _empty_log(database: Database) -> bool:
    with database.reading() as connection:
        usual = _pragma(connection, "busy_timeout")
        # Briefly, since writers wait meanwhile.
        _pragma(connection, "busy_timeout = 500")
        try:
            return not _pragma(connection, "wal_checkpoint(TRUNCATE)")
        finally:
            _pragma(connection, f"busy_timeout = {usual}")


def _shrink_some(database: Database) -> bool:
    with database.writing() as connection:
        _pragma(connection, f"incremental_vacuum({PAGES_AT_ONCE})")
        return _can_shrink(connection) and bool(_pragma(connection, "freelist_count"))


def _convert(connection: sa.Connection) -> None:
    """Rewrite a file of an earlier release so that it can shrink, if there is room for two copies of it."""
    pages = _pragma(connection, "page_count") - _pragma(connection, "freelist_count")
    folder = Path(str(connection.engine.url.database)).parent
    if shutil.disk_usage(folder).free > 2.5 * pages * _pragma(connection, "page_size"):
        _pragma(connection, "auto_vacuum = INCREMENTAL")
        connection.exec_driver_sql("VACUUM")


def _can_shrink(connection: sa.Connection) -> bool:
    return bool(_pragma(connection, "auto_vacuum") == _INCREMENTAL)


def _pragma(connection: sa.Connection, pragma: str) -> Any:
    """Return a pragma's first value. SQLAlchemy would stop one whose rows have no column at the first."""
    driver = cast(sqlite3.Connection, connection.connection.driver_connection)
    try:
        rows = driver.execute(f"PRAGMA {pragma}").fetchall()
    except sqlite3.Error as error:
        raise sa.exc.OperationalError(pragma, None, error) from None
    return rows[0][0] if rows and rows[0] else None
