"""Plain text and Markdown."""

import re

import webencodings

from semiont_jobs.formats.document import Document
from semiont_jobs.jobs.failures import InputError

# Tabs, line and page breaks, and the escape that colours a log all occur in real text.
_CONTROLS = re.compile(r"[\x00-\x08\x0e-\x1a\x1c-\x1f]")
_WINDOW = 1024
_WAY_OUT = "If it is text, save it as UTF-8."


def read_text(data: bytes, media_type: str, declared: str = "utf-8") -> Document:
    """A byte-order mark wins over the declared encoding."""
    try:
        text, _ = webencodings.decode(data, declared, errors="strict")
    except UnicodeDecodeError as error:
        encoding = "UTF-16" if error.encoding.startswith("utf-16") else declared.upper()
        line = error.object[: error.start].decode(error.encoding, "replace").count("\n") + 1
        raise InputError(
            f"line {line} is not valid {encoding}: the data is binary, cut short, or in another "
            f"encoding such as Windows-1252. {_WAY_OUT}"
        ) from None
    if _is_binary(text):
        raise InputError(
            "it is full of control characters: the data is binary, UTF-32, or UTF-16 without a "
            f"byte-order mark. {_WAY_OUT}"
        )
    return Document(text, media_type)


def _is_binary(text: str) -> bool:
    """Whether any stretch is over a tenth control characters. A short line may have a stray or two."""
    allowed = max(min(2, len(text) // 3), min(len(text), _WINDOW) // 10)
    starts = range(0, len(text), _WINDOW)
    return any(len(_CONTROLS.findall(text, start, start + _WINDOW)) > allowed for start in starts)
