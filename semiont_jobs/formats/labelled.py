"""Reading labelled documents: a line each, as `{"id", "text", "entities": [{"start", "end", "type"}]}`."""

import json
from pathlib import Path
from typing import Annotated

from pydantic import BaseModel, Field, StringConstraints, ValidationError, field_validator, model_validator

from semiont_jobs.errors import InputError
from semiont_jobs.text_files import read_text_file
from semiont_jobs.wire import InputModel, describe


class Value(InputModel, frozen=True, coerce_numbers_to_str=True):
    """Of an attribute. One that is quoted from the text may have its span."""

    value: str
    start: int | None = None
    end: int | None = None

    @model_validator(mode="before")
    @classmethod
    def _bare(cls, given: object) -> object:
        return given if isinstance(given, dict) else {"value": given}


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
        """Its own, and those of its attributes."""
        quoted = [(one.start, one.end or 0) for one in self.attributes.values() if one.start is not None]
        return [(self.start, self.end), *quoted]


class Labelled(BaseModel, coerce_numbers_to_str=True):
    id: str = Field("", max_length=1000)
    text: str
    entities: list[Mention]


def read_gold(path: Path) -> list[Labelled]:
    documents = []
    for number, line in enumerate(
        read_text_file(path).replace("\r\n", "\n").replace("\r", "\n").split("\n"), 1
    ):
        if not line.strip():
            continue
        try:
            document = Labelled.model_validate(json.loads(line.strip()))
        except ValidationError as error:
            raise InputError(f"{path}, line {number}: {describe(error)}") from None
        except (ValueError, RecursionError) as error:
            raise InputError(
                f"{path}, line {number}: it is not one whole JSON object "
                f"({getattr(error, 'msg', 'too long or too deep')})"
            ) from None
        for start, end in (span for one in document.entities for span in one.spans):
            if not 0 <= start < end <= len(document.text):
                raise InputError(
                    f"{path}, line {number}: the span [{start}, {end}) does not fit its text of "
                    f"{len(document.text):,} characters. Offsets count code points, and the end is exclusive"
                )
        documents.append(document.model_copy(update={"id": document.id or f"line {number}"}))
    if not documents:
        raise InputError(f"{path} has no documents")
    return documents
