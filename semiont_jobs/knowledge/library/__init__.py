"""The built-in knowledge base, on SQLite or PostgreSQL."""

from semiont_jobs.knowledge.library.errors import LibraryUnavailableError
from semiont_jobs.knowledge.library.library import Library, Resource

__all__ = ["Library", "LibraryUnavailableError", "Resource"]
