"""Reading labelled fields: a line each, as `{"id", "text", "fields": {NAME: {"value", "spans"}}}`."""

import re
from collections.abc import Mapping, Sequence
from datetime import date
from decimal import Decimal
from pathlib import Path
from typing import Any, NamedTuple

from pydantic import BaseModel, field_validator, model_validator

from semiont_jobs.detection.attributes import loosely
from semiont_jobs.detection.values import ValueReader
from semiont_jobs.errors import InputError
from semiont_jobs.jobs.types.fields import Field
from semiont_jobs.language import detect_language
from semiont_jobs.readers.labelled import MAX_LABELLED_BYTES, at_line, check_span, parsed_lines
from semiont_jobs.text_files import read_text_file

_BOOLEANS = dict.fromkeys(("true", "yes", "y", "1"), "true") | dict.fromkeys(
    ("false", "no", "n", "0"), "false"
)
_ISO_DATE = re.compile(r"(\d{4}(?:-\d\d){0,2})(?:[T ]\d\d:\d\d.*)?")


class Label(NamedTuple):
    values: Sequence[str] = ()
    """Each as a cell would have it. There are none if the document does not state the field."""
    spans: Sequence[tuple[int, int]] = ()


class LabelledFields(NamedTuple):
    id: str
    text: str
    labels: Mapping[str, Label]
    """By the field's name. A field that is absent has not been labelled."""


class _Typed(BaseModel, extra="forbid"):
    value: Any
    spans: list[tuple[int, int]] | None = None

    @model_validator(mode="before")
    @classmethod
    def _bare(cls, given: object) -> object:
        if isinstance(given, dict):
            return {key.strip().lower(): value for key, value in given.items()} or {"value": None}
        return {"value": given}

    @field_validator("spans", mode="before")
    @classmethod
    def _pairs(cls, given: object) -> object:
        if not (isinstance(given, list) and given):
            return given
        listed = given if isinstance(given[0], list | dict) else [given]
        return [(one.get("start"), one.get("end")) if isinstance(one, dict) else one for one in listed]


class _Line(BaseModel, coerce_numbers_to_str=True):
    id: str = ""
    text: str
    fields: dict[str, list[_Typed]]

    @field_validator("fields", mode="before")
    @classmethod
    def _listed(cls, given: object) -> object:
        if isinstance(given, dict):
            return {name: one if isinstance(one, list) else [one] for name, one in given.items()}
        return given


def read_field_labels(
    path: Path, fields: Sequence[Field], language: str | None = None
) -> list[LabelledFields]:
    """The documents, with their labels for these fields. Values are in `language`, or else the text's."""
    by_name, documents = {loosely(one.name): one for one in fields}, []
    for number, line in parsed_lines(read_text_file(path, MAX_LABELLED_BYTES), path, _Line):
        with at_line(path, number):
            labels = {
                field.name: _label(field, typed, line.text, language)
                for name, typed in line.fields.items()
                if (field := by_name.get(loosely(name)))
            }
        documents.append(LabelledFields(line.id or f"line {number}", line.text, labels))
    if not any(one.labels for one in documents):
        raise InputError(f"{path} has no label for {', '.join(one.name for one in fields):.200}")
    return documents


def _label(field: Field, typed: Sequence[_Typed], text: str, language: str | None) -> Label:
    given = [value for one in typed for value in (one.value if isinstance(one.value, list) else [one.value])]
    stated = (one for one in given if one is not None and str(one).strip())
    values = [
        *{loosely(value): value for value in (_value(field, one, text, language) for one in stated)}.values()
    ]
    if len(values) > 1 and not field.many:
        raise InputError(f"{field.name} has {len(values)} values. Keep one, or define it with many = true")
    for span in (spans := [span for one in typed for span in one.spans or ()]):
        check_span(text, *span)
    return Label(values, spans)


def _value(field: Field, given: object, text: str, language: str | None) -> str:
    """A label as the cell of that field would have it."""
    if isinstance(given, list | dict):
        raise InputError(f"a value of {field.name} must be a text, a number, true or false")
    is_number = isinstance(given, int | float) and not isinstance(given, bool)
    words = f"{Decimal(str(given)).normalize():f}" if is_number else " ".join(str(given).split())
    wrong = f"{words!r:.200} is no value of {field.name}. Write"
    if field.values or field.kind == "boolean":
        choices = {loosely(one): one for one in field.values} if field.values else _BOOLEANS
        # JSON's true stands for a listed "yes".
        spellings = [words, *(one for one, meant in _BOOLEANS.items() if meant == words.lower())]
        if found := next(filter(None, (choices.get(loosely(one)) for one in spellings)), None):
            return found
        raise InputError(f"{wrong} one of {', '.join(dict.fromkeys(choices.values())):.200}, or null")
    if field.kind == "text" or (is_number and field.kind != "date" and words[-1].isdigit()):
        return words
    if field.kind == "date" and (iso := _ISO_DATE.fullmatch(words)):
        try:
            date.fromisoformat(f"{iso[1]}-01-01"[:10])
        except ValueError:
            raise InputError(f"{wrong} a date that exists") from None
        return iso[1]
    # What an export writes has a decimal point in any language.
    is_ours = re.fullmatch(r"-?\d+(?:\.(?:\d\d?|\d{4,}))?(?: [A-Z]{3})?", words)
    readings = ValueReader(words, "en" if is_ours else language or detect_language(text)).find(
        field.kind, 0, len(words)
    )
    if len(values := [one for reading in readings for one in reading.values]) == 1:
        return values[0]
    form = {"date": "a date as 2020-03-04", "number": "a number as 1234.5"}.get(field.kind, "1234.50 EUR")
    if values:
        raise InputError(f"{words!r:.200} of {field.name} may be {' or '.join(values):.200}. Write {form}")
    raise InputError(f"{wrong} {form}, or null")
