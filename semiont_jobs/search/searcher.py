"""Answering a query, a page of hits at a time."""

from itertools import islice
from typing import NamedTuple

from semiont_jobs.documents.database import Database
from semiont_jobs.documents.projects import Projects
from semiont_jobs.errors import InputError
from semiont_jobs.search import matching
from semiont_jobs.search.coverage import Unsearched, unsearched
from semiont_jobs.search.highlighting import Span, matches
from semiont_jobs.search.index import Index
from semiont_jobs.search.keywords import Keywords
from semiont_jobs.search.phrases import find_phrase
from semiont_jobs.search.ranking import CANDIDATES, Hit, rank

MAX_QUERY_CHARACTERS = 20_000
MAX_HITS = 1000
MAX_OFFSET = 10**9
COUNTED_AHEAD = 5000
"""How many exact hits are counted beyond a page. Each must be read, so a common word would take minutes."""


class Found(NamedTuple):
    """A page of hits."""

    hits: list[Hit]
    spans: list[Span]
    """Where each hit has the query's words, or else all of it."""
    total: int
    is_total_exact: bool
    """If not, there are more hits than `total`."""
    has_words: bool
    """Whether any passage has the query's words."""
    is_anything_indexed: bool


class Searcher:
    def __init__(self, database: Database, projects: Projects) -> None:
        self._database, self._projects, self._index = database, projects, Index(database)

    def find(
        self, project: str, query: str, limit: int, *, exact: bool, is_activity: bool = True
    ) -> list[Hit]:
        query = _checked(query, limit)
        if not exact:
            return self._ranked(project, query, limit, is_activity=is_activity)
        self._projects.note_activity(project)
        with self._database.reading() as connection:
            return [hit for hit, _ in islice(find_phrase(connection, project, query), limit)]

    def page(self, project: str, query: str, offset: int, limit: int, *, exact: bool) -> Found:
        """Return the hits from an offset on, and how many there are. A ranking ends at `MAX_HITS`."""
        query = _checked(query, limit)
        if not 0 <= offset <= MAX_OFFSET:
            raise InputError(f"the offset of a search is from 0 to {MAX_OFFSET:,}")
        with self._database.reading() as connection:
            chunks = int(sum(one.chunks for one in matching.counts(connection, project)))
        if exact:
            self._projects.note_activity(project)
            with self._database.reading() as connection:
                found = find_phrase(connection, project, query)
                total = sum(1 for _ in islice(found, offset))
                page = [*islice(found, limit)]
                total += len(page) + sum(1 for _ in islice(found, COUNTED_AHEAD))
                is_all, has_words = next(found, None) is None, total > 0
        else:
            best = self._ranked(project, query, min(offset + limit, MAX_HITS))
            page, total = [(hit, hit.start) for hit in best[offset:]], max(len(best), min(chunks, MAX_HITS))
            is_all = chunks <= MAX_HITS
            has_words = any(hit.has_words for hit in best) or self.has_words(project, query)
        spans = [_span(hit, own_start, query, exact=exact) for hit, own_start in page]
        return Found([hit for hit, _ in page], spans, total, is_all, has_words, chunks > 0)

    def unsearched(self, project: str) -> list[Unsearched]:
        with self._database.reading() as connection:
            return [*unsearched(connection, project)]

    def has_words(self, project: str, query: str) -> bool:
        """Return whether any chunk has words of the query, as `Hit.has_words` counts them."""
        with self._database.reading() as connection:
            return Keywords(connection, project, query).are_anywhere

    def _ranked(self, project: str, query: str, limit: int, *, is_activity: bool = True) -> list[Hit]:
        from semiont_jobs.search.query_embedding import embed_query
        from semiont_jobs.settings import load_settings

        settings = load_settings()
        embedder = settings.model_for("parse-document")
        if not self._index.check(project, str(embedder)):
            return []
        vector = embed_query(query, embedder, project, settings)
        if is_activity:
            self._projects.note_activity(project)
        with self._database.reading() as connection:
            hits = rank(connection, project, query, str(embedder), vector, min(limit, CANDIDATES))
            # More candidates may change the order, so the first hits stay as a shorter list has them.
            if limit > CANDIDATES:
                hits += rank(connection, project, query, str(embedder), vector, MAX_HITS)
        # A reindex may have begun meanwhile.
        self._index.check(project, str(embedder))
        return [*{(hit.resource_id, hit.start, hit.end): hit for hit in hits}.values()][:limit]


def _checked(query: str, limit: int) -> str:
    if not query.strip() or len(query) > MAX_QUERY_CHARACTERS or not 1 <= limit <= MAX_HITS:
        raise InputError(
            f"a search takes a query of 1 to {MAX_QUERY_CHARACTERS:,} characters, and gives 1 to "
            f"{MAX_HITS:,} hits"
        )
    return query.encode(errors="replace").decode()


def _span(hit: Hit, own_start: int, query: str, *, exact: bool) -> Span:
    found = matches(hit.text, query, exact=exact) if hit.has_words else []
    spans = [(hit.start + start, hit.start + end) for start, end in found]
    return next((span for span in spans if span[0] >= own_start), spans[0] if spans else (hit.start, hit.end))
