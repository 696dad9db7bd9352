"""The shape of a model's answer, and reading one."""

import json
import re
import unicodedata
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

from semiont_jobs.detection.anchoring import Quote
from semiont_jobs.detection.attributes import MENTION, RESERVED, UNSTATED, Attributes, loosely
from semiont_jobs.detection.guided import ENTITIES, NAME, OTHER, TYPE, closed
from semiont_jobs.errors import UnknownError
from semiont_jobs.wire import JsonObject

MAX_COUNT = 10**9
MAX_ENUM_VALUES = 250
"""What OpenAI lets one schema list, with `MAX_ENUM_CHARACTERS`. The prompt alone lists other values."""
MAX_ENUM_CHARACTERS = 7500

_THINKING_OPENS = re.compile(r"\s*<(think|thinking)>", re.IGNORECASE)
_THINKING_CLOSES = re.compile(r"</think(?:ing)?>", re.IGNORECASE)
_JSON_OPENS = re.compile(r"[{\[]")
_SURROGATE = re.compile("[\ud800-\udfff]")


class UnreadableAnswerError(UnknownError):
    """The answer says nothing about the piece, which is not the same as finding nothing in it."""


@dataclass(frozen=True, slots=True)
class Item:
    quote: Quote
    note: str | None = None
    attributes: tuple[tuple[str, Quote | None], ...] = ()
    """Each attribute's name and value. The value is None if it is malformed, or was not asked for."""


@dataclass(frozen=True, slots=True)
class Answer:
    items: dict[str, list[Item]]
    """For every unit asked, its items in the model's order."""
    malformed: int
    length: int = 0
    """The length of its one list, if it is in the guided shape."""


@dataclass(frozen=True, slots=True)
class _Object:
    """A JSON object with its repeated keys, of which a dict would keep only the last."""

    pairs: list[tuple[str, object]]


# Integers are read as floats, because int() refuses a long run of digits. Models leave line breaks
# unescaped in quotes, which `strict` would refuse.
_DECODER = json.JSONDecoder(object_pairs_hook=_Object, parse_int=float, strict=False)


def answer_schema(
    units: Sequence[str],
    note_key: str | None = None,
    attributes: Mapping[str, Attributes] | None = None,
    *,
    bounded: bool = False,
) -> JsonObject:
    """The JSON schema of an answer. `bounded` forbids the empty note that a small model writes if it may."""
    string = {"type": "string"}
    # The three strings of [before, quote, after] are counted on reading: not every provider takes bounds.
    item = (
        closed({"quote": string, note_key: {**string, "minLength": 1} if bounded else string})
        if note_key
        else {"anyOf": [string, {"type": "array", "items": string}]}
    )
    items = dict.fromkeys(units, item)
    enumerated: list[str] = []
    for unit, own in (attributes or {}).items():
        # Each unit keeps to one union, since Anthropic allows few. So a quoted value is always a list.
        fields: JsonObject = {MENTION: item}
        for name, listed in own.items():
            values = [*dict.fromkeys([*listed, UNSTATED])]
            if not listed:
                fields[name] = {"type": "array", "items": string}
            elif can_enumerate([*enumerated, *values]):
                fields[name] = string | {"enum": values}
                enumerated += values
            else:
                fields[name] = string
        items[unit] = closed(fields)
    return closed({unit: {"type": "array", "items": items[unit]} for unit in units})


def can_enumerate(values: Sequence[str]) -> bool:
    """Whether a strict schema takes these values. It also refuses a literal that needs an escape."""
    joined = "".join(values)
    is_small = len(values) <= MAX_ENUM_VALUES and len(joined) <= MAX_ENUM_CHARACTERS
    return is_small and not {'"', "\\"} & {*joined}


def count_schema(units: Sequence[str]) -> JsonObject:
    return closed({unit: {"type": "integer"} for unit in units})


