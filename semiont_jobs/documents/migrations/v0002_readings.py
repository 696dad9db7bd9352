"""How each resource is read, what its reader noted, and the pages of an unfinished OCR."""

import sqlalchemy as sa
from alembic import op

revision = "0002"
down_revision = "0001"


def upgrade() -> None:
    op.add_column("parsed", sa.Column("details", sa.JSON))
    op.create_table(
        "readings",
        sa.Column("resource_id", sa.Text, nullable=False),
        sa.Column("details", sa.JSON, nullable=False),
        sa.Column("stands_for", sa.Text),
        sa.PrimaryKeyConstraint("resource_id", name="pk_readings"),
        sa.UniqueConstraint("stands_for", name="uq_readings_stands_for"),
        sa.ForeignKeyConstraint(
            ["resource_id"], ["resources.id"], "fk_readings_resource_id", ondelete="CASCADE"
        ),
    )
    op.create_table(
        "ocr_pages",
        sa.Column("resource_id", sa.Text, nullable=False),
        sa.Column("options", sa.Text, nullable=False),
        sa.Column("page", sa.Integer, nullable=False),
        sa.Column("result", sa.LargeBinary, nullable=False),
        sa.PrimaryKeyConstraint("resource_id", "options", "page", name="pk_ocr_pages"),
        sa.ForeignKeyConstraint(
            ["resource_id"], ["resources.id"], "fk_ocr_pages_resource_id", ondelete="CASCADE"
        ),
    )
