"""Brings a database to this release's revision, or says why it cannot.

A package with tables has their Alembic revisions in its folder `migrations`. Together they form one chain.
"""

import threading
from pathlib import Path

import sqlalchemy as sa

from semiont_jobs.documents import tables
from semiont_jobs.documents.errors import SchemaError
from semiont_jobs.errors import InputError

VERSION_TABLE = "semiont_jobs_version"
"""The table of the revision. It is not Alembic's default, which the host application may be using."""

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
    from alembic.migration import MigrationContext
    from alembic.operations import Operations
    from alembic.script import ScriptDirectory

    root = Path(__file__).parents[1]
    scripts = ScriptDirectory(str(root), version_locations=[*map(str, root.glob("*/migrations"))])
    with _migrating, engine.connect() as connection:
        # Out of the pool, so that no later transaction inherits the setting below.
        connection.detach()
        if engine.dialect.name == "sqlite":
            # Altering a table copies and drops it, and the drop would cascade.
            connection.exec_driver_sql("PRAGMA foreign_keys = OFF")
            connection.exec_driver_sql("BEGIN IMMEDIATE")
        else:
            connection.execute(sa.select(sa.func.pg_advisory_xact_lock(_ADVISORY_LOCK)))
        if (revision := _revision(connection)) is None:
            _refuse_foreign_tables(connection)
        # The metadata lends its names for constraints and indexes.
        options = {"version_table": VERSION_TABLE, "target_metadata": tables.metadata}
        context = MigrationContext.configure(connection, opts=options)
        with Operations.context(context):
            for script in reversed([*scripts.iterate_revisions(tables.REVISION, revision)]):
                script.module.upgrade()
        context.stamp(scripts, tables.REVISION)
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
    """Make a new library's migrations raise at any table of theirs that the database has already."""
    foreign = sa.inspect(connection).get_table_names()

    @sa.event.listens_for(connection, "before_execute")
    def refuse(_connection: sa.Connection, statement: object, *_parameters: object) -> None:
        if isinstance(statement, sa.schema.CreateTable) and statement.element.name in foreign:
            raise InputError(
                f"the library's database already has another program's table {statement.element.name!r}. "
                "Set SEMIONT_JOBS_KB to a database of its own."
            )
