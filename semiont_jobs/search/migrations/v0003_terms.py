"""A keyword index of stems with their positions, rebuilt from the chunks' texts. The vectors stay."""

import sqlalchemy as sa
from alembic import op

from semiont_jobs.documents.tables import SERIAL, resource_column
from semiont_jobs.search.terms import Passage, as_tsvector, term_rows

revision = "0003"
down_revision = "0002"

BATCH = 32


def upgrade() -> None:
    is_sqlite = op.get_bind().dialect.name == "sqlite"
    terms = op.create_table(
        "chunk_terms",
        sa.Column("chunk_id", SERIAL, sa.ForeignKey("chunks.id", ondelete="CASCADE"), primary_key=True),
        sa.Column("language", sa.Text, nullable=False),
        sa.Column("length", sa.Integer, nullable=False),
        sa.Column("draw", sa.Integer, nullable=False, index=True),
        sa.Column("words", sa.Text, nullable=False),
    )
    op.create_table(
        "term_counts",
        resource_column(primary_key=True),
        sa.Column("language", sa.Text, primary_key=True),
        sa.Column("chunks", sa.Integer, nullable=False),
        sa.Column("terms", sa.BigInteger, nullable=False),
    )
    if is_sqlite:
        op.execute("DROP TRIGGER chunk_words_gone")
        op.execute("DROP TABLE chunk_words")
        op.execute(
            "CREATE VIRTUAL TABLE chunk_words USING fts5(words, content='chunk_terms', "
            "content_rowid='chunk_id', columnsize=0, tokenize='ascii')"
        )
        op.execute(
            "CREATE TRIGGER chunk_words_gone AFTER DELETE ON chunk_terms BEGIN INSERT INTO chunk_words "
            "(chunk_words, rowid, words) VALUES ('delete', old.chunk_id, old.words); END"
        )
    else:
        op.execute("TRUNCATE chunk_words")
    _rebuild(terms, is_sqlite)
    op.execute(
        "INSERT INTO term_counts (resource_id, language, chunks, terms) SELECT resource_id, language, "
        "count(*), sum(length) FROM chunks JOIN chunk_terms ON chunk_id = id GROUP BY resource_id, language"
    )


def _rebuild(terms: sa.Table, is_sqlite: bool) -> None:
    connection = op.get_bind()
    following = sa.text(
        "SELECT id, own_start, text, own_end - span_start FROM chunks JOIN chunk_texts ON chunk_id = id "
        f"WHERE resource_id = :resource AND own_start > :start ORDER BY own_start LIMIT {BATCH}"
    )
    value = ":words" if is_sqlite else "CAST(:words AS tsvector)"
    for resource in connection.scalars(sa.text("SELECT DISTINCT resource_id FROM chunks")).all():
        start = -1
        while chunks := connection.execute(following, {"resource": resource, "start": start}).all():
            passages = [
                Passage(at, bytes(text).decode(errors="surrogatepass"), end) for _, at, text, end in chunks
            ]
            rows = [
                row | {"chunk_id": chunk.id}
                for chunk, row in zip(chunks, term_rows(resource, passages), strict=True)
            ]
            connection.execute(terms.insert(), rows)
            connection.execute(
                sa.text(f"INSERT INTO chunk_words (rowid, words) VALUES (:chunk_id, {value})"),
                rows if is_sqlite else [row | {"words": as_tsvector(row["words"])} for row in rows],
            )
            start = chunks[-1].own_start
