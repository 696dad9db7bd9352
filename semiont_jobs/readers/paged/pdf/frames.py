"""The visible part of a PDF's pages. This runs in the parser's process."""

from collections.abc import Iterable
from contextlib import closing, suppress

import pypdfium2 as pdfium

from semiont_jobs.readers.paged.pdf.pages import opened


def frames(data: bytes, numbers: Iterable[int]) -> dict[int, tuple[float, ...]]:
    """Left, bottom, right and top in points, and the clockwise rotation, of each page that can be loaded."""
    found = {}
    with opened(data) as pdf:
        for number in numbers:
            with suppress(pdfium.PdfiumError), closing(pdf[number - 1]) as page:
                found[number] = (*page.get_bbox(), page.get_rotation())
    return found
