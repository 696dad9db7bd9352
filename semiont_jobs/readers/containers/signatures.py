"""Telling the format of a file whose name does not, where its first bytes leave no doubt."""

import codecs
import io
import re
from typing import IO, NamedTuple

from semiont_jobs.readers.advice import BY_MEMBER
from semiont_jobs.readers.containers.archives import open_zip
from semiont_jobs.readers.declines import declined_as_corrupt
from semiont_jobs.readers.media_types import COMPOUND_FILE, DOCX, FORMATS, MAIL, ZIP

HEAD_BYTES = 2**15
COMPOUND = "application/x-ole-storage"

_HEADER_LINES = re.compile(rb"(?:[!-9;-~]+:.*\n(?:[ \t].*\n)*)+")
_MAIL_HEADER = re.compile(rb"(?im)^(from|to|date|subject|received|return-path|message-id|mime-version):")


class Foreign(NamedTuple):
    """A format that we do not read."""

    advice: str


def signed_type(head: bytes) -> str | None:
    """The media type that the first bytes show. `ZIP` and `COMPOUND` may yet turn out to be documents."""
    if head.startswith(COMPOUND_FILE):
        return COMPOUND
    for media_type, one in FORMATS.items():
        if one.signature and re.match(one.signature, head):
            return media_type
    lines = _HEADER_LINES.match(head.removeprefix(codecs.BOM_UTF8))
    return MAIL if lines and len(set(_MAIL_HEADER.findall(lines[0].lower()))) >= 3 else None


def zipped_type(stream: IO[bytes]) -> str | Foreign:
    archive = open_zip(stream)
    names = set(archive.namelist())
    if "mimetype" in names and not archive.getinfo("mimetype").compress_type:
        with declined_as_corrupt(), archive.open("mimetype") as member:
            if (declared := member.read(100).decode("latin-1").strip()) in FORMATS:
                return declared
        names.add(declared)
    if advice := next((BY_MEMBER[name] for name in BY_MEMBER if name in names), None):
        return Foreign(advice)
    # A file at the top of an ordinary archive may be named like a compound file's stream.
    return next((name for name, one in FORMATS.items() if "/" in one.member and one.member in names), ZIP)


def compound_type(data: bytes) -> str | Foreign | None:
    """The media type of a compound file, by its streams. This runs in the parser's own process."""
    import olefile

    with declined_as_corrupt():
        file = olefile.OleFileIO(io.BytesIO(data))
        for media_type, one in FORMATS.items():
            if one.member and file.exists(one.member):
                return media_type
        # Which of the newer formats it is shows only once it is decrypted.
        if file.exists("EncryptedPackage"):
            return DOCX
        return next((Foreign(BY_MEMBER[name]) for name in BY_MEMBER if file.exists(name)), None)
