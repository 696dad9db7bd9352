"""Reading a file that a user names: its bytes, its text, or its TOML."""

import codecs
import os
import re
import tomllib
from pathlib import Path
from typing import Any

import webencodings

from semiont_jobs.errors import DeclinedError, InputError

MAX_DOCUMENT_BYTES = 50_000_000

# Tabs, line and page breaks, and the escape that colours a log all occur in real text.
_CONTROLS = re.compile(r"[\x00-\x08\x0e-\x1a\x1c-\x1f]")
_WINDOW = 1024
_WAY_OUT = "If it is text, name its encoding, for example with --encoding cp1252, or save it as UTF-8."


class OversizeError(DeclinedError):
    """A file or a text is past the limit of size. The message already names it."""


def read_bytes(path: str | os.PathLike[str], limit: int = MAX_DOCUMENT_BYTES) -> bytes:
    file = Path(path)
    name = printable(str(file))
    try:
        with file.open("rb") as stream:
            check_size(os.fstat(stream.fileno()).st_size, name, limit)
            # Pipes and devices report no size.
            data = stream.read(limit + 1)
    except (FileNotFoundError, NotADirectoryError, ValueError):
        raise InputError(f"{name} does not exist. Check the path.") from None
    except IsADirectoryError:
        raise InputError(f"{name} is a folder. Name a file in it.") from None
    except PermissionError:
        raise InputError(f"no permission to read {name}. Check its owner and mode.") from None
    except OSError as error:
        raise InputError(f"cannot read {name}: {error.strerror}. Check the path.") from None
    check_size(len(data), name, limit)
    return data


def decode_text(data: bytes, declared: str = "utf-8", way_out: str = _WAY_OUT) -> str:
    """The bytes as text. A byte-order mark wins over the declared encoding."""
    try:
        text, _ = webencodings.decode(
            data, webencodings.Encoding(declared, codecs.lookup(declared)), "strict"
        )
    except UnicodeDecodeError as error:
        encoding = "UTF-16" if error.encoding.startswith("utf-16") else declared.upper()
        line = error.object[: error.start].decode(error.encoding, "replace").count("\n") + 1
        raise InputError(
            f"line {line} is not valid {encoding}: the data is binary, cut short, or in another "
            f"encoding such as Windows-1252. {way_out}"
        ) from None
    if _is_binary(text):
        raise InputError(
            "it is full of control characters: the data is binary, UTF-32, or UTF-16 without a "
            f"byte-order mark. {way_out}"
        )
    return str(text)


def read_text_file(path: Path, limit: int = MAX_DOCUMENT_BYTES) -> str:
    data = read_bytes(path, limit)
    try:
        return decode_text(data, way_out="If it is text, save it as UTF-8.")
    except InputError as error:
        raise InputError(f"cannot read {printable(str(path))}: {error}") from None


def read_toml(path: Path) -> dict[str, Any]:
    return parse_toml(read_text_file(path), path)


def parse_toml(text: str, path: Path) -> dict[str, Any]:
    try:
        return tomllib.loads(text + "\n")
    except tomllib.TOMLDecodeError as error:
        raise InputError(f"{path} is not valid TOML: {error}") from None
    except RecursionError:
        raise InputError(f"{path} is nested too deeply") from None


def check_size(size: int, name: str, limit: int = MAX_DOCUMENT_BYTES) -> None:
    if size > limit:
        most = f"{limit // 1_000_000} MB"
        raise OversizeError("too-large", f"{name} is larger than the limit of {most}. Split it into parts.")


def printable(name: str) -> str:
    """A name as a one-line message can show it."""
    return name if name.isprintable() else repr(name)


def _is_binary(text: str) -> bool:
    """Whether any stretch is over a tenth control characters. A short line may have a stray or two."""
    allowed = max(min(2, len(text) // 3), min(len(text), _WINDOW) // 10)
    starts = range(0, len(text), _WINDOW)
    return any(len(_CONTROLS.findall(text, start, start + _WINDOW)) > allowed for start in starts)
