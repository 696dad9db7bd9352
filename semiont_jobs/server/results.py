"""What a whole project gives: its search and exports."""

import json
import tempfile
from collections.abc import Iterator
from dataclasses import asdict
from typing import IO, Annotated, Any, Literal

from fastapi import APIRouter, Query, Request
from fastapi.responses import StreamingResponse

from semiont_jobs.exports.formats import FORMATS
from semiont_jobs.exports.html.names import without_paths
from semiont_jobs.exports.writing import write_zip
from semiont_jobs.readers.containers.members import CHUNK_BYTES
from semiont_jobs.search import MAX_HITS, Hit
from semiont_jobs.search.searcher import MAX_OFFSET
from semiont_jobs.server.access import Caller
from semiont_jobs.server.bodies import Json, next_link, response_model
from semiont_jobs.server.problems import documented
from semiont_jobs.wire import camel
from semiont_jobs.workflows.export import Export, type_names
from semiont_jobs.workflows.searching import not_searched

MAX_QUERY_CHARACTERS = 2000
"""The longest query over HTTP. More would not fit in a URL."""

router = APIRouter()

Format: Any = Literal[*FORMATS]
HitFacts: Any = response_model("Hit", Hit)
_DOWNLOADS = [download for one in FORMATS.values() for download in (one.download, one.zipped) if download]


@router.get("/search", response_model=list[HitFacts], responses=documented(403))
def search(
    request: Request,
    access: Caller,
    q: Annotated[str, Query(min_length=1, max_length=MAX_QUERY_CHARACTERS)],
    limit: Annotated[int, Query(ge=1, le=MAX_HITS)] = 5,
    offset: Annotated[int, Query(ge=0, le=MAX_OFFSET)] = 0,
    exact: bool = False,
) -> Json:
    """Passages of the documents that a `parse-document` job has indexed. `Link` gives the next page.

    The header `Search-Summary` is a JSON object: `total`, `isTotalExact`, `hasWords` (whether any passage has
    the query's words), `notSearched` (documents and files, counted by reason), and `spans` for the first 100
    hits (where each has the words).
    """
    found = access.search(q, offset, limit, exact=exact)
    summary = {
        "total": found.total,
        "isTotalExact": found.is_total_exact,
        "hasWords": found.has_words,
        "notSearched": {key: len(some) for key, some in not_searched(access.library, access.project).items()},
        # Proxies refuse a long header.
        "spans": found.spans[:100],
    }
    link = next_link(request, offset + limit) if offset + limit < found.total else {}
    headers = {"Search-Summary": json.dumps(summary, separators=(",", ":")), **link}
    return Json([camel(asdict(hit)) for hit in found.hits], headers=headers)


@router.get(
    "/export",
    response_class=StreamingResponse,
    responses={200: {"content": {media_type: {} for _, media_type in _DOWNLOADS}}, **documented(409, 413)},
)
def export(
    access: Caller,
    form: Annotated[Format, Query(alias="format")] = "w3c",
    resource: Annotated[list[str] | None, Query(description="By default, the whole project.")] = None,
    entities: Annotated[
        str | None, Query(description="Only these entity types, as in Person,Location.")
    ] = None,
    reviewed: Annotated[bool, Query(description="Only documents that are done.")] = False,
    missing: Annotated[bool, Query(description="Also documents that are gone from a container.")] = False,
    every: Annotated[bool, Query(alias="all", description="Every job, not only what is current.")] = False,
) -> StreamingResponse:
    """A download. The header `Export-Notes` is a JSON array that says what was left out."""
    named = [*map(access.resource, dict.fromkeys(resource or ()))] or [
        one for one in access.resources(all_versions=True) if one.is_listed(missing=missing)
    ]
    chosen = Export(
        access.library,
        named,
        () if resource else access.library.unread(access.project),
        every=every,
        types=type_names(entities),
        only_reviewed=reviewed,
        as_table=FORMATS[form].is_table,
    )
    zipped = FORMATS[form].zipped if len(resource or ()) != 1 else None
    if form == "html":
        chosen.check_any("named" if resource else "in this project")
    # Written whole before the answer begins, so that a failure is an error and not a short file.
    file = tempfile.TemporaryFile()  # noqa: SIM115 (the response closes it)
    if zipped:
        write_zip(file, chosen.documents(), chosen.files)
    else:
        file.writelines(chosen.data(form))
    name, media_type = zipped or FORMATS[form].download
    headers = {
        "Content-Disposition": f'attachment; filename="{name}"',
        "Content-Length": str(file.tell()),
        "Content-Security-Policy": "default-src 'none'; sandbox",
        "Export-Notes": _in_a_header(
            [without_paths(one, "", "") for one in (*chosen.notes, *chosen.warnings)]
        ),
    }
    return StreamingResponse(_read(file), media_type=media_type, headers=headers)


def _in_a_header(notes: list[str]) -> str:
    """Return as many notes as fit in a header, as JSON. Proxies refuse headers of more than 4 KB."""
    kept = notes[:10]
    while len(text := json.dumps(kept + [f"and {len(notes) - len(kept):,} more"] * (kept != notes))) > 2000:
        kept.pop()
    return text


def _read(file: IO[bytes]) -> Iterator[bytes]:
    with file:
        file.seek(0)
        yield from iter(lambda: file.read(CHUNK_BYTES), b"")
