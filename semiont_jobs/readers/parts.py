"""What opening a file gives: its documents, and whatever could not be read."""

from dataclasses import dataclass
from typing import Literal

from semiont_jobs.errors import DeclinedError, InputError
from semiont_jobs.wire import JobWarning

SEPARATOR = "!/"
"""What stands between a container's name and the name of a part in it."""

EMBEDDED_NOT_READ = JobWarning(code="content-not-read", message="its embedded files were not read")
ATTACHED_NOT_READ = JobWarning(
    code="attachments-not-read", message="files attached to the PDF were not read. Save and add them"
)
"""What a reader says of the files in a document. Neither holds once those are parts."""


@dataclass(frozen=True)
class Part:
    """One document: a whole file, a message, an attachment, an archive's member or a record."""

    name: str
    """The file's path as the user gave it, then `!/` and a name for each container on the way."""
    data: bytes
    media_type: str
    warnings: tuple[JobWarning, ...] = ()
    """What was left out in making it, such as a message's attachment that we cannot read."""
    is_decoded: bool = False
    """Whether we wrote `data` ourselves, so that the user's `--encoding` does not apply to it."""
    encrypted: bytes | None = None
    """The bytes as they came, if `data` is their decrypted copy."""
    has_parts: bool = False
    """Whether the files embedded in it are parts of their own."""
    encoding: str | None = None
    """The encoding that was detected in the table of which it is a row."""

    @property
    def came(self) -> bytes:
        return self.encrypted or self.data


@dataclass(frozen=True)
class Unread:
    """A file or a part that gave no document."""

    name: str
    reason: str
    """A whole sentence that starts with the name, or with "cannot read" and the name."""
    error: InputError | DeclinedError | None = None
    """None if it was only passed over, as a hidden file or an unsupported format is."""
    code: (
        Literal[
            "hidden", "unsupported-format", "foreign-format", "blank-row", "broken-row", "unlisted-folder"
        ]
        | None
    ) = None
    """Why it was not read, for the cases that callers tell apart. A foreign format is known to be no text."""


def is_within(name: str, source: str) -> bool:
    """Return whether a name is that of a folder or file, or of anything in it."""
    return name == source or name.startswith((source.rstrip("/") + "/", source + SEPARATOR))
