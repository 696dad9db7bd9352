"""What was read of one page of a PDF or a picture, compact enough to hold a long book's."""

import re
from array import array
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from typing import NamedTuple, Self

MAX_PAGES = 5000

_SENTENCE_END = re.compile(r"""[.!?:。！？]["'”’)]*\Z""")


class Rect(NamedTuple):
    left: float
    bottom: float
    right: float
    top: float

    @property
    def height(self) -> float:
        return self.top - self.bottom

    @property
    def area(self) -> float:
        return max(0, self.right - self.left) * max(0, self.height)

    def joined(self, other: "Rect") -> "Rect":
        return Rect(
            min(self[0], other[0]), min(self[1], other[1]), max(self[2], other[2]), max(self[3], other[3])
        )

    def within(self, other: "Rect") -> "Rect":
        return Rect(
            max(self[0], other[0]), max(self[1], other[1]), min(self[2], other[2]), min(self[3], other[3])
        )

    def holds_middle_of(self, other: "Rect") -> bool:
        x, y = (other.left + other.right) / 2, (other.bottom + other.top) / 2
        return self.left <= x <= self.right and self.bottom <= y <= self.top

    def upright(self, quarters: int) -> "Rect":
        """The rectangle once the page is turned to read text that runs so many quarter turns clockwise."""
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


class TextLine(NamedTuple):
    text: str
    places: "array[float]"
    """Six numbers for each word: its start and end in `text`, and its `Rect`."""
    ends_paragraph: bool
    in_margin: bool = False
    """Whether it stands where a running head or a page number would."""

    @classmethod
    def of(cls, words: Iterable[Word], *, ends_paragraph: bool, in_margin: bool = False) -> Self:
        text, places = "", array("f")
        for word in words:
            text += " " * (word.spaced and bool(text))
            places.extend((len(text), len(text) + len(word.text), *word.rect))
            text += word.text
        return cls(text, places, ends_paragraph, in_margin)

    def spans(self) -> Iterator[tuple[int, int, Rect]]:
        for at in range(0, len(self.places), 6):
            start, end, *rect = self.places[at : at + 6]
            yield int(start), int(end), Rect(*rect)


@dataclass
class PageText:
    lines: list[TextLine] = field(default_factory=list)
    needs_ocr: bool = False
    """Whether it shows something that may be text and is not in `lines`."""
    confidence: float | None = None
    """Once OCR has read it: Tesseract's mean over its characters, from 0 to 100. 0 if it found none."""
    problem: str = ""
    """Why it was not read, or not all of it."""


class Contents(NamedTuple):
    """What a file says of itself before its pages are read."""

    pages: int
    attachments: int = 0
    has_xfa: bool = False
    """Whether it is a dynamic form, whose content is not on its pages."""


def ends_sentence(text: str) -> bool:
    return bool(_SENTENCE_END.search(text))
