"""Answering a query, and saying what to know about the answer."""

import re
from collections.abc import Sequence

from semiont_jobs.documents.database import Database
from semiont_jobs.documents.projects import Projects
from semiont_jobs.errors import InputError
from semiont_jobs.search import matching
from semiont_jobs.search.index import Index
from semiont_jobs.search.keywords import Keywords
from semiont_jobs.search.phrases import find_phrase
from semiont_jobs.search.ranking import Hit, rank

MAX_QUERY_CHARACTERS = 20_000
MAX_HITS = 1000


class Searcher:
    def __init__(self, database: Database, projects: Projects) -> None:
        self._database, self._projects, self._index = database, projects, Index(database)

    def find(
        self, project: str, query: str, limit: int, *, exact: bool, is_activity: bool = True
    ) -> list[Hit]:
        from semiont_jobs.search.query_embedding import embed_query
        from semiont_jobs.settings import load_settings

        if not query.strip() or len(query) > MAX_QUERY_CHARACTERS or not 1 <= limit <= MAX_HITS:
            raise InputError(
                f"a search takes a query of 1 to {MAX_QUERY_CHARACTERS:,} characters, and gives 1 to "
                f"{MAX_HITS:,} hits"
            )
        query = query.encode(errors="replace").decode()
        if exact:
            self._projects.note_activity(project)
            with self._database.reading() as connection:
                return find_phrase(connection, project, query, limit)
        settings = load_settings()
        embedder = settings.model_for("parse-document")
        if not self._index.check(project, str(embedder)):
            return []
        vector = embed_query(query, embedder, project, settings)
        if is_activity:
            self._projects.note_activity(project)
        with self._database.reading() as connection:
            hits = rank(connection, project, query, str(embedder), vector, limit)
        # A reindex may have begun meanwhile.
        self._index.check(project, str(embedder))
        return hits

    def note_on(
        self, hits: Sequence[Hit], project: str, query: str, limit: int, *, exact: bool
    ) -> str | None:
        """Say why a search found nothing, or how its hits fall short of what was asked."""
        with self._database.reading() as connection:
            if not hits and not matching.counts(connection, project):
                return f"nothing is searchable in the project {project!r}; run `semiont-jobs ingest` first"
        if exact and not hits:
            return "no passage has these words in this order"
        if exact and len(hits) == limit:
            return f"these are the first {limit:,}; a higher --limit shows any others"
        if not any(hit.has_words for hit in hits) and not self.has_words(project, query):
            return "no passage has the query's words; these are only the nearest in meaning"
        return None

    def has_words(self, project: str, query: str) -> bool:
        """Return whether any chunk has words of the query, as `Hit.has_words` counts them."""
        with self._database.reading() as connection:
            return Keywords(connection, project, query).are_anywhere


def highlighted(hit: Hit, shown: str, query: str, *, exact: bool) -> tuple[int, int, list[str]]:
    """Find the query in a hit, whose text is displayed as `shown`.

    Return the span of the first match, and `shown` in pieces, every second of which is of the query.
    """
    words = [*map(re.escape, re.findall(r"\w+", query)[:50])]
    longer = [word for word in words if len(word) > 3] or words
    pattern = r"\W*".join(words) if exact else rf"\b(?:{'|'.join(longer)})\w*"
    found = re.compile(f"({pattern})", re.IGNORECASE)
    if words and (first := found.search(hit.text)):
        return hit.start + first.start(), hit.start + first.end(), found.split(shown)
    return hit.start, hit.start + len(hit.text), [shown]
