"""The documents that are left to review, those that the model is least sure of first."""

import heapq
from collections.abc import Iterable
from typing import NamedTuple

from semiont_jobs.documents.rows import Resource
from semiont_jobs.library import Library
from semiont_jobs.wire import JsonObject

SURE_MARKS = 10
"""How many certain marks each document is counted as having too, so that one odd mark does not lead."""
MARKS_LISTED = 3


class Queued(NamedTuple):
    resource: Resource
    doubt: float | None
    """About what share of its marks the model expects to be wrong, or None if they have no confidence."""


def review_queue(library: Library, project: str, newest_first: Iterable[Resource]) -> list[Queued]:
    """Rank those of the resources that are annotated and not done. It reads no marks."""
    progress, totals = library.reviews.progress(project), library.results.doubts(project)
    queue = []
    for one in newest_first:
        is_left = not progress[one.id].is_done if one.id in progress else one.id in totals
        if is_left and not one.is_withheld:
            rated, doubt = totals.get(one.id, (0, 0))
            queue.append(Queued(one, doubt / (rated + SURE_MARKS) if rated else None))
    return sorted(queue, key=lambda one: 1 if one.doubt is None else -one.doubt)


def listed(library: Library, queued: Queued) -> JsonObject:
    """Describe a document of the queue, with its least sure unreviewed marks."""
    resource, doubt = queued
    entry = {"resourceId": resource.id, "name": resource.name, "doubt": doubt and round(doubt, 3)}
    if doubt is None:
        return entry | {"marks": []}
    text, marks = library.content(resource.id).text, library.reviews.apply(resource.id, targets=False).marks
    unreviewed = (one for one in marks if one.confidence is not None and not one.decision)
    return entry | {
        "marks": [
            {"annotationId": one.id, "type": one.label, "quote": text[one.start : one.end]}
            | {"start": one.start, "end": one.end, "confidence": one.confidence}
            for one in heapq.nsmallest(MARKS_LISTED, unreviewed, key=lambda one: one.confidence or 0)
        ]
    }
