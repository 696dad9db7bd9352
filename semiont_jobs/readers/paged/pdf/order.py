"""Reading order: columns one after the other, paragraphs, and what stands in the margins."""

import itertools
import statistics
from collections.abc import Iterator, Sequence

from semiont_jobs.readers.paged.page_text import Rect, ends_sentence
from semiont_jobs.readers.paged.pdf.lines import Line

COLUMN_LINES = 3
COLUMN_WORDS = 3
"""Two stretches side by side are columns if so many lines have so many words on both sides. Else, a table."""
MAX_BLOCKS = 200
"""A page with more blocks of lines is a form or a chart, and stays as it is drawn."""
MARGIN = 0.12
"""The share of a page's height that is its head, or its foot."""


def in_reading_order(lines: list[Line]) -> list[Line]:
    """The order of drawing, except that what stands above a block comes before it, and footnotes last."""
    lines = _in_columns(lines)
    blocks: list[list[Line]] = []
    for line in lines:
        last = blocks[-1][-1] if blocks else None
        if last and _is_above(last, line) and last.rect.bottom - line.rect.top < line.rect.height * 0.6:
            blocks[-1].append(line)
        else:
            blocks.append([line])
    if not 0 < len(blocks) <= MAX_BLOCKS:
        return lines
    usual = statistics.median(line.rect.height for line in lines for _ in line.words)
    order: list[int] = []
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
            order.append(number)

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


def _in_columns(lines: list[Line]) -> list[Line]:
    """Put columns one after the other, where the file draws straight across them. Most files do not."""
    ordered: list[Line] = []
    at = 0
    while at < len(lines):
        for gutter in _gutters(lines[at]):
            block = [*itertools.takewhile(lambda line, x=gutter: _avoids(line, x), lines[at:])]  # type: ignore[misc]
            sides = [_sides(line, gutter) for line in block]
            if sum(all(map(_is_prose, pair)) for pair in sides) >= max(COLUMN_LINES, len(block) // 3):
                for column in zip(*sides, strict=True):
                    ordered += _in_columns([line for line in column if line])
                at += len(block)
                break
        else:
            ordered.append(lines[at])
            at += 1
    return ordered


def _gutters(line: Line) -> Iterator[float]:
    for before, after in itertools.pairwise(line.word_rects):
        # Just before the right column's edge, which unlike the left one's is never ragged.
        gutter = after.left - line.rect.height / 2
        if after.left - before.right > line.rect.height and all(map(_is_prose, _sides(line, gutter))):
            yield gutter


def _avoids(line: Line, gutter: float) -> bool:
    return not any(one.left < gutter and one.right > gutter - line.rect.height / 4 for one in line.word_rects)


def _sides(line: Line, gutter: float) -> tuple[Line | None, ...]:
    left = [word for word in line.words if word.rect.upright(line.quarters).left < gutter]
    right = [word for word in line.words if word.rect.upright(line.quarters).left >= gutter]
    return tuple(Line(words, line.quarters) if words else None for words in (left, right))


def _is_prose(line: Line | None) -> bool:
    if line is None:
        return False
    wide = _wide_gaps(line)
    return sum(word.text.isalpha() for word in line.words) >= COLUMN_WORDS * (1 + wide) and wide < 3


def _wide_gaps(line: Line) -> int:
    gaps = (after.left - before.right for before, after in itertools.pairwise(line.word_rects))
    return sum(gap > line.rect.height for gap in gaps)


def in_margin(line: Line, lines: Sequence[Line], page: Rect) -> bool:
    """Whether the line stands apart at the page's head or foot, and is no row of a table."""
    frame, rect = page.upright(line.quarters), line.rect
    if min(frame.top - rect.bottom, rect.top - frame.bottom) > MARGIN * frame.height:
        return False

    def gap(other: Line) -> float:
        return max(other.rect.bottom - rect.top, rect.bottom - other.rect.top)

    others = (one for one in lines if one.quarters == line.quarters and gap(one) > -0.4 * rect.height)
    if not (nearest := sorted(others, key=gap)[:2]):
        return True
    if gap(nearest[0]) < 0.6 * rect.height or (_wide_gaps(line) and _wide_gaps(nearest[0])):
        return False
    # A row is no further from its neighbour than that is from the next.
    spacing = gap(nearest[-1]) - gap(nearest[0]) - nearest[0].rect.height
    return gap(nearest[0]) > min(1.3 * spacing, 4 * rect.height)


def ends_paragraph(line: Line, following: Line | None) -> bool:
    if following is None or line.quarters != following.quarters:
        return True
    height, gap = min(line.rect.height, following.rect.height), line.rect.bottom - following.rect.top
    if gap < -height:
        return ends_sentence(line.text)
    is_indented = following.rect.left - line.rect.left > height / 2
    return gap > 0.9 * height or (is_indented and ends_sentence(line.text))
