"""The files and parts that gave no document when their folder, file or container was last read."""

from collections.abc import Collection, Sequence

import sqlalchemy as sa

from semiont_jobs.documents import tables
from semiont_jobs.documents.database import Database
from semiont_jobs.documents.projects import open_project
from semiont_jobs.documents.rows import Row, digest, name_columns, rows_within
from semiont_jobs.readers.parts import Unread


def list_unread(connection: sa.Connection, project: str) -> list[Unread]:
    query = sa.select(tables.unread).filter_by(project=project).order_by("arrival")
    return [*map(_unread, connection.execute(query))]


def replace_unread(
    database: Database, project: str, sources: Collection[str], unread: Sequence[Unread]
) -> None:
    """Store what was not read within some folders and files, unless that is stored already."""
    table = tables.unread
    with database.reading() as connection:
        stored = [
            row for one in sources for row in rows_within(connection, sa.select(table), table, project, one)
        ]
    if {*map(_unread, stored)} == {*unread}:
        return
    with database.writing() as connection:
        open_project(connection, project, may_revive=True)
        for one in sources:
            if rows := rows_within(connection, sa.select(table), table, project, one):
                deletion = table.delete().filter_by(arrival=sa.bindparam("which"))
                connection.execute(deletion, [{"which": row.arrival} for row in rows])
        if unread:
            facts = [name_columns(one.name) | {"reason": one.reason, "code": one.code} for one in unread]
            connection.execute(table.insert().values(project=project), facts)


def id_of(unread: Unread) -> str:
    """Return an id for a note, which does not tell where the file is on the server."""
    return f"unread-{digest(unread.name, unread.reason)}"


def dismiss_unread(database: Database, project: str, unread_id: str) -> bool:
    """Delete the note with this id, and return whether there was one."""
    with database.writing() as connection:
        rows = connection.execute(sa.select(tables.unread).filter_by(project=project)).all()
        own = [row.arrival for row in rows if id_of(_unread(row)) == unread_id]
        return bool(
            connection.execute(tables.unread.delete().where(tables.unread.c.arrival.in_(own))).rowcount
        )


def _unread(row: Row) -> Unread:
    return Unread(row.name, row.reason, code=row.code)
