"""An entity type: what a model is told about it, or the rule that finds it with no model."""

import math
import re
from collections.abc import Iterable
from typing import Annotated, Self

import regex
from pydantic import AfterValidator, ConfigDict, Field, StringConstraints, field_validator, model_validator

from semiont_jobs.detection.attributes import RESERVED, Attributes, loosely
from semiont_jobs.jobs.types.common import Definition, Instructions, Name, StoredList
from semiont_jobs.wire import WireModel

MAX_ATTRIBUTES = 30
MAX_VALUES = 1000
MAX_TERMS = 200_000
MAX_REPEAT = 10_000
"""The limit of a pattern's counts, since compiling writes each repeat out."""


def _compiles(pattern: str) -> str:
    counts = [
        (bool(closes), int(count[:9])) for closes, count in re.findall(r"([)}]?)\s*\{\s*(\d+)", pattern)
    ]
    nested = math.prod(count or 1 for is_outer, count in counts if is_outer)
    if nested * max((count or 1 for is_outer, count in counts if not is_outer), default=1) > MAX_REPEAT:
        raise ValueError(f"it repeats more than {MAX_REPEAT:,} times; use + or *")
    try:
        regex.compile(pattern)
    except (regex.error, RecursionError, ValueError, KeyError) as error:
        raise ValueError(f"it is not a regular expression ({error})") from None
    return pattern


Pattern = Annotated[
    str, StringConstraints(strip_whitespace=False, min_length=1, max_length=10_000), AfterValidator(_compiles)
]
Terms = Annotated[
    tuple[Annotated[str, StringConstraints(min_length=1, max_length=1000)], ...],
    Field(min_length=1, max_length=MAX_TERMS),
]


def check_distinct(names: Iterable[str]) -> None:
    seen = set()
    for name in names:
        if loosely(name) in seen:
            raise ValueError(f"{name!r} is there twice, if case and spaces are ignored")
        seen.add(loosely(name))


def _usable_as_key(name: str) -> str:
    if loosely(name) in RESERVED:
        raise ValueError("a model's answer uses that name already; choose another")
    if {'"', "\\"} & {*name}:
        raise ValueError("an attribute's name cannot have a double quote or a backslash")
    return name


class Attribute(WireModel):
    """What a model says of each mention: one of `values`, or else words from the text near it."""

    model_config = ConfigDict(extra="forbid", str_strip_whitespace=True, coerce_numbers_to_str=True)

    description: Instructions = ""
    values: Annotated[tuple[Name, ...], Field(min_length=1, max_length=MAX_VALUES)] | None = None

    @model_validator(mode="before")
    @classmethod
    def _spelt_out(cls, given: object) -> object:
        """Take a string as a description, as for a type in a file."""
        if isinstance(given, dict):
            return {str(key).strip().lower(): value for key, value in given.items()}
        return {"description": given} if isinstance(given, str) else given

    @field_validator("values")
    @classmethod
    def _distinct(cls, values: tuple[str, ...] | None) -> tuple[str, ...] | None:
        check_distinct(values or ())
        return values


AttributeName = Annotated[Name, AfterValidator(_usable_as_key)]


class EntityType(Definition):
    pattern: Pattern | None = None
    terms: Terms | StoredList | None = None
    attributes: Annotated[dict[AttributeName, Attribute], Field(max_length=MAX_ATTRIBUTES)] | None = None

    @field_validator("attributes")
    @classmethod
    def _distinct(cls, attributes: dict[str, Attribute] | None) -> dict[str, Attribute] | None:
        check_distinct(attributes or ())
        return attributes or None

    @property
    def listed_values(self) -> Attributes:
        return {name: one.values or () for name, one in (self.attributes or {}).items()}

    @property
    def has_rule(self) -> bool:
        return bool(self.pattern or self.terms)

    @property
    def is_defined(self) -> bool:
        """Whether it has more than a name."""
        return self != EntityType(name=self.name)

    @model_validator(mode="after")
    def _one_rule(self) -> Self:
        if self.pattern and self.terms:
            raise ValueError("a type has a pattern or terms, not both")
        if self.has_rule and self.attributes:
            raise ValueError("attributes need a language model, so their type cannot have a pattern or terms")
        return self
