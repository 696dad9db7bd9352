"""The list of documents."""

from datetime import UTC, datetime, timedelta

from fastapi import APIRouter, Request, Response

from semiont_jobs.exports.html.names import title_of
from semiont_jobs.model_name import TRAINED
from semiont_jobs.server.access import Caller
from semiont_jobs.server.pages.rendering import Paged, shown
from semiont_jobs.workflows.overview import TO_DO, Standings, least_sure_first, unread_files
from semiont_jobs.workflows.review_queue import review_queue
from semiont_jobs.workflows.reviewing import USUAL_TYPES

JUST_ADDED = timedelta(hours=1)
"""How long a document with no result stays above the queue, where whoever added it looks for it."""

router = APIRouter()


@router.get("/")
def home(
    request: Request, access: Caller, name: str = "", show: str = "", order: str = "", page: int = 1
) -> Response:
    seen_at, library, part = datetime.now(UTC), access.library, name.casefold()
    named = listed = [one for one in reversed(access.resources()) if part in title_of(one.name).casefold()]
    unread = [one for one in unread_files(access) if part in one.name.casefold()]
    queue = review_queue(library, access.project, named)
    doubts = {one.resource.id: one.doubt for one in queue if one.doubt is not None}
    if doubts and order != "newest":
        annotated = library.results.doubts(access.project)
        listed = sorted(
            least_sure_first(named, queue),
            key=lambda one: one.id in annotated or one.created < seen_at - JUST_ADDED,
        )
    if show:
        standings = Standings(library, access.project)
        listed = [one for one in listed if show in standings.groups(one)]
    paged, paged_unread = (
        Paged(request, listed, page),
        Paged(request, unread, page if show == "unread" else 1),
    )
    standings = Standings(library, access.project, {one.id for one in paged.items})
    rows, counts = [*map(standings.overview, paged.items)], standings.counts(named)
    groups = [(key, title, counts[key]) for key, title in TO_DO.items()]
    trained = {
        f"{TRAINED}:{one.name}": [*one.result["types"]] for one in library.trained.list(access.project)
    }
    usual = [*dict.fromkeys([*USUAL_TYPES, "Date", "Money", *(name for row in rows for name in row.types)])][
        :12
    ]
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
        order="newest" if order == "newest" else "",
        doubts=doubts,
        seen_at=seen_at.isoformat(),
        types=[*dict.fromkeys([*usual, *(name for own in trained.values() for name in own)])],
        trained=trained,
    )
