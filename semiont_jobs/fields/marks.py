"""A field's marks: the values that a quote bears out, and their annotations' bodies."""

import re
from collections.abc import Sequence
from typing import Literal

from semiont_jobs.checkpoint import Mark, Value
from semiont_jobs.detection.attributes import loosely
from semiont_jobs.detection.candidates import Quote, QuoteSearch
from semiont_jobs.detection.values import Reading, ValueReader
from semiont_jobs.jobs.types.fields import Field
from semiont_jobs.knowledge.annotations import attribute_body, textual_body
from semiont_jobs.wire import JsonObject

MOTIVATION = "describing"
AMBIGUOUS = "ambiguous"
"""The attribute of each reading of words that have several. Its value is those words."""
_BOOLEANS = {"yes": "true", "no": "false"}
_FORMS = {"date": r"\d{4}(-\d\d){0,2}", "number": r"-?\d+(\.\d+)?", "money": r"-?\d+(\.\d+)?( \S+)?"}


def field_body(name: str, value: str, ambiguous: str | None = None) -> list[JsonObject]:
    doubt = [attribute_body(AMBIGUOUS, ambiguous)] if ambiguous else []
    return [textual_body(name, "tagging", None), textual_body(value, MOTIVATION, None), *doubt]


def body_of(mark: Mark) -> list[JsonObject]:
    return field_body(mark.unit, mark.note or "", *(one.value for one in mark.attributes or ()))


def can_hold(field: Field, value: str) -> bool:
    """Return whether a value is of the field's kind, or among its choices."""
    if field.choices:
        return loosely(value) in map(loosely, field.choices)
    return field.kind == "text" or bool(re.fullmatch(_FORMS[field.kind], value))


class Valuer:
    """Works out values from the quotes of one document."""

    def __init__(self, text: str, language: str | None) -> None:
        self._text, self._language, self._reader = text, language, ValueReader(text, language)

    def marks(self, field: Field, start: int, end: int, said: str | None) -> list[Mark]:
        """Return a mark for each value that these words bear out, with the value as its note.

        `said` is a choice, or the words of a text value. Among dates, numbers or amounts it only points.
        """
        if field.kind in ("date", "number", "money"):
            return self._worked_out(field.name, field.kind, start, end, said)
        value = self._chosen(field, said or "") if field.choices else self._quoted(start, end, said)
        return [Mark(unit=field.name, start=start, end=end, note=value)] if value else []

    @staticmethod
    def _chosen(field: Field, said: str) -> str | None:
        wanted = _BOOLEANS.get(loosely(said), loosely(said)) if field.kind == "boolean" else loosely(said)
        return next((one for one in field.choices if loosely(one) == wanted), None)

    def _quoted(self, start: int, end: int, said: str | None) -> str | None:
        spans = [(start, end)] if said is None else self._places(start, end, said)
        return " ".join(self._text[slice(*spans[0])].split()) if spans else None

    def _places(self, start: int, end: int, said: str) -> list[tuple[int, int]]:
        spans = QuoteSearch(self._text[start:end]).options(Quote(said)).places.spans
        return [(start + one.start, start + one.end) for one in spans]

    def _worked_out(
        self, name: str, kind: Literal["date", "number", "money"], start: int, end: int, said: str | None
    ) -> list[Mark]:
        readings = self._reader.find(kind, start, end)
        # Most clauses have some number in them, so a bare one counts only if it is the one that was meant.
        if said and all(_is_bare(kind, one.values[0]) for one in readings if one.values):
            readings = self._pointed_to(readings, start, end, said) or self._named_in(readings, kind, said)
        elif said and len(readings) > 1:
            readings = self._pointed_to(readings, start, end, said) or readings
        marks: dict[str, Mark] = {}
        for one in readings:
            words = " ".join(self._text[one.start : one.end].split())
            doubt = (Value(name=AMBIGUOUS, value=words),) if len(one.values) > 1 else None
            low, high = min(start, one.start), max(end, one.end)
            for value in one.values:
                marks.setdefault(value, Mark(unit=name, start=low, end=high, note=value, attributes=doubt))
        return [*marks.values()]

    def _pointed_to(self, readings: Sequence[Reading], start: int, end: int, said: str) -> list[Reading]:
        places = self._places(start, end, said)
        return [
            one
            for one in readings
            if said in one.values or any(low < one.end and one.start < high for low, high in places)
        ]

    def _named_in(self, readings: Sequence[Reading], kind: str, said: str) -> list[Reading]:
        """Return the bare numbers or years that `said` has too, however it writes them."""
        if kind == "date":
            named = {*re.findall(r"\d+", said)}
        else:
            named = {
                value for one in ValueReader(said, self._language).find("number") for value in one.values
            }
        return [one for one in readings if named & {*one.values}]


def _is_bare(kind: str, value: str) -> bool:
    """Return whether it is only a number: a date with no month, or an amount with no currency."""
    return kind == "number" or ("-" if kind == "date" else " ") not in value
