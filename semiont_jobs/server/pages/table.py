"""The project's table of fields."""

from contextlib import suppress

from fastapi import APIRouter, Request, Response

from semiont_jobs.documents.results import current
from semiont_jobs.documents.rows import Resource
from semiont_jobs.errors import DeclinedError, NotFoundError, SkippedError
from semiont_jobs.exports.html.names import relative_names
from semiont_jobs.exports.table import Row, row_of
from semiont_jobs.fields.columns import columns_in
from semiont_jobs.library import Library
from semiont_jobs.server.access import Caller
from semiont_jobs.server.pages.rendering import Paged, shown
from semiont_jobs.workflows.export import gather

ROWS = 25

router = APIRouter()


@router.get("/table")
def table(request: Request, access: Caller, show: str = "", row: str = "", page: int = 0) -> Response:
    """Show a page of rows. Without a number, it is the one with `row`, which no filter then takes out."""
    library, row = access.library, "" if page else row
    listed = every = access.resources()
    if is_filtered := show == "open":
        wanted = {*library.reviews.with_open_cells(access.project), row}
        listed = [one for one in every if one.id in wanted]
    at = next((at for at, one in enumerate(listed) if one.id == row), 0)
    paged, names = (
        Paged(request, listed, page or at // ROWS + 1, ROWS),
        relative_names(one.name for one in every),
    )
    return shown(
        "project_table.html",
        "Table",
        access,
        section="Table",
        page=paged,
        total=len(every),
        is_filtered=is_filtered,
        fields=columns_in(library.reviews.database, access.project),
        rows=[_row(library, one)._replace(name=names[one.name]) for one in paged.items],
    )


def _row(library: Library, resource: Resource) -> Row:
    results = library.results.of(resource.id)
    with suppress(DeclinedError, NotFoundError, SkippedError):
        if any(one.field for one in results):
            return row_of(gather(library, resource.id, current(results), with_entities=False))
    return Row(resource.name, resource.id, {})
