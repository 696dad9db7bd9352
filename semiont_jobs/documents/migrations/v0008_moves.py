"""What lets a document move, go missing and be known by its content; and the files that were not read."""

import sqlalchemy as sa
from alembic import op

from semiont_jobs.documents.rows import digest
from semiont_jobs.documents.tables import SERIAL, WholeText, project_column

revision = "0008"
down_revision = "0007"


def upgrade() -> None:
    for column in (
        sa.Column("digest", sa.Text, nullable=False, server_default=""),
        sa.Column("is_missing", sa.Boolean, nullable=False, server_default=sa.false()),
        sa.Column("name_start", WholeText),
        sa.Column("former_names", sa.JSON),
        sa.Column("opened_with", sa.Text),
        sa.Column("withheld_for", sa.Text),
    ):
        op.add_column("resources", column)
    _fill()
    op.create_index("ix_resources_digest", "resources", ["digest", "project", "withheld"])
    op.create_index("ix_resources_name_start", "resources", ["project", "name_start"])
    op.create_index("ix_resources_withheld_for", "resources", ["withheld_for"])
    op.create_table(
        "unread",
        sa.Column("arrival", SERIAL, primary_key=True),
        project_column(nullable=False),
        sa.Column("name", WholeText, nullable=False),
        sa.Column("name_start", WholeText, nullable=False),
        sa.Column("reason", WholeText, nullable=False),
        sa.Column("code", sa.Text),
        sa.Index(None, "project", "name_start"),
    )


def _fill() -> None:
    """Work out each resource's digest, with one file in memory at a time."""
    connection, names = op.get_bind(), (sa.column(name, WholeText) for name in ("name", "name_start"))
    resources = sa.table(
        "resources", *names, *map(sa.column, ("id", "name_digest", "media_type", "digest", "opened_with"))
    )
    data = sa.text("SELECT data FROM contents WHERE resource_id = :id")
    update = resources.update().where(resources.c.id == sa.bindparam("which"))
    for row in connection.execute(sa.select(resources)).all():
        own = digest(row.media_type, bytes(connection.scalar(data, {"id": row.id}) or b""))
        # A generated document was found in no file.
        opened_with = None if row.name_digest == digest(row.name) else ""
        values = {"digest": own, "name_start": row.name[:256], "opened_with": opened_with}
        connection.execute(update, {"which": row.id} | values)
    # A decrypted copy is known by the bytes that came. If those were not kept, the next adding tells.
    came = "FROM readings JOIN resources AS own ON own.id = stands_for WHERE resource_id = resources.id"
    op.execute(f"UPDATE resources SET digest = (SELECT own.digest {came}) WHERE EXISTS (SELECT 1 {came})")
