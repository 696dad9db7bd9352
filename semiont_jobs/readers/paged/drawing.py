"""A page as pixels, for OCR or to be shown. This runs in the parser's process."""

import io
from typing import NamedTuple

from PIL import Image

SHOWN_PIXELS = 1500
"""The length of a shown page's longer side."""
MAX_OCR_PIXELS = 25_000_000
"""A larger page is scaled down for OCR. An A3 page at 300 dpi has 17 million."""
MAX_OCR_SIDE = 30_000
"""The longest side for OCR, since Tesseract's coordinates have 16 bits."""
BLANK_CONTRAST = 16

Matrix = tuple[float, ...]
"""An affine transform, as the six numbers of SVG."""
Shown = tuple[bytes, int, int, Matrix]
"""A page as a WebP picture, with its width, its height and its matrix."""


class Drawing(NamedTuple):
    image: Image.Image
    matrix: Matrix
    """The transform from the coordinates of the page's layout to the image's pixels."""
    dpi: float | None = None

    def shown(self) -> Shown:
        self.image.save(stream := io.BytesIO(), "WEBP", quality=70, method=1)
        return stream.getvalue(), *self.image.size, tuple(round(number, 5) for number in self.matrix)

    def on_page(self, x: float, y: float) -> tuple[float, float]:
        a, b, c, d, e, f = self.matrix
        x, y, determinant = x - e, y - f, a * d - b * c
        return (d * x - c * y) / determinant, (a * y - b * x) / determinant


def placeholder() -> Shown:
    """The grey strip that is shown for a damaged page."""
    return Drawing(Image.new("L", (SHOWN_PIXELS, 100), "lightgrey"), (1, 0, 0, 1, 0, 0)).shown()


def largest_scale(width: float, height: float) -> float:
    """The most by which a page of this size may be enlarged for OCR."""
    return min(float((MAX_OCR_PIXELS / (width * height)) ** 0.5), MAX_OCR_SIDE / max(width, height))


def is_blank(image: Image.Image) -> bool:
    """Whether it is all of one shade, apart from a scanner's grain."""
    shades = [shade for shade, count in enumerate(image.convert("L").reduce(3).histogram()) if count]
    return shades[-1] - shades[0] < BLANK_CONTRAST
