"""The search index: chunks, with their texts, vectors and words."""

import sqlalchemy as sa
from alembic import op

from semiont_jobs.documents.tables import SERIAL, resource_column

revision = "0001"
down_revision = "0000"


def upgrade() -> None:
    op.create_table(
        "chunks",
        sa.Column("id", SERIAL, primary_key=True),
        resource_column(nullable=False),
        sa.Column("own_start", sa.Integer, nullable=False),
        sa.Column("own_end", sa.Integer, nullable=False),
        sa.Column("span_start", sa.Integer, nullable=False),
        sa.Column("span_end", sa.Integer, nullable=False),
        sa.Column("page", sa.Integer),
        sa.UniqueConstraint("resource_id", "own_start", "own_end"),
    )
    vector = sa.LargeBinary().with_variant(sa.ARRAY(sa.REAL), "postgresql")
    for table, column, kind in (
        ("chunk_texts", "text", sa.LargeBinary()),
        ("chunk_vectors", "vector", vector),
    ):
        op.create_table(
            table,
            sa.Column("chunk_id", SERIAL, sa.ForeignKey("chunks.id", ondelete="CASCADE"), primary_key=True),
            sa.Column(column, kind, nullable=False),
        )
    if op.get_bind().dialect.name == "sqlite":
        op.execute("CREATE VIRTUAL TABLE chunk_words USING fts5(words, detail=none, tokenize='ascii')")
        op.execute(
            "CREATE TRIGGER chunk_words_gone AFTER DELETE ON chunks BEGIN DELETE FROM chunk_words "
            "WHERE rowid = old.id; END"
        )
    else:
        op.execute(
            "CREATE TABLE chunk_words (rowid bigint PRIMARY KEY REFERENCES chunks ON DELETE CASCADE, "
            "words tsvector NOT NULL)"
        )
        op.execute("CREATE INDEX ix_chunk_words ON chunk_words USING gin (words)")
