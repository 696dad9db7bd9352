"""Cutting a long document into parts that a browser shows one at a time. Marks never move the cuts."""

import itertools
import re
from typing import NamedTuple

from semiont_jobs.readers.document import Document

CHARACTERS = 24_000
"""The length of a part of a text. A cut waits up to half as long again for a paragraph's end."""
PAGES = 4

_CUTS = [re.compile(pattern) for pattern in (r"\n[ \t\r]*\n", r"\n", r"[.!?]\s|[。！？]", r"\s")]


class Part(NamedTuple):
    start: int
    end: int
    pages: range = range(0)


def text_parts(text: str) -> list[Part]:
    cuts = [0]
    while (latest := cuts[-1] + CHARACTERS * 3 // 2) < len(text):
        found = filter(None, (cut.search(text, cuts[-1] + CHARACTERS, latest) for cut in _CUTS))
        cuts.append(next((match.end() for match in found), latest))
    return [*itertools.starmap(Part, itertools.pairwise([*cuts, len(text)]))]


def paged_parts(document: Document, pages: int) -> list[Part]:
    assert document.layout
    firsts, length = range(1, pages + 1, PAGES), len(document.text)
    starts = [document.layout.page_start(first) for first in firsts[1:]]
    cuts = [0, *(length if start is None else start for start in starts), length]
    return [
        Part(start, end, range(first, min(first + PAGES, pages + 1)))
        for first, (start, end) in zip(firsts, itertools.pairwise(cuts), strict=True)
    ]
