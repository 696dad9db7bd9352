"""Asking for fields: the shape of the answer, and reading one."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from semiont_jobs.detection.anchoring import Quote
from semiont_jobs.detection.answers import Answer, Item, can_enumerate, entries_by_unit, fields_of, storable
from semiont_jobs.detection.attributes import UNSTATED, loosely
from semiont_jobs.detection.guided import LONGEST_NAME, closed
from semiont_jobs.wire import JsonObject

QUOTE, VALUE = "quote", "value"
FIELDS_PER_CALL = 20
MOST_GUIDED_VALUES = 1
"""The bound on a small model's list for a field that has one value. Given more room, it fills it."""
MOST_GUIDED_MANY = 24
_NOTHING = {"", "none", "null", "n/a", "unknown", "notstated", UNSTATED}


@dataclass(frozen=True)
class Slot:
    """What an answer may hold for one field."""

    choices: Sequence[str] = ()
    is_boolean: bool = False
    many: bool = False


def fields_schema(slots: Mapping[str, Slot], *, bounded: bool) -> JsonObject:
    """The JSON schema of an answer. `bounded` stops a small model that would repeat itself."""
    string = {"type": "string", "maxLength": LONGEST_NAME} if bounded else {"type": "string"}
    lists, enumerated = {}, list[str]()
    for name, slot in slots.items():
        value: JsonObject = string
        if slot.is_boolean:
            value = {"type": "boolean"}
        elif slot.choices and can_enumerate([*enumerated, *slot.choices]):
            value = {"type": "string", "enum": [*slot.choices]}
            enumerated += slot.choices
        most = {"maxItems": MOST_GUIDED_MANY if slot.many else MOST_GUIDED_VALUES} if bounded else {}
        # A small model finds the value more often than the quote, and the one then leads it to the other.
        item = {VALUE: value, QUOTE: string} if bounded else {QUOTE: string, VALUE: value}
        lists[name] = {"type": "array", "items": closed(item), **most}
    return closed(lists)


def read_fields(text: str, units: Sequence[str]) -> Answer:
    """Each field's quotes, with the value given as their note.

    A value that comes without words gets an empty quote, which is in no text. So it counts as unsupported,
    and is not taken for silence.
    """
    items: dict[str, list[Item]] = {unit: [] for unit in units}
    for unit, entries in entries_by_unit(text, units):
        for entry in () if unit is None else entries if isinstance(entries, list) else [entries]:
            said = {VALUE: entry} if (given := fields_of(entry)) is None else given
            quote, value = _words(said.get(QUOTE)), _words(said.get(VALUE))
            is_unknown_shape = said and not said.keys() & {QUOTE, VALUE}
            if unit and (is_unknown_shape or {loosely(quote), loosely(value)} - _NOTHING):
                items[unit].append(Item(Quote(quote), value))
    return Answer(items, 0)


def _words(said: object) -> str:
    if isinstance(said, list):
        return " ".join(map(_words, said))
    if isinstance(said, bool | float):
        return json.dumps(said).removesuffix(".0")
    return storable(said).strip() if isinstance(said, str) else "" if said is None else "?"
