"""Reading a user's entity types from a TOML file."""

import re
from pathlib import Path

from pydantic import ValidationError

from semiont_jobs.errors import InputError
from semiont_jobs.jobs.types.entity_types import EntityType
from semiont_jobs.text_files import parse_toml, read_text_file
from semiont_jobs.wire import describe


def read_definitions(path: Path) -> tuple[list[EntityType], str | None]:
    """The types and the instructions. A type is a table under its name, or an item of an array of tables."""
    text = read_text_file(path)
    fields = parse_toml(text, path)
    instructions = [fields.pop(key) for key in [*fields] if key.lower() == "instructions"]
    if not all(isinstance(one, str) for one in instructions):
        raise InputError(f"{path}, line {_line(text, 'instructions', 0)}: instructions must be a string")
    definitions: dict[str, EntityType] = {}
    for key, value in fields.items():
        for number, entry in enumerate(value if isinstance(value, list) else [value]):
            try:
                one = EntityType.model_validate(_fields(entry, None if isinstance(value, list) else key))
                if definitions.setdefault(one.name.casefold(), one) is not one:
                    raise InputError(
                        f"{path}, line {_line(text, key, number)}: {one.name!r} is defined twice"
                    )
            except ValidationError as error:
                line = _line(text, key, number, *map(str, error.errors()[0]["loc"][:1]))
                raise InputError(
                    f"{path}, line {line}: {describe(error)}. A type has a name, and a description and "
                    "examples, or a pattern, or terms"
                ) from None
    if not definitions:
        raise InputError(f"{path} defines no entity type. Give each a table, such as [Gene]")
    return [*definitions.values()], " ".join(instructions) or None


def _fields(entry: object, name: str | None) -> object:
    if isinstance(entry, str):
        return {"name": name, "description": entry} if name else {"name": entry}
    if isinstance(entry, dict):
        return ({"name": name} if name else {}) | {key.strip().lower(): value for key, value in entry.items()}
    return entry


def _line(text: str, key: str, number: int, field: str = "") -> int:
    """Where that entry begins, or has that field. The parser keeps no positions."""
    starts = [*re.finditer(rf"""(?im)^[ \t\[]*["']?{re.escape(key)}["']?[ \t]*[\]=.]""", text)]
    at = starts[min(number, len(starts) - 1)].start() if starts else 0
    own = re.match(r"(?s).*?(?=\n[ \t]*\[|\Z)", text[at:])
    if field and own and (found := re.search(rf"(?im)^[ \t]*{re.escape(field)}[ \t]*=", own[0])):
        at += found.start()
    return text.count("\n", 0, at) + 1
