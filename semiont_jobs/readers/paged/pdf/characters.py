"""The characters that a page shows, in the order in which the file draws them."""

import itertools
import math
import re
import unicodedata
from collections.abc import Iterator
from contextlib import closing
from dataclasses import dataclass
from typing import Any

from pypdfium2 import raw

from semiont_jobs.readers.paged.page_text import Rect
from semiont_jobs.readers.paged.pdf.letter_spacing import Gap, gap_between, inside_words

HYPHENS = "\x02\ufffe\u00ad"
"""PDFium's marks for a hyphen at a line's end, and the soft hyphen."""
_LIGATURES = {point: unicodedata.normalize("NFKC", chr(point)) for point in range(0xFB00, 0xFB07)}
_MARKS = "\u0300\u0301\u0302\u0302\u0303\u0303\u0304\u0304\u0306\u0307\u0308\u030a\u030b\u030c\u0327\u0328"
_ACCENTS = dict(zip("`´ˆ^˜~¯ˉ˘˙¨˚˝ˇ¸˛", _MARKS, strict=True))


@dataclass(slots=True)
class Character:
    text: str
    rect: Rect
    spaced: bool
    """Whether a space comes before it."""
    quarters: int
    """The quarter turns clockwise by which its line runs."""
    is_mapped: bool
    """Whether its font says which letter it is."""
    index: int
    """Its number in PDFium's text of the page."""
    is_letter_spaced: bool = False
    """Whether it goes on a word whose letters are set wide apart."""


def characters_of(page: Any) -> tuple[list[Character], bool]:
    """The characters, and whether some were left out because their fonts map them to no letters."""
    with closing(page.get_textpage()) as textpage:
        characters = [*_drawn(textpage.raw, Rect(*page.get_bbox()))]
        _close_up(characters, textpage.raw)
    is_garbled = _is_garbled(characters)
    kept = [one for one in characters if one.is_mapped or (not is_garbled and one.text >= " ")]
    return _with_accents(kept), is_garbled


def _drawn(handle: Any, frame: Rect) -> Iterator[Character]:
    box, high, spaced, quarters = raw.FS_RECTF(), 0, True, 0
    for index in range(raw.FPDFText_CountChars(handle)):
        point = raw.FPDFText_GetUnicode(handle, index)
        if 0xD800 <= point < 0xDC00:
            high = point
            continue
        if 0xDC00 <= point < 0xE000:
            point, high = 0x10000 + (high - 0xD800 << 10) + point - 0xDC00 if high else 0xFFFD, 0
        text = chr(point) if point < 0x110000 else "\ufffd"
        if text in HYPHENS:
            text = "-"
        if text.isspace() or not raw.FPDFText_GetLooseCharBox(handle, index, box):
            spaced = True
            continue
        rect = Rect(box.left, box.bottom, box.right, box.top)
        if rect[2] < frame[0] or rect[0] > frame[2] or rect[3] < frame[1] or rect[1] > frame[3]:
            spaced = True
            continue
        if spaced:
            quarters = round(raw.FPDFText_GetCharAngle(handle, index) / (math.pi / 2)) % 4
        is_letterless = text < " " or "\ue000" <= text <= "\uf8ff" or text == "\ufffd"
        is_mapped = not is_letterless and raw.FPDFText_HasUnicodeMapError(handle, index) != 1
        yield Character(_LIGATURES.get(point, text), rect, spaced, quarters, is_mapped, index)
        spaced = text < " "


def _close_up(characters: list[Character], handle: Any) -> None:
    """Take out the spaces that PDFium has put between the letters of a word."""

    def gap(at: int) -> Gap:
        if not 0 < at < len(characters):
            return None
        return gap_between(
            *(one.rect.upright(characters[at].quarters) for one in characters[at - 1 : at + 1])
        )

    def is_alone(at: int) -> bool:
        """Whether a character at the end of a stretch is no part of a word that is set as usual."""
        return gap(at) is None and (not 0 < at < len(characters) or characters[at].spaced)

    def close(stretch: list[Character], gaps: list[float]) -> None:
        def has_space(at: int) -> bool:
            between = range(stretch[at].index + 1, stretch[at + 1].index)
            return any(raw.FPDFText_IsGenerated(handle, index) == 0 for index in between)

        for at in inside_words([one.text for one in stretch], gaps, has_space):
            stretch[at + 1].spaced, stretch[at + 1].is_letter_spaced = False, True

    end = 0
    for seed in re.finditer(b"\1\1\1", bytes(one.spaced for one in characters)):
        if (start := seed.start() + 1) < end:
            continue
        end = start + 1
        while gap(start):
            start -= 1
        while gap(end):
            end += 1
        first, last = start + (not is_alone(start)), end - (not is_alone(end))
        close(characters[first:last], [gap(at) or 0 for at in range(first + 1, last)])


def _is_garbled(characters: list[Character]) -> bool:
    """Whether whole words are unmapped. A bullet or a mathematical sign often is, and does no harm."""
    runs = [
        "".join(one.text for one in run)
        for is_mapped, run in itertools.groupby(characters, lambda one: one.is_mapped)
        if not is_mapped
    ]
    unmapped = "".join(runs)
    # Old fonts often have no map but number their letters as ASCII does, which is what PDFium assumes.
    if sum(map(unmapped.count, "aeiou")) > 0.22 * len(unmapped):
        return False
    return 2 * len(unmapped) > len(characters) or any(len(set(run)) >= 6 for run in runs)


def _with_accents(characters: list[Character]) -> list[Character]:
    """Join accents to their letters. TeX draws one as a character of its own, before or after its letter."""
    kept: list[Character] = []
    for at, one in enumerate(characters):
        if one.text not in _ACCENTS:
            kept.append(one)
            continue
        following = characters[at + 1 : at + 2]
        letter = next((other for other in (*following, *kept[-1:]) if _carries(other, one)), None)
        if letter is None:
            kept.append(one)
            continue
        letter.text = unicodedata.normalize("NFC", letter.text.replace("ı", "i") + _ACCENTS[one.text])
        # PDFium takes the step to the accent and back for a space.
        if following and kept:
            before, after = (other.rect.upright(letter.quarters) for other in (kept[-1], following[0]))
            following[0].spaced = abs(after.left - before.right) > 0.12 * after.height
    return kept


def _carries(letter: Character, accent: Character) -> bool:
    base, mark = letter.rect.upright(letter.quarters), accent.rect.upright(letter.quarters)
    inset = (base.right - base.left) / 8
    is_over = base.left + inset < (mark.left + mark.right) / 2 < base.right - inset
    is_letter = letter.text.isalpha() and letter.text not in _ACCENTS
    return is_letter and is_over and abs(mark.bottom - base.bottom) < 0.8 * base.height
