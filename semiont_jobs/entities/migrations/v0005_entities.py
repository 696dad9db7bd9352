"""Each document's grouped mentions, and each project's entities. Both can be made again."""

import sqlalchemy as sa
from alembic import op

from semiont_jobs.documents.tables import project_column, resource_column

revision = "0005"
down_revision = "0004"


def upgrade() -> None:
    op.create_table(
        "mention_lists",
        resource_column(primary_key=True),
        sa.Column("stamp", sa.Text, nullable=False),
        sa.Column("mentions", sa.LargeBinary, nullable=False),
    )
    op.create_table(
        "entity_lists",
        project_column(primary_key=True),
        sa.Column("stamp", sa.Text, nullable=False),
        sa.Column("entities", sa.LargeBinary, nullable=False),
        sa.Column("members", sa.LargeBinary, nullable=False),
    )
