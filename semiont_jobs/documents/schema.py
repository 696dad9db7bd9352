"""Brings a database to this release's revision, or says why it cannot."""

import threading
from pathlib import Path

import sqlalchemy as sa

from semiont_jobs.documents import tables
from semiont_jobs.documents.errors import SchemaError
from semiont_jobs.errors import InputError

VERSION_TABLE = "semiont_jobs_version"
"""Not Alembic's default, which the host application may be using."""

_ADVISORY_LOCK = int.from_bytes(b"semiont")
# Alembic keeps the running migration in module globals.
_migrating = threading.Lock()


def prepare(engine: sa.Engine) -> None:
    with engine.connect() as connection:
        revision = _revision(connection)
    if revision == tables.REVISION:
        return
    if revision is not None and engine.dialect.name != "sqlite":
        # Other machines may still be running the older release against this server.
        raise SchemaError(
            f"the library has schema version {revision}, and this release needs {tables.REVISION}. "
            "Run `semiont-jobs migrate`, or run the release that made it."
        )
    upgrade(engine)


def upgrade(engine: sa.Engine) -> None:
    """Apply the missing migrations, all or none. Of several processes, one does it and the rest wait."""
    from alembic import command
    from alembic.config import Config

    config = Config()
    scripts = Path(__file__).with_name("migrations")
    config.set_main_option("script_location", str(scripts).replace("%", "%%"))
    with _migrating, engine.connect() as connection:
        # Out of the pool, so that no later transaction inherits the setting below.
        connection.detach()
        if engine.dialect.name == "sqlite":
            # Altering a table copies and drops it, and the drop would cascade.
            connection.exec_driver_sql("PRAGMA foreign_keys = OFF")
            connection.exec_driver_sql("BEGIN IMMEDIATE")
        else:
            connection.execute(sa.select(sa.func.pg_advisory_xact_lock(_ADVISORY_LOCK)))
        if _revision(connection) is None:
            _refuse_foreign_tables(connection)
        config.attributes["connection"] = connection
        command.upgrade(config, tables.REVISION)
        connection.commit()


def _revision(connection: sa.Connection) -> str | None:
    if not sa.inspect(connection).has_table(VERSION_TABLE):
        return None
    revision: str | None = connection.scalar(sa.text(f"SELECT version_num FROM {VERSION_TABLE}"))
    if revision is not None and revision > tables.REVISION:
        raise SchemaError(
            f"the library was written by a newer semiont-jobs (schema version {revision}; this release "
            f"reads {tables.REVISION}). Upgrade semiont-jobs."
        )
    return revision


def _refuse_foreign_tables(connection: sa.Connection) -> None:
    if taken := sorted(set(sa.inspect(connection).get_table_names()) & set(tables.metadata.tables)):
        raise InputError(
            f"the library's database already has another program's table {taken[0]!r}. "
            "Set SEMIONT_JOBS_KB to a database of its own."
        )
