"""A document's cells as a reviewer sees them: each with all its candidates, and why it is empty."""

from collections.abc import Sequence

from pydantic import Field

from semiont_jobs.documents.results import Result
from semiont_jobs.fields.cells import cells_of, field_results
from semiont_jobs.jobs.types.fields import Status
from semiont_jobs.knowledge.annotated import Cell, Marked
from semiont_jobs.readers.document import Document
from semiont_jobs.reviews.store import Reviewed
from semiont_jobs.wire import JsonObject, WireModel

_REASONS = {
    "not-stated": "The whole document was read, and no value was found.",
    "unsupported": "The model gave a value, but no words that are in the text.",
    "not-read": "Some of the text was not read or not answered, and the rest has no value.",
    "conflict": "The text gives several values.",
}


class Candidate(WireModel):
    annotation_id: str
    value: str
    quote: str
    start: int
    end: int
    counts: bool = Field(description="False if it is rejected, or another candidate outranks it.")
    review: JsonObject | None = Field(None, description="As an annotation has it.")


class ShownCell(WireModel):
    field: str
    status: Status
    values: list[str] = Field(description="One, or several if the field has many or the status is conflict.")
    reason: str | None = Field(None, description="Why the status is not found.")
    candidates: list[Candidate]


def shown_cells(document: Document, reviewed: Reviewed, results: Sequence[Result]) -> list[ShownCell]:
    marks = [one for one in (*reviewed.marks, *reviewed.rejected) if one.is_field]
    # In an order that no decision changes.
    marks.sort(key=lambda one: (one.start, one.end, one.note))
    return [
        _shown(cell, result, [one for one in marks if one.label.casefold() == result.key], document.text)
        for cell, result in zip(cells_of(reviewed.marks, results), field_results(results), strict=True)
    ]


def _shown(cell: Cell, result: Result, marks: Sequence[Marked], text: str) -> ShownCell:
    counted, reason = {one.id for one in cell.candidates}, _REASONS.get(cell.status)
    if not cell.values and not result.current_job:
        reason = "No job has finished for this field."
    elif not cell.values and marks:
        reason = "Every candidate was rejected." + f" {reason}" * (cell.status == "not-read")
    candidates = [
        Candidate(
            annotation_id=one.id,
            value=one.note,
            quote=text[one.start : one.end],
            start=one.start,
            end=one.end,
            counts=one.id in counted,
            review=one.gist.get("review"),
        )
        for one in marks
    ]
    return ShownCell(
        field=cell.field, status=cell.status, values=[*cell.values], reason=reason, candidates=candidates
    )
