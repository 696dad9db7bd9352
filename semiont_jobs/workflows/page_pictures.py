"""The pictures of a stored PDF or scan. The last few are kept, since a resource never changes."""

import functools
from typing import NamedTuple

from semiont_jobs.documents.rows import Resource
from semiont_jobs.errors import NotFoundError
from semiont_jobs.library import Library
from semiont_jobs.readers.isolation import isolated_each
from semiont_jobs.readers.paged.page_text import MAX_PAGES
from semiont_jobs.readers.paged.reader import source_of


class Drawn(NamedTuple):
    webp: bytes
    width: int
    height: int
    matrix: tuple[float, ...]


@functools.lru_cache(1024)
def page_count(library: Library, resource_id: str, media_type: str) -> int:
    [contents] = isolated_each(f"{source_of(media_type)}:survey", library.data(resource_id), MAX_PAGES)
    return int(contents.pages)


@functools.lru_cache(48)
def drawn(library: Library, resource_id: str, media_type: str, page: int) -> Drawn:
    """The caller has checked that the resource may be read, and has this page."""
    [one] = isolated_each(f"{source_of(media_type)}:shown", library.data(resource_id), 1, page - 1)
    return Drawn(*one)


def picture_of(library: Library, resource: Resource, page: int) -> bytes:
    """As WebP. Pages count from 1."""
    is_paged = library.content(resource.id).layout is not None
    if not (is_paged and 1 <= page <= page_count(library, resource.id, resource.media_type)):
        raise NotFoundError("the document has no such page")
    return drawn(library, resource.id, resource.media_type, page).webp
