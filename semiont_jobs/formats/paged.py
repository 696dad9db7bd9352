"""Reading a PDF or a picture, page by page."""

from semiont_jobs.formats.document import Document
from semiont_jobs.formats.isolation import isolated
from semiont_jobs.formats.monitor import SavedPages
from semiont_jobs.formats.options import ReadOptions


def read_pages(data: bytes, media_type: str, options: ReadOptions, pages: SavedPages | None) -> Document:
    document: Document = isolated("semiont_jobs.formats.pdf.text:read_pdf", data, media_type)
    return document
