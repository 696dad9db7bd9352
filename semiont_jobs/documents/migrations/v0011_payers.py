"""Who paid for each kept answer."""

import sqlalchemy as sa
from alembic import op

revision = "0011"
down_revision = "0010"


def upgrade() -> None:
    op.add_column("answers", sa.Column("tenant", sa.Text))
    op.add_column("answers", sa.Column("user_id", sa.Text))
