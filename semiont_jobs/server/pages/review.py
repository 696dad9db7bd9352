"""A document under review, with its pages' pictures and its history."""

from datetime import UTC, datetime

from fastapi import APIRouter, Request, Response

from semiont_jobs.errors import InputError
from semiont_jobs.exports.html.names import title_of
from semiont_jobs.exports.html.view import Item
from semiont_jobs.knowledge.annotated import Marked
from semiont_jobs.reviews import listing
from semiont_jobs.reviews.review import STATES, VERDICTS
from semiont_jobs.server.access import Caller, Own
from semiont_jobs.server.pages.rendering import Paged, shown
from semiont_jobs.server.problems import Problem, problem_of
from semiont_jobs.wire import JsonObject
from semiont_jobs.workflows.cells import ShownCell
from semiont_jobs.workflows.overview import neighbours
from semiont_jobs.workflows.reviewing import Opened, open_part, picture_of

_DOUBTS = ("disputed", "outdated")
"""Why a reviewed mark needs another decision. The first that applies is shown."""

router = APIRouter(prefix="/documents/{resourceId}")


@router.get("")
def document(
    request: Request,
    access: Caller,
    resource: Own,
    part: int | None = None,
    at: int = 0,
    mark: str = "",
    order: str = "",
) -> Response:
    address = f"/documents/{resource.id}/pages/{{}}".format
    try:
        opened = open_part(
            access.library, resource, address, part=None if part is None else part - 1, at=at, mark=mark
        )
    except InputError as error:
        problem = problem_of(error)
        raise Problem(problem.status, problem.detail.replace(resource.id, title_of(resource.name))) from None
    # The page's own script asks after many decisions, and has the links to other documents already.
    is_redrawn = request.headers.get("accept") == "application/json"
    done = access.library.reviews.get(opened.done, access.project) if opened.done else None
    values = {
        "resource": resource,
        "opened": opened,
        "outline": _outline(opened)
        | {"user": access.user, "isOwnDone": bool(done and done.by == access.user)},
        "around": None if is_redrawn else neighbours(access.library, resource, by_queue=order != "newest"),
        "kept": "?order=newest" if order == "newest" else "",
    }
    title = title_of(resource.name)
    return shown("review.html", title, access, section="Documents", verdicts=VERDICTS, **values)


@router.get("/pages/{number}")
def page_picture(access: Caller, resource: Own, number: int) -> Response:
    return Response(picture_of(access.library, resource, number), media_type="image/webp")


@router.get("/history")
def history(request: Request, access: Caller, resource: Own, page: int = 1) -> Response:
    library = access.library
    # Read first, so that the state is never newer than the list.
    state = library.reviews.apply(resource.id, targets=False).state
    paged, text = (
        Paged(request, listing.history(library.reviews, resource), page),
        library.content(resource.id).text,
    )
    decisions = [listing.listed(first, text) | {"parts": len(parts)} for first, *parts in paged.items]
    verbs = STATES | {"done": "finished the document"}
    return shown("history.html", "History", access, state=state, page=paged, decisions=decisions, verbs=verbs)


def _outline(opened: Opened) -> JsonObject:
    """Return what `marks.js` reads: every mark's place and state, and the details of those in this part."""
    view, (start, end, _) = opened.view, opened.parts[opened.part]
    states = ["unreviewed", *STATES.values()]
    confidences = [one.marked.confidence for one in view.items]
    return {
        "part": opened.part + 1,
        "starts": [one.start for one in opened.parts],
        "done": opened.done,
        "state": opened.state,
        "at": datetime.now(UTC).isoformat(),
        "types": [*opened.types.items()],
        "kinds": [{"type": one.label, "colour": one.colour} for one in view.kinds],
        "states": states,
        "doubts": _DOUBTS,
        "cells": [
            {"field": one.field, "status": one.status, "isOutranking": _is_outranking(one)}
            for one in opened.cells
        ],
        "marks": [
            (*one.marked[:2], one.kind.number, states.index(one.marked.review_state), *_doubt(one.marked))
            for one in view.items
        ],
        "confidences": confidences if any(one is not None for one in confidences) else [],
        "details": {
            one.number: _details(one, opened.text)
            for one in view.items
            if one.marked.start < end and one.marked.end > start
        },
    }


def _is_outranking(cell: ShownCell) -> bool:
    """Return whether finishing would reject a candidate."""
    return any(not (one.review or one.counts or one.value in cell.values) for one in cell.candidates)


def _doubt(marked: Marked) -> list[int]:
    review = marked.gist.get("review")
    return [at for at, name in enumerate(_DOUBTS) if review.get(name)][:1] if review else []


def _details(item: Item, text: str) -> JsonObject:
    marked, review = item.marked, item.marked.gist.get("review", {})
    details = {
        "id": marked.id,
        "quote": item.quote[:300],
        "remark": item.cited.where if item.cited else marked.remark,
        "hasType": not marked.is_field and any(body.get("purpose") == "tagging" for body in marked.bodies),
        "after": review.get("last") or review.get("id", ""),
        "by": review.get("by"),
    }
    if marked.is_field:
        details["isField"] = True
    if others := review.get("disputed"):
        sides = [{"by": review["by"], "state": review["state"]}, *others]
        details["sides"] = [
            one | {"quote": text[one["start"] : one["end"]][:300]} if "start" in one else one for one in sides
        ]
    return details
