"""Reviews, and what each export held."""

import sqlalchemy as sa
from alembic import op

from semiont_jobs.documents.tables import SERIAL, project_column, resource_column

revision = "0004"
down_revision = "0003"


def upgrade() -> None:
    op.create_table(
        "reviews",
        sa.Column("serial", SERIAL, primary_key=True),
        sa.Column("id", sa.Text, nullable=False, unique=True),
        project_column(nullable=False, index=True),
        resource_column(index=True),
        sa.Column("action", sa.Text, nullable=False),
        sa.Column("part_of", sa.Text, index=True),
        sa.Column("is_undone", sa.Boolean, nullable=False),
        sa.Column("review", sa.JSON, nullable=False),
    )
    op.create_table(
        "exports",
        sa.Column("id", sa.Text, primary_key=True),
        resource_column(nullable=False, index=True),
        sa.Column("held", sa.JSON, nullable=False),
    )
