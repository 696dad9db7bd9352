"""One part of a document as a reviewer sees it, with the rejected marks too, and its pages' pictures."""

import bisect
import functools
import itertools
import re
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import NamedTuple

from semiont_jobs.documents.results import current, entity_types
from semiont_jobs.documents.rows import Resource
from semiont_jobs.errors import DeclinedError, NotFoundError
from semiont_jobs.exports.html.colours import Palette
from semiont_jobs.exports.html.names import title_of, without_paths
from semiont_jobs.exports.html.view import Picture, View, view_of_range
from semiont_jobs.knowledge.annotated import Annotated, CitedPassage
from semiont_jobs.library import Library
from semiont_jobs.readers.document import Document
from semiont_jobs.readers.isolation import isolated_each
from semiont_jobs.readers.paged.page_text import MAX_PAGES
from semiont_jobs.readers.paged.reader import source_of
from semiont_jobs.workflows.cells import ShownCell, shown_cells
from semiont_jobs.workflows.citations import cited_in
from semiont_jobs.workflows.results import remarks

USUAL_TYPES = ("Person", "Location", "Organization")
CHARACTERS = 24_000
"""The length of a part of a text. A cut waits up to half as long again for a paragraph's end."""
PAGES = 4

_CUTS = [re.compile(pattern) for pattern in (r"\n[ \t\r]*\n", r"\n", r"[.!?]\s|[。！？]", r"\s")]


class Part(NamedTuple):
    """As much of a long document as a browser shows at a time. Marks never move the cuts."""

    start: int
    end: int
    pages: range = range(0)


@dataclass(frozen=True)
class Opened:
    view: View
    parts: list[Part]
    part: int
    """Which of the parts the view shows, from 0."""
    types: dict[str, int]
    """The types that a mark may be given, with their colours: the jobs' first, and then people's by age."""
    warnings: list[str]
    is_annotated: bool
    done: str | None
    """The review that marked the document as done."""
    state: str
    """What a request gives as `seen`."""
    text: str
    cells: list[ShownCell]


def open_part(
    library: Library,
    resource: Resource,
    address: Callable[[int], str],
    *,
    part: int | None,
    at: int = 0,
    mark: str = "",
) -> Opened:
    """Open that part, or else the one with the annotation `mark` or the offset `at`.

    `address` gives that of a page's picture.
    """
    document, results = library.content(resource.id), library.results.of(resource.id)
    choice = current(results)
    reviewed = library.reviews.apply(resource.id, choice, targets=False)
    marks = sorted([*reviewed.marks, *reviewed.rejected], key=lambda one: one[:2])
    parts = _parts(library, resource, document)
    if part is None:
        at = next((one.start for one in marks if one.id == mark), at) if mark else at
        part = bisect.bisect_right(parts, at, key=lambda one: one.start) - 1
    start, end, pages = parts[part := min(max(part, 0), len(parts) - 1)]

    def pictures() -> Iterator[Picture]:
        # From a page that stops the parser on, the part is shown as text.
        with suppress(DeclinedError):
            for page in pages:
                assert document.layout
                _, width, height, matrix = _drawn(library, resource.id, resource.media_type, page)
                yield Picture(page, address(page), width, height, matrix, document.layout.runs_on(page))

    palette, asked = Palette(), entity_types(results).values()
    types = {name.casefold(): name for name in asked or USUAL_TYPES}
    for name in types.values():
        palette.colour(name)
    cited = {key: _linked(one) for key, one in cited_in(library, resource.project, marks).items()}
    annotated = Annotated(resource.id, resource.name, document, marks, (), bytes, citations=cited)
    view = view_of_range(annotated, palette, start, end, pictures())
    named = (one for one in view.items if one.kind.style == "name" and not one.marked.is_field)
    others = {one.kind.label for one in named} - {*types.values()}
    given = [(one.gist.get("review", {}).get("at", ""), one.label) for one in marks if others]
    for _, name in sorted(one for one in given if one[1] in others):
        types.setdefault(name.casefold(), name)
    for name in library.reviews.types_given(resource.project):
        types.setdefault(name.casefold(), name)

    said = [*(one.message for one in document.warnings), *remarks(library, results)]
    warnings = [without_paths(one, resource.name, title_of(resource.name)) for one in said]
    if reviewed.unmoved:
        count = len(reviewed.unmoved)
        warnings.append(f"reviews of an earlier version whose words or context changed: {count:,}")
    if count := len(reviewed.unfit):
        warnings.append(f"reviews set aside, since their field has another kind or other values: {count:,}")
    colours = {name: palette.colour(name) for name in types.values()}
    warnings = [*dict.fromkeys(warnings)]
    cells = shown_cells(document, reviewed, results)
    return Opened(
        view,
        parts,
        part,
        colours,
        warnings,
        bool(choice),
        reviewed.done,
        reviewed.state,
        document.text,
        cells,
    )


def picture_of(library: Library, resource: Resource, page: int) -> bytes:
    """Return a page of a PDF or a scan as WebP. Pages count from 1."""
    is_paged = library.content(resource.id).layout is not None
    if not (is_paged and 1 <= page <= _page_count(library, resource.id, resource.media_type)):
        raise NotFoundError("the document has no such page")
    return _drawn(library, resource.id, resource.media_type, page)[0]


def _linked(cited: CitedPassage) -> CitedPassage:
    place = "?at={}&to={}".format(*cited.span) if cited.span else ""
    return cited._replace(href=f"/documents/{cited.resource_id}{place}") if cited.name else cited


def _parts(library: Library, resource: Resource, document: Document) -> list[Part]:
    if document.layout:
        with suppress(DeclinedError):
            return _paged_parts(document, _page_count(library, resource.id, resource.media_type))
    return _text_parts(document.text)


def _text_parts(text: str) -> list[Part]:
    cuts = [0]
    while (latest := cuts[-1] + CHARACTERS * 3 // 2) < len(text):
        found = filter(None, (cut.search(text, cuts[-1] + CHARACTERS, latest) for cut in _CUTS))
        cuts.append(next((match.end() for match in found), latest))
    return [*itertools.starmap(Part, itertools.pairwise([*cuts, len(text)]))]


def _paged_parts(document: Document, pages: int) -> list[Part]:
    assert document.layout
    firsts, length = range(1, pages + 1, PAGES), len(document.text)
    starts = [document.layout.page_start(first) for first in firsts[1:]]
    cuts = [0, *(length if start is None else start for start in starts), length]
    return [
        Part(start, end, range(first, min(first + PAGES, pages + 1)))
        for first, (start, end) in zip(firsts, itertools.pairwise(cuts), strict=True)
    ]


# A resource never changes, so the last few answers of these two are kept.
@functools.lru_cache(1024)
def _page_count(library: Library, resource_id: str, media_type: str) -> int:
    [contents] = isolated_each(f"{source_of(media_type)}:survey", library.data(resource_id), MAX_PAGES)
    return int(contents.pages)


@functools.lru_cache(48)
def _drawn(
    library: Library, resource_id: str, media_type: str, page: int
) -> tuple[bytes, int, int, Sequence[float]]:
    """Draw a page. The caller has checked that the resource may be read, and has this page."""
    [drawn] = isolated_each(f"{source_of(media_type)}:shown", library.data(resource_id), 1, page - 1)
    return tuple(drawn)
