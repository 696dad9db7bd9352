"""Reading order: columns one after the other, and no running heads between the halves of a sentence."""

import itertools
import re
import statistics
from collections import Counter
from collections.abc import Iterator, Sequence

from semiont_jobs.formats.pdf.lines import Line, Rect

COLUMN_LINES = 3
COLUMN_WORDS = 3
"""Two stretches side by side are columns if so many lines have so many words on both sides. Else, a table."""
MAX_BLOCKS = 200
"""A page of more is a form or a chart, and stays as it is drawn."""
MARGIN = 0.2
"""Of a page's height."""

_PAGE_NUMBER = re.compile(r"[-–— ]*(page )?#( (of|/) #)?[-–— ]*")


def in_reading_order(lines: list[Line]) -> list[Line]:
    """The order of drawing, except that what stands above a block comes before it, and footnotes last."""
    lines = in_columns(lines)
    blocks: list[list[Line]] = []
    for line in lines:
        if (
            blocks
            and _is_above(blocks[-1][-1], line)
            and blocks[-1][-1].rect.bottom - line.rect.top < line.rect.height * 0.6
        ):
            blocks[-1].append(line)
        else:
            blocks.append([line])
    if not 0 < len(blocks) <= MAX_BLOCKS:
        return lines
    usual = statistics.median(line.rect.height for line in lines for _ in line.words)
    order: dict[int, None] = {}
    seen: set[int] = set()

    def above(number: int) -> list[int]:
        return [
            other
            for other, block in enumerate(blocks)
            if other not in seen and _is_above(block[-1], blocks[number][0])
        ]

    def take(number: int) -> None:
        if number not in seen:
            seen.add(number)
            for other in above(number):
                take(other)
            order[number] = None

    for number, block in enumerate(blocks):
        is_small = statistics.median(line.rect.height for line in block) < 0.92 * usual
        if not (is_small and above(number)):
            take(number)
    for number in range(len(blocks)):
        take(number)
    return [line for number in order for line in blocks[number]]


def _is_above(upper: Line, lower: Line) -> bool:
    one, other = upper.rect, lower.rect
    overlap = one.left < other.right and other.left < one.right
    return upper.quarters == lower.quarters and overlap and one.bottom > other.bottom + other.height / 2


def in_columns(lines: list[Line]) -> list[Line]:
    """Most files draw their columns in order. This mends those that draw straight across the page."""
    ordered: list[Line] = []
    at = 0
    while at < len(lines):
        for gutter in _gutters(lines[at]):
            block = [*itertools.takewhile(lambda line, x=gutter: _avoids(line, x), lines[at:])]  # type: ignore[misc]
            sides = [_sides(line, gutter) for line in block]
            if sum(all(map(_is_prose, pair)) for pair in sides) >= max(COLUMN_LINES, len(block) // 3):
                for column in zip(*sides, strict=True):
                    ordered += in_columns([line for line in column if line])
                at += len(block)
                break
        else:
            ordered.append(lines[at])
            at += 1
    return ordered


def _gutters(line: Line) -> Iterator[float]:
    rects = [word.rect.upright(line.quarters) for word in line.words]
    for before, after in itertools.pairwise(rects):
        # Just before the right column's edge, which unlike the left one's is never ragged.
        gutter = after.left - line.rect.height / 2
        if after.left - before.right > line.rect.height and all(map(_is_prose, _sides(line, gutter))):
            yield gutter


def _avoids(line: Line, gutter: float) -> bool:
    rects = (word.rect.upright(line.quarters) for word in line.words)
    return not any(rect.left < gutter and rect.right > gutter - line.rect.height / 4 for rect in rects)


def _sides(line: Line, gutter: float) -> tuple[Line | None, ...]:
    left = [word for word in line.words if word.rect.upright(line.quarters).left < gutter]
    right = [word for word in line.words if word.rect.upright(line.quarters).left >= gutter]
    return tuple(Line(words, line.quarters) if words else None for words in (left, right))


def _is_prose(line: Line | None) -> bool:
    if line is None:
        return False
    rects = [word.rect.upright(line.quarters) for word in line.words]
    wide = sum(after.left - before.right > line.rect.height for before, after in itertools.pairwise(rects))
    return sum(word.text.isalpha() for word in line.words) >= COLUMN_WORDS * (1 + wide) and wide < 3


def in_margin(lines: Sequence[Line], page: Rect) -> dict[int, str]:
    """The lines that stand apart at the page's head or foot, by number, with their figures masked."""
    found = {}
    for number, line in enumerate(lines):
        frame, rect = page.upright(line.quarters), line.rect
        if min(frame.top - rect.bottom, rect.top - frame.bottom) > MARGIN * frame.height:
            continue
        others = (other.rect for other in lines if other.quarters == line.quarters)
        gaps = [max(other.bottom - rect.top, rect.bottom - other.top) for other in others]
        if not any(-0.4 * rect.height < gap < 0.6 * rect.height for gap in gaps) and len(lines) > 1:
            found[number] = re.sub(r"\d+", "#", line.text.casefold())
    return found


def running_heads(margins: Sequence[dict[int, str]]) -> set[str]:
    """Page numbers, and whatever recurs in the margins of many pages."""
    pages = Counter(text for margin in margins for text in set(margin.values()))
    often = max(2, min(4, len(margins) // 2))
    return {text for text, count in pages.items() if count >= often or _PAGE_NUMBER.fullmatch(text)}
