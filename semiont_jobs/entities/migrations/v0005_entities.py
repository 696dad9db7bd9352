"""Each document's grouped mentions, and each project's entities. Both can be made again."""

import sqlalchemy as sa
from alembic import op

revision = "0005"
down_revision = "0004"


def upgrade() -> None:
    op.create_table(
        "mention_lists",
        sa.Column("resource_id", sa.Text, nullable=False),
        sa.Column("stamp", sa.Text, nullable=False),
        sa.Column("mentions", sa.LargeBinary, nullable=False),
        sa.PrimaryKeyConstraint("resource_id", name="pk_mention_lists"),
        sa.ForeignKeyConstraint(
            ["resource_id"], ["resources.id"], "fk_mention_lists_resource_id", ondelete="CASCADE"
        ),
    )
    op.create_table(
        "entity_lists",
        sa.Column("project", sa.LargeBinary, nullable=False),
        sa.Column("stamp", sa.Text, nullable=False),
        sa.Column("entities", sa.LargeBinary, nullable=False),
        sa.Column("members", sa.LargeBinary, nullable=False),
        sa.PrimaryKeyConstraint("project", name="pk_entity_lists"),
        sa.ForeignKeyConstraint(["project"], ["projects.name"], "fk_entity_lists_project"),
    )
