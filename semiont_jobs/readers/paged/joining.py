"""From the lines of pages to one text, with where each word stands. This runs in the parser's process."""

import itertools
import re
from collections import Counter
from collections.abc import Iterator

from semiont_jobs.readers.layout import Layout, Run
from semiont_jobs.readers.paged.hyphens import Hyphens
from semiont_jobs.readers.paged.page_text import PageText, Rect, TextLine, Word, ends_sentence

MAX_UNNUMBERED_PAGES = 30
"""A figure that is further from its page's place in the file may be a ticket's number, or a year."""

_PAGE_NUMBER = re.compile(r"[-–— ]*(?:page )?(\d{1,4})(?: ?(?:of|/) ?\d+)?[-–— ]*")
_NAMED_PAGE = re.compile(r"\bpage \d+")
_AMOUNT = re.compile(r"\d[.,]\d\d|[$€£¥]|\b(total|sum|balance|due)\b")


def joined(own: list[PageText], scanned: dict[int, PageText], prefer_ocr: bool) -> tuple[str, Layout]:
    pages = [page.lines for page in own]
    for index, page in scanned.items():
        if page.lines:
            pages[index] = page.lines if prefer_ocr else _merged(pages[index], page.lines)
    parts: list[str] = []
    layout = Layout.of(_runs([*_without_running_heads(pages)], parts))
    return "".join(parts), layout


def _merged(own: list[TextLine], scanned: list[TextLine]) -> list[TextLine]:
    """The page's own text, which is exact, and then what OCR found elsewhere on it."""
    taken = [rect for line in own for _, _, rect in line.spans()]
    if not taken:
        return scanned

    def is_new(rect: Rect) -> bool:
        # A watermark's large letters lie over other words.
        thickness = min(rect.height, rect.right - rect.left)
        return not any(
            one.holds_middle_of(rect) and min(one.height, one.right - one.left) < 4 * max(thickness, 6)
            for one in taken
        )

    added = []
    for line in scanned:
        words = [
            Word(line.text[start:end], rect, line.text[start - 1 : start] == " ")
            for start, end, rect in line.spans()
            if is_new(rect)
        ]
        if any(word.text.isalnum() for word in words):
            added.append(TextLine.of(words, ends_paragraph=line.ends_paragraph))
    if not added:
        return own
    top = max(rect.top for _, _, rect in added[0].spans())
    above = [*itertools.takewhile(lambda line: next(line.spans())[2].top > top, own)]
    blocks = (above, added, own[len(above) :])
    return [
        line._replace(ends_paragraph=True) if line is block[-1] else line
        for block in blocks
        for line in block
    ]


def _without_running_heads(pages: list[list[TextLine]]) -> Iterator[tuple[int, TextLine]]:
    """Each line with its page. Page numbers go, and so do the repeats of a line in many pages' margins."""
    margins = [{line.text.casefold() for line in lines if line.in_margin} for lines in pages]
    offsets = Counter(_offset(text, page) for page, texts in enumerate(margins, 1) for text in texts)
    repeats = Counter(_NAMED_PAGE.sub("", text) for texts in margins for text in texts)
    often, seen = max(2, min(4, len(pages) // 2)), set()
    for page, lines in enumerate(pages, 1):
        has_body = not all(line.in_margin for line in lines)
        for line in lines:
            if line.in_margin and has_body:
                text = line.text.casefold()
                offset, head = _offset(text, page), _NAMED_PAGE.sub("", text)
                if offset == 0 or (offset is not None and offsets[offset] >= max(3, often)):
                    continue
                if head in seen and repeats[head] >= often and not (head.isdigit() or _AMOUNT.search(head)):
                    continue
                seen.add(head)
            yield page, line


def _offset(text: str, page: int) -> int | None:
    """By how much this differs from the page's place in the file, if it could be a page number."""
    match = _PAGE_NUMBER.fullmatch(text)
    return int(match[1]) - page if match and abs(int(match[1]) - page) <= MAX_UNNUMBERED_PAGES else None


def _runs(lines: list[tuple[int, TextLine]], parts: list[str]) -> Iterator[Run]:
    """The position of each word. The text itself is appended to `parts`."""
    hyphens = Hyphens([line.text for _, line in lines])
    at = 0
    for number, ((page, line), following) in enumerate(itertools.zip_longest(lines, lines[1:])):
        text, ending = line.text, ""
        if following and (unbroken := hyphens.unbroken(text, following[1].text)) is not None:
            text = unbroken
        elif following:
            ends = line.ends_paragraph if following[0] == page else ends_sentence(text)
            ending = "\n\n" if ends else "\n"
        for start, end, (left, bottom, right, top) in line.spans():
            if end <= len(text):
                yield Run(at + start, at + end, number, page, left, bottom, right - left, top - bottom)
        parts.append(text + ending)
        at += len(parts[-1])
