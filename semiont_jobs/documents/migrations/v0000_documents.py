"""Projects, resources and their contents, annotations, kept answers, and job events.

This is the first half of the released revision 0001. No database stays at 0000: an upgrade is all or none.
"""

import sqlalchemy as sa
from alembic import op

from semiont_jobs.documents.tables import SERIAL, project_column, resource_column

revision = "0000"
down_revision = None


def upgrade() -> None:
    op.create_table(
        "projects",
        sa.Column("name", sa.LargeBinary, primary_key=True),
        sa.Column("created", sa.DateTime(timezone=True), nullable=False),
        sa.Column("embedder", sa.Text),
        sa.Column("expires_at", sa.DateTime(timezone=True)),
        sa.Column("extends_by", sa.Float),
        sa.Column("purge_began", sa.DateTime(timezone=True)),
        sa.Column("purge_ended", sa.DateTime(timezone=True)),
    )
    op.create_table(
        "resources",
        sa.Column("id", sa.Text, primary_key=True),
        project_column(nullable=False),
        sa.Column("name", sa.LargeBinary, nullable=False),
        sa.Column("name_digest", sa.Text, nullable=False),
        sa.Column("media_type", sa.Text, nullable=False),
        sa.Column("size", sa.BigInteger, nullable=False),
        sa.Column("created", sa.DateTime(timezone=True), nullable=False),
        sa.Column("superseded_by", sa.Text),
        sa.Column("stage", sa.Text, nullable=False, server_default="Uploaded"),
        sa.Column("last_error", sa.Text),
        sa.Column("withheld", sa.Text),
        sa.Column("is_searched", sa.Boolean, nullable=False, server_default=sa.false()),
    )
    op.create_index("ix_resources_project", "resources", ["project", "name_digest"])
    op.create_table(
        "contents",
        resource_column(primary_key=True),
        sa.Column("data", sa.LargeBinary, nullable=False),
    )
    op.create_table(
        "parsed",
        resource_column(primary_key=True),
        sa.Column("text", sa.LargeBinary, nullable=False),
        sa.Column("layout", sa.LargeBinary),
    )
    op.create_table(
        "annotations",
        sa.Column("arrival", SERIAL, primary_key=True),
        resource_column(nullable=False),
        sa.Column("job_id", sa.Text, nullable=False),
        sa.Column("id", sa.Text, nullable=False),
        sa.Column("span_start", sa.Integer, nullable=False),
        sa.Column("span_end", sa.Integer, nullable=False),
        sa.Column("annotation", sa.JSON, nullable=False),
        sa.UniqueConstraint("resource_id", "job_id", "id"),
    )
    op.create_table(
        "job_events",
        sa.Column("arrival", SERIAL, primary_key=True),
        sa.Column("id", sa.Text, nullable=False, unique=True),
        sa.Column("job_id", sa.Text, nullable=False, index=True),
        sa.Column("resource_id", sa.Text, index=True),
        sa.Column("name", sa.Text, nullable=False),
        sa.Column("event", sa.JSON, nullable=False),
    )
    op.create_table(
        "answers",
        sa.Column("id", SERIAL, primary_key=True),
        resource_column(nullable=False, index=True),
        sa.Column("question", sa.Text, nullable=False),
        sa.Column("piece", sa.Text, nullable=False, index=True),
        sa.Column("answer", sa.Text, nullable=False),
        sa.Column("span_start", sa.Integer, nullable=False),
        sa.Column("span_end", sa.Integer, nullable=False),
        sa.Column("written", sa.BigInteger, nullable=False, index=True),
    )
