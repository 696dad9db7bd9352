"""What the page, the API and the command say about a search, besides its hits."""

from semiont_jobs.library import Library
from semiont_jobs.search.coverage import REASONS, Unsearched
from semiont_jobs.search.searcher import Found
from semiont_jobs.workflows.results import unread_files


def not_searched(library: Library, project: str) -> dict[str, list[Unsearched]]:
    """Return the documents and files that a search does not see whole, by the keys of `REASONS`."""
    found = library.searcher.unsearched(project)
    if unread := library.unread(project):
        files = unread_files(library.resources(project), unread)
        found += [Unsearched("notRead", one.name, cause=one.reason) for one in files]
    return {key: some for key in REASONS if (some := [one for one in found if one.reason == key])}


def lack_of_words(found: Found, *, exact: bool) -> str | None:
    if found.has_words or not found.is_anything_indexed:
        return None
    if exact:
        return "no passage has these words in this order"
    return "no passage has the query's words; these are only the nearest in meaning"


def extent(found: Found, offset: int) -> str:
    """Say which of the hits a page holds."""
    total = f"{'' if found.is_total_exact else 'more than '}{found.total:,}"
    if not found.hits:
        return f"the hits end at {found.total:,}"
    first, last = offset + 1, offset + len(found.hits)
    return f"hit {first:,} of {total}" if first == last else f"hits {first:,} to {last:,} of {total}"
