"""Fusing keyword and vector matches into one ranking."""

import heapq
import math
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass

import sqlalchemy as sa

from semiont_jobs.knowledge.library import matching, tables

CANDIDATES = 200
MAX_TERMS = 32
COMMON = 5000
"""A term in more chunks than this says too little to be worth listing them."""
KEYWORD_WEIGHT = 0.5
"""What having every term adds to a cosine: enough for a rare name, which embedders do not know, to win."""


@dataclass(frozen=True)
class Hit:
    resource_id: str
    name: str
    page: int | None
    start: int
    end: int
    text: str
    """The resource's `text[start:end]`."""
    score: float


def rank(
    connection: sa.Connection, project: str, query: str, vector: Sequence[float], limit: int
) -> list[Hit]:
    coverage = _coverage(connection, project, matching.terms_of(query)[:MAX_TERMS])
    most = max(CANDIDATES, limit)
    cosines = matching.nearness(
        connection, project, vector, most, set(heapq.nlargest(most, coverage, key=coverage.__getitem__))
    )
    # Squared, so that the few words that a paraphrase happens to share count for little.
    scores = {
        chunk: cosine + KEYWORD_WEIGHT * coverage.get(chunk, 0) ** 2 for chunk, cosine in cosines.items()
    }
    best = heapq.nlargest(limit, scores, key=lambda chunk: (round(scores[chunk], 5), -chunk))
    chunks, resources = tables.chunks.c, tables.resources.c
    place = chunks.page, chunks.span_start, chunks.span_end
    found = (
        sa.select(chunks.id, resources.id, resources.name, *place, tables.chunk_texts.c.text)
        .select_from(tables.chunks.join(tables.resources).join(tables.chunk_texts))
        .where(chunks.id.in_(best))
    )
    hits = {
        chunk: Hit(resource_id, name, page, start, end, text, round(scores[chunk], 4))
        for chunk, resource_id, name, page, start, end, text in connection.execute(found)
    }
    return [hits[chunk] for chunk in best if chunk in hits]


def _coverage(connection: sa.Connection, project: str, terms: Sequence[str]) -> dict[int, float]:
    """For each chunk, the share of the terms that it has, with rare ones weighing more."""
    chunks, whole = matching.count(connection, project), 0.0
    weights: defaultdict[int, float] = defaultdict(float)
    for term in terms:
        holders = matching.holding(connection, project, term, COMMON + 1)
        if len(holders) <= COMMON:
            whole += (weight := math.log((chunks + 1) / (len(holders) + 0.5)))
            for chunk in holders:
                weights[chunk] += weight
    return {chunk: weight / whole for chunk, weight in weights.items() if whole > 0}
