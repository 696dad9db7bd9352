"""A document's annotations, and people's reviews of them."""

from typing import Annotated, Literal

from fastapi import APIRouter, Path, Query, Request, Response

from semiont_jobs.documents.results import current
from semiont_jobs.errors import NotFoundError
from semiont_jobs.knowledge.annotated import Marked
from semiont_jobs.reviews import Decision, Review, decide, listed, listed_stored, listing
from semiont_jobs.reviews.listing import Decided, ListedReview
from semiont_jobs.reviews.store import Stored
from semiont_jobs.server.access import Caller, Own
from semiont_jobs.server.annotation_schema import Annotation
from semiont_jobs.server.bodies import Json, Limit, LimitOrAll, Offset, json_body, paged, takes
from semiont_jobs.server.idempotency import TurnId
from semiont_jobs.server.offsets import Utf16
from semiont_jobs.server.problems import documented
from semiont_jobs.wire import JsonObject
from semiont_jobs.workflows.cells import ShownCell, shown_cells

router = APIRouter()

Offsets = Annotated[
    Literal["codepoints", "utf16"], Query(description="How offsets count. JavaScript's strings need utf16.")
]
ReviewId = Annotated[str, Path(alias="reviewId")]


@router.get(
    "/resources/{resourceId}/annotations", response_model=list[Annotation], responses=documented(409, 413)
)
def list_annotations(
    request: Request,
    access: Caller,
    resource: Own,
    job: str | None = None,
    label: Annotated[str | None, Query(alias="type", description="An entity type or a category.")] = None,
    offsets: Offsets = "codepoints",
    limit: LimitOrAll = None,
    offset: Offset = 0,
) -> Json:
    """As reviewed, in reading order: the latest result of each kind, or one job's."""
    library = access.library
    if job is None:
        marks = library.reviews.apply(resource.id).marks
    else:
        # The library knows a job for longer than its record is kept.
        if not any(event.get("resourceId") == resource.id for event in library.events(job)):
            access.job(job)
        reviewed = library.reviews.apply(resource.id, {job: None})
        marks = [one for one in reviewed.marks if reviewed.makers[one.id] == job]
    utf16 = Utf16(library.content(resource.id).text) if offsets == "utf16" else None
    return paged(
        request,
        (one for one in marks if label is None or one.label.casefold() == label.casefold()),
        offset,
        limit or len(marks),
        lambda one: utf16.in_units(_positioned(one)) if utf16 else _positioned(one),
    )


@router.get("/resources/{resourceId}/fields", response_model=list[ShownCell], responses=documented(409, 413))
def list_cells(access: Caller, resource: Own, offsets: Offsets = "codepoints") -> Json:
    """The document's row of the table, as reviewed: a cell for each field, with all its candidates."""
    library = access.library
    document, results = library.content(resource.id), library.results.of(resource.id)
    reviewed = library.reviews.apply(resource.id, current(results), targets=False)
    cells = [one.wire() for one in shown_cells(document, reviewed, results)]
    return Json(Utf16(document.text).in_units(cells) if offsets == "utf16" else cells)


@router.post(
    "/resources/{resourceId}/reviews",
    status_code=201,
    response_model=Decided,
    responses=documented(400, 409, 413),
    openapi_extra=takes("Decision"),
)
def review(
    access: Caller,
    resource: Own,
    decision: Annotated[Decision, json_body(Decision)],
    turn_id: TurnId,
    offsets: Offsets = "codepoints",
) -> Json:
    """Accept, reject, change or add an annotation, or mark the document as done.

    If `after` or `seen` no longer fits, the answer is 409. Without them, a decision that differs from another
    person's is stored as a dispute.
    """
    text = access.library.content(resource.id).text
    if utf16 := Utf16(text) if offsets == "utf16" else None:
        decision = Decision.model_validate(utf16.in_points(decision.model_dump()))
    stored = decide(access.library.reviews, resource.id, decision, access.user, turn_id and f"rev-{turn_id}")
    body = _reply(stored.reviews[0].id, stored, text)
    location = f"/v1/resources/{resource.id}/reviews/{body['id']}"
    return Json(utf16.in_units(body) if utf16 else body, 201, {"Location": location})


@router.get(
    "/resources/{resourceId}/reviews", response_model=list[ListedReview], responses=documented(409, 413)
)
def list_reviews(
    request: Request,
    access: Caller,
    resource: Own,
    history: Annotated[
        bool, Query(description="Newest first, an entry for each decision, with its parts.")
    ] = False,
    limit: Limit = 100,
    offset: Offset = 0,
) -> Json:
    """Oldest first, undone ones included."""
    reviews, text = access.library.reviews, access.library.content(resource.id).text
    flags = listing.flags_in(reviews.decisions(resource.id))

    def shown(one: Review) -> JsonObject:
        return listed(one, text) | flags.get(one.id, {})

    def with_parts(decision: list[Review]) -> JsonObject:
        first, *parts = decision
        return shown(first) | {"parts": [*map(shown, parts[: listing.PARTS_SHOWN])], "partCount": len(parts)}

    if history:
        return paged(request, listing.history(reviews, resource), offset, limit, with_parts)
    return paged(request, reviews.all(access.project, resource.id), offset, limit, shown)


@router.delete(
    "/resources/{resourceId}/reviews/{reviewId}",
    status_code=204,
    responses={
        200: {"model": Decided, "description": "With `seen`: what was undone."},
        **documented(409, 413),
    },
)
def undo_review(
    access: Caller,
    resource: Own,
    review_id: ReviewId,
    seen: Annotated[str | None, Query(max_length=128, description="The state that the person saw.")] = None,
) -> Response:
    """Undo a review, with those that were made along with it. It stays on record."""
    found = access.library.reviews.get(review_id, access.project)
    # It may have moved here from another version.
    if not (found and found.resource_id and access.resource(found.resource_id).name == resource.name):
        raise NotFoundError("this resource has no such review")
    if seen is None:
        return undo_any_review(access, review_id)
    stored = access.library.reviews.undo_as_seen(review_id, resource.id, seen, by=access.user)
    return Json(_reply(review_id, stored, None))


@router.delete("/reviews/{reviewId}", status_code=204, responses=documented(409))
def undo_any_review(access: Caller, review_id: ReviewId) -> Response:
    """Undo any review of the project, such as a merge of entities."""
    if not access.library.reviews.get(review_id, access.project):
        raise NotFoundError("this project has no such review")
    access.library.reviews.undo(review_id, by=access.user, project=access.project)
    return Response(status_code=204)


def _reply(review_id: str, stored: Stored, text: str | None) -> JsonObject:
    states = {"state": stored.state, "stateBefore": stored.state_before}
    return {"id": review_id, "reviews": listed_stored(stored, text), **states}


def _positioned(marked: Marked) -> JsonObject:
    """Return the annotation with its offsets, which a PDF's stored selectors do not state."""
    target = marked.annotation["target"]
    selectors = target.get("selector") if isinstance(target, dict) else None
    if not isinstance(selectors, list) or any(one.get("type") == "TextPositionSelector" for one in selectors):
        return marked.annotation
    position = {"type": "TextPositionSelector", "start": marked.start, "end": marked.end}
    return marked.annotation | {"target": target | {"selector": [*selectors[:-1], position, *selectors[-1:]]}}
