"""What a document's citations lead to. They store positions, so the words are read from the source now."""

import functools
from collections.abc import Callable, Iterable
from contextlib import suppress

from semiont_jobs.detection.bcc import without_bcc
from semiont_jobs.errors import DeclinedError, DeterministicError
from semiont_jobs.exports.html.names import title_of
from semiont_jobs.knowledge.annotated import CitedPassage, Marked
from semiont_jobs.library import Library
from semiont_jobs.readers.document import Document
from semiont_jobs.readers.sentences import sentence_span

Reader = Callable[[str], tuple[str, Document] | None]
"""Gives a resource's name and text, or None if they may not be shown."""


def cited_in(library: Library, project: str, marks: Iterable[Marked]) -> dict[str, CitedPassage]:
    """Return `cited_by` for a document of this project, which shows nothing of another."""

    def read(resource_id: str) -> tuple[str, Document] | None:
        source = library.resource(resource_id)
        if source.project != project or source.is_withheld:
            return None
        return title_of(source.name), library.content(resource_id)

    return cited_by(marks, read)


def cited_by(marks: Iterable[Marked], read: Reader) -> dict[str, CitedPassage]:
    """Return what each citation among the marks leads to, by the citation's id."""

    @functools.cache
    def source(resource_id: str) -> tuple[str, Document, str] | None:
        with suppress(DeterministicError, DeclinedError):
            if found := read(resource_id):
                return *found, without_bcc(found[1].text)
        return None

    def passage(resource_id: str, span: tuple[int, int] | None) -> CitedPassage:
        if not (found := source(resource_id)):
            return CitedPassage(resource_id, span=span)
        name, document, text = found
        if not span or not 0 <= span[0] < span[1] <= len(text):
            return CitedPassage(resource_id, name)
        (start, end), (low, high) = span, sentence_span(text, *span)
        words = text[low:start].lstrip(), text[start:end], text[end:high].rstrip()
        return CitedPassage(resource_id, name, span, document.place_at(start), *words)

    return {marked.id: passage(*cites) for marked in marks if (cites := marked.cites)}
