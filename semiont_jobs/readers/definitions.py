"""Reading the files that say what to look for: entity types, fields, worked examples and tag schemas."""

import json
import re
from collections.abc import Sequence
from pathlib import Path
from typing import TypeVar

from pydantic import ValidationError

from semiont_jobs.errors import InputError
from semiont_jobs.jobs.types.common import Definition
from semiont_jobs.jobs.types.entity_types import EntityType
from semiont_jobs.jobs.types.examples import MAX_EXAMPLES, Example
from semiont_jobs.jobs.types.fields import Field, clashing
from semiont_jobs.jobs.types.tags import TagSchema, built_in_schema
from semiont_jobs.readers.labelled import labelled_lines
from semiont_jobs.text_files import parse_toml, read_text_file, read_toml
from semiont_jobs.wire import JsonObject, describe

_TYPE = "A type has a name, and a description, examples and attributes, or a pattern, or terms"
_FIELD = "A field has a name, and a description, examples, kind, values and many, or a pattern, or terms"
_ATTRIBUTE = 'Write attributes.NAME = { description = "...", values = ["..."] }; a quoted one has no values'

D = TypeVar("D", bound=Definition)


def read_definitions(path: Path) -> tuple[list[EntityType], str | None]:
    """The entity types and the instructions."""
    return _read(
        read_text_file(path), path, EntityType, _TYPE, "entity type. Give each a table, such as [Gene]"
    )


def read_fields(path: Path) -> tuple[list[Field], str | None]:
    """The fields and the instructions."""
    return parse_fields(read_text_file(path), path)


def parse_fields(text: str, path: Path) -> tuple[list[Field], str | None]:
    """Like `read_fields`. The path only names the file in errors."""
    fields, instructions = _read(text, path, Field, _FIELD, "field. Give each a table, such as [Signed]")
    if clash := clashing([one.name for one in fields]):
        line = _line(text, clash, 0)
        raise InputError(f"{path}, line {line}: the table has another column {clash!r}; rename that field")
    return fields, instructions


def _read(text: str, path: Path, unit: type[D], shape: str, lacking: str) -> tuple[list[D], str | None]:
    """The definitions, each a table under its name or an item of an array, and the instructions."""
    fields = parse_toml(text, path)
    instructions = [fields.pop(key) for key in [*fields] if key.lower() == "instructions"]
    if not all(isinstance(one, str) for one in instructions):
        raise InputError(f"{path}, line {_line(text, 'instructions', 0)}: instructions must be a string")
    definitions: dict[str, D] = {}
    for key, value in fields.items():
        for number, entry in enumerate(value if isinstance(value, list) else [value]):
            try:
                one = unit.model_validate(_fields(entry, None if isinstance(value, list) else key))
                if definitions.setdefault(one.name.casefold(), one) is not one:
                    raise InputError(
                        f"{path}, line {_line(text, key, number)}: {one.name!r} is defined twice"
                    )
            except ValidationError as error:
                place = [*map(str, error.errors()[0]["loc"])]
                hint = _ATTRIBUTE if place[:1] == ["attributes"] and unit is EntityType else shape
                line = _line(text, key, number, *place)
                raise InputError(f"{path}, line {line}: {describe(error)}. {hint}") from None
    if not definitions:
        raise InputError(f"{path} defines no {lacking}")
    return [*definitions.values()], " ".join(instructions) or None


def _fields(entry: object, name: str | None) -> object:
    if isinstance(entry, str):
        return {"name": name, "description": entry} if name else {"name": entry}
    if isinstance(entry, dict):
        return ({"name": name} if name else {}) | {key.strip().lower(): value for key, value in entry.items()}
    return entry


def _line(text: str, key: str, number: int, field: str = "", *inner: str) -> int:
    """Where that entry begins, or has that field. The parser keeps no positions."""
    starts = [*re.finditer(rf"""(?im)^[ \t\[]*["']?{re.escape(key)}["']?[ \t]*[\]=.]""", text)]
    starts = [one for one in starts if key in one[0]] or starts
    at = starts[min(number, len(starts) - 1)].start() if starts else 0
    if field == "attributes":
        # Each key of the path may be dotted, inline or in a table's header.
        for part in (field, *inner[:2]):
            written = rf"""(?im)(?:^|[.{{,])[ \t]*["']?[ ]*{re.escape(part)}[ ]*["']?[ \t]*[\]=.]"""
            if not (found := re.compile(written).search(text, at)):
                break
            at = found.end() - 1
        return text.count("\n", 0, at) + 1
    own = re.match(r"(?s).*?(?=\n[ \t]*\[|\Z)", text[at:])
    if field and own and (found := re.search(rf"(?im)^[ \t]*{re.escape(field)}[ \t]*=", own[0])):
        at += found.start()
    return text.count("\n", 0, at) + 1


def read_examples(path: Path, types: Sequence[EntityType]) -> tuple[list[JsonObject], list[str]]:
    """The examples, and a warning for each label that is left out because no model is asked for it.

    With no types, every label is kept.
    """
    documents = labelled_lines(read_text_file(path), path)
    if len(documents) > MAX_EXAMPLES:
        raise InputError(f"{path} has {len(documents):,} examples. Keep at most {MAX_EXAMPLES:,}; a few do")
    asked = [one for one in types if not one.has_rule]
    examples: list[JsonObject] = []
    warnings: dict[str, str] = {}
    for number, document in documents:
        try:
            example = Example.model_validate(document.model_dump())
            marks, unused = example.marks(asked)
        except ValueError as error:
            cause = describe(error) if isinstance(error, ValidationError) else error
            raise InputError(f"{path}, line {number}: {cause}") from None
        if not asked:
            examples.append(example.wire())
            continue
        for label in unused:
            warnings.setdefault(label, f"{path}, line {number}: the model is not asked for {label!r}")
        entities = [
            {"start": mark.start, "end": mark.end, "type": mark.unit}
            | ({"attributes": {one.name: one.wire() for one in mark.attributes}} if mark.attributes else {})
            for mark in marks
        ]
        examples.append({"text": example.text, "entities": entities})
    if warnings and not any(one["entities"] for one in examples):
        raise InputError(f"{next(iter(warnings.values()))}, and no example has a type that it is asked for")
    return examples, [f"{one}, so the examples are shown without it" for one in warnings.values()]


def read_schema(name: str) -> TagSchema:
    """A built-in schema by its name, or a TOML or JSON file by its path."""
    if not any(sign in name for sign in "@./"):
        return built_in_schema(name)
    path = Path(name.removeprefix("@"))
    try:
        return TagSchema.model_validate(
            _read_json(path) if path.suffix.lower() == ".json" else read_toml(path)
        )
    except ValidationError as error:
        raise InputError(f"{path} is not a tag schema: {describe(error)}") from None


def _read_json(path: Path) -> object:
    text = read_text_file(path)
    try:
        return json.loads(text)
    except (ValueError, RecursionError) as error:
        raise InputError(f"{path} is not valid JSON: {error}") from None
