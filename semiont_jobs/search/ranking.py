"""Fusing keyword and vector matches into one ranking."""

import heapq
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import regex
import sqlalchemy as sa

from semiont_jobs.inference.embedders import is_english_only, knows_language
from semiont_jobs.search import matching
from semiont_jobs.search.keywords import Keywords
from semiont_jobs.search.matching import Candidate

CANDIDATES = 100
"""How many chunks are scored in full for their words, and how many for their vectors."""
MEANING = 0.6
"""The cosine's part of a score. The rest is enough for a rare name, which embedders do not know, to win."""
UNTRUSTED_MEANING = 0.02
"""The cosine's part in a language that the embedder does not know, where it only breaks ties."""

_NOT_LATIN = regex.compile(r"[\p{L}--\p{Latin}]", regex.V1)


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
    has_words: bool
    """Whether it has a word of the query, in any form. One that most chunks have is not enough."""

    @classmethod
    def of(cls, chunk: Candidate, score: float, *, has_words: bool) -> Self:
        start, end = chunk.span_start, chunk.span_end
        return cls(chunk.resource_id, chunk.name, chunk.page, start, end, chunk.text, score, has_words)


def rank(
    connection: sa.Connection, project: str, query: str, embedder: str, vector: Sequence[float], limit: int
) -> list[Hit]:
    keywords, most = Keywords(connection, project, query), max(CANDIDATES, limit)
    by_words = keywords.candidates(most)
    cosines = matching.nearness(connection, project, vector, most, by_words)
    nearest = heapq.nlargest(most, cosines, key=lambda chunk: (round(cosines[chunk], 5), -chunk))
    chunks = matching.read(connection, by_words.union(nearest) & cosines.keys())

    def score(chunk: Candidate) -> float:
        meaning = MEANING if _is_understood(chunk, embedder) else UNTRUSTED_MEANING
        return meaning * cosines[chunk.id] + (1 - meaning) * keywords.share(chunk)

    scores = {chunk.id: score(chunk) for chunk in chunks}
    best = heapq.nlargest(limit, chunks, key=lambda chunk: (round(scores[chunk.id], 5), -chunk.id))
    return [Hit.of(one, round(scores[one.id], 4), has_words=keywords.are_in(one)) for one in best]


def _is_understood(chunk: Candidate, embedder: str) -> bool:
    if chunk.language:
        return knows_language(embedder, chunk.language)
    # Too short to tell, but another script is enough to tell that it is not English.
    return not is_english_only(embedder) or len(_NOT_LATIN.findall(chunk.text)) < len(chunk.text) / 4
