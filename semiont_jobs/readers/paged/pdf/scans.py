"""Telling whether a page shows text that it does not hold as text."""

import ctypes
from collections.abc import Iterator
from typing import Any, NamedTuple

from pypdfium2 import PdfMatrix, raw

from semiont_jobs.readers.paged.page_text import Rect
from semiont_jobs.readers.paged.pdf.lines import Line

LARGE_PICTURES = 0.25
"""Pictures that cover less of a page are taken for an illustration, if the page has text."""
SMALL_PICTURES = 0.04
"""Pictures that cover less of a page are taken for a logo, even if the page has only a stamp."""
STAMP_COVER = 0.06
"""Text that covers more of the pictures than this has them for its background."""
STAMP_WORDS = 15
OUTLINE_SEGMENTS = 1500
"""A page with only a stamp and so many strokes may have letters that were turned into outlines."""


class Picture(NamedTuple):
    rect: Rect
    handle: Any

    @property
    def dpi(self) -> float:
        width, height = ctypes.c_uint(), ctypes.c_uint()
        raw.FPDFImageObj_GetImagePixelSize(self.handle, width, height)
        return float(72 * (width.value * height.value / max(1, self.rect.area)) ** 0.5)

    @property
    def is_damaged(self) -> bool:
        if bitmap := raw.FPDFImageObj_GetBitmap(self.handle):
            raw.FPDFBitmap_Destroy(bitmap)
        return not bitmap


def pictures_of(page: Any) -> list[Picture]:
    pictures = []
    for handle, matrix in _objects(page, raw.FPDF_PAGEOBJ_IMAGE):
        edges = [ctypes.c_float() for _ in range(4)]
        raw.FPDFPageObj_GetBounds(handle, *edges)
        pictures.append(Picture(Rect(*matrix.on_rect(*(edge.value for edge in edges))), handle))
    return pictures


def looks_scanned(page: Any, lines: list[Line]) -> bool:
    """Whether a page that has some text also shows text as pictures or outlines."""
    frame = Rect(*page.get_bbox())
    rects = [picture.rect.within(frame) for picture in pictures_of(page)]
    area = sum(rect.area for rect in rects)
    is_stamp = sum(len(line.text.split()) for line in lines) <= STAMP_WORDS
    if area < (SMALL_PICTURES if is_stamp else LARGE_PICTURES) * frame.area:
        paths = _objects(page, raw.FPDF_PAGEOBJ_PATH)
        return is_stamp and sum(raw.FPDFPath_CountSegments(path) for path, _ in paths) > OUTLINE_SEGMENTS
    # An earlier OCR leaves its text invisible.
    texts = _objects(page, raw.FPDF_PAGEOBJ_TEXT)
    if any(raw.FPDFTextObj_GetTextRenderMode(text) == raw.FPDF_TEXTRENDERMODE_INVISIBLE for text, _ in texts):
        return is_stamp and sum(len(line.text.split()) for line in lines) <= 3
    words = [word.rect for line in lines for word in line.words]
    covered = sum(word.area for word in words if any(rect.holds_middle_of(word) for rect in rects))
    return is_stamp or covered < STAMP_COVER * min(area, frame.area)


def _objects(page: Any, kind: int) -> Iterator[tuple[Any, Any]]:
    """The objects of a kind, in form objects too, each with the matrix from its coordinates to the page's."""
    groups = [(page.raw, raw.FPDFPage_CountObjects, raw.FPDFPage_GetObject, PdfMatrix())]
    while groups:
        group, count, get, matrix = groups.pop()
        for index in range(count(group)):
            handle = get(group, index)
            if (found := raw.FPDFPageObj_GetType(handle)) == kind:
                yield handle, matrix
            elif found == raw.FPDF_PAGEOBJ_FORM:
                raw.FPDFPageObj_GetMatrix(handle, own := raw.FS_MATRIX())
                inner = PdfMatrix.from_raw(own).multiply(matrix)
                groups.append((handle, raw.FPDFFormObj_CountObjects, raw.FPDFFormObj_GetObject, inner))
