"""The formats that we read, and telling a file's format."""

from pathlib import PurePosixPath

PLAIN = "text/plain"
HTML = "text/html"
PDF = "application/pdf"
MAIL = "message/rfc822"
OUTLOOK = "application/vnd.ms-outlook"
DOCX = "application/vnd.openxmlformats-officedocument.wordprocessingml.document"
XLSX = "application/vnd.openxmlformats-officedocument.spreadsheetml.sheet"
PPTX = "application/vnd.openxmlformats-officedocument.presentationml.presentation"
ZIP = "application/zip"
TAR = "application/x-tar"
COMPRESSED = "application/gzip"
"""Stands for bzip2 and xz too: the signature tells them apart."""
MAILBOX = "application/mbox"

CONTAINERS = (ZIP, TAR, COMPRESSED, MAILBOX)
"""These have no text of their own."""
RECORDS = (".csv", ".tsv", ".jsonl", ".ndjson")
COMPOUND_FILE = bytes.fromhex("d0cf11e0a1b11ae1")
"""The signature of Outlook messages, and of Office files that are old or encrypted."""

TEXTS = (PLAIN, "text/markdown")
PICTURES = ("image/png", "image/jpeg", "image/tiff")

_SUFFIXES = {
    PLAIN: "txt text log csv tsv jsonl ndjson rst srt vtt",
    "text/markdown": "md markdown",
    HTML: "html htm",
    PDF: "pdf",
    "image/png": "png",
    "image/jpeg": "jpg jpeg",
    "image/tiff": "tif tiff",
    MAIL: "eml",
    OUTLOOK: "msg",
    DOCX: "docx docm dotx",
    XLSX: "xlsx xlsm",
    PPTX: "pptx pptm ppsx",
    "application/msword": "doc",
    "application/vnd.ms-excel": "xls",
    "application/vnd.ms-powerpoint": "ppt",
    "application/rtf": "rtf",
    "application/vnd.oasis.opendocument.text": "odt",
    "application/vnd.oasis.opendocument.spreadsheet": "ods",
    "application/vnd.oasis.opendocument.presentation": "odp",
    "application/epub+zip": "epub",
    MAILBOX: "mbox",
    ZIP: "zip",
    TAR: "tar",
    COMPRESSED: "gz tgz bz2 tbz2 xz txz",
}
MEDIA_TYPES = {
    f".{suffix}": media_type for media_type, names in _SUFFIXES.items() for suffix in names.split()
}


def media_type_of(name: str) -> str | None:
    """What the name's suffix stands for, if we read it."""
    return MEDIA_TYPES.get(PurePosixPath(name).suffix.strip().lower())


def bare_media_type(media_type: str) -> str:
    """`text/plain` for a header's `Text/Plain; charset=utf-8`."""
    return media_type.partition(";")[0].strip().lower()
