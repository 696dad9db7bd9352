"""A mail message, whichever format it came in, and the decoding of its text."""

import codecs
import re
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from typing import NamedTuple

import webencodings

from semiont_jobs.errors import DeclinedError
from semiont_jobs.readers.containers.members import harmless
from semiont_jobs.readers.mail_head import HEADERS as HEADERS
from semiont_jobs.text_files import detected_encoding, marked_encoding
from semiont_jobs.wire import JobWarning

MAX_MESSAGE_BYTES = 100_000_000
"""The limit for a message with its attachments. Mail services stop at 25 to 50 MB."""
MAX_PARTS = 1000

_WIDER = {"gbk": "gb18030", "shift_jis": "cp932", "euc_kr": "cp949"}
# What Cyrillic, Greek or Chinese looks like when it is read as a Western encoding.
_GARBLED = re.compile("[À-ÿ]{5}")


class Attachment(NamedTuple):
    name: str
    content: "bytes | Message"
    media_type: str | None = None
    is_decoded: bool = False


@dataclass
class Message:
    encoding: str | None = None
    """The encoding that the user named, for text whose own label is missing or wrong."""
    headers: dict[str, str] = field(default_factory=dict)
    body: str = ""
    attachments: list[Attachment] = field(default_factory=list)
    warnings: list[JobWarning] = field(default_factory=list)

    @property
    def text(self) -> str:
        values = {name: " ".join(self.headers.get(name, "").split()) for name in HEADERS}
        head = "\n".join(f"{name}: {value}" for name, value in values.items() if value)
        body = self.body.replace("\r\n", "\n").strip("\n").rstrip()
        return f"{head}\n\n{body}".strip("\n").encode(errors="replace").decode() + "\n"

    def warn(self, code: str, message: str) -> None:
        if (warning := JobWarning(code=code, message=message)) not in self.warnings:
            self.warnings.append(warning)

    def warn_of_too_many_parts(self) -> None:
        self.warn("attachments-not-read", f"its parts past the limit of {MAX_PARTS:,} were not read")

    def decode(self, data: bytes, label: str | None) -> str:
        """The text, with a warning if its encoding had to be guessed."""
        if (text := decode_labelled(data, label)) is not None:
            return text
        if self.encoding:
            with suppress(UnicodeError):
                return data.decode(self.encoding)
        guess = detected_encoding(data) or "utf-8"
        self.warn(
            "encoding-doubtful",
            f"its character set is missing or wrong, and it was read as {guess}. "
            "If letters look wrong, name the encoding with --encoding",
        )
        return data.decode(guess, "replace")

    def visible(self, html: str) -> str:
        from semiont_jobs.readers.markup import visible_text

        try:
            return visible_text(html)
        except DeclinedError as error:
            self.warn("content-not-read", f"its HTML body was not read: {error}")
            return ""


def decode_labelled(data: bytes, label: str | None) -> str | None:
    """The text in the encoding of its label, or None if the bytes do not bear the label out."""
    codec = _codec(label)
    if marked := marked_encoding(data):
        codec = marked
    elif not data.isascii() and not (codec or "").startswith("utf-16"):
        # Other encodings are almost never valid UTF-8 by chance, and UTF-8 is often mislabelled.
        with suppress(UnicodeError):
            return data.decode("utf-8-sig")
    elif b"\x1b$B" in data:
        codec = detected_encoding(data)
    with suppress(UnicodeError):
        text = data.decode(codec or "ascii")
        return None if codec == "cp1252" and _GARBLED.search(text) else text
    return None


def _codec(label: str | None) -> str | None:
    label = (label or "").strip().lower()
    if not label.isascii() or label in ("", "us-ascii", "ascii"):
        return None
    with suppress(LookupError, ValueError):
        known = webencodings.lookup(label)
        name: str = codecs.lookup(known.codec_info.name if known else label).name
        b"a".decode(name, "replace")
        return _WIDER.get(name, name)
    return None


def attachments_not_read(names: Sequence[str], way_out: str = "") -> JobWarning:
    # An attachment can be named after an address, and a warning reaches logs.
    shown = ", ".join(re.sub(r"\S*@\S*", "…", harmless(name)) for name in names[:5])
    more = f" and {len(names) - 5:,} more" if len(names) > 5 else ""
    return JobWarning(code="attachments-not-read", message=f"attachments not read: {shown}{more}{way_out}")
