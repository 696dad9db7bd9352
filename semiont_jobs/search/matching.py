"""Finding chunks by their words and by their vectors: all that differs between SQLite and PostgreSQL."""

from collections.abc import Collection, Iterable, Sequence
from typing import TYPE_CHECKING, NamedTuple

import sqlalchemy as sa

from semiont_jobs.documents.rows import Row
from semiont_jobs.documents.tables import WholeText, resources
from semiont_jobs.errors import InputError
from semiont_jobs.knowledge.port import Chunk
from semiont_jobs.search import tables
from semiont_jobs.search.terms import as_tsvector
from semiont_jobs.wire import JsonObject

if TYPE_CHECKING:
    import numpy as np
    from numpy.typing import NDArray

SCAN_ROWS = 500
FIRST_ROWS = 1000
"""On PostgreSQL, so many chunks are tried in order before the index is: enough for common words."""

_IS_SEARCHED = (
    "resources.project = :project AND resources.is_searched AND resources.withheld IS NULL "
    "AND NOT resources.is_missing"
)
_SEARCHED = f"JOIN resources ON resources.id = chunks.resource_id WHERE {_IS_SEARCHED}"
_chunks, _terms = tables.chunks.c, tables.chunk_terms.c


class Candidate(NamedTuple):
    """A chunk, with all that a search reads of it."""

    id: int
    resource_id: str
    own_start: int
    own_end: int
    span_start: int
    span_end: int
    page: int | None
    name: str
    text: str
    language: str
    length: int
    words: str


_CANDIDATES = sa.select(
    tables.chunks,
    resources.c.name,
    tables.chunk_texts.c.text,
    _terms.language,
    _terms.length,
    _terms.words,
).select_from(tables.chunks.join(resources).join(tables.chunk_texts).join(tables.chunk_terms))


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


def store(connection: sa.Connection, chunks: Iterable[tuple[int, Chunk, JsonObject]]) -> None:
    """Store the texts, vectors and terms of new chunks. Each comes with its id and its row of terms."""
    is_sqlite, rows = _is_sqlite(connection), []
    for number, chunk, terms in chunks:
        unit, words = _unit(chunk.vector), terms["words"]
        vector, indexed = (unit.tobytes(), words) if is_sqlite else (unit.tolist(), as_tsvector(words))
        rows.append(terms | {"chunk_id": number, "text": chunk.text, "vector": vector, "indexed": indexed})
    for table in tables.chunk_texts, tables.chunk_vectors, tables.chunk_terms:
        connection.execute(table.insert(), [{one.name: row[one.name] for one in table.c} for row in rows])
    value = ":indexed" if is_sqlite else "CAST(:indexed AS tsvector)"
    connection.execute(sa.text(f"INSERT INTO chunk_words (rowid, words) VALUES (:chunk_id, {value})"), rows)


def store_counts(connection: sa.Connection, resource_id: str) -> None:
    counts = tables.term_counts
    connection.execute(counts.delete().where(counts.c.resource_id == resource_id))
    summed = (
        sa.select(_chunks.resource_id, _terms.language, sa.func.count(), sa.func.sum(_terms.length))
        .join_from(tables.chunks, tables.chunk_terms)
        .where(_chunks.resource_id == resource_id)
        .group_by(_chunks.resource_id, _terms.language)
    )
    connection.execute(counts.insert().from_select([*counts.c], summed))


def counts(connection: sa.Connection, project: str) -> Sequence[Row]:
    """Count the `chunks` and `terms` of each `language`. A project that is being purged has none."""
    query = (
        "SELECT language, sum(chunks) AS chunks, CAST(sum(terms) AS bigint) AS terms FROM term_counts "
        "JOIN resources ON resources.id = resource_id JOIN projects ON projects.name = resources.project "
        f"WHERE {_IS_SEARCHED} AND purge_began IS NULL GROUP BY language"
    )
    return connection.execute(_statement(query, project)).all()


def sample(connection: sa.Connection, project: str, below: int) -> Sequence[Row]:
    """Return the language and the terms of each chunk whose draw is below a number."""
    query = (
        f"SELECT language, words FROM chunk_terms {_then(connection)} chunks ON chunks.id = chunk_id "
        f"{_searched(connection)} AND draw < :below"
    )
    return connection.execute(_statement(query, project), {"below": below}).all()


def holding(connection: sa.Connection, project: str, terms: Iterable[str], as_prefix: bool) -> Sequence[Row]:
    """Return the id, resource and start of each chunk that has one of the terms."""
    query = f"SELECT chunks.id, chunks.resource_id, own_start {_matching(connection)}"
    match = _expression(connection, [[[term] for term in terms]], as_prefix)
    return connection.execute(_statement(query, project), {"match": match}).all()


