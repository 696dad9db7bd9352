"""How SQLite and PostgreSQL are addressed and connected to."""

import sqlite3
import threading
import time
from pathlib import Path

import sqlalchemy as sa

from semiont_jobs.documents.errors import error_code
from semiont_jobs.errors import InputError
from semiont_jobs.private import make_file, make_folder

LOCK_TIMEOUT_SECONDS = 30
"""How long a write waits for another. Shorter turns the adding of a large document into others' retries."""

# Without these, a server that vanishes in mid-statement holds a job for many minutes.
_POSTGRESQL_DEFAULTS = {"connect_timeout": "10", "keepalives_idle": "30", "tcp_user_timeout": "60000"}
# Closing a file drops all of the process's locks on it, so no thread connects while another makes it.
_making = threading.Lock()


def parse_url(address: str) -> sa.URL:
    """Return the URL with our defaults filled in. No message repeats it, since it may hold a password."""
    try:
        url = sa.make_url(address.strip())
        backend = url.get_backend_name().lower()
        if backend == "sqlite" and url.database not in (None, "", ":memory:") and not url.host:
            file = Path(str(url.database)).expanduser().absolute()
            timeout = float(str(url.query.get("timeout", LOCK_TIMEOUT_SECONDS)))
            return sa.URL.create("sqlite", database=str(file), query={"timeout": str(max(timeout, 0))})
        if backend in ("postgresql", "postgres") and "@" not in (url.host or ""):
            return url.set(drivername="postgresql+psycopg", query={**_POSTGRESQL_DEFAULTS, **url.query})
    except (sa.exc.ArgumentError, ValueError):
        pass
    raise InputError(
        "the library's address (SEMIONT_JOBS_KB) must be sqlite:///FILE or "
        "postgresql://USER:PASSWORD@HOST/DATABASE, with special characters percent-encoded."
    )


def create_engine(url: sa.URL) -> sa.Engine:
    return _sqlite(url) if url.get_backend_name() == "sqlite" else _postgresql(url)


def _sqlite(url: sa.URL) -> sa.Engine:
    make_folder((file := Path(str(url.database))).parent)
    with _making:
        make_file(file)  # SQLite gives the files beside it the same mode
    # The driver would begin transactions late, and not at all for a migration, so we begin them ourselves.
    engine = sa.create_engine(url, hide_parameters=True, connect_args={"isolation_level": None})

    @sa.event.listens_for(engine, "connect")
    def configure(connection: sqlite3.Connection, _record: object) -> None:
        _enter_wal_mode(connection, deadline=time.monotonic() + float(str(url.query["timeout"])))
        # A job counts a piece as done once its commit returns, so that must survive a power cut.
        connection.execute("PRAGMA synchronous = FULL")
        connection.execute("PRAGMA fullfsync = ON")
        connection.execute("PRAGMA foreign_keys = ON")
        # So that a purged text is gone from the file too.
        connection.execute("PRAGMA secure_delete = ON")

    return engine


def _enter_wal_mode(connection: sqlite3.Connection, *, deadline: float) -> None:
    # When processes race to switch a new file, SQLite refuses at once instead of using its busy timeout.
    while True:
        try:
            if connection.execute("PRAGMA page_count").fetchall() == [(0,)]:
                # So that a deletion can give space back. Only an empty file takes this without a rewrite.
                connection.execute("PRAGMA auto_vacuum = INCREMENTAL")
            connection.execute("PRAGMA journal_mode = WAL")
            return
        except sqlite3.OperationalError as error:
            if error_code(error) != "SQLITE_BUSY" or time.monotonic() > deadline:
                raise
            time.sleep(0.01)


def _postgresql(url: sa.URL) -> sa.Engine:
    try:
        engine = sa.create_engine(
            url,
            hide_parameters=True,
            pool_pre_ping=True,
            isolation_level="READ COMMITTED",
            # A prepared statement belongs to a session, and PgBouncer may give each transaction another.
            connect_args={"prepare_threshold": None},
        )
    except ImportError:
        raise InputError("a PostgreSQL library needs its driver: pip install 'psycopg[binary]'") from None

    @sa.event.listens_for(engine, "begin")
    def bound_waiting(connection: sa.Connection) -> None:
        connection.exec_driver_sql(f"SET LOCAL lock_timeout = '{LOCK_TIMEOUT_SECONDS}s'")

    return engine
