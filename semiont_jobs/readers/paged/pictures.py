"""Photos and scans, through Pillow. This runs in the parser's process."""

import io
import struct
from collections.abc import Iterator

from PIL import Image, ImageOps

from semiont_jobs.errors import DeclinedError
from semiont_jobs.readers.declines import declined_as_corrupt, too_large
from semiont_jobs.readers.paged import drawing
from semiont_jobs.readers.paged.drawing import SHOWN_PIXELS, Drawing, is_blank, largest_scale
from semiont_jobs.readers.paged.page_text import MAX_PAGES, Contents, PageText

MAX_PIXELS = 120_000_000
"""The limit for one page."""
SMALL_PIXELS = 1300
"""A picture with no longer side is doubled for OCR, which misreads letters of a few pixels."""

# Pillow's own limit gives only a warning at first, and then an error without the size.
Image.MAX_IMAGE_PIXELS = None

_ERRORS = (OSError, SyntaxError, ValueError, TypeError, KeyError, EOFError, RuntimeError, struct.error)
_FORMATS = ("PNG", "JPEG", "TIFF", "WEBP", "GIF", "BMP")
"""Pillow knows many more, and would hand some to other programs."""
_DAMAGED = "it is damaged, or is not a PNG, JPEG, TIFF, HEIC, AVIF, WebP, GIF or BMP picture"


def survey(data: bytes, first: int) -> Iterator[Contents | PageText]:
    """The contents, then each page from the index `first` on."""
    picture = _opened(data)
    yield Contents(count := _count(picture))
    for index in range(first, count):
        yield PageText(needs_ocr=not is_blank(_page(picture, index, "L")))


def drawn_for_ocr(data: bytes, index: int) -> Drawing:
    picture = _opened(data)
    image = _page(picture, index, "L")
    across, down = (float(dots) for dots in picture.info.get("dpi", (0, 0)))
    # A fax has half as many dots down the page as across it.
    stretch = across / down if down > 0 and 0.25 < across / down < 4 else 1
    width, height = image.width, image.height * stretch
    scale = min(2 if max(width, height) <= SMALL_PIXELS else 1, largest_scale(width, height))
    return _resized(image, width * scale, height * scale)._replace(
        dpi=across * scale if 100 < across <= 1200 else None
    )


def shown(data: bytes, most: int, first: int = 0) -> Iterator[drawing.Shown]:
    picture = _opened(data)
    for index in range(first, min(_count(picture), first + most)):
        try:
            image = _page(picture, index, "RGB")
        except DeclinedError:
            yield drawing.placeholder()
        else:
            scale = min(1, SHOWN_PIXELS / max(image.size))
            yield _resized(image, image.width * scale, image.height * scale).shown()


def _opened(data: bytes) -> Image.Image:
    if not data.strip():
        raise DeclinedError("empty", "it is empty")
    formats: tuple[str, ...] = _FORMATS
    if data[4:8] == b"ftyp":
        import pi_heif

        pi_heif.register_heif_opener(thumbnails=False, depth_images=False, aux_images=False)
        formats = ("AVIF", "HEIF")
    with declined_as_corrupt(_DAMAGED, _ERRORS):
        return Image.open(io.BytesIO(data), formats=formats)


def _count(picture: Image.Image) -> int:
    # A JPEG's further frames are previews, and those of the others an animation or a burst.
    if picture.format != "TIFF":
        return 1
    for index in range(1, MAX_PAGES + 1):
        try:
            picture.seek(index)
        except EOFError:
            return index
        except _ERRORS:
            return index + 1  # the damaged page is named when it is read
    raise too_large(f"it has more than the limit of {MAX_PAGES:,} pages")


def _page(picture: Image.Image, index: int, mode: str) -> Image.Image:
    """A page as a viewer shows it: turned as its EXIF data says, opaque, with 8 bits a channel."""
    with declined_as_corrupt(_DAMAGED, _ERRORS):
        # A HEIC opens at its main picture, which need not be the first.
        if picture.format == "TIFF":
            picture.seek(index)
        if (pixels := picture.width * picture.height) > MAX_PIXELS:
            raise too_large(f"it has {pixels:,} pixels, more than the limit of {MAX_PIXELS:,} for a page")
        picture.load()
        ImageOps.exif_transpose(picture, in_place=True)
        if picture.mode.startswith(("I", "F")):
            return _in_8_bits(picture).convert(mode)
        if picture.mode == "LAB":
            return picture.getchannel("L").convert(mode)
        return _opaque(picture, mode) if picture.has_transparency_data else picture.convert(mode)


def _in_8_bits(picture: Image.Image) -> Image.Image:
    deep = picture if picture.mode in ("I;16", "I", "F") else picture.convert("I")
    brightest = deep.getextrema()[1]
    assert not isinstance(brightest, tuple)
    return deep.point(lambda shade: shade * (255 / (brightest or 1))).convert("L")


def _opaque(picture: Image.Image, mode: str) -> Image.Image:
    clear = picture if picture.mode in ("RGBA", "LA") else picture.convert("RGBA")
    # White letters show only on black.
    for paper in ("white", "black"):
        image = Image.new(mode, picture.size, paper)
        image.paste(clear.convert(mode), mask=clear.getchannel("A"))
        if not is_blank(image):
            break
    return image


def _resized(image: Image.Image, width: float, height: float) -> Drawing:
    resized = image.resize((max(1, round(width)), max(1, round(height))))
    return Drawing(resized, (resized.width / image.width, 0, 0, resized.height / image.height, 0, 0))
