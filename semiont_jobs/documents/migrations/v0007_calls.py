"""The calls of jobs that asked to keep them."""

import sqlalchemy as sa
from alembic import op

revision = "0007"
down_revision = "0006"


def upgrade() -> None:
    op.create_table(
        "kept_calls",
        sa.Column("arrival", sa.BigInteger().with_variant(sa.Integer(), "sqlite"), nullable=False),
        sa.Column("job_id", sa.Text, nullable=False),
        sa.Column("resource_id", sa.Text),
        sa.Column("project", sa.LargeBinary),
        sa.Column("call", sa.JSON, nullable=False),
        sa.PrimaryKeyConstraint("arrival", name="pk_kept_calls"),
        sa.ForeignKeyConstraint(
            ["resource_id"], ["resources.id"], "fk_kept_calls_resource_id", ondelete="CASCADE"
        ),
        sa.ForeignKeyConstraint(["project"], ["projects.name"], "fk_kept_calls_project"),
    )
    op.create_index("ix_kept_calls_job_id", "kept_calls", ["job_id"])
    op.create_index("ix_kept_calls_resource_id", "kept_calls", ["resource_id"])
