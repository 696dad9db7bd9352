"""The versions of each project's trained models."""

import sqlalchemy as sa
from alembic import op

from semiont_jobs.documents.tables import project_column

revision = "0016"
down_revision = "0015"


def upgrade() -> None:
    op.create_table(
        "trained_models",
        project_column(primary_key=True),
        sa.Column("name", sa.Text, primary_key=True),
        sa.Column("version", sa.Integer, primary_key=True),
        sa.Column("created", sa.DateTime(timezone=True)),
        sa.Column("maker", sa.Text),
        sa.Column("stamp", sa.Text),
        sa.Column("digest", sa.Text),
        sa.Column("result", sa.JSON(none_as_null=True)),
        sa.Column("texts", sa.JSON(none_as_null=True)),
        sa.Column("data", sa.LargeBinary),
    )
