"""Opening a PDF, and reading and drawing its pages."""

import ctypes
import functools
import io
import itertools
from collections.abc import Callable, Iterable, Iterator
from contextlib import closing, contextmanager, suppress
from typing import Any

import pypdfium2 as pdfium
from pypdfium2 import raw

from semiont_jobs.errors import DeclinedError
from semiont_jobs.readers.declines import encrypted, too_large
from semiont_jobs.readers.paged import drawing
from semiont_jobs.readers.paged.drawing import SHOWN_PIXELS, Drawing, is_blank, largest_scale
from semiont_jobs.readers.paged.page_text import MAX_PAGES, Contents, PageText, Rect, TextLine
from semiont_jobs.readers.paged.pdf.characters import characters_of
from semiont_jobs.readers.paged.pdf.lines import Line, lines_of
from semiont_jobs.readers.paged.pdf.order import ends_paragraph, in_margin, in_reading_order
from semiont_jobs.readers.paged.pdf.overlays import overlays_of, with_overlays
from semiont_jobs.readers.paged.pdf.scans import LARGE_PICTURES, looks_scanned, pictures_of

MIN_DPI, MAX_DPI = 200, 300
"""Within these, a scan is drawn for OCR at its own resolution."""
DAMAGED = "it is damaged"
EMPTY_STREAM_BYTES = 16
"""What compression makes of nothing, at most."""


@contextmanager
def opened(data: bytes) -> Iterator[Any]:
    if not data.strip():
        raise DeclinedError("empty", "it is empty")
    try:
        pdf = pdfium.PdfDocument(data)
    except pdfium.PdfiumError as error:
        if error.err_code in (raw.FPDF_ERR_PASSWORD, raw.FPDF_ERR_SECURITY):
            raise encrypted() from None
        raise DeclinedError("corrupt", "it is damaged, or is not a PDF") from None
    with closing(pdf):
        if len(pdf) > MAX_PAGES:
            raise too_large(f"it has more than the limit of {MAX_PAGES:,} pages")
        pdf.init_forms()
        yield pdf


def survey(data: bytes, first: int) -> Iterator[Contents | PageText]:
    """The contents, then each page from the index `first` on."""
    reader = functools.cache(lambda: _second_reader(data))
    with opened(data) as pdf:
        yield Contents(len(pdf), pdf.count_attachments(), pdf.get_formtype() == raw.FORMTYPE_XFA_FULL)
        for index in range(first, len(pdf)):
            try:
                yield _read(pdf, index, reader)
            except pdfium.PdfiumError:
                yield PageText(problem=DAMAGED)


def _read(pdf: Any, index: int, reader: Callable[[], Any]) -> PageText:
    with closing(pdf[index]) as page:
        characters, needs_ocr = characters_of(page)
        frame, lines = Rect(*page.get_bbox()), in_reading_order(lines_of(characters))
        if lines or needs_ocr:
            needs_ocr = needs_ocr or looks_scanned(page, lines)
        elif raw.FPDFPage_CountObjects(page):
            needs_ocr = not is_blank(_drawn(page, SHOWN_PIXELS / max(page.get_size())).image)
            if not needs_ocr and any(picture.is_damaged for picture in pictures_of(page)):
                return PageText(problem=DAMAGED)
        elif _has_lost_content(reader, index):
            return PageText(problem=DAMAGED)
        margins = {line for line in lines if in_margin(line, lines, frame)}
        if overlays := [*overlays_of(page)]:
            own = {(one.text, one.rect) for one in characters}
            raw.FPDFPage_Flatten(page, raw.FLAT_NORMALDISPLAY)
    if overlays:
        lines = with_overlays(lines, _added_lines(pdf, index, own), overlays)
    texts = [
        TextLine.of(line.words, ends_paragraph=ends_paragraph(line, following), in_margin=line in margins)
        for line, following in itertools.zip_longest(lines, lines[1:])
    ]
    return PageText(texts, needs_ocr)


def _added_lines(pdf: Any, index: int, own: set[tuple[str, Rect]]) -> list[Line]:
    """What flattening has added to the page."""
    with closing(pdf[index]) as page:
        return lines_of(one for one in characters_of(page)[0] if (one.text, one.rect) not in own)


def _second_reader(data: bytes) -> Any:
    import pypdf

    return pypdf.PdfReader(io.BytesIO(data))


def _has_lost_content(reader: Callable[[], Any], index: int) -> bool:
    """Whether a page that draws nothing is damaged. PDFium takes one that it cannot decode for blank."""
    try:
        page = reader().pages[index]
    except Exception:
        return False  # PDFium opens files that pypdf does not
    try:
        content = page["/Contents"] if "/Contents" in page else []  # noqa: SIM401 (`get` leaves a reference)
        streams = [one.get_object() for one in (content if isinstance(content, list) else [content])]
        return any(not one.get_data() and len(one._data) > EMPTY_STREAM_BYTES for one in streams)  # noqa: SLF001
    except Exception:
        return True


def drawn_for_ocr(data: bytes, index: int) -> Drawing:
    with opened(data) as pdf, closing(pdf[index]) as page:
        width, height = page.get_size()
        large = [one for one in pictures_of(page) if one.rect.area > LARGE_PICTURES * width * height]
        dpi = max((picture.dpi for picture in large), default=MAX_DPI)
        # A page that was made from a picture, a point for each pixel, is large enough as it is.
        least = min(MIN_DPI, 72 * 2200 / max(width, height))
        scale = min(min(max(dpi, least), MAX_DPI) / 72, largest_scale(width, height))
        image, matrix, _ = _drawn(page, scale, grayscale=True)
        return Drawing(image.convert("L"), matrix, 72 * scale if scale > 2 else None)


def shown(data: bytes, most: int, first: int = 0) -> Iterator[drawing.Shown]:
    with opened(data) as pdf:
        for index in range(first, min(len(pdf), first + most)):
            try:
                with closing(pdf[index]) as page:
                    yield _drawn(page, SHOWN_PIXELS / max(page.get_size())).shown()
            except pdfium.PdfiumError:
                yield drawing.placeholder()


def _drawn(page: Any, scale: float, *, grayscale: bool = False) -> Drawing:
    # The size is rounded up, and one pixel too many would blur a scan.
    image = page.render(scale=scale * 0.99999, grayscale=grayscale).to_pil()
    return Drawing(image, _matrix(page, *image.size))


def _matrix(page: Any, width: int, height: int) -> drawing.Matrix:
    # PDFium answers in whole pixels, so it is asked about a much larger picture.
    scale, step = 100, 100

    def place(x: float, y: float) -> tuple[float, float]:
        left, top = ctypes.c_int(), ctypes.c_int()
        raw.FPDF_PageToDevice(page, 0, 0, width * scale, height * scale, 0, x, y, left, top)
        return left.value / scale, top.value / scale

    origin = place(0, 0)
    axes = [
        (moved - at) / step
        for end in (place(step, 0), place(0, step))
        for moved, at in zip(end, origin, strict=True)
    ]
    return (*axes, *origin)


def frames(data: bytes, numbers: Iterable[int]) -> dict[int, tuple[float, ...]]:
    """Left, bottom, right and top in points, and the clockwise rotation, of each page that can be loaded."""
    found = {}
    with opened(data) as pdf:
        for number in numbers:
            with suppress(pdfium.PdfiumError), closing(pdf[number - 1]) as page:
                found[number] = (*page.get_bbox(), page.get_rotation())
    return found
