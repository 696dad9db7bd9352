"""The formats that we read. A new one takes a row of `FORMATS`, and its reader."""

from pathlib import PurePosixPath
from typing import NamedTuple

PLAIN = "text/plain"
HTML = "text/html"
PDF = "application/pdf"
MAIL = "message/rfc822"
OUTLOOK = "application/vnd.ms-outlook"
CALENDAR = "text/calendar"
VCARD = "text/vcard"
DOCX = "application/vnd.openxmlformats-officedocument.wordprocessingml.document"
XLS = "application/vnd.ms-excel"
XLSX = "application/vnd.openxmlformats-officedocument.spreadsheetml.sheet"
XLSB = "application/vnd.ms-excel.sheet.binary.macroenabled.12"
PPTX = "application/vnd.openxmlformats-officedocument.presentationml.presentation"
ZIP = "application/zip"
SEVEN_ZIP = "application/x-7z-compressed"
RAR = "application/vnd.rar"
COMPRESSED = "application/gzip"
"""Stands for bzip2 and xz too: the signature tells them apart."""
MAILBOX = "application/mbox"

RECORDS = (".csv", ".tsv", ".jsonl", ".ndjson")
COMPOUND_FILE = bytes.fromhex("d0cf11e0a1b11ae1")
"""The signature of Outlook messages, and of Office files that are old or encrypted."""
TNEF = bytes.fromhex("789f3e22")
"""The signature of a winmail.dat, which is an Outlook item too."""


class Format(NamedTuple):
    suffixes: str
    reader: str = ""
    """Under `readers`: a `module:function` that takes the bytes, the media type and the `ReadOptions`, or
    for a format with pages the module that reads and draws them. Either runs in the parser's process."""
    signature: bytes = b""
    """A pattern for its first bytes, by which it is known without its suffix."""
    member: str = ""
    """A name inside a ZIP or compound file, by which it is known without its suffix."""


_MAIL, _OFFICE, _PICTURE = "containers.mail:read_mail", "office.reader:read_office", "paged.pictures"
_CARDS = "containers.calendars:read_calendar"
FORMATS = {
    PLAIN: Format("txt text log csv tsv jsonl ndjson rst srt vtt"),
    "text/markdown": Format("md markdown"),
    HTML: Format("html htm", "markup:read_html"),
    PDF: Format("pdf", "paged.pdf.pages", rb"%PDF-\d"),
    "image/png": Format("png", _PICTURE, rb"\x89PNG\r\n"),
    "image/jpeg": Format("jpg jpeg", _PICTURE, rb"\xff\xd8\xff"),
    "image/tiff": Format("tif tiff", _PICTURE, rb"II\*\x00|MM\x00\*"),
    "image/heic": Format("heic heif", _PICTURE, rb"(?s).{4}ftyp(hei[cxms]|hev[cx]|m[is]f1)"),
    "image/avif": Format("avif", _PICTURE, rb"(?s).{4}ftypavi[fs]"),
    "image/webp": Format("webp", _PICTURE, rb"(?s)RIFF.{4}WEBPVP8"),
    "image/gif": Format("gif", _PICTURE, rb"(?s)GIF8[79]a.{0,1000}\x00"),
    "image/bmp": Format("bmp", _PICTURE, rb"(?s)BM.{12}[\x0c\x28\x34\x38\x40\x6c\x7c]\x00\x00\x00"),
    MAIL: Format("eml", _MAIL),
    OUTLOOK: Format("msg oft tnef", _MAIL, TNEF, "__properties_version1.0"),
    CALENDAR: Format("ics ical vcs", _CARDS, rb"(?i)(\xef\xbb\xbf)?BEGIN:VCALENDAR\s"),
    VCARD: Format("vcf vcard", _CARDS, rb"(?i)(\xef\xbb\xbf)?BEGIN:VCARD\s"),
    DOCX: Format("docx docm dotx dotm", _OFFICE, member="word/document.xml"),
    XLSX: Format("xlsx xlsm xltx xltm", _OFFICE, member="xl/workbook.xml"),
    XLSB: Format("xlsb", _OFFICE, member="xl/workbook.bin"),
    PPTX: Format("pptx pptm ppsx ppsm potx potm", _OFFICE, member="ppt/presentation.xml"),
    "application/msword": Format("doc", _OFFICE, member="WordDocument"),
    XLS: Format("xls", _OFFICE, member="Workbook"),
    "application/vnd.ms-powerpoint": Format("ppt", _OFFICE, member="PowerPoint Document"),
    "application/rtf": Format("rtf", _OFFICE, rb"\{\\rtf1"),
    "application/vnd.oasis.opendocument.text": Format("odt", _OFFICE),
    "application/vnd.oasis.opendocument.spreadsheet": Format("ods", _OFFICE),
    "application/vnd.oasis.opendocument.presentation": Format("odp", _OFFICE),
    "application/epub+zip": Format("epub", _OFFICE),
    MAILBOX: Format("mbox", signature=rb"From [^\n]*\d:\d\d[^\n]*\n[!-9;-~]+:"),
    ZIP: Format("zip", signature=rb"PK\x03\x04"),
    SEVEN_ZIP: Format("7z", signature=rb"7z\xbc\xaf\x27\x1c"),
    RAR: Format("rar", signature=rb"Rar!\x1a\x07[\x00\x01]"),
    "application/x-tar": Format("tar", signature=rb"(?s).{257}ustar[\x00 ]"),
    COMPRESSED: Format("gz tgz bz2 tbz2 xz txz", signature=rb"\x1f\x8b\x08|BZh[1-9]1AY&SY|\xfd7zXZ\x00"),
}
MEDIA_TYPES = {f".{suffix}": name for name, one in FORMATS.items() for suffix in one.suffixes.split()}
TEXTS = (PLAIN, "text/markdown")
CARDS = (CALENDAR, VCARD)
WORKBOOKS = (XLSX, XLSB, XLS)
PICTURES = tuple(name for name, one in FORMATS.items() if one.reader == _PICTURE)
AS_TYPED = (PLAIN, MAIL, OUTLOOK, *CARDS, PDF, *PICTURES)
"""The formats in whose text a sign at the start of a line is the author's, and no Markdown."""
CONTAINERS = tuple(name for name, one in FORMATS.items() if not one.reader and name not in TEXTS)
"""The formats that have no text of their own, only members."""


def suffix_of(name: str) -> str:
    return PurePosixPath(name).suffix.strip().lower()


def media_type_of(name: str) -> str | None:
    """The media type that the name's suffix stands for, if we read it."""
    return MEDIA_TYPES.get(suffix_of(name))


def bare_media_type(media_type: str) -> str:
    """The media type without its parameters, as `text/plain` for `Text/Plain; charset=utf-8`."""
    return media_type.partition(";")[0].strip().lower()
