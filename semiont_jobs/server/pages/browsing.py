"""A project's entities, and its search."""

import re
from collections import Counter
from itertools import groupby
from typing import Annotated

from fastapi import APIRouter, Query, Request, Response

from semiont_jobs.entities.names import fold
from semiont_jobs.errors import InputError, JobError, NotFoundError
from semiont_jobs.exports.html.mentions import MARKER, context
from semiont_jobs.search.ranking import Hit
from semiont_jobs.server.access import Caller
from semiont_jobs.server.pages.rendering import Paged, shown
from semiont_jobs.server.problems import Problem, problem_of

HITS = 10

router = APIRouter()


@router.get("/entities")
def entities(
    request: Request,
    access: Caller,
    q: str = "",
    entity_type: Annotated[str, Query(alias="type")] = "",
    document: str = "",
    page: int = 1,
) -> Response:
    if resource := access.resource(document) if document else None:
        counted = Counter(access.library.entities.of_mentions(resource.id).values()).most_common()
    else:
        counted = [(one, one.mentions) for one in access.library.entities.all(access.project)]
    wanted = fold(q.strip())
    fitting = [
        (one, count)
        for one, count in counted
        if entity_type in ("", one.type) and (not wanted or any(wanted in fold(name) for name in one.aliases))
    ]
    values = {"q": q, "type": entity_type, "types": sorted({one.type for one, _ in counted})}
    paged = Paged(request, fitting, page)
    return shown(
        "browse.html", "Entities", access, section="Entities", document=resource, page=paged, **values
    )


@router.get("/entities/{entity_id}")
def entity(request: Request, access: Caller, entity_id: str, page: int = 1) -> Response:
    try:
        found = access.library.entities.show(access.project, entity_id)
    except NotFoundError:
        raise Problem(404, "this project has no such entity. It may have been merged or split") from None
    paged, documents = Paged(request, found.mentions, page), []
    for (resource_id, name), mentions in groupby(paged.items, lambda one: (one.resource_id, one.document)):
        text = access.library.content(resource_id).text
        documents.append((resource_id, name, [(one, context(text, one.start, one.end)) for one in mentions]))
    values = {"entity": found.entity, "companions": found.companions, "documents": documents, "page": paged}
    return shown("mentions.html", found.entity.name, access, section="Entities", **values)


@router.get("/search")
def search(access: Caller, q: str = "", exact: bool = False) -> Response:
    resources = [one for one in access.resources() if one.status not in ("Quarantined", "Rejected")]
    hits, problem = [], ""
    try:
        hits = access.search(q, limit=HITS, exact=exact) if q.strip() else []
    except (InputError, JobError) as error:
        problem = problem_of(error).detail
    return shown(
        "search.html",
        "Search",
        access,
        section="Search",
        q=q,
        exact=exact,
        limit=HITS,
        problem=problem,
        hits=[(hit, *_passage(hit, q, exact=exact)) for hit in hits],
        documents=len(resources),
        unindexed=[one for one in resources if one.status != "Ready"],
    )


def _passage(hit: Hit, query: str, *, exact: bool) -> tuple[int, int, list[str]]:
    """The span to go to, and the text in pieces, every second of which is of the query."""
    words = [*map(re.escape, re.findall(r"\w+", query)[:50])]
    telling = [word for word in words if len(word) > 3] or words
    pattern = r"\W*".join(words) if exact else rf"\b(?:{'|'.join(telling)})\w*"
    found = re.compile(f"({pattern})", re.IGNORECASE)
    first = found.search(hit.text) if words else None
    start, end = first.span() if first else (0, len(hit.text))
    text = " ".join(MARKER.sub("", hit.text).split())
    return hit.start + start, hit.start + end, found.split(text) if first else [text]
