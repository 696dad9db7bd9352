"""A field's marks: the values that a quote bears out, and their annotations' bodies."""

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


def field_body(name: str, value: str, ambiguous: str | None = None) -> list[JsonObject]:
    doubt = [attribute_body(AMBIGUOUS, ambiguous)] if ambiguous else []
    return [textual_body(name, "tagging", None), textual_body(value, MOTIVATION, None), *doubt]


def body_of(mark: Mark) -> list[JsonObject]:
    return field_body(mark.unit, mark.note or "", *(one.value for one in mark.attributes or ()))


class Valuer:
    """Works out values from the quotes of one document."""

    def __init__(self, text: str, language: str | None) -> None:
        self._text, self._reader = text, ValueReader(text, language)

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
        if said and len(readings) > 1:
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
