"""What the table needs to know of each field that was asked for."""

import sqlalchemy as sa
from alembic import op

revision = "0014"
down_revision = "0013"


def upgrade() -> None:
    op.add_column("results", sa.Column("field", sa.JSON(none_as_null=True)))
