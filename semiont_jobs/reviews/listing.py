"""Reviews as users are shown them, with the words that they are about."""

import functools
from collections.abc import Sequence

from pydantic import Field

from semiont_jobs.documents.rows import Resource
from semiont_jobs.reviews.review import CORRECTIONS, Action, Review, Snapshot
from semiont_jobs.reviews.store import Reviews
from semiont_jobs.wire import JsonObject, WireModel

HEADINGS = ("Review", "At (UTC)", "By", "Action", "Document", "Mark")
_DETAILS = ("names", "type", "newType")


class ReviewedMark(WireModel, extra="allow"):
    annotation_id: str | None
    start: int
    end: int
    type: str


class ListedReview(WireModel, extra="allow"):
    id: str
    action: Action
    by: str
    at: str
    old: ReviewedMark | None = None
    new: ReviewedMark | None = None
    undone_at: str | None = None


class Decided(WireModel):
    id: str = Field(description="The review that undoes them all.")
    reviews: list[ListedReview]


def listed(review: Review, text: str | None = None) -> JsonObject:
    """Return a review in the shape of `ListedReview`. With its document's text, a mark has its quote."""

    def mark(snapshot: Snapshot) -> JsonObject:
        marked = snapshot.marked
        return (
            {"annotationId": marked.annotation.get("id"), "start": marked.start, "end": marked.end}
            | {"type": marked.label}
            | ({"quote": text[marked.start : marked.end]} if text else {})
            | ({"attributes": marked.attributes} if marked.attributes else {})
        )

    hidden = {"version", "old", "new", "beside", "details"}
    shown = review.model_dump(mode="json", exclude_none=True, exclude=hidden)
    if review.action in CORRECTIONS and review.details:
        shown["details"] = {key: review.details[key] for key in _DETAILS if key in review.details}
    return shown | {name: mark(one) for name, one in (("old", review.old), ("new", review.new)) if one}


def list_reviews(
    reviews: Reviews, project: str, resources: Sequence[Resource], *, with_corrections: bool
) -> list[JsonObject]:
    """List the reviews of these resources, oldest first. Those of a withheld one are left out."""
    names = {one.id: one.name for one in resources if not one.is_withheld}
    content, found = functools.lru_cache(4)(reviews.content), []
    for one in reviews.all(project):
        if one.resource_id is None and with_corrections:
            found.append(listed(one))
        elif one.resource_id and one.resource_id in names:
            found.append(listed(one, content(one.resource_id).text) | {"document": names[one.resource_id]})
    return found


def as_row(review: JsonObject) -> list[str]:
    """Return the cells of a listed review, for a table with the `HEADINGS`."""
    marks = (review[side] for side in ("old", "new") if side in review)
    what = " → ".join(f"{mark['type']} {mark.get('quote', '')!r:.60} at {mark['start']}" for mark in marks)
    details = review.get("details", {})
    types = " → ".join(details[key] for key in _DETAILS[1:] if key in details)
    what = what or "; ".join(details.get("names", ())) + (f" ({types})" if types else "")
    action = review["action"] + " (undone)" * ("undoneAt" in review)
    return [review["id"], review["at"][:16], review["by"], action, review.get("document", ""), what]
