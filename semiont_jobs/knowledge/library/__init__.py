"""The built-in knowledge base, on SQLite or PostgreSQL."""

from semiont_jobs.knowledge.library.errors import LibraryUnavailableError
from semiont_jobs.knowledge.library.library import Library
from semiont_jobs.knowledge.library.rows import Resource

__all__ = ["Library", "LibraryUnavailableError", "Resource"]
