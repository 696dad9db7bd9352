"""How a user asks for files to be read."""

import codecs
from dataclasses import dataclass, field
from typing import Literal

from pydantic import field_validator

from semiont_jobs.jobs.types.common import Language
from semiont_jobs.wire import WireModel

Ocr = Literal["auto", "always", "never"]


class ReadOptions(WireModel):
    """How to turn a document into text. It is stored with the resource, so that any worker reads it alike."""

    encoding: str | None = None
    """The encoding of a text without a byte-order mark. By default it is declared or detected."""
    ocr: Ocr = "auto"
    language: Language | None = None
    """The language that OCR reads. By default English."""

    @field_validator("encoding")
    @classmethod
    def _known(cls, name: str | None) -> str | None:
        try:
            b"a".decode(name or "utf-8", "ignore")
        except (LookupError, ValueError):
            raise ValueError("there is no such encoding; try a name such as cp1252 or shift_jis") from None
        return name and codecs.lookup(name).name


@dataclass(frozen=True)
class OpenOptions:
    """How to get the documents out of a file. None of it is stored."""

    encoding: str | None = None
    password: str | None = field(default=None, repr=False)
    text_field: str | None = None
    id_field: str | None = None
