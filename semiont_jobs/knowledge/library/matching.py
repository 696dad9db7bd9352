"""Finding chunks by their words and by their vectors: all that differs between SQLite and PostgreSQL."""

import unicodedata
from collections.abc import Collection, Mapping, Sequence
from typing import Any

import regex
import sqlalchemy as sa

from semiont_jobs.errors import InputError
from semiont_jobs.knowledge.library import tables
from semiont_jobs.knowledge.port import Chunk

SCAN_ROWS = 2000
LONGEST_TERM = 60

_UNSPACED = r"[\p{Han}\p{Hiragana}\p{Katakana}\p{Hangul}\p{Line_Break=SA}]"
# Scripts without spaces give each character, and each pair of them.
_TERM = regex.compile(
    rf"(?=({_UNSPACED}{{2}}))?({_UNSPACED})|([[\p{{L}}\p{{M}}\p{{N}}]--{_UNSPACED}]+)", regex.V1
)
_ACCENTS = regex.compile(r"[\u0300-\u036f]")
_SEARCHED = """
    JOIN resources ON resources.id = chunks.resource_id
    WHERE resources.project = :project AND resources.is_searched AND resources.withheld IS NULL
"""


def terms_of(text: str) -> list[str]:
    """Letters and digits only, so that nothing in a query can be an operator. Both databases get the same."""
    folded = unicodedata.normalize("NFC", _ACCENTS.sub("", unicodedata.normalize("NFKD", text.casefold())))
    return [*dict.fromkeys(term[:LONGEST_TERM] for terms in _TERM.findall(folded) for term in terms if term)]


def prepare(connection: sa.Connection) -> None:
    if _is_sqlite(connection) or connection.scalar(
        sa.text("SELECT 1 FROM pg_extension WHERE extname = 'vector'")
    ):
        return
    connection.execute(sa.text("SELECT pg_advisory_xact_lock(hashtext('semiont_jobs.vector'))"))
    try:
        connection.execute(sa.text("CREATE EXTENSION IF NOT EXISTS vector"))
    except sa.exc.DBAPIError:
        raise InputError(
            "search on PostgreSQL needs pgvector. Install it, and as a superuser run: CREATE EXTENSION vector"
        ) from None


def store(connection: sa.Connection, chunks: Mapping[int, Chunk]) -> None:
    if not chunks:
        return
    is_sqlite, units = _is_sqlite(connection), {number: _unit(one.vector) for number, one in chunks.items()}
    connection.execute(
        tables.chunk_texts.insert(),
        [{"chunk_id": number, "text": one.text} for number, one in chunks.items()],
    )
    connection.execute(
        tables.chunk_vectors.insert(),
        [
            {"chunk_id": number, "vector": unit.tobytes() if is_sqlite else unit.tolist()}
            for number, unit in units.items()
        ],
    )
    words = ":words" if is_sqlite else "array_to_tsvector(string_to_array(:words, ' '))"
    connection.execute(
        sa.text(f"INSERT INTO chunk_words (rowid, words) VALUES (:id, {words})"),
        [{"id": number, "words": " ".join(terms_of(one.text))} for number, one in chunks.items()],
    )


def count(connection: sa.Connection, project: str) -> int:
    return int(connection.scalar(_statement(f"SELECT count(*) FROM chunks {_SEARCHED}", project)))


def holding(connection: sa.Connection, project: str, term: str, most: int) -> list[int]:
    """The chunks that have the term."""
    match, quoted = (
        ("chunk_words MATCH :term", f'"{term}"')
        if _is_sqlite(connection)
        else ("words @@ CAST(:term AS tsquery)", f"'{term}'")
    )
    # Unlike JOIN, CROSS JOIN keeps SQLite from starting at the project's chunks.
    join = "CROSS JOIN" if _is_sqlite(connection) else "JOIN"
    query = (
        f"SELECT chunks.id FROM chunk_words {join} chunks ON chunks.id = chunk_words.rowid {_SEARCHED} AND "
        f"{match} LIMIT :most"
    )
    return [*connection.scalars(_statement(query, project), {"term": quoted, "most": most})]


def nearness(
    connection: sa.Connection, project: str, vector: Sequence[float], most: int, also: Collection[int]
) -> dict[int, float]:
    """The cosines of the nearest chunks, and of the ones in `also`. Every vector is compared."""
    import numpy as np

    unit, rows = _unit(vector), f"FROM chunks JOIN chunk_vectors ON chunk_id = chunks.id {_SEARCHED}"
    first = connection.scalar(_statement(f"SELECT vector {rows} LIMIT 1", project))
    if first is not None and len(first) != (unit.nbytes if _is_sqlite(connection) else len(unit)):
        raise InputError(
            "the embedder's vectors are not of the index's size. Run: semiont-jobs reindex --fresh"
        )
    if not _is_sqlite(connection):
        cosines = f"SELECT chunks.id, -(CAST(vector AS vector) <#> CAST(:unit AS vector)) AS cosine {rows}"
        query = (
            f"({cosines} ORDER BY cosine DESC, chunks.id LIMIT :most) UNION ({cosines} AND chunks.id = "
            "ANY(:also))"
        )
        found = connection.execute(
            _statement(query, project), {"unit": str(unit.tolist()), "most": most, "also": [*also]}
        )
        return {row.id: row.cosine for row in found}
    nearest: dict[int, float] = {}
    for batch in connection.execute(_statement(f"SELECT chunks.id, vector {rows}", project)).partitions(
        SCAN_ROWS
    ):
        ids, blobs = zip(*batch, strict=True)
        scores = np.einsum("ij,j->i", np.frombuffer(b"".join(blobs), "<f4").reshape(len(ids), -1), unit)
        wanted = [*np.argsort(-scores, kind="stable")[:most], *np.flatnonzero(np.isin(ids, [*also]))]
        nearest |= {ids[at]: float(scores[at]) for at in wanted}
    return nearest


def _unit(vector: Sequence[float]) -> Any:
    import numpy as np

    array = np.nan_to_num(np.asarray(vector, "<f4"))
    return array / (np.linalg.norm(array) or 1)


def _statement(query: str, project: str) -> sa.TextClause:
    return sa.text(query).bindparams(sa.bindparam("project", project, tables.WholeText))


def _is_sqlite(connection: sa.Connection) -> bool:
    return connection.dialect.name == "sqlite"
