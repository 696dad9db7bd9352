"""Reading labelled documents: a line each, as `{"id", "text", "entities": [{"start", "end", "type"}]}`."""

import json
from pathlib import Path
from typing import Annotated

from pydantic import BaseModel, Field, StringConstraints, ValidationError

from semiont_jobs.errors import InputError
from semiont_jobs.text_files import read_text_file
from semiont_jobs.wire import InputModel, describe


class Mention(InputModel, frozen=True):
    start: int
    end: int
    type: Annotated[str, StringConstraints(strip_whitespace=True, min_length=1, max_length=200)]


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
        for one in document.entities:
            if not 0 <= one.start < one.end <= len(document.text):
                raise InputError(
                    f"{path}, line {number}: the span [{one.start}, {one.end}) does not fit its text of "
                    f"{len(document.text):,} characters. Offsets count code points, and the end is exclusive"
                )
        documents.append(document.model_copy(update={"id": document.id or f"line {number}"}))
    if not documents:
        raise InputError(f"{path} has no documents")
    return documents
