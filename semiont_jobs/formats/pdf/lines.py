"""A page's characters as lines of words, in the order in which the file draws them."""

import math
import unicodedata
from collections.abc import Iterator
from contextlib import closing
from dataclasses import dataclass
from typing import Any, NamedTuple

from pypdfium2 import raw

HYPHENS = "\x02\ufffe\u00ad"
"""PDFium's marks for a hyphen at a line's end, and the soft hyphen."""
_LIGATURES = {point: unicodedata.normalize("NFKC", chr(point)) for point in range(0xFB00, 0xFB07)}


class Rect(NamedTuple):
    left: float
    bottom: float
    right: float
    top: float

    @property
    def height(self) -> float:
        return self.top - self.bottom

    def joined(self, other: "Rect") -> "Rect":
        return Rect(
            min(self[0], other[0]), min(self[1], other[1]), max(self[2], other[2]), max(self[3], other[3])
        )

    def upright(self, quarters: int) -> "Rect":
        """As seen by a reader who turns the page to read text that runs so many quarter turns clockwise."""
        rect = self
        for _ in range(quarters):
            rect = Rect(-rect.top, rect.left, -rect.bottom, rect.right)
        return rect


@dataclass(slots=True)
class Word:
    """A run of letters and digits, or one other character, so that a span seldom ends inside one."""

    text: str
    rect: Rect
    spaced: bool
    """Whether a space comes before it."""


@dataclass
class Line:
    words: list[Word]
    quarters: int

    def __post_init__(self) -> None:
        lefts, bottoms, rights, tops = zip(*(word.rect for word in self.words), strict=True)
        self.rect = Rect(min(lefts), min(bottoms), max(rights), max(tops)).upright(self.quarters)
        self.text = "".join(" " * word.spaced + word.text for word in self.words).lstrip()


def lines_of(page: Any) -> list[Line]:
    lines: list[Line] = []
    words: list[Word] = []
    with closing(page.get_textpage()) as textpage:
        handle, quarters, spaced, last = textpage.raw, 0, False, Rect(0, 0, 0, 0)
        for index, character, rect in _characters(handle):
            if rect is None:
                spaced = True
                continue
            if words and not _continues(last, rect.upright(quarters)):
                lines.append(Line(words, quarters))
                words = []
            if not words:
                quarters = round(raw.FPDFText_GetCharAngle(handle, index) / (math.pi / 2)) % 4
            if words and not spaced and _joins(words[-1].text[-1], character):
                words[-1].text += character
                words[-1].rect = words[-1].rect.joined(rect)
            else:
                words.append(Word(character, rect, spaced))
            spaced, last = False, rect.upright(quarters)
    return [*lines, Line(words, quarters)] if words else lines


def _characters(handle: Any) -> Iterator[tuple[int, str, Rect | None]]:
    """Each character with its index and rectangle, which is None for white space."""
    box, high = raw.FS_RECTF(), 0
    for index in range(raw.FPDFText_CountChars(handle)):
        point = raw.FPDFText_GetUnicode(handle, index)
        if 0xD800 <= point < 0xDC00:
            high = point
            continue
        if 0xDC00 <= point < 0xE000:
            point, high = 0x10000 + (high - 0xD800 << 10) + point - 0xDC00 if high else 0xFFFD, 0
        character = chr(point) if point < 0x110000 else "\ufffd"
        if character in HYPHENS:
            character = "-"
        if character.isspace() or character < " " or not raw.FPDFText_GetLooseCharBox(handle, index, box):
            yield index, character, None
        else:
            yield index, _LIGATURES.get(point, character), Rect(box.left, box.bottom, box.right, box.top)


def _continues(last: Rect, rect: Rect) -> bool:
    overlap = min(last.top, rect.top) - max(last.bottom, rect.bottom)
    return overlap >= 0.4 * min(last.height, rect.height)


def _joins(before: str, character: str) -> bool:
    # Scripts from Thai on may have no spaces, so each of their characters has its own rectangle.
    return unicodedata.combining(character[0]) > 0 or all(
        one.isalnum() and one < "\u0e00" for one in (before, character)
    )
