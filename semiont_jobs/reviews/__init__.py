"""People's decisions on annotations and entities: making, importing, storing and applying them."""

from semiont_jobs.reviews.decisions import Decision, decide
from semiont_jobs.reviews.erasing import erase_names
from semiont_jobs.reviews.listing import listed, listed_stored
from semiont_jobs.reviews.progress import Progress
from semiont_jobs.reviews.review import Review, ReviewConflictError, ValueNeededError
from semiont_jobs.reviews.store import Reviews
from semiont_jobs.reviews.tables import erase_project

__all__ = [
    "Decision",
    "Progress",
    "Review",
    "ReviewConflictError",
    "Reviews",
    "ValueNeededError",
    "decide",
    "erase_names",
    "erase_project",
    "listed",
    "listed_stored",
]
