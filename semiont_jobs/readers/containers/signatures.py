"""Telling the format of a file whose name does not, where its first bytes leave no doubt."""

import codecs
import io
import re
from typing import IO

from semiont_jobs.readers.containers.archives import open_zip
from semiont_jobs.readers.declines import declined_as_corrupt
from semiont_jobs.readers.media_types import COMPOUND_FILE, DOCX, FORMATS, MAIL, ZIP

HEAD_BYTES = 2**15
COMPOUND = "application/x-ole-storage"

_HEADER_LINES = re.compile(rb"(?:[!-9;-~]+:.*\n(?:[ \t].*\n)*)+")
_MAIL_HEADER = re.compile(rb"(?im)^(from|to|date|subject|received|return-path|message-id|mime-version):")


def signed_type(head: bytes) -> str | None:
    """The media type that the first bytes show. `ZIP` and `COMPOUND` may yet turn out to be documents."""
    if head.startswith(COMPOUND_FILE):
        return COMPOUND
    for media_type, one in FORMATS.items():
        if one.signature and re.match(one.signature, head):
            return media_type
    lines = _HEADER_LINES.match(head.removeprefix(codecs.BOM_UTF8))
    return MAIL if lines and len(set(_MAIL_HEADER.findall(lines[0].lower()))) >= 3 else None


def zipped_type(stream: IO[bytes]) -> str:
    archive = open_zip(stream)
    names = set(archive.namelist())
    if "mimetype" in names and not archive.getinfo("mimetype").compress_type:
        with declined_as_corrupt(), archive.open("mimetype") as member:
            if (declared := member.read(100).decode("latin-1").strip()) in FORMATS:
                return declared
    # A file at the top of an ordinary archive may be named like a compound file's stream.
    return next((name for name, one in FORMATS.items() if "/" in one.member and one.member in names), ZIP)


def compound_type(data: bytes) -> str | None:
    """The media type of a compound file, by its streams. This runs in the parser's own process."""
    import olefile

    with declined_as_corrupt():
        file = olefile.OleFileIO(io.BytesIO(data))
        for media_type, one in FORMATS.items():
            if one.member and file.exists(one.member):
                return media_type
        # Which of the newer formats it is shows only once it is decrypted.
        return DOCX if file.exists("EncryptedPackage") else None
