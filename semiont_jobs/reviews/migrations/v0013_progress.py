"""How far each document's review has come. It is worked out when it is first asked for."""

import sqlalchemy as sa
from alembic import op

from semiont_jobs.documents.tables import resource_column

revision = "0013"
down_revision = "0012"


def upgrade() -> None:
    op.create_table(
        "review_progress",
        resource_column(primary_key=True),
        sa.Column("stamp", sa.Text, nullable=False),
        sa.Column("progress", sa.JSON, nullable=False),
    )
