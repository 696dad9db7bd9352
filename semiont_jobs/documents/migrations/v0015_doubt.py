"""How unsure the model was of each current result. Earlier results have no confidences."""

import sqlalchemy as sa
from alembic import op

revision = "0015"
down_revision = "0014"


def upgrade() -> None:
    op.add_column("results", sa.Column("rated", sa.Integer))
    op.add_column("results", sa.Column("doubt", sa.Float))
