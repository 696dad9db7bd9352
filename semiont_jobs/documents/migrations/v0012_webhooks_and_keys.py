"""Webhooks with their watches and notices, idempotency keys, and sign-ins."""

import sqlalchemy as sa
from alembic import op

revision = "0012"
down_revision = "0011"

_TIME = sa.DateTime(timezone=True)


def upgrade() -> None:
    op.create_table(
        "webhooks",
        _token("tokens.id", primary_key=True),
        sa.Column("url", sa.Text, nullable=False),
        sa.Column("secret", sa.Text, nullable=False),
    )
    op.create_table(
        "watches",
        sa.Column("job_id", sa.Text, primary_key=True),
        _token("webhooks.token_id", primary_key=True),
        sa.Column("heard", _TIME, nullable=False),
        sa.Column("is_owed", sa.Boolean, nullable=False, index=True),
    )
    op.create_table(
        "notices",
        sa.Column("id", sa.Text, primary_key=True),
        _token("webhooks.token_id", primary_key=False),
        sa.Column("payload", sa.JSON, nullable=False),
        sa.Column("tries", sa.Integer, nullable=False),
        sa.Column("due", _TIME),
        sa.Column("error", sa.Text),
        sa.Index(None, "token_id", "due"),
    )
    op.create_table(
        "sign_ins",
        sa.Column("digest", sa.Text, primary_key=True),
        _token("tokens.id", primary_key=False),
        sa.Column("expires", _TIME, nullable=False),
    )
    op.create_table(
        "request_keys",
        _token("tokens.id", primary_key=True),
        sa.Column("key", sa.Text, primary_key=True),
        sa.Column("request", sa.Text, nullable=False),
        sa.Column("id", sa.Text, nullable=False, unique=True),
        sa.Column("created", _TIME, nullable=False, index=True),
        sa.Column("held_until", _TIME, nullable=False),
        sa.Column("reply", sa.Text),
    )


def _token(target: str, *, primary_key: bool) -> sa.Column[str]:
    goes_with = sa.ForeignKey(target, ondelete="CASCADE")
    return sa.Column("token_id", sa.Text, goes_with, primary_key=primary_key, nullable=False)
