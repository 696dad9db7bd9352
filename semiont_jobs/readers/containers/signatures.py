"""Telling the format of a file whose name does not, where its first bytes leave no doubt."""

import codecs
import io
import re
from typing import IO

from semiont_jobs.readers.containers.archives import open_zip
from semiont_jobs.readers.containers.members import blaming_the_file
from semiont_jobs.readers.media_types import (
    COMPOUND_FILE,
    COMPRESSED,
    DOCX,
    MAIL,
    MAILBOX,
    MEDIA_TYPES,
    OUTLOOK,
    PDF,
    PPTX,
    TAR,
    XLSX,
    ZIP,
)

HEAD_BYTES = 2**15
COMPOUND = "application/x-ole-storage"

_SIGNATURES = {
    rb"%PDF-\d": PDF,
    rb"\x89PNG\r\n": "image/png",
    rb"\xff\xd8\xff": "image/jpeg",
    rb"II\*\x00|MM\x00\*": "image/tiff",
    rb"\{\\rtf1": "application/rtf",
    rb"PK\x03\x04": ZIP,
    re.escape(COMPOUND_FILE): COMPOUND,
    rb"\x1f\x8b\x08|BZh[1-9]1AY&SY|\xfd7zXZ\x00": COMPRESSED,
    rb"(?s).{257}ustar[\x00 ]": TAR,
    rb"From [^\n]*\d:\d\d[^\n]*\n[!-9;-~]+:": MAILBOX,
}
_HEADER_LINES = re.compile(rb"(?:[!-9;-~]+:.*\n(?:[ \t].*\n)*)+")
_MAIL_HEADER = re.compile(rb"(?im)^(from|to|date|subject|received|return-path|message-id|mime-version):")
_ZIP_MEMBERS = {"word/document.xml": DOCX, "xl/workbook.xml": XLSX, "ppt/presentation.xml": PPTX}
_STREAMS = {
    "__properties_version1.0": OUTLOOK,
    "WordDocument": MEDIA_TYPES[".doc"],
    "Workbook": MEDIA_TYPES[".xls"],
    "PowerPoint Document": MEDIA_TYPES[".ppt"],
    # Which of the newer formats it is shows only once it is decrypted.
    "EncryptedPackage": DOCX,
}


def signed_type(head: bytes) -> str | None:
    """`ZIP` and `COMPOUND` may yet turn out to be documents."""
    for signature, media_type in _SIGNATURES.items():
        if re.match(signature, head):
            return media_type
    lines = _HEADER_LINES.match(head.removeprefix(codecs.BOM_UTF8))
    return MAIL if lines and len(set(_MAIL_HEADER.findall(lines[0].lower()))) >= 3 else None


def zipped_type(stream: IO[bytes]) -> str:
    archive = open_zip(stream)
    names = set(archive.namelist())
    if "mimetype" in names and not archive.getinfo("mimetype").compress_type:
        with blaming_the_file(), archive.open("mimetype") as member:
            if (declared := member.read(100).decode("latin-1").strip()) in MEDIA_TYPES.values():
                return declared
    return next((media_type for name, media_type in _ZIP_MEMBERS.items() if name in names), ZIP)


def compound_type(data: bytes) -> str | None:
    """This runs in the parser's own process."""
    import olefile

    with blaming_the_file():
        file = olefile.OleFileIO(io.BytesIO(data))
        return next((media_type for name, media_type in _STREAMS.items() if file.exists(name)), None)
