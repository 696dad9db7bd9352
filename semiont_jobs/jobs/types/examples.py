"""Worked examples: labelled texts that show a model the answer that is wanted."""

from collections.abc import Sequence
from typing import Annotated, Self

from pydantic import BeforeValidator, ConfigDict, Field, StringConstraints, model_validator

from semiont_jobs.checkpoint import Mark, Value
from semiont_jobs.detection.attributes import REACH, distance, loosely, resolve
from semiont_jobs.detection.candidates import Quote
from semiont_jobs.detection.words import trimmed
from semiont_jobs.jobs.types.common import Name
from semiont_jobs.jobs.types.entity_types import EntityType
from semiont_jobs.wire import InputModel, WireModel

MAX_EXAMPLES = 1000
MAX_EXAMPLE_CHARACTERS = 50_000


class ExampleValue(InputModel, WireModel):
    model_config = ConfigDict(coerce_numbers_to_str=True)

    value: str
    start: int | None = None
    end: int | None = None


_Bare = BeforeValidator(lambda given: given if isinstance(given, dict | ExampleValue) else {"value": given})


class ExampleMention(InputModel, WireModel):
    start: int
    end: int
    type: Name
    attributes: dict[Name, Annotated[ExampleValue, _Bare] | None] | None = None


class Example(WireModel):
    """A line of what `export` writes. Its other fields, such as `id`, are no part of a job."""

    text: Annotated[str, StringConstraints(min_length=1, max_length=MAX_EXAMPLE_CHARACTERS)]
    entities: Annotated[tuple[ExampleMention, ...], Field(max_length=5000)]

    @model_validator(mode="after")
    def _spans_fit(self) -> Self:
        for one in self.entities:
            if not 0 <= one.start < one.end <= len(self.text):
                raise ValueError(
                    f"the span [{one.start}, {one.end}) does not fit its text of {len(self.text):,} "
                    "characters. Offsets count code points, and the end is exclusive"
                )
        return self

    def marks(self, types: Sequence[EntityType]) -> tuple[list[Mark], list[str]]:
        """Return its mentions of these types in order, and the labels that are no such type or attribute.

        Raises `ValueError` for a value that would be dropped from a model's answer.
        """
        known = {one.name.casefold(): one for one in types}
        marks, unused = {}, []
        for mention in sorted(self.entities, key=lambda one: (one.start, one.end)):
            if not (kind := known.get(mention.type.strip().casefold())):
                unused.append(mention.type)
                continue
            names, values = {loosely(name): name for name in kind.listed_values}, []
            for label, given in (mention.attributes or {}).items():
                if not (name := names.get(loosely(label))):
                    unused.append(f"{kind.name}.{label}")
                elif given and given.value.strip():
                    values.append(self._value(mention, name, kind.listed_values[name], given))
            start, end = trimmed(self.text, mention.start, mention.end)
            marks[kind.name, start, end] = Mark(
                unit=kind.name, start=start, end=end, attributes=tuple(values) or None
            )
        return [*marks.values()], unused

    def _value(self, mention: ExampleMention, name: str, listed: Sequence[str], given: ExampleValue) -> Value:
        span, start, end = (mention.start, mention.end), given.start, given.end
        which = f"{name!r} of the mention at {mention.start}"
        if not listed and start is not None and end is not None:
            if not 0 <= start < end <= len(self.text) or self.text[start:end] != given.value:
                raise ValueError(f"{which} is not what the text has at [{start}, {end})")
            if distance(span, (start, end)) <= REACH:
                start, end = trimmed(self.text, start, end)
                return Value(name=name, value=self.text[start:end], start=start, end=end)
        elif value := resolve(self.text, span, name, listed, Quote(given.value)):
            return value
        raise ValueError(
            f"{which} is not one of {', '.join(listed):.200}"
            if listed
            else f"{which} is not in the text within {REACH} characters of it"
        )
