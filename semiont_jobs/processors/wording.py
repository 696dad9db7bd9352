"""Telling a model what its units mean, and which languages it reads and writes."""

import json
from collections.abc import Callable, Iterable, Sequence
from typing import TypeVar

from semiont_jobs.detection.attributes import MENTION, UNSTATED
from semiont_jobs.jobs.types.common import Definition
from semiont_jobs.jobs.types.entity_types import Attribute, EntityType
from semiont_jobs.language import language_name

WITH_ATTRIBUTES = (
    f'For these types, each item is an object: "{MENTION}", given as above, and its attributes. A quoted '
    "attribute is [words] copied exactly from near that mention, or [word before, words, word after] if they "
    f'occur more than once. If the text does not say, give [], or "{UNSTATED}" for a choice.'
)


D = TypeVar("D", bound=Definition)


def explain(
    definitions: Iterable[D], units: Sequence[str], aside: Callable[[D], str] = lambda one: ""
) -> str:
    return "".join(f"\n{_line(one, aside(one))}" for one in definitions if one.name in units)


def explain_attributes(types: Iterable[EntityType], units: Sequence[str]) -> str:
    lines = [
        _attribute_line(one.name, name, attribute)
        for one in types
        if one.name in units
        for name, attribute in (one.attributes or {}).items()
    ]
    return "\n".join(["", WITH_ATTRIBUTES, *lines]) if lines else ""


def _attribute_line(unit: str, name: str, one: Attribute) -> str:
    kind = f"one of {json.dumps(one.values, ensure_ascii=False)}" if one.values else "quoted"
    return f'{unit}, "{name}" ({kind}){one.description and ": "}{one.description}'


def _line(one: Definition, aside: str) -> str:
    examples = ", ".join(json.dumps(example, ensure_ascii=False) for example in one.examples)
    meaning = " ".join(filter(None, [one.description, examples and f"Like {examples}"]))
    name = f"{one.name} ({aside})" if aside else one.name
    return f"{name}: {meaning}" if meaning else name


def source_sentence(tag: str | None) -> str:
    return f"The text is in {language_name(tag)}." if tag else ""


def writing_sentence(tag: str | None) -> str:
    return f"Write in {language_name(tag or 'en')}."
