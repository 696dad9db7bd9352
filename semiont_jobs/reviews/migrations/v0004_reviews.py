"""Reviews, and what each export held."""

import sqlalchemy as sa
from alembic import op

revision = "0004"
down_revision = "0003"

SERIAL = sa.BigInteger().with_variant(sa.Integer(), "sqlite")


def upgrade() -> None:
    op.create_table(
        "reviews",
        sa.Column("serial", SERIAL, nullable=False),
        sa.Column("id", sa.Text, nullable=False),
        sa.Column("project", sa.LargeBinary, nullable=False),
        sa.Column("resource_id", sa.Text),
        sa.Column("action", sa.Text, nullable=False),
        sa.Column("part_of", sa.Text),
        sa.Column("is_undone", sa.Boolean, nullable=False),
        sa.Column("review", sa.JSON, nullable=False),
        sa.PrimaryKeyConstraint("serial", name="pk_reviews"),
        sa.UniqueConstraint("id", name="uq_reviews_id"),
        sa.ForeignKeyConstraint(["project"], ["projects.name"], "fk_reviews_project"),
        sa.ForeignKeyConstraint(
            ["resource_id"], ["resources.id"], "fk_reviews_resource_id", ondelete="CASCADE"
        ),
    )
    for column in "project", "resource_id", "part_of":
        op.create_index(f"ix_reviews_{column}", "reviews", [column])
    op.create_table(
        "exports",
        sa.Column("id", sa.Text, nullable=False),
        sa.Column("resource_id", sa.Text, nullable=False),
        sa.Column("held", sa.JSON, nullable=False),
        sa.PrimaryKeyConstraint("id", name="pk_exports"),
        sa.ForeignKeyConstraint(
            ["resource_id"], ["resources.id"], "fk_exports_resource_id", ondelete="CASCADE"
        ),
    )
    op.create_index("ix_exports_resource_id", "exports", ["resource_id"])