def read_answer(
    text: str,
    units: Sequence[str],
    note_key: str | None = None,
    attributes: Mapping[str, Attributes] | None = None,
) -> Answer:
    value, length = _decode(text), 0
    if (named := _guided_items(value)) is not None:
        value, length = _by_type(named, units), len(named)
    elif isinstance(value, list) and len(units) == 1:
        value = _Object([(units[0], value)])
    items: dict[str, list[Item]] = {unit: [] for unit in units}
    malformed = 0
    for unit, entries in _by_unit(value, units):
        if unit is None:
            malformed += len(entries) if isinstance(entries, list) else 1
            continue
        if not isinstance(entries, list):
            raise UnreadableAnswerError("the model's answer has something other than a list of quotes")
        own = (attributes or {}).get(unit)
        read = (_item_with(own, entry) if own else _item(entry, note_key) for entry in entries)
        good = [item for item in read if item]
        if entries and not good:
            raise UnreadableAnswerError(
                "the model's answer has a list in which no item has the shape asked for"
            )
        items[unit] += good
        malformed += len(entries) - len(good)
    if malformed and not any(items.values()):
        raise UnreadableAnswerError("the model's answer has items only under keys that were not asked for")
    return Answer(items, malformed, length)


def read_counts(text: str, units: Sequence[str]) -> dict[str, int]:
    counts = dict.fromkeys(units, 0)
    for unit, count in _by_unit(_decode(text), units):
        if unit is None:
            continue
        if isinstance(count, str) and count.strip().isdecimal():
            count = float(count)
        if not (isinstance(count, float) and count.is_integer() and 0 <= count <= MAX_COUNT):
            raise UnreadableAnswerError("the model's answer has something other than a count")
        counts[unit] = max(counts[unit], int(count))
    return counts


def entries_by_unit(text: str, units: Sequence[str]) -> Iterator[tuple[str | None, object]]:
    """What an answer has under each key, with the key's unit, or None if it was not asked for."""
    return _by_unit(_decode(text), units)


def fields_of(entry: object) -> dict[str, object] | None:
    """An entry's fields, whatever the case of their keys. None if it is no object."""
    return {_key(key): value for key, value in entry.pairs} if isinstance(entry, _Object) else None


def _guided_items(value: object) -> list[dict[str, object]] | None:
    """The items of an answer in the guided shape. A server that takes no schema may leave out the key."""
    match value:
        case _Object([(key, list(entries))]) if _key(key) == ENTITIES:
            pass
        case [_, *_]:
            entries = [*value]
        case _:
            return None
    items = [fields_of(one) or {} for one in entries]
    return items if not items or any(NAME in one and TYPE in one for one in items) else None


def _by_type(items: Sequence[Mapping[str, object]], units: Sequence[str]) -> _Object:
    """The same answer in the compact shape. A blank name is how a small model says that there is none."""
    lists: dict[str, list[object]] = {unit: [] for unit in units}
    known = {_key(unit): unit for unit in units}
    for item in items:
        name, kind = item.get(NAME), _key(str(item.get(TYPE)))
        if not (isinstance(name, str) and not name.strip()) and (kind in known or kind != _key(OTHER)):
            lists.setdefault(known.get(kind, kind), []).append(name)
    return _Object([*lists.items()])


def _decode(text: str) -> object:
    """The answer's one JSON value. Only the first bracket can open it, so no inner value passes for it."""
    text = text.removeprefix("\ufeff")
    # A chat template can open the thinking itself, and then the answer has only the closing tag. But
    # the same tag inside a string is the document's own text.
    closing = _THINKING_CLOSES.search(text)
    if _THINKING_OPENS.match(text):
        if not closing:
            raise UnreadableAnswerError("the model's answer ends in the middle of its thinking")
        text = text[closing.end() :]
    elif closing and not _is_in_string(text, closing.start()):
        text = text[closing.end() :]

    opening = _JSON_OPENS.search(text)
    if not opening:
        raise UnreadableAnswerError(f"the model's answer {'has no JSON' if text.strip() else 'is empty'}")
    try:
        value, end = _DECODER.raw_decode(text, opening.start())
    except (ValueError, RecursionError):
        # The decoder's own error holds the whole answer.
        value, end = None, 0
    if value is None:
        raise UnreadableAnswerError("the model's answer is cut off, or is not valid JSON")
    if _JSON_OPENS.search(text, end) or text[end:].lstrip().startswith((",", '"', "]", "}")):
        raise UnreadableAnswerError("the model's answer goes on after its JSON has ended")
    return value


