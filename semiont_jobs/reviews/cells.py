"""Decisions on the values of fields: what a person's words give, and which candidates that rules out."""

from collections import defaultdict
from collections.abc import Iterator, Sequence

from semiont_jobs.checkpoint import Range
from semiont_jobs.documents.results import Result, entity_types
from semiont_jobs.errors import InputError
from semiont_jobs.fields.cells import cell_of, distinct, field_of, field_results
from semiont_jobs.fields.marks import AMBIGUOUS, MOTIVATION, Valuer, body_of
from semiont_jobs.jobs.types.fields import Field
from semiont_jobs.reviews.drafts import Draft
from semiont_jobs.reviews.review import Review, Snapshot, ValueNeededError, new_review

_NOUNS = {"date": "date", "number": "number", "money": "amount", "text": "such value"}


def field_named(draft: Draft, name: str) -> Result | None:
    """Return the result of the document's field of this name, in any case."""
    return next((one for one in field_results(draft.results) if one.key == name.casefold()), None)


def field_meant(draft: Draft, label: str, old: Snapshot | None, value: str | None) -> Result | None:
    """Return the field that an add or a change is about, if any. An entity type may have the same name."""
    result = field_named(draft, label)
    is_type = label.casefold() in entity_types(draft.results) or not result
    is_field = value is not None or not is_type or bool(old and old.marked.is_field)
    if is_field and not result:
        raise InputError(f"{label!r} is not a field of this document, so it takes no value")
    if is_field and old and not old.marked.is_field:
        raise InputError(f"this mark cannot become a value of the field {label!r}. Add one on its words")
    return result if is_field else None


def valued(
    draft: Draft, result: Result, span: Range, value: str | None, old: Snapshot | None, by: str
) -> Snapshot:
    """Return the field's annotation on these words, with a value that they bear out."""
    field, language = field_of(result), (result.field or {}).get("language")
    # For a choice, other words are only other evidence.
    kept = old.marked.note if old and old.key.label == result.key and field.choices else None
    is_said = field.kind in ("text", "boolean")
    marks = Valuer(draft.text, language).marks(field, *span, value or kept if is_said else None)
    if not marks and field.choices:
        raise ValueNeededError(f"{field.name} needs one of its values", field.choices)
    if not marks:
        raise InputError(f"these words hold no {_NOUNS[field.kind]}, so they cannot give {field.name}")
    meant = [one for one in marks if is_said or not value or one.note == value]
    if len(meant) != 1:
        what = "several values" if meant else "another value"
        raise ValueNeededError(f"these words give {field.name} {what}", [one.note or "" for one in marks])
    [mark] = meant
    annotation = {**(old.annotation if old else {}), "motivation": MOTIVATION, "body": body_of(mark)}
    new = Snapshot(start=0, end=0, job_id=old.job_id if old else None, annotation=annotation)
    return new.changed(by, (mark.start, mark.end), field.name)


def rejections(draft: Draft, name: str, by: str) -> list[Review]:
    """Reject every candidate of a field, which says that the document has no value for it."""
    if not field_named(draft, name):
        raise InputError(f"{name!r} is not a field of this document. To reject a mark, give its annotationId")
    if not (standing := _candidates(draft, name.casefold(), by)):
        raise InputError(f"{name} has no value to reject")
    return [new_review("reject", by, old=one) for one in standing]


def rivals(draft: Draft, first: Review) -> list[Review]:
    """Reject the candidates that cannot stand beside the value that a person has chosen."""
    chosen = first.new
    if not (chosen and chosen.marked.is_field and (result := field_named(draft, chosen.key.label))):
        return []
    field, decided = field_of(result), {one.key for one in first.snapshots}
    return [
        new_review("reject", first.by, old=one)
        for one in _candidates(draft, result.key, first.by)
        if one.key not in decided and _compete(field, chosen, one) and not _agrees(field, [chosen], one)
    ]


def at_finish(draft: Draft, by: str) -> Iterator[Review]:
    """Decide on the candidates that nobody has reviewed, but leave those of a conflict open."""
    left = defaultdict[str, list[Snapshot]](list)
    for one in draft.unreviewed():
        if one.marked.is_field:
            left[one.key.label].append(one)
    for result in field_results(draft.results):
        field, unreviewed = field_of(result), left[result.key]
        marks = draft.decisions.confirmed.items()
        confirmed = [one for key, one in marks if key.label == result.key and one.marked.is_field]
        for one in unreviewed:
            if chosen := [other for other in confirmed if _compete(field, other, one)]:
                is_right = _agrees(field, chosen, one)
            else:
                group = [other.marked for other in unreviewed if _compete(field, other, one)]
                if (cell := cell_of(field, group, "not-stated")).status == "conflict":
                    continue
                is_right = one.marked in cell.candidates
            yield new_review("accept", by, new=one) if is_right else new_review("reject", by, old=one)


def _candidates(draft: Draft, name: str, by: str) -> list[Snapshot]:
    """Return a field's marks that stand, and those that the person holds to in a dispute."""
    decisions = draft.decisions
    own = (vote.mark for key in decisions.disputed for vote in decisions.view(by, key).values() if vote.mark)
    marks = (*draft.unreviewed(), *own, *decisions.confirmed.values())
    return [*{one.key: one for one in marks if one.key.label == name and one.marked.is_field}.values()]


def _compete(field: Field, one: Snapshot, other: Snapshot) -> bool:
    """Return whether two marks must agree. Among many values, only readings of the same words must."""
    if not field.many or one.key == other.key:
        return True
    words = one.values.get(AMBIGUOUS)
    return (
        bool(words)
        and words == other.values.get(AMBIGUOUS)
        and one.start < other.end
        and other.start < one.end
    )


def _agrees(field: Field, chosen: Sequence[Snapshot], other: Snapshot) -> bool:
    values = [one.key.note for one in chosen]
    return distinct(field, [*values, other.key.note]) == distinct(field, values)
