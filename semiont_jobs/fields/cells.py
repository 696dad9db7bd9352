"""A document's cells: what its marks and results say of each field."""

from collections import defaultdict
from collections.abc import Iterable, Sequence

from semiont_jobs.detection.values import finest
from semiont_jobs.documents.results import FIELDS, Result
from semiont_jobs.fields.marks import AMBIGUOUS
from semiont_jobs.jobs.types.fields import Field, Status
from semiont_jobs.knowledge.annotated import Cell, Marked


def field_results(results: Iterable[Result]) -> list[Result]:
    """Return the results that are about fields, in the order of their columns."""
    own = [one for one in results if one.job_type == FIELDS and one.field]
    return sorted(own, key=lambda one: (one.current_at or one.asked_at, (one.field or {})["place"]))


def field_of(result: Result) -> Field:
    return Field.model_validate((result.field or {})["definition"])


def cells_of(marks: Iterable[Marked], results: Iterable[Result]) -> list[Cell]:
    """Return a cell for each field that was asked for. The marks are those that stand, in reading order."""
    if not (asked := field_results(results)):
        return []
    candidates = defaultdict(list)
    for one in marks:
        if one.is_field:
            candidates[one.label.casefold()].append(one)
    return [
        cell_of(field_of(one), candidates[one.key], (one.field or {}).get("ifEmpty", "not-read"))
        for one in asked
    ]


def cell_of(field: Field, candidates: Sequence[Marked], if_empty: Status) -> Cell:
    decided = [one for one in candidates if one.decision]
    if decided and not field.many:
        candidates = decided
    values = distinct(field, (one.note for one in candidates))
    is_conflict = any(map(_is_open, candidates)) if field.many else len(values) > 1
    status = "conflict" if is_conflict else "found" if values else if_empty
    return Cell(field.name, status, values, candidates)


def distinct(field: Field, values: Iterable[str]) -> list[str]:
    """Return each value once, however it is written."""
    if field.kind in ("date", "number", "money"):
        return finest(field.kind, values)
    first: dict[str, str] = {}
    for value in values:
        first.setdefault(value.casefold().rstrip(".,;:"), value)
    return [*first.values()]


def _is_open(candidate: Marked) -> bool:
    """Whether it is one of several readings, among which nobody has chosen."""
    return not candidate.decision and AMBIGUOUS in candidate.attributes
