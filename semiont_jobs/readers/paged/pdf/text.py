"""A PDF's own text, without OCR."""

from semiont_jobs.readers.document import Document
from semiont_jobs.readers.options import ReadOptions
from semiont_jobs.readers.paged.reader import read_pages


def read_pdf(data: bytes, media_type: str) -> Document:
    return read_pages(data, media_type, ReadOptions(ocr="never"), None)
