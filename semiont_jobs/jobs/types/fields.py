"""field-annotation: the values that a document states, each on its quote."""

from collections.abc import Sequence
from typing import Annotated, Literal, Self

import pydantic
from pydantic import ConfigDict, field_serializer, field_validator, model_validator

from semiont_jobs.detection.attributes import loosely
from semiont_jobs.jobs.types.annotation import AnnotationParams, Caseless
from semiont_jobs.jobs.types.common import MAX_UNITS, Definition, Name, Result, StoredList
from semiont_jobs.jobs.types.entity_types import MAX_VALUES, Pattern, Terms, check_distinct
from semiont_jobs.wire import JsonObject

Kind = Literal["text", "number", "money", "date", "boolean"]
Status = Literal["found", "not-stated", "conflict", "unsupported", "not-read"]
BOOLEANS = ("true", "false")


class Field(Definition):
    """A column of the table: what a model is told about it, or the rule that finds it with no model."""

    model_config = ConfigDict(coerce_numbers_to_str=True)

    kind: Annotated[Kind, Caseless] = "text"
    values: Annotated[tuple[Name, ...], pydantic.Field(min_length=1, max_length=MAX_VALUES)] | None = None
    many: bool = False
    """Whether several values are a list, and no conflict."""
    pattern: Pattern | None = None
    terms: Terms | StoredList | None = None

    @property
    def has_rule(self) -> bool:
        return bool(self.pattern or self.terms)

    @property
    def choices(self) -> tuple[str, ...]:
        """What the value is chosen from. There are none if it is worked out from the quote."""
        return BOOLEANS if self.kind == "boolean" else self.values or ()

    @model_validator(mode="after")
    def _fits_together(self) -> Self:
        check_distinct(self.values or ())
        if self.pattern and self.terms:
            raise ValueError("a field has a pattern or terms, not both")
        if self.values and self.kind != "text":
            raise ValueError(f"a field with listed values has no kind; leave out {self.kind!r} or the values")
        if self.many and self.kind == "boolean":
            raise ValueError("a boolean field has one value, so it cannot be `many`")
        return self


def clashing(names: Sequence[str]) -> str | None:
    """Return the first of these fields whose name is that of another column of their table."""
    taken = {"file"} | {loosely(f"{name}.{part}") for name in names for part in ("status", "quote", "page")}
    return next((name for name in names if loosely(name) in taken), None)


class FieldParams(AnnotationParams):
    job_type = "field-annotation"

    fields: Annotated[tuple[Field, ...], pydantic.Field(min_length=1, max_length=MAX_UNITS)]

    @field_validator("fields", mode="before", json_schema_input_type=list[Name | Field] | dict[Name, object])
    @classmethod
    def _spelt_out(cls, given: object) -> object:
        """Take a bare name, and a table of fields by name, as a file has them."""
        if isinstance(given, dict):
            given = [
                {"name": name} | (one if isinstance(one, dict) else {"description": one})
                for name, one in given.items()
            ]
        if isinstance(given, list | tuple):
            return [{"name": one} if isinstance(one, str) else one for one in given]
        return given

    @model_validator(mode="after")
    def _has_distinct_columns(self) -> Self:
        check_distinct(self.units)
        if clash := clashing(self.units):
            raise ValueError(f"the table has another column {clash!r}; give that field another name")
        return self

    @field_serializer("fields")
    def _listed(self, fields: tuple[Field, ...]) -> list[JsonObject]:
        return [one.model_dump(mode="json", exclude_defaults=True) for one in fields]

    @property
    def units(self) -> tuple[str, ...]:
        return tuple(one.name for one in self.fields)

    def rules(self) -> dict[str, str]:
        return {
            one.name: "rule:pattern" if one.pattern else "rule:terms" for one in self.fields if one.has_rule
        }

    def meanings(self) -> dict[str, JsonObject]:
        told = super().meanings()[""]
        return {one.name: one.meaning() | ({} if one.has_rule else told) for one in self.fields}

    def columns(self) -> dict[str, JsonObject]:
        kept = {"name", "kind", "values", "many"}
        return {
            one.name: {"definition": one.model_dump(mode="json", include=kept, exclude_defaults=True)}
            | {"language": self.source_language, "place": place}
            for place, one in enumerate(self.fields)
        }

    def needs_model(self, *, finds_spans: bool) -> bool:
        return not all(one.has_rule for one in self.fields)

    def entity_types_needed(self) -> tuple[str, ...] | None:
        return None if self.needs_model(finds_spans=True) else ()


class FieldResult(Result):
    kind: str = FieldParams.job_type
    values_found: int
    values_created: int
    by_field: dict[str, int]
    if_empty: dict[str, Status]
    """Each field's status if it has no value, or a person rejects all that it has."""
