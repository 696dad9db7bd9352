"""How each resource is read, what its reader noted, and the pages of an unfinished OCR."""

import sqlalchemy as sa
from alembic import op

from semiont_jobs.documents.tables import resource_column

revision = "0002"
down_revision = "0001"


def upgrade() -> None:
    op.add_column("parsed", sa.Column("details", sa.JSON))
    op.create_table(
        "readings",
        resource_column(primary_key=True),
        sa.Column("details", sa.JSON, nullable=False),
        sa.Column("stands_for", sa.Text, unique=True),
    )
    op.create_table(
        "ocr_pages",
        resource_column(primary_key=True),
        sa.Column("options", sa.Text, primary_key=True),
        sa.Column("page", sa.Integer, primary_key=True),
        sa.Column("result", sa.LargeBinary, nullable=False),
    )
