"""Finding pictures that are large enough to be a scanned page. Lengths are in inches."""

import io
import re
import struct
from collections.abc import Iterable, Iterator

from semiont_jobs.readers.office.draft import Draft
from semiont_jobs.readers.office.package import Element, attribute, each

MIN_SQUARE_INCHES = 25
"""The least area of a scan: an A4 page on its side, pasted between a page's margins."""
MIN_PIXELS = 900_000
"""The fewest pixels of a scan: a letter page at 100 dpi."""
TWIPS = 1440

Size = tuple[float, float]

_PER_INCH = {"in": 1, "cm": 2.54, "mm": 25.4, "pt": 72, "pc": 6, "px": 96, "": 914_400}
_LENGTH = re.compile(rf"(\d{{1,12}}(?:\.\d*)?)({'|'.join(_PER_INCH)})")
_DOC_PICTURE = re.compile(rb"\x44\0[\x64\x66]\0.{20}(.{8})", re.S)
_DOC_FRAME = re.compile(rb"\xb2\x04\x0a\xf0\x08\0\0\0(.{4})", re.S)


def check_pages(sizes: Iterable[Size], draft: Draft) -> None:
    draft.has_scans |= any(width * height >= MIN_SQUARE_INCHES for width, height in sizes)


def check_slide(sizes: Iterable[Size], slide: Size, draft: Draft) -> None:
    """Note scans on a slide. An upright page covers less than half of a wide one, but most of its height."""
    if slide[0] and slide[1]:
        shares = ((width / slide[0], height / slide[1]) for width, height in sizes)
        draft.has_scans |= any(wide * high > (0.25 if high > 0.75 else 0.5) for wide, high in shares)


def has_page_of_pixels(head: bytes) -> bool:
    """Whether a picture is as large as a scanned page, judged from the first bytes of its file."""
    from PIL import Image

    try:
        width, height = Image.open(io.BytesIO(head), formats=("PNG", "JPEG", "GIF", "WEBP")).size
    except Image.DecompressionBombError:
        return True
    except (OSError, ValueError):
        # The size was not in the first bytes, and a logo's file is smaller than they are.
        return len(head) > 100_000
    return width * height >= MIN_PIXELS and min(width, height) >= 700


def size_of(element: Element, width: str = "cx", height: str = "cy") -> Size:
    return _inches(attribute(element, width)), _inches(attribute(element, height))


def _inches(length: str) -> float:
    found = _LENGTH.match(length.strip())
    return float(found[1]) / _PER_INCH[found[2]] if found else 0


def ooxml_sizes(part: Element, layout: Element = None) -> Iterator[Size]:
    """The size of each picture. One in a placeholder takes its size from the slide's layout."""
    shapes = each(layout, "sp") if layout is not None else []
    places = {ph.get("idx"): _extent(shape) for shape in shapes for ph in each(shape, "ph")}
    for picture in each(part, "pic"):
        inherited = [places.get(ph.get("idx")) for ph in each(picture, "ph")]
        frames = [frame.find("{*}extent") for frame in picture.iterancestors("{*}inline", "{*}anchor")]
        extents = (it for it in (_extent(picture), *inherited, *frames) if it is not None)
        width, height = size_of(next(extents, None))
        for group in picture.iterancestors("{*}grpSp", "{*}wgp"):
            outer, inner = (size_of(group.find(f"{{*}}grpSpPr/*/{{*}}{it}")) for it in ("ext", "chExt"))
            if all(inner):
                width, height = width * outer[0] / inner[0], height * outer[1] / inner[1]
        yield width, height
    for picture in part.iterfind(".//{*}pict/*/{*}imagedata"):
        style = dict(re.findall(r"(?<![\w-])(width|height):([^;]*)", picture.getparent().get("style", "")))
        yield size_of(style, "width", "height")


def _extent(shape: Element) -> Element:
    return shape.find("{*}spPr/{*}xfrm/{*}ext")


def opendocument_sizes(element: Element) -> Iterator[Size]:
    for frame in each(element, "frame"):
        # The picture after an object or a table is only its preview.
        if len(frame) and frame[0].tag.endswith("}image"):
            yield size_of(frame, "width", "height")


def doc_sizes(word: bytearray, table: bytes, data: bytes) -> Iterator[Size]:
    """The size of each picture, from its PICF structure, or its Spa structure if it floats."""
    for picture in _DOC_PICTURE.finditer(data):
        width, height, across, down = struct.unpack("<4H", picture[1])
        yield width * across / 1000 / TWIPS, height * down / 1000 / TWIPS
    at, size = struct.unpack_from("<II", word, 0x1DA)
    count, frames = max(0, (size - 4) // 30), set(_DOC_FRAME.findall(table))
    for number in range(count):
        shape, left, top, right, bottom = struct.unpack_from("<4s4i", table, at + 4 * count + 4 + 26 * number)
        if shape in frames:
            yield (right - left) / TWIPS, (bottom - top) / TWIPS


def rtf_size(words: dict[bytes, int]) -> Size:
    """A picture's size, from the values of its control words. A pixel is 15 twips."""
    width, height = (
        words.get(side + b"goal", 15 * words.get(side, 0)) * words.get(scale, 100) / 100 / TWIPS
        for side, scale in ((b"picw", b"picscalex"), (b"pich", b"picscaley"))
    )
    return width, height
