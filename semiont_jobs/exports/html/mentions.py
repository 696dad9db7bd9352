"""The mentions of a folder's entities, in their sentences. They wait on disk, since there may be millions."""

import json
import re
import sqlite3
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from semiont_jobs.errors import InputError
from semiont_jobs.exports.html.view import Item
from semiont_jobs.knowledge.annotated import Annotated
from semiont_jobs.readers.sentences import sentence_span

CONTEXT = 160
"""Characters of the sentence that are shown on each side."""

_SPACE = re.compile(r"\s+")
MARKER = re.compile(r"(?m)^ {0,3}(?:#{1,6}|[-*+]) +")
_HEADING_OR_ITEM = re.compile(r"\n(?= {0,3}(?:#{1,6}|[-*+]|\d{1,3}[.)]) )")


class Mention(NamedTuple):
    resource_id: str
    number: int
    """Of its mark on the document's page."""
    before: str
    quote: str
    after: str
    place: str
    review_state: str


class Mentions:
    def __init__(self) -> None:
        self._database = sqlite3.connect("")  # A temporary file, which goes when it is closed.
        self._database.execute("CREATE TABLE mentions (entity, mention)")
        self._database.execute("CREATE INDEX by_entity ON mentions (entity)")

    def add(self, entity_id: str, annotated: Annotated, items: Iterable[Item]) -> None:
        rows = [(json.dumps(entity_id), json.dumps(_mention(annotated, item))) for item in items]
        try:
            self._database.executemany("INSERT INTO mentions VALUES (?, ?)", rows)
        except sqlite3.OperationalError as error:
            raise InputError(f"cannot write a temporary file: {error}.") from None

    def of(self, entity_id: str) -> Iterator[Mention]:
        query = "SELECT mention FROM mentions WHERE entity = ? ORDER BY rowid"
        return (
            Mention(*json.loads(row)) for (row,) in self._database.execute(query, [json.dumps(entity_id)])
        )

    def close(self) -> None:
        self._database.close()


def _mention(annotated: Annotated, item: Item) -> Mention:
    before, after = context(annotated.document.text, item.marked.start, item.marked.end)
    place = " ".join(map(str, annotated.document.place_at(item.marked.start) or ()))
    return Mention(annotated.resource_id, item.number, before, item.quote, after, place, item.review)


def context(text: str, start: int, end: int) -> tuple[str, str]:
    """What its sentence has before the span, and after it."""
    low, high = sentence_span(text, start, end)
    before = _SPACE.sub(" ", MARKER.sub("", _HEADING_OR_ITEM.split(text[low:start])[-1])).lstrip()
    after = _SPACE.sub(" ", _HEADING_OR_ITEM.split(text[end:high])[0]).rstrip()
    if len(before) > CONTEXT:
        before = "…" + re.sub(r"^\S{,20} ", "", before[-CONTEXT:])
    if len(after) > CONTEXT:
        after = re.sub(r" \S{,20}$", "", after[:CONTEXT]) + "…"
    return before, after
