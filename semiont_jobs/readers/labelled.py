"""Reading labelled documents: a line each, as `{"id", "text", "entities": [{"start", "end", "type"}]}`."""

import json
import re
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Annotated, Any, Self, TypeVar

from pydantic import BaseModel, Field, StringConstraints, ValidationError, field_validator, model_validator

from semiont_jobs.detection.words import trimmed
from semiont_jobs.errors import InputError
from semiont_jobs.text_files import read_text_file
from semiont_jobs.wire import InputModel, describe

MAX_LABELLED_BYTES = 500_000_000
_GAP = re.compile(r"[\s,]*")

Line = TypeVar("Line", bound=BaseModel)


class Value(InputModel, frozen=True, coerce_numbers_to_str=True):
    """The value of an attribute. One that is quoted from the text may have its span."""

    value: str
    start: int | None = None
    end: int | None = None

    @model_validator(mode="before")
    @classmethod
    def _bare(cls, given: object) -> object:
        return given if isinstance(given, dict) else {"value": given}

    def trimmed(self, text: str) -> Self:
        """The value without white space at its ends, if it is quoted from the text."""
        if self.start is None or self.start < 0 or text[self.start : self.end] != self.value:
            return self
        start, end = trimmed(text, self.start, self.start + len(self.value))
        return self.model_copy(update={"value": text[start:end], "start": start, "end": end})


class Mention(InputModel, frozen=True):
    start: int
    end: int
    type: Annotated[str, StringConstraints(strip_whitespace=True, min_length=1, max_length=200)]
    attributes: dict[str, Value] = {}

    @field_validator("attributes", mode="before")
    @classmethod
    def _present(cls, given: object) -> object:
        if isinstance(given, dict):
            return {name: value for name, value in given.items() if value not in (None, "")}
        return {} if given is None else given

    @property
    def spans(self) -> list[tuple[int, int]]:
        """The mention's own span, and those of its attributes."""
        quoted = [(one.start, one.end or 0) for one in self.attributes.values() if one.start is not None]
        return [(self.start, self.end), *quoted]

    def trimmed(self, text: str) -> Self:
        """The mention without the white space that a selection with the mouse often takes in."""
        if all(trimmed(text, *span) == span for span in self.spans):
            return self
        start, end = trimmed(text, self.start, self.end)
        attributes = {name: one.trimmed(text) for name, one in self.attributes.items()}
        return self.model_copy(
            update={"start": start, "end": end} | ({"attributes": attributes} if attributes else {})
        )


class Labelled(BaseModel, coerce_numbers_to_str=True):
    id: str = Field("", max_length=4096)
    text: str
    entities: list[Mention]
    export: str | None = Field(None, max_length=128)
    """The id of the export that wrote it."""
    fields: object = Field(None, exclude=True)
    """Its labels for fields, which only `eval --fields` reads."""

    @model_validator(mode="after")
    def _spans_fit(self) -> Self:
        for start, end in (span for one in self.entities for span in one.spans):
            check_span(self.text, start, end)
        self.entities = [one.trimmed(self.text) for one in self.entities]
        return self


def check_span(text: str, start: int, end: int) -> None:
    if not 0 <= start < end <= len(text):
        raise InputError(
            f"the span [{start}, {end}) does not fit its text of {len(text):,} characters. "
            "Offsets count code points, and the end is exclusive"
        )


def read_gold(path: Path) -> list[Labelled]:
    lines = labelled_lines(read_text_file(path, MAX_LABELLED_BYTES), path)
    return [one.model_copy(update={"id": one.id or f"line {number}"}) for number, one in lines]


def labelled_lines(text: str, path: Path) -> list[tuple[int, Labelled]]:
    return parsed_lines(text, path, Labelled)


def parsed_lines(text: str, path: Path, shape: type[Line]) -> list[tuple[int, Line]]:
    """Each document, with the number of its line."""
    documents = []
    for number, line in enumerate(text.replace("\r\n", "\n").replace("\r", "\n").split("\n"), 1):
        if line.strip():
            with at_line(path, number):
                documents.append((number, shape.model_validate(json.loads(line.strip()))))
    if not documents:
        raise InputError(f"{path} has no documents")
    return documents


def json_items(text: str, path: Path) -> Iterator[tuple[int, Any]]:
    """The values of a JSON array, or values that follow each other, each with the number of its line."""
    decoder, is_array = json.JSONDecoder(), text.lstrip().startswith("[")
    at, line, counted = text.index("[") + 1 if is_array else 0, 1, 0
    while (gap := _GAP.match(text, at)) and (at := gap.end()) < len(text) and text[at] != "]":
        line, counted = line + text.count("\n", counted, at), at
        with at_line(path, line):
            given, at = decoder.raw_decode(text, at)
        yield line, given
    if text[at:].strip() != "]" * is_array:
        raise InputError(f"{path}, line {line}: the list is cut short, or followed by other text")


@contextmanager
def at_line(path: Path, number: int) -> Iterator[None]:
    """Turns whatever is wrong with a document into a message with its file and line."""
    try:
        yield
    except InputError as error:
        raise InputError(f"{path}, line {number}: {error}") from None
    except ValidationError as error:
        raise InputError(f"{path}, line {number}: {describe(error)}") from None
    except (ValueError, RecursionError) as error:
        raise InputError(
            f"{path}, line {number}: it is not one whole JSON object "
            f"({getattr(error, 'msg', 'too long or too deep')})"
        ) from None
