"""A PDF's text in reading order, with where each word stands."""

import itertools
import re
from collections.abc import Iterator
from contextlib import closing

from pypdfium2 import raw

from semiont_jobs.errors import DeclinedError
from semiont_jobs.formats.document import Document
from semiont_jobs.formats.layout import Layout, Run
from semiont_jobs.formats.pdf.lines import Line, Rect, lines_of
from semiont_jobs.formats.pdf.order import in_margin, in_reading_order, running_heads
from semiont_jobs.formats.pdf.pages import opened

_COMPOUND = re.compile(r"(?<![^\W\d_])([^\W\d_]+)-(?=([^\W\d_]+))")
_SENTENCE_END = re.compile(r"""[.!?:。！？]["'”’)]*\Z""")


def read_pdf(data: bytes, media_type: str) -> Document:
    pages, margins, is_drawn = [], [], False
    with opened(data) as pdf:
        for number in range(len(pdf)):
            with closing(pdf[number]) as page:
                pages.append(lines := in_reading_order(lines_of(page)))
                margins.append(in_margin(lines, Rect(*page.get_cropbox())))
                is_drawn = is_drawn or raw.FPDFPage_CountObjects(page) > 0
    heads = running_heads(margins)
    # What heads the first page may be the title.
    kept = [
        (page + 1, line)
        for page, lines in enumerate(pages)
        for number, line in enumerate(lines)
        if margins[page].get(number) not in heads or (page == number == 0 and len(line.words) > 1)
    ]
    if not kept:
        if is_drawn:
            raise DeclinedError("no-text-layer", "it has no text layer")
        raise DeclinedError("empty", "it is empty")
    parts: list[str] = []
    layout = Layout.of(_runs(kept, parts))
    return Document("".join(parts), media_type, layout)


def _runs(lines: list[tuple[int, Line]], parts: list[str]) -> Iterator[Run]:
    """The position of each word. The text itself is appended to `parts`."""
    compounds = {pair for _, line in lines for pair in _COMPOUND.findall(line.text.casefold())}
    at = 0
    for number, ((page, line), following) in enumerate(itertools.zip_longest(lines, lines[1:])):
        words, ending = line.words, ""
        if following and _is_broken(line, following[1]):
            first, second = words[-2].text, following[1].words[0].text
            if (
                second[0].islower()
                and first.isalpha()
                and (first.casefold(), second.casefold()) not in compounds
            ):
                words = words[:-1]
        elif following:
            ending = "\n\n" if _ends_paragraph(line, following[1], following[0] == page) else "\n"
        for word in words:
            if word.spaced and word is not words[0]:
                parts.append(" ")
                at += 1
            left, bottom, right, top = word.rect
            yield Run(at, at + len(word.text), number, page, left, bottom, right - left, top - bottom)
            parts.append(word.text)
            at += len(word.text)
        parts.append(ending)
        at += len(ending)


def _is_broken(line: Line, following: Line) -> bool:
    """Whether the line ends in mid-word. The hyphen stays in "Anglo-Saxon", or if it is there elsewhere."""
    last = line.words[-1]
    is_hyphen = last.text in "-\u2010" and not last.spaced and len(line.words) > 1
    return is_hyphen and line.words[-2].text[-1].isalnum() and following.text[0].isalnum()


def _ends_paragraph(line: Line, following: Line, same_page: bool) -> bool:
    height, gap = min(line.rect.height, following.rect.height), line.rect.bottom - following.rect.top
    if line.quarters != following.quarters:
        return True
    if not same_page or gap < -height:
        return bool(_SENTENCE_END.search(line.text))
    is_indented = following.rect.left - line.rect.left > height / 2
    return gap > 0.9 * height or (is_indented and bool(_SENTENCE_END.search(line.text)))
