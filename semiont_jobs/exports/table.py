"""The table of fields: a row for each document, in which each cell has its status and its evidence."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from typing import NamedTuple

from semiont_jobs.knowledge.annotated import Annotated, Cell, FileEntry, Marked


class Evidence(NamedTuple):
    """A value, and the words that it stands on."""

    value: str
    quote: str
    place: tuple[str, int | str] | None
    """Its page, slide or sheet."""
    id: str
    """The annotation's id."""
    number: int | None
    """The annotation's number on the document's page, if it is there."""
    review: str
    """What a person decided about it, or "" if nobody has."""

    @property
    def words(self) -> str:
        """The quote on one line."""
        return " ".join(self.quote.split())


class TableCell(NamedTuple):
    field: str
    status: str
    evidence: Sequence[Evidence] = ()
    """One for each value that was found, or every candidate of a conflict."""


class Row(NamedTuple):
    """A document's cells. It holds nothing else of the document, so many fit in memory."""

    name: str
    resource_id: str | None
    cells: Mapping[str, TableCell]
    """By the field's case-folded name."""

    def cell(self, field: str) -> TableCell:
        return self.cells.get(field.casefold()) or TableCell(field, "not-read")

    def texts(self, fields: Iterable[str]) -> list[str]:
        """Return the row as it stands under the `columns`."""
        return [self.name, *(text for field in fields for text in _texts(self.cell(field)))]


def columns(fields: Iterable[str]) -> list[str]:
    return ["file", *(field + ending for field in fields for ending in ("", ".status", ".quote", ".page"))]


def row_of(annotated: Annotated) -> Row:
    spans, document = annotated.spans if annotated.cells else (), annotated.document
    numbers = {one.id: number for number, one in enumerate(spans, len(annotated.cited_spans)) if one.is_field}

    def evidence(value: str, one: Marked) -> Evidence:
        quote, place = document.text[one.start : one.end], document.place_at(one.start)
        review = one.review_words if one.decision else ""
        return Evidence(" ".join(value.split()), quote, place, one.id, numbers.get(one.id), review)

    cells = {
        one.field.casefold(): TableCell(one.field, one.status, [evidence(*pair) for pair in _shown(one)])
        for one in annotated.cells
    }
    return Row(annotated.name, annotated.resource_id, cells)


def rows_for(files: Iterable[FileEntry], find: Callable[[str], Row | None]) -> Iterator[Row]:
    """Yield a row for each file but the hidden. `find` gives that of a resource, if it has results."""
    for entry in (one for one in files if not one.is_hidden):
        row = find(entry.resource_id) if entry.resource_id else None
        yield Row(entry.name, entry.resource_id, row.cells if row else {})


def _shown(cell: Cell) -> list[tuple[str, Marked]]:
    """Pair each value with its first candidate, a reviewed one if it has any. A conflict shows all."""
    if cell.status == "conflict":
        return [(one.note, one) for one in sorted(cell.candidates, key=lambda one: (one.start, one.note))]
    ranked = sorted(cell.candidates, key=lambda one: not one.decision)
    first = {one.note: one for one in reversed(ranked)}
    return [(value, first.get(value, ranked[0])) for value in cell.values]


def _texts(cell: TableCell) -> list[str]:
    """Return a cell's four columns. Where there is more than one value, each has a line in each column."""
    evidence, values = cell.evidence, [one.value for one in cell.evidence]
    if cell.status == "conflict":
        values, quotes = [], [f"{one.value}: “{one.words}”" for one in evidence]
    else:
        quotes = [one.words if len(evidence) > 1 else one.quote for one in evidence]
    pages = [str(one.place[1]) if one.place else "" for one in evidence]
    return ["\n".join(values), cell.status, "\n".join(quotes), "\n".join(pages) if any(pages) else ""]
