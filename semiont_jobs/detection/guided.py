"""The guided shape of an answer, for small models: one list of names with their types, after examples."""

import json
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass

from semiont_jobs.wire import JsonObject

ENTITIES, NAME, TYPE = "entities", "name", "type"
OTHER = "Other"
"""A type that is offered and then ignored. It takes the words that a small model lists in any case."""
COUNT_QUESTION = "\n\n---\nDo not list them this time. Count the mentions in this text, repeats too, of: "
AFTER_EXAMPLE = "\n\n---\nNow do the same for this text. Quote only its words."
AFTER_CONTEXT = "\n\n---\nThat was the context. "
"""These follow the text. By its end a small model has lost its task, and copies the example or the text."""
PIECE_TOKENS = 160
"""The most tokens in a guided piece. A small model lists little of a longer one."""
GUIDED_FLOOR_TOKENS = 24
"""A piece is not halved into less than this."""
LONGEST_NAME = 400
"""The most characters in a name. It ends a string that a model would otherwise write to its output limit."""

Turns = tuple[tuple[str, str], ...]


@dataclass(frozen=True)
class Guide:
    """How a question about names is put in this shape. Each part takes the units of the call."""

    instructions: Callable[[tuple[str, ...]], str]
    types: Callable[[tuple[str, ...]], Sequence[str]]
    """The types that the model may choose from."""
    examples: Callable[[tuple[str, ...], str], Turns]
    """The examples to show, given also the text that follows them."""
    has_capitals: Callable[[tuple[str, ...]], bool]
    """Whether only proper names are wanted, so that "the owner" is no Person."""


def count_question(units: Sequence[str]) -> str:
    return f"{COUNT_QUESTION}{', '.join(units)}. Answer in JSON, with a number for each."


def guided_schema(types: Sequence[str], most: int) -> JsonObject:
    name = {"type": "string", "maxLength": LONGEST_NAME}
    fields = {NAME: name, TYPE: {"type": "string", "enum": [*types]}}
    return closed({ENTITIES: {"type": "array", "items": closed(fields), "maxItems": most}})


def guided_answer(names: Iterable[tuple[str, str]]) -> str:
    items = [{NAME: name, TYPE: kind} for name, kind in dict.fromkeys(names)]
    return json.dumps({ENTITIES: items}, ensure_ascii=False, separators=(",", ":"))


def closed(properties: JsonObject) -> JsonObject:
    """The schema of an object with all of these fields and no others, as strict servers want it."""
    return {
        "type": "object",
        "properties": properties,
        "required": list(properties),
        "additionalProperties": False,
    }
