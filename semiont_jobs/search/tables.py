"""The tables of the search index."""

import itertools

import sqlalchemy as sa

from semiont_jobs.documents.database import Database
from semiont_jobs.documents.rows import update_project
from semiont_jobs.documents.tables import SERIAL, WholeText, metadata, resource_column

MERGED_AT_ONCE = 500

chunks = sa.Table(
    "chunks",
    metadata,
    sa.Column("id", SERIAL, primary_key=True),
    resource_column(nullable=False),
    sa.Column("own_start", sa.Integer, nullable=False),
    sa.Column("own_end", sa.Integer, nullable=False),
    sa.Column("span_start", sa.Integer, nullable=False),
    sa.Column("span_end", sa.Integer, nullable=False),
    sa.Column("page", sa.Integer),
    sa.UniqueConstraint("resource_id", "own_start", "own_end"),
)

# Apart from `chunks`, so that a scan reads only what it needs. The migration also makes `chunk_words`,
# the keyword index, which each database defines in its own way.
chunk_texts = sa.Table(
    "chunk_texts",
    metadata,
    sa.Column("chunk_id", SERIAL, sa.ForeignKey("chunks.id", ondelete="CASCADE"), primary_key=True),
    sa.Column("text", WholeText, nullable=False),
)

chunk_terms = sa.Table(
    "chunk_terms",
    metadata,
    sa.Column("chunk_id", SERIAL, sa.ForeignKey("chunks.id", ondelete="CASCADE"), primary_key=True),
    # Empty where the text is too short to tell.
    sa.Column("language", sa.Text, nullable=False),
    sa.Column("length", sa.Integer, nullable=False),
    # As good as random, but the same in every database, for taking a sample of a project's chunks.
    sa.Column("draw", sa.Integer, nullable=False, index=True),
    # The terms in order, which `chunk_words` indexes.
    sa.Column("words", sa.Text, nullable=False),
)

# The sums of a resource's `chunk_terms`, written when it becomes ready.
term_counts = sa.Table(
    "term_counts",
    metadata,
    resource_column(primary_key=True),
    sa.Column("language", sa.Text, primary_key=True),
    sa.Column("chunks", sa.Integer, nullable=False),
    sa.Column("terms", sa.BigInteger, nullable=False),
)

chunk_vectors = sa.Table(
    "chunk_vectors",
    metadata,
    sa.Column("chunk_id", SERIAL, sa.ForeignKey("chunks.id", ondelete="CASCADE"), primary_key=True),
    # Of length 1. Not of pgvector's own type, so that only a library that is searched needs the extension.
    sa.Column("vector", sa.LargeBinary().with_variant(sa.ARRAY(sa.REAL), "postgresql"), nullable=False),
)


def erase_project(connection: sa.Connection, project: str) -> None:
    """Delete what is left of a project's index once its resources are gone."""
    update_project(connection, project, embedder=None)


def forget_words(database: Database) -> None:
    """Merge SQLite's keyword index, which keeps deleted rows' words until then, a few pages at a time."""
    # A negative number begins a merge of all segments, and a positive one goes on with it.
    for pages in itertools.chain([-MERGED_AT_ONCE], itertools.repeat(MERGED_AT_ONCE)):
        with database.writing() as connection:
            if connection.dialect.name != "sqlite":
                return
            before = connection.scalar(changes := sa.text("SELECT total_changes()"))
            connection.exec_driver_sql(
                f"INSERT INTO chunk_words (chunk_words, rank) VALUES ('merge', {pages})"
            )
            if connection.scalar(changes) - before < 2:
                return
