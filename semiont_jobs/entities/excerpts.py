"""Entities' mentions in their sentences, as the pages of entities show them."""

import json
import re
import sqlite3
from bisect import bisect_left
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

from semiont_jobs.errors import InputError
from semiont_jobs.knowledge.annotated import Annotated, Marked
from semiont_jobs.readers.media_types import AS_TYPED
from semiont_jobs.readers.sentences import sentence_span

CONTEXT = 160
"""Characters of the sentence that are shown on each side."""

_SPACE = re.compile(r"\s+")
_MARKER = re.compile(r"(?m)^ {0,3}(?:#{1,6}|[-*+]) +")
_HEADING_OR_ITEM = re.compile(r"\n(?= {0,3}(?:#{1,6}|[-*+]|\d{1,3}[.)]) )")


class Excerpt(NamedTuple):
    resource_id: str
    number: int
    """The number of its mark on the document's page."""
    before: str
    quote: str
    after: str
    place: str
    review_state: str
    beside: Sequence[str] = ()
    """The other entities in its sentence, by id, unless an earlier mention there has them."""


class Excerpts:
    """The excerpts of each entity. They wait on disk, since there may be millions."""

    def __init__(self) -> None:
        self._database = sqlite3.connect("")  # A temporary file, which goes when it is closed.
        self._database.execute("CREATE TABLE mentions (entity, mention)")
        self._database.execute("CREATE INDEX by_entity ON mentions (entity)")

    def add(self, entity_id: str, excerpts: Iterable[Excerpt]) -> None:
        rows = [(json.dumps(entity_id), json.dumps(one)) for one in excerpts]
        try:
            self._database.executemany("INSERT INTO mentions VALUES (?, ?)", rows)
        except sqlite3.OperationalError as error:
            raise InputError(f"cannot write a temporary file: {error}.") from None

    def of(self, entity_id: str) -> Iterator[Excerpt]:
        query = "SELECT mention FROM mentions WHERE entity = ? ORDER BY rowid"
        rows = self._database.execute(query, [json.dumps(entity_id)])
        return (Excerpt(*json.loads(row)) for (row,) in rows)

    def close(self) -> None:
        self._database.close()


def excerpt_of(annotated: Annotated, marked: Marked, number: int) -> Excerpt:
    text = annotated.document.text
    before, after = context(
        text, marked.start, marked.end, is_plain=annotated.document.media_type in AS_TYPED
    )
    quote = " ".join(text[marked.start : marked.end].split())
    place = " ".join(map(str, annotated.document.place_at(marked.start) or ()))
    return Excerpt(annotated.resource_id, number, before, quote, after, place, marked.decision)


def in_sentences(
    text: str, spans: Iterable[tuple[int, int]], starts: Sequence[int], ids: Sequence[str]
) -> Iterator[set[str]]:
    """Yield the entities in the sentence of each span, or none if an earlier span is in that sentence.

    `starts` and `ids` are those of all the text's mentions, in reading order.
    """
    seen = set()
    for start, end in spans:
        first, last = sentence_span(text, start, end)
        yield set() if last in seen else {*ids[bisect_left(starts, first) : bisect_left(starts, last)]}
        seen.add(last)


def context(text: str, start: int, end: int, *, is_plain: bool = False) -> tuple[str, str]:
    """Return what the span's sentence has before it, and after it."""
    low, high = sentence_span(text, start, end)
    before = on_one_line(_HEADING_OR_ITEM.split(text[low:start])[-1], is_plain=is_plain).lstrip()
    after = _SPACE.sub(" ", _HEADING_OR_ITEM.split(text[end:high])[0]).rstrip()
    if len(before) > CONTEXT:
        before = "…" + re.sub(r"^\S{,20} ", "", before[-CONTEXT:])
    if len(after) > CONTEXT:
        after = re.sub(r" \S{,20}$", "", after[:CONTEXT]) + "…"
    return before, after


def on_one_line(text: str, *, is_plain: bool = False) -> str:
    """Return the text with single spaces, and without the markers of headings and lists if it is Markdown."""
    return _SPACE.sub(" ", text if is_plain else _MARKER.sub("", text))
