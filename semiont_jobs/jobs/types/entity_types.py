"""An entity type: what a model is told about it, or the rule that finds it with no model."""

import math
import re
from typing import Annotated, Self

import regex
from pydantic import AfterValidator, Field, StringConstraints, model_validator

from semiont_jobs.jobs.types.common import Definition, StoredList

MAX_TERMS = 200_000
MAX_REPEAT = 10_000
"""Of a pattern's counts, since compiling writes each repeat out."""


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


class EntityType(Definition):
    pattern: Pattern | None = None
    terms: Terms | StoredList | None = None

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
        return self
