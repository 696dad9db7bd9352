"""The list of documents, and a document under review."""

from datetime import UTC, datetime

from fastapi import APIRouter, Request, Response

from semiont_jobs.errors import InputError
from semiont_jobs.exports.html.names import title_of
from semiont_jobs.exports.html.view import Item
from semiont_jobs.reviews.review import STATES, VERDICTS
from semiont_jobs.server.access import Caller, Own
from semiont_jobs.server.pages.rendering import Paged, shown
from semiont_jobs.server.problems import Problem, problem_of
from semiont_jobs.wire import JsonObject
from semiont_jobs.workflows.overview import TO_DO, Standings, unread_files
from semiont_jobs.workflows.reviewing import USUAL_TYPES, Opened, open_part, picture_of

router = APIRouter()


@router.get("/")
def home(request: Request, access: Caller, name: str = "", show: str = "", page: int = 1) -> Response:
    seen_at, library, part = datetime.now(UTC), access.library, name.casefold()
    named = listed = [one for one in reversed(access.resources()) if part in title_of(one.name).casefold()]
    unread = [one for one in unread_files(access) if part in one.name.casefold()]
    if show:
        standings = Standings(library, access.project)
        listed = [one for one in named if show in standings.groups(one)]
    paged, paged_unread = (
        Paged(request, listed, page),
        Paged(request, unread, page if show == "unread" else 1),
    )
    standings = Standings(library, access.project, {one.id for one in paged.items})
    rows, counts = [*map(standings.overview, paged.items)], standings.counts(named)
    groups = [(key, title, counts[key]) for key, title in TO_DO.items()]
    return shown(
        "home.html",
        "Documents",
        access,
        section="Documents",
        page=paged,
        rows=rows,
        unread=paged_unread,
        groups=[("", "All", len(named)), *groups, ("unread", "Not read", len(unread))],
        total=len(named),
        name=name,
        show=show,
        seen_at=seen_at.isoformat(),
        types=[*dict.fromkeys([*USUAL_TYPES, *(name for row in rows for name in row.types)])][:12],
    )


@router.get("/documents/{resourceId}")
def document(access: Caller, resource: Own, part: int | None = None, at: int = 0) -> Response:
    address = f"/documents/{resource.id}/pages/{{}}".format
    try:
        opened = open_part(access.library, resource, address, part=None if part is None else part - 1, at=at)
    except InputError as error:
        problem = problem_of(error)
        raise Problem(problem.status, problem.detail.replace(resource.id, title_of(resource.name))) from None
    outline = _outline(opened) | {"resource": resource.id, "user": access.user}
    values = {"resource": resource, "opened": opened, "outline": outline, "verdicts": VERDICTS}
    return shown("review.html", title_of(resource.name), access, section="Documents", **values)


@router.get("/documents/{resourceId}/pages/{number}")
def page_picture(access: Caller, resource: Own, number: int) -> Response:
    return Response(picture_of(access.library, resource, number), media_type="image/webp")


def _outline(opened: Opened) -> JsonObject:
    """Return what `marks.js` reads: every mark's place and state, and the details of those in this part."""
    view, (start, end, _) = opened.view, opened.parts[opened.part]
    states = ["unreviewed", *STATES.values()]
    return {
        "part": opened.part + 1,
        "starts": [one.start for one in opened.parts],
        "done": opened.done,
        "kinds": [{"kind": one.number, "type": one.label, "colour": one.colour} for one in view.kinds],
        "states": states,
        "marks": [
            (*one.marked[:2], one.kind.number, states.index(one.marked.review_state)) for one in view.items
        ],
        "details": {
            one.number: _details(one)
            for one in view.items
            if one.marked.start < end and one.marked.end > start
        },
    }


def _details(item: Item) -> JsonObject:
    marked, review = item.marked, item.marked.gist.get("review", {})
    return {
        "id": marked.id,
        "quote": item.quote[:300],
        "remark": marked.remark,
        "hasType": any(body.get("purpose") == "tagging" for body in marked.bodies),
        "after": review.get("last") or review.get("id", ""),
        "by": review.get("by"),
    }
