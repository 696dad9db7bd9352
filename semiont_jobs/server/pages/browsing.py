"""A project's entities, and its search."""

from itertools import groupby
from typing import Annotated

from fastapi import APIRouter, Query, Request, Response
from fastapi.responses import RedirectResponse

from semiont_jobs.entities.excerpts import context, on_one_line
from semiont_jobs.errors import JobError, NotFoundError
from semiont_jobs.exports.html.names import without_paths
from semiont_jobs.readers.media_types import AS_TYPED
from semiont_jobs.search import in_pieces
from semiont_jobs.search.coverage import REASONS
from semiont_jobs.search.searcher import MAX_OFFSET
from semiont_jobs.server.access import Caller
from semiont_jobs.server.pages.rendering import Paged, shown
from semiont_jobs.server.problems import Problem, problem_of
from semiont_jobs.workflows.searching import extent, lack_of_words, not_searched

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
    resource = access.resource(document) if document else None
    counted = access.library.entities.counted(access.project, resource.id if resource else None)
    fitting = [
        (one, count) for one, count in counted if entity_type in ("", one.type) and one.has_words(q.strip())
    ]
    values = {"q": q, "type": entity_type, "types": sorted({one.type for one, _ in counted})}
    paged, made = Paged(request, fitting, page), access.library.entities.corrections(access.project)
    return shown(
        "browse.html",
        "Entities",
        access,
        section="Entities",
        document=resource,
        page=paged,
        corrections=made,
        **values,
    )


@router.get("/corrections")
def corrections(request: Request, access: Caller, page: int = 1) -> Response:
    paged = Paged(request, access.library.entities.corrections(access.project), page)
    return shown("corrections.html", "Corrections", access, section="Entities", page=paged)


@router.get("/entities/{entity_id}")
def entity(
    request: Request,
    access: Caller,
    entity_id: str,
    page: int = 1,
    beside: Annotated[str, Query(alias="with")] = "",
) -> Response:
    known = access.library.entities
    try:
        found = known.show(access.project, entity_id)
        other, listed = known.beside(access.project, found, beside) if beside else (None, found.mentions)
    except NotFoundError:
        raise Problem(
            404, "this project has no such entity. It may have been merged, split, rejected or retyped"
        ) from None
    paged, documents = Paged(request, listed, page), []
    for (resource_id, name), mentions in groupby(paged.items, lambda one: (one.resource_id, one.document)):
        content = access.library.content(resource_id)
        is_plain = content.media_type in AS_TYPED
        excerpts = [(one, context(content.text, one.start, one.end, is_plain=is_plain)) for one in mentions]
        documents.append((resource_id, name, excerpts))
    values = {"entity": found.entity, "companions": found.companions, "documents": documents, "page": paged}
    types = sorted({one.type for one in known.all(access.project)} - {found.entity.type})
    values |= {"shared": found.shared, "other": other, "types": types}
    return shown("mentions.html", found.entity.name, access, section="Entities", **values)


@router.get("/search")
def search(request: Request, access: Caller, q: str = "", exact: bool = False, page: int = 1) -> Response:
    offset, found, problem = min((max(page, 1) - 1) * HITS, MAX_OFFSET), None, ""
    try:
        found = access.search(q, offset, HITS, exact=exact) if q.strip() else None
    except JobError as error:
        problem = problem_of(error).detail
    paged = Paged(request, range(found.total if found else 0), page, HITS)
    if found and paged.number < page:
        return RedirectResponse(paged.address(paged.number), 303)
    hits = []
    for hit, span in zip(found.hits, found.spans, strict=True) if found else ():
        is_plain = access.resource(hit.resource_id).media_type in AS_TYPED
        text = on_one_line(hit.text, is_plain=is_plain).strip()
        hits.append((hit, *span, in_pieces(text, q, exact=exact) if hit.has_words else [text]))
    return shown(
        "search.html",
        "Search",
        access,
        section="Search",
        q=q,
        exact=exact,
        problem=problem,
        hits=hits,
        page=paged,
        extent=found and extent(found, offset),
        lack=found and lack_of_words(found, exact=exact),
        has_documents=bool(found and found.is_anything_indexed) or bool(access.resources()),
        left_out=not_searched(access.library, access.project),
        reasons=REASONS,
        without_paths=without_paths,
    )
