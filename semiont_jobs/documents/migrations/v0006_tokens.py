"""The tokens that open a project over HTTP."""

import sqlalchemy as sa
from alembic import op

from semiont_jobs.documents.tables import project_column

revision = "0006"
down_revision = "0005"


def upgrade() -> None:
    op.create_table(
        "tokens",
        sa.Column("id", sa.Text, primary_key=True),
        sa.Column("digest", sa.Text, nullable=False, unique=True),
        sa.Column("kind", sa.Text, nullable=False),
        project_column(nullable=False),
        sa.Column("user_name", sa.LargeBinary, nullable=False),
        sa.Column("max_cost", sa.Float),
        sa.Column("created", sa.DateTime(timezone=True), nullable=False),
        sa.Column("revoked", sa.DateTime(timezone=True)),
    )
