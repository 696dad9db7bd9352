"""What a script is told about a call, and what it can answer."""

import enum
import re
import threading
import unicodedata
import zlib
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field

from semiont_jobs.checkpoint import Range, Value
from semiont_jobs.detection import guided
from semiont_jobs.detection.attributes import MENTION, Attributes, written
from semiont_jobs.detection.fields import QUOTE, VALUE
from semiont_jobs.money.tokens import Tokens
from semiont_jobs.wire import JsonObject


@dataclass
class Call:
    provider: str
    model: str
    instructions: str
    text: str
    schema: JsonObject | None
    max_output_tokens: int | None
    body: JsonObject = field(repr=False)
    """The request as it came."""
    closed: threading.Event = field(default_factory=threading.Event, repr=False)
    """Set if the client hangs up before the answer is whole."""
    closed_at: float | None = None
    """When that was, by `time.monotonic()`."""
    level: str | None = None
    """The reasoning level that it asks for. Every way to turn thinking off is `none`."""
    tokens: Tokens | None = None
    """What it was billed, once it has been answered."""
    batch: str | None = None
    """The id of the batch that it came in."""
    key: str = ""
    """The key that it, or its batch, was sent with."""

    def __post_init__(self) -> None:
        for ending in (guided.COUNT_QUESTION, guided.AFTER_EXAMPLE, guided.AFTER_CONTEXT):
            self.text = self.text.rsplit(ending, 1)[0]

    @property
    def units(self) -> list[str]:
        """The types or categories that it asks about."""
        if self.is_guided:
            types = self._fields(guided.ENTITIES)[guided.TYPE]["enum"]
            return [one for one in types if one != guided.OTHER] or types
        return [*(self.schema or {}).get("properties", ())]

    @property
    def is_guided(self) -> bool:
        """Whether it asks for one list of names with their types. A list for each type is understood too."""
        return {*self._fields(guided.ENTITIES)} == {guided.NAME, guided.TYPE}

    @property
    def is_count(self) -> bool:
        """Whether it asks how many mentions there are, and not for the mentions."""
        properties = (self.schema or {}).get("properties", {}).values()
        return any(shape.get("type") == "integer" for shape in properties)

    def attributes(self, unit: str) -> Attributes:
        """The attributes that it asks for with this unit: each one's choices, or none if it is quoted."""
        fields = self._fields(unit)
        return {
            name: () if shape["type"] == "array" else shape.get("enum", [""])
            for name, shape in fields.items()
            if MENTION in fields and name != MENTION and shape["type"] != "boolean"
        }

    def _fields(self, key: str) -> JsonObject:
        shape = (self.schema or {}).get("properties", {}).get(key, {})
        return dict(shape.get("items", {}).get("properties", {}))


@dataclass(frozen=True)
class Answer:
    text: str
    stop: str | None = "end"
    """`end`, `length`, `refusal`, `filter`, or a provider's own word. None ends the stream without one."""
    reasoning: str = ""
    tokens: Tokens | None = None
    """The tokens to report. By default they are estimated from the call and the answer."""


@dataclass(frozen=True)
class Status:
    code: int
    retry_after: float | str | None = None
    body: JsonObject | list[JsonObject] | None = None


class Fault(enum.Enum):
    """Failures that each provider words in its own way."""

    OVERLOADED = enum.auto()
    OUT_OF_QUOTA = enum.auto()
    PROMPT_TOO_LONG = enum.auto()
    ERROR_IN_STREAM = enum.auto()
    OVERLOADED_IN_STREAM = enum.auto()
    DROPPED = enum.auto()
    SILENCE = enum.auto()
    ENDLESS_SPACE = enum.auto()


Outcome = Answer | Status | Fault
Script = Callable[[Call], str | JsonObject | list[object] | Outcome]


def mentions(names: Mapping[str, Sequence[str] | Mapping[str, Mapping[str, str]]]) -> Script:
    """A script that finds, or counts, every occurrence of the names that are given for each type.

    With attributes: `mentions({"Medication": {"aspirin": {"dose": "75 mg"}}})`.
    """

    def find(text: str, unit: str) -> Iterator[tuple[Range, list[Value]]]:
        # A key has a full-width character in place of one that its provider refuses.
        wanted = names.get(unit) or names.get(unicodedata.normalize("NFKC", unit), ())
        pattern = "|".join(map(re.escape, sorted(wanted, key=len, reverse=True)))
        for match in re.finditer(pattern, text) if pattern else ():
            values = wanted[match[0]] if isinstance(wanted, Mapping) else {}
            yield match.span(), [Value(name=name, value=value) for name, value in values.items()]

    def answer(call: Call, unit: str) -> object:
        found = [*find(call.text, unit)]
        return len(found) if call.is_count else written(call.text, found, call.attributes(unit))

    return lambda call: {unit: answer(call, unit) for unit in call.units}


def fields(values: Mapping[str, Sequence[tuple[str, object]]]) -> Script:
    """A script that gives each field those of its quotes that are in the text, with their values.

    `fields({"Signed": [("signed on 3 May 2020", "3 May 2020")], "Renews": [("It renews", True)]})`
    """
    return lambda call: {
        unit: [{QUOTE: quote, VALUE: value} for quote, value in values.get(unit, ()) if quote in call.text]
        for unit in call.units
    }


def word_vector(text: str, dimensions: int = 64) -> list[float]:
    """An embedding by which texts are near if they share words."""
    vector = [0.0] * dimensions
    for word in re.findall(r"\w+", text.casefold()):
        vector[zlib.crc32(word.encode()) % dimensions] += 1
    return vector
