"""The calls of jobs that asked to keep them, the packs of annotations, and each token's first use."""

import sqlalchemy as sa
from alembic import op

from semiont_jobs.documents.tables import SERIAL, UtcTime, project_column, resource_column

revision = "0007"
down_revision = "0006"


def upgrade() -> None:
    op.add_column("tokens", sa.Column("first_used", UtcTime))
    op.create_table(
        "kept_calls",
        sa.Column("arrival", SERIAL, primary_key=True),
        sa.Column("job_id", sa.Text, nullable=False, index=True),
        resource_column(index=True),
        project_column(),
        sa.Column("call", sa.JSON, nullable=False),
    )
    op.create_table(
        "annotation_packs",
        resource_column(primary_key=True),
        sa.Column("id", sa.Text, primary_key=True),
        sa.Column("data", sa.LargeBinary, nullable=False),
    )
