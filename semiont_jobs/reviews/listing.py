"""Listing reviews with the words that they are about."""

import functools
from collections.abc import Sequence

from semiont_jobs.library import Library
from semiont_jobs.reviews.store import listed
from semiont_jobs.wire import JsonObject
from semiont_jobs.workflows.documents import named_resources


def list_reviews(library: Library, targets: Sequence[str], project: str) -> list[JsonObject]:
    """Those of a withheld document are left out."""
    named = named_resources(library, targets, project, all_versions=True) or library.resources(project)
    names = {one.id: one.name for one in named if one.status not in ("Quarantined", "Rejected")}
    content = functools.lru_cache(4)(library.content)
    return [
        listed(one, content(one.resource_id).text) | {"document": names[one.resource_id]}
        if one.resource_id
        else listed(one)
        for one in library.reviews.all(project)
        if one.resource_id in names or not (one.resource_id or targets)
    ]