def _is_in_string(text: str, offset: int) -> bool:
    """Whether `text` up to `offset` is JSON that has stopped inside a string."""
    opening = _JSON_OPENS.search(text, 0, offset)
    try:
        if opening:
            _DECODER.raw_decode(text[:offset], opening.start())
    except json.JSONDecodeError as error:
        return error.msg.startswith("Unterminated string")
    except RecursionError:
        return True
    return False


def _by_unit(value: object, units: Sequence[str]) -> Iterator[tuple[str | None, object]]:
    """Each key's unit, or None if it was not asked for, with its value."""
    if not isinstance(value, _Object):
        raise UnreadableAnswerError("the model's answer is not a JSON object")
    loosely = {_key(unit): unit for unit in units}
    named = [key if key in units else loosely.get(_key(key)) for key, _ in value.pairs]
    if missing := set(units).difference(named):
        raise UnreadableAnswerError(f"the model's answer lacks {len(missing)} of the keys asked for")
    return zip(named, (entries for _, entries in value.pairs), strict=True)


def _key(name: str) -> str:
    return " ".join(unicodedata.normalize("NFKC", name).casefold().split())


def _item(entry: object, note_key: str | None) -> Item | None:
    note: object = None
    match entry:
        case _Object(pairs):
            fields = {_key(key): value for key, value in pairs}
            quoted = fields.get("quote", fields.get("exact"))
            if len(fields) < len(pairs):
                return None
            note = fields.get(_key(note_key)) if note_key else None
            if not isinstance(quoted, list):
                quoted = [fields.get("prefix"), quoted, fields.get("suffix")]
        case _:
            quoted = entry
    match quoted:
        case str(exact) | [str(exact)]:
            quote = Quote(storable(exact))
        case [str() | float() | None as prefix, str(exact), str() | float() | None as suffix]:
            # A number is no context: models put offsets there.
            before, after = (storable(one) if isinstance(one, str) else "" for one in (prefix, suffix))
            quote = Quote(storable(exact), before, after)
        case _:
            return None
    if not quote.exact.strip():
        return None
    if not note_key:
        return Item(quote)
    note = storable(note).strip() if isinstance(note, str) else ""
    return Item(quote, note) if note else None


def _item_with(attributes: Attributes, entry: object) -> Item | None:
    if not isinstance(entry, _Object):
        return _item(entry, None)
    names = {loosely(name): name for name in attributes}
    pairs = [(loosely(key), value) for key, value in entry.pairs]
    mentions = [value for key, value in pairs if key == MENTION]
    if len(mentions) != 1 or not (item := _item(mentions[0], None)):
        return None
    said = [
        (names[key], _said(value)) if key in names else (key, None)
        for key, value in pairs
        if key not in RESERVED and not _is_absent(value, attributes.get(names.get(key, ""), ()))
    ]
    return Item(item.quote, attributes=tuple(said))


def _is_absent(value: object, listed: Sequence[str]) -> bool:
    if isinstance(value, list):
        return all(one is None or (isinstance(one, str) and _is_absent(one, listed)) for one in value)
    if isinstance(value, str):
        return not value.strip() or (loosely(value) == UNSTATED and UNSTATED not in map(loosely, listed))
    return value is None


def _said(value: object) -> Quote | None:
    if isinstance(value, bool | float):
        value = json.dumps(value).removesuffix(".0")
    return item.quote if (item := _item(value, None)) else None


def storable(text: str) -> str:
    """Replace lone surrogates for UTF-8, and NUL for PostgreSQL. Anchoring reads a NUL as a space."""
    return _SURROGATE.sub("\ufffd", text).replace("\0", " ")
