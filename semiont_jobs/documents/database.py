"""Connections that open on first use, and are safe across threads and forks."""

import os
import threading
import weakref
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager

import sqlalchemy as sa

from semiont_jobs.documents import engines, schema, tables
from semiont_jobs.documents.errors import translated
from semiont_jobs.documents.rows import Row
from semiont_jobs.private import close_home

TURN_SECONDS = 0.1
"""How long a process's writers queue among themselves, since SQLite waits for its lock by sleeping."""


class Database:
    def __init__(self, address: str | None) -> None:
        self._address = address
        self._url: sa.URL | None = None
        self._engine: sa.Engine | None = None
        self._opening = threading.Lock()
        self._turn = threading.Lock()
        self._shared = threading.local()

    @contextmanager
    def reading(self) -> Iterator[sa.Connection]:
        url = self._resolve_url()
        with _fork_gate.held(self), translated(url), self._open(url).connect() as connection:
            yield connection

    @contextmanager
    def writing(self) -> Iterator[sa.Connection]:
        """Give a connection in a transaction, which is durable when the block ends."""
        if shared := getattr(self._shared, "connection", None):
            yield shared
            return
        with self.reading() as connection, ExitStack() as stack:
            if connection.dialect.name == "sqlite":
                if self._turn.acquire(timeout=TURN_SECONDS):
                    stack.callback(self._turn.release)
                # A transaction that begins by reading cannot wait for the write lock later.
                connection.exec_driver_sql("BEGIN IMMEDIATE")
            yield connection
            connection.commit()

    @contextmanager
    def together(self) -> Iterator[None]:
        """Make one transaction of all of this thread's `writing` within the block."""
        with self.writing() as self._shared.connection:
            try:
                yield
            finally:
                self._shared.connection = None

    @property
    def is_together(self) -> bool:
        return getattr(self._shared, "connection", None) is not None

    def rows(self, query: sa.Executable, **parameters: object) -> Sequence[Row]:
        """Run one query, and return all its rows."""
        with self.reading() as connection:
            return connection.execute(query, parameters).all()

    def exists(self) -> bool:
        """Return whether there is a library at the address. Any other call makes one."""
        url = self._resolve_url()
        if self._engine or url.get_backend_name() == "sqlite":
            return bool(self._engine) or os.path.lexists(str(url.database))
        with translated(url), ExitStack() as stack:
            stack.callback((engine := engines.create_engine(url)).dispose)
            return sa.inspect(engine).has_table(schema.VERSION_TABLE)

    def ping(self) -> None:
        self.rows(sa.select(tables.projects.c.name).limit(1))

    def prove_write(self) -> None:
        # A write that is rolled back would never reach the disk. No real project has a blank name.
        with self.writing() as connection:
            connection.execute(tables.projects.insert().values(name="", created=sa.func.now()))
            connection.execute(tables.projects.delete().where(tables.projects.c.name == ""))

    def migrate(self) -> None:
        url = self._resolve_url()
        with translated(url):
            engine = engines.create_engine(url)
            try:
                schema.upgrade(engine)
            finally:
                engine.dispose()

    def close(self) -> None:
        if self._engine is not None:
            self._engine.dispose()

    def _resolve_url(self) -> sa.URL:
        if self._url is None:
            address = self._address
            if address is None:
                from semiont_jobs.settings import load_settings

                address = (settings := load_settings()).library_url
                close_home(settings.home)
            self._url = engines.parse_url(address)
        return self._url

    def _open(self, url: sa.URL) -> sa.Engine:
        if self._engine is None:
            # Threads wait for a dead server side by side, rather than each in its turn.
            engine = engines.create_engine(url)
            try:
                schema.prepare(engine)
                with self._opening:
                    if self._engine is None:
                        self._engine = engine
                        # Left to the garbage collector, a dropped library's connections could cross a fork.
                        weakref.finalize(self, engine.dispose)
            finally:
                if self._engine is not engine:
                    engine.dispose()
        return self._engine


class _ForkGate:
    """Makes a fork wait for running statements, and closes every connection before it.

    New connections in the child would not be enough. SQLite tracks its file locks in memory, so the
    child would believe it held its parent's, and lose its commits when the parent closed the file.
    """

    def __init__(self) -> None:
        self._databases: weakref.WeakSet[Database] = weakref.WeakSet()
        self.reset()

    def reset(self) -> None:
        self._entrance = threading.RLock()
        self._changed = threading.Condition()
        self._inside = 0

    @contextmanager
    def held(self, database: Database) -> Iterator[None]:
        with self._entrance, self._changed:
            self._databases.add(database)
            self._inside += 1
        try:
            yield
        finally:
            with self._changed:
                self._inside -= 1
                self._changed.notify_all()

    def shut(self) -> None:
        self._entrance.acquire()
        with self._changed:
            self._changed.wait_for(lambda: self._inside == 0)
        for database in self._databases:
            database.close()

    def reopen(self) -> None:
        self._entrance.release()


_fork_gate = _ForkGate()
os.register_at_fork(
    before=_fork_gate.shut, after_in_parent=_fork_gate.reopen, after_in_child=_fork_gate.reset
)
