"""Opening a PDF, and drawing its pages."""

import ctypes
import io
from collections.abc import Iterator
from contextlib import closing, contextmanager
from typing import Any

import pypdfium2 as pdfium
from pypdfium2 import raw

from semiont_jobs.errors import DeclinedError

MAX_PAGES = 5000
PICTURE_PIXELS = 1500
"""On the longer side."""


@contextmanager
def opened(data: bytes) -> Iterator[Any]:
    if not data.strip():
        raise DeclinedError("empty", "it is empty")
    try:
        pdf = pdfium.PdfDocument(data)
    except pdfium.PdfiumError as error:
        if error.err_code in (raw.FPDF_ERR_PASSWORD, raw.FPDF_ERR_SECURITY):
            raise DeclinedError("encrypted", "it is encrypted") from None
        raise DeclinedError("corrupt", "it is damaged, or is not a PDF") from None
    with closing(pdf):
        if len(pdf) > MAX_PAGES:
            raise DeclinedError("too-large", f"it has more than {MAX_PAGES:,} pages")
        yield pdf


def pictures(data: bytes, most: int) -> list[tuple[bytes, int, int, tuple[float, ...]]]:
    """The first pages: each one's WebP picture, its size, and the SVG matrix from points to its pixels."""
    drawn = []
    with opened(data) as pdf:
        for number in range(min(len(pdf), most)):
            with closing(pdf[number]) as page:
                image = page.render(scale=PICTURE_PIXELS / max(page.get_size())).to_pil()
                image.save(stream := io.BytesIO(), "WEBP", quality=70, method=1)
                drawn.append((stream.getvalue(), image.width, image.height, _matrix(page, *image.size)))
    return drawn


def _matrix(page: Any, width: int, height: int) -> tuple[float, ...]:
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
    return tuple(round(number, 5) for number in (*axes, *origin))
