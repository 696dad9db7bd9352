"""A page's characters as lines of words, in the order in which the file draws them."""

import unicodedata
from collections.abc import Iterable
from dataclasses import dataclass

from semiont_jobs.readers.paged.page_text import Rect, Word
from semiont_jobs.readers.paged.pdf.characters import Character


@dataclass(eq=False)
class Line:
    words: list[Word]
    quarters: int

    def __post_init__(self) -> None:
        self.word_rects = [word.rect.upright(self.quarters) for word in self.words]
        lefts, bottoms, rights, tops = zip(*self.word_rects, strict=True)
        self.rect = Rect(min(lefts), min(bottoms), max(rights), max(tops))
        self.text = "".join(" " * word.spaced + word.text for word in self.words).lstrip()


def lines_of(characters: Iterable[Character]) -> list[Line]:
    lines: list[Line] = []
    words: list[Word] = []
    quarters, last = 0, Rect(0, 0, 0, 0)
    for one in characters:
        rect = one.rect.upright(quarters)
        if words and not _continues(last, rect):
            lines.append(Line(words, quarters))
            words = []
        if not words:
            quarters, rect = one.quarters, one.rect.upright(one.quarters)
        spaced = one.spaced or not words
        if not (spaced or one.is_letter_spaced):
            spaced = _stands_apart(words[-1].text[-1], last, one.text, rect)
        if not spaced and _joins(words[-1].text[-1], one.text):
            words[-1].text += one.text
            words[-1].rect = words[-1].rect.joined(one.rect)
        else:
            words.append(Word(one.text, one.rect, spaced))
        last = rect
    return [*lines, Line(words, quarters)] if words else lines


def _continues(last: Rect, rect: Rect) -> bool:
    overlap = min(last.top, rect.top) - max(last.bottom, rect.bottom)
    return overlap >= 0.4 * min(last.height, rect.height)


def _stands_apart(before: str, last: Rect, text: str, rect: Rect) -> bool:
    """Whether it begins a word though no space is drawn: in the next cell, or after a footnote's mark."""
    heights = last.height, rect.height
    gap = max(rect.left - last.right, last.left - rect.right)
    if gap > max(heights) * (0.35 if before.isdigit() and text.isdigit() else 0.8):
        return True
    if min(heights) > 0.88 * max(heights) or not (before.isalnum() and text.isalnum()):
        return False
    is_ordinal = before.isdigit() and text.isalpha() and rect.height < last.height
    small, large = (rect, last) if rect.height < last.height else (last, rect)
    return small.bottom - large.bottom > 0.22 * large.height and not is_ordinal


def _joins(before: str, character: str) -> bool:
    # Scripts from Thai on may have no spaces, so each of their characters has its own rectangle.
    return unicodedata.combining(character[0]) > 0 or (
        before.isalnum() and character.isalnum() and before < "\u0e00" and character < "\u0e00"
    )