def having(
    connection: sa.Connection,
    project: str,
    needs: Sequence[Sequence[Sequence[str]]],
    most: int,
    after: int = 0,
) -> list[int]:
    """Return the first chunks that meet every need. A need is met by any of its runs of terms."""
    values = {"match": _expression(connection, needs), "after": after, "most": most}

    def first(number: str, bound: str = "") -> list[int]:
        rows = f"{_matching(connection)} AND {number} > :after {bound}"
        query = f"SELECT {number} {rows} ORDER BY 1 LIMIT :most"
        return [*connection.scalars(_statement(query, project), values)]

    if _is_sqlite(connection):
        return first("chunk_words.rowid")
    found = first("chunk_words.rowid", f"AND chunk_words.rowid <= {after + FIRST_ROWS}")
    # The sum keeps PostgreSQL from walking through every chunk in order, in the hope of early matches.
    return found if len(found) == most else first("chunk_words.rowid + 0")


def read(connection: sa.Connection, ids: Collection[int]) -> list[Candidate]:
    rows = connection.execute(_CANDIDATES.where(_chunks.id.in_([*ids])))
    return sorted(Candidate(*row) for row in rows)


def following(connection: sa.Connection, chunk: Candidate) -> Candidate | None:
    later = _CANDIDATES.where(_chunks.resource_id == chunk.resource_id, _chunks.own_start >= chunk.own_end)
    row = connection.execute(later.order_by(_chunks.own_start).limit(1)).first()
    return Candidate(*row) if row else None


def nearness(
    connection: sa.Connection, project: str, vector: Sequence[float], most: int, also: Collection[int]
) -> dict[int, float]:
    """Return the cosines of the nearest chunks, and of the ones in `also`. Every vector is compared."""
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
    ids: list[int] = []
    scores = [np.zeros(0, "<f4")]
    with connection.execute(_statement(f"SELECT chunks.id, vector {rows}", project)) as result:
        # The driver's own rows: wrapping each would take a good part of the scan's time.
        while batch := result.cursor.fetchmany(SCAN_ROWS):
            numbers, blobs = zip(*batch, strict=True)
            ids += numbers
            scores.append(
                np.einsum("ij,j->i", np.frombuffer(b"".join(blobs), "<f4").reshape(len(blobs), -1), unit)
            )
    every, numbered = np.concatenate(scores), np.array(ids)
    near = (
        np.flatnonzero(every >= np.partition(every, -most)[-most]) if len(ids) > most else np.arange(len(ids))
    )
    best = near[np.lexsort((numbered[near], -every[near]))[:most]]
    return {ids[at]: float(every[at]) for at in [*best, *np.flatnonzero(np.isin(numbered, [*also]))]}


def _unit(vector: Sequence[float]) -> "NDArray[np.float32]":
    import numpy as np

    array = np.nan_to_num(np.asarray(vector, "<f4"))
    unit: NDArray[np.float32] = array / (np.linalg.norm(array) or 1)
    return unit


def _expression(
    connection: sa.Connection, needs: Sequence[Sequence[Sequence[str]]], as_prefix: bool = False
) -> str:
    def phrase(run: Sequence[str]) -> str:
        if _is_sqlite(connection):
            return f'"{" ".join(run)}"' + "*" * as_prefix
        return " <-> ".join(f"'{term}'" for term in run) + ":*" * as_prefix

    both, either = (" AND ", " OR ") if _is_sqlite(connection) else (" & ", " | ")
    return both.join(f"({either.join(map(phrase, runs))})" for runs in needs)


def _matching(connection: sa.Connection) -> str:
    match = "chunk_words MATCH :match" if _is_sqlite(connection) else "words @@ CAST(:match AS tsquery)"
    joined = f"{_then(connection)} chunks ON chunks.id = chunk_words.rowid"
    return f"FROM chunk_words {joined} {_searched(connection)} AND {match}"


def _searched(connection: sa.Connection) -> str:
    return _SEARCHED.replace("JOIN", _then(connection))


def _then(connection: sa.Connection) -> str:
    """Return the keyword for a join. CROSS JOIN keeps SQLite from starting at the project's chunks."""
    return "CROSS JOIN" if _is_sqlite(connection) else "JOIN"


def _statement(query: str, project: str) -> sa.TextClause:
    return sa.text(query).bindparams(sa.bindparam("project", project, WholeText))


def _is_sqlite(connection: sa.Connection) -> bool:
    return connection.dialect.name == "sqlite"
