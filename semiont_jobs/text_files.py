"""Reading a file that a user names: its bytes, its text, or its TOML."""

import codecs
import io
import logging
import os
import re
import tomllib
from pathlib import Path
from typing import Any

from semiont_jobs.errors import DeclinedError, InputError

log = logging.getLogger(__name__)

MAX_DOCUMENT_BYTES = 50_000_000

# Tabs, line and page breaks, and the escape that colours a log all occur in real text.
_CONTROLS = re.compile(r"[\x00-\x08\x0e-\x1a\x1c-\x1f]")
_WINDOW = 1024
_WEIGHED_BYTES = 16_384
_RARE_PAGES = (437, 720, 737, 775, 852, *range(855, 859), *range(860, 866), 869, 1006, 1125)
"""The code pages of DOS but 850 and 866. With them, chardet misnames a third of Western lists of prices."""
_WAY_OUT = "If it is text, name its encoding with --encoding, or save it as UTF-8."
# UTF-32's mark begins as that of UTF-16 does, so it comes first.
_MARKS = {
    "utf-32": (codecs.BOM_UTF32_LE, codecs.BOM_UTF32_BE),
    "utf-16": (codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE),
    "utf-8-sig": (codecs.BOM_UTF8,),
}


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


def marked_encoding(data: bytes) -> str | None:
    """The encoding that a byte-order mark names. Decoding with it drops the mark."""
    return next((name for name, marks in _MARKS.items() if data.startswith(marks)), None)


def detected_encoding(data: bytes) -> str | None:
    """The encoding that chardet finds in a text that is not UTF-8 and has no byte-order mark, if any."""
    if marked_encoding(data) or _is_meant_as_utf8(data):
        return None
    import chardet

    if len(data) > _WEIGHED_BYTES and b"\0" not in data:
        # It weighs only the start of what it is given, and lines in ASCII tell it nothing.
        data = b"".join(line for line in io.BytesIO(data) if not line.isascii()) or data
    # Its confidence is no guide: a short table that it names rightly gets 0.03.
    name = chardet.detect(
        data,
        max_bytes=len(data),
        prefer_superset=True,
        compat_names=False,
        no_match_encoding=None,
        exclude_encodings=[f"cp{page}" for page in _RARE_PAGES],
    )["encoding"]
    return None if name in (None, "ascii", "utf-8") else codecs.lookup(name).name


def _is_meant_as_utf8(data: bytes) -> bool:
    """Whether it is UTF-8, or is mostly so. chardet takes UTF-8 with one bad byte for another encoding."""
    text = data.decode(errors="ignore")
    if bad := len(data) - len(text.encode()):
        return len(text) - len(text.encode("ascii", "ignore")) >= bad
    # ISO 2022, and UTF-16 in Latin letters, are valid UTF-8 too.
    return "\x1b$" not in text and not _is_binary(text[:_WINDOW])


def decode_text(data: bytes, declared: str | None = None, way_out: str = _WAY_OUT) -> str:
    """The bytes as text, in the encoding that is marked, or else declared, or else detected."""
    named = marked_encoding(data) or declared
    encoding = named or detected_encoding(data) or "utf-8"
    try:
        text = data.decode(encoding)
    except UnicodeDecodeError as error:
        line = error.object[: error.start].decode(error.encoding, "replace").count("\n") + 1
        raise InputError(
            f"line {line} is not valid {encoding.removesuffix('-sig').upper()}: the data is binary, damaged, "
            f"or in {'another encoding' if declared else 'an encoding that cannot be told'}. {way_out}"
        ) from None
    if _is_binary(text):
        raise InputError(
            "it is full of control characters: the data is binary, or in an encoding that cannot be told. "
            + way_out
        )
    return text


def read_text_file(path: Path, limit: int = MAX_DOCUMENT_BYTES) -> str:
    data, name = read_bytes(path, limit), printable(str(path))
    try:
        text = decode_text(data, encoding := detected_encoding(data), "If it is text, save it as UTF-8.")
    except InputError as error:
        raise InputError(f"cannot read {name}: {error}") from None
    if encoding:
        log.warning("%s was read as %s. If letters look wrong, save it as UTF-8", name, encoding)
    return text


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
