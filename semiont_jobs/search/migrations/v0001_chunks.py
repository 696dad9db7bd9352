"""The search index: chunks, with their texts, vectors and words."""

import sqlalchemy as sa
from alembic import op

revision = "0001"
down_revision = "0000"


def upgrade() -> None:
    serial = sa.BigInteger().with_variant(sa.Integer(), "sqlite")
    op.create_table(
        "chunks",
        sa.Column("id", serial, nullable=False),
        sa.Column("resource_id", sa.Text, nullable=False),
        *(
            sa.Column(name, sa.Integer, nullable=False)
            for name in ("own_start", "own_end", "span_start", "span_end")
        ),
        sa.Column("page", sa.Integer),
        sa.PrimaryKeyConstraint("id", name="pk_chunks"),
        sa.ForeignKeyConstraint(
            ["resource_id"], ["resources.id"], name="fk_chunks_resource_id", ondelete="CASCADE"
        ),
        sa.UniqueConstraint("resource_id", "own_start", "own_end", name="uq_chunks_resource_id"),
    )
    vector = sa.LargeBinary().with_variant(sa.ARRAY(sa.REAL), "postgresql")
    for table, column, kind in (
        ("chunk_texts", "text", sa.LargeBinary()),
        ("chunk_vectors", "vector", vector),
    ):
        op.create_table(
            table,
            sa.Column("chunk_id", serial, nullable=False),
            sa.Column(column, kind, nullable=False),
            sa.PrimaryKeyConstraint("chunk_id", name=f"pk_{table}"),
            sa.ForeignKeyConstraint(
                ["chunk_id"], ["chunks.id"], name=f"fk_{table}_chunk_id", ondelete="CASCADE"
            ),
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
