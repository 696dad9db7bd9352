"""Telling an Office file's format from its content, since suffixes are often wrong."""

import re

from semiont_jobs.errors import DeclinedError
from semiont_jobs.readers.document import Document
from semiont_jobs.readers.markup import read_html
from semiont_jobs.readers.media_types import WORKBOOKS
from semiont_jobs.readers.office.binary import read_binary
from semiont_jobs.readers.office.draft import Draft
from semiont_jobs.readers.office.epub import read_epub
from semiont_jobs.readers.office.ooxml import read_ooxml
from semiont_jobs.readers.office.opendocument import read_opendocument
from semiont_jobs.readers.office.package import Package, parse_xml
from semiont_jobs.readers.office.passwords import decrypt_office
from semiont_jobs.readers.office.rtf import read_rtf
from semiont_jobs.readers.office.sheets import read_xml_workbook
from semiont_jobs.readers.options import ReadOptions
from semiont_jobs.text_files import decode_text, marked_encoding

_HTML = re.compile(rb"<(?:!doctype html|html|head|body|table|meta|div|p|style|h1)[\s>]", re.I)
_XML_WORKBOOK = re.compile(rb"<(?:\w+:)?Workbook\s[^<>]*urn:schemas-microsoft-com:office:spreadsheet")
_OTHER_FORMATS = (b"<", b"MIME-Version:", b"%PDF")


def read_office(data: bytes, media_type: str, options: ReadOptions) -> Document:
    if not data:
        raise DeclinedError("empty", "it is empty")
    draft = Draft()
    start = data[:4096].replace(b"\0", b"").lstrip(b"\xef\xbb\xbf\xff\xfe \t\r\n")
    if data.startswith(b"\xd0\xcf\x11\xe0"):
        try:
            read_binary(data, draft)
        except DeclinedError as error:
            if error.reason != "encrypted" or not (copy := _opened_by_default(data)):
                raise
            return read_office(copy, media_type, options)
    elif data.startswith(b"PK"):
        package = Package(data)
        if "META-INF/container.xml" in package:
            read_epub(package, draft)
        elif "content.xml" in package or "encrypted-package" in package:
            read_opendocument(package, draft)
        else:
            read_ooxml(package, draft)
    elif start.startswith(b"{\\rtf"):
        read_rtf(data, draft)
    elif start.startswith(b"<") and _XML_WORKBOOK.search(start):
        read_xml_workbook(parse_xml(data.lstrip()), draft)
    elif media_type in WORKBOOKS and _is_table(data, start):
        return Document(decode_text(data, options.encoding), media_type)
    elif start.startswith(b"<") and _HTML.search(start) and b"<?mso-application" not in start:
        return read_html(data, media_type, options)
    else:
        cause = "it is corrupt, or in no Office format. If it is text, give it the suffix .txt"
        raise DeclinedError("corrupt", cause, cause=cause if media_type in WORKBOOKS else None)
    return draft.document(media_type)


def _opened_by_default(data: bytes) -> bytes | None:
    try:
        copy = decrypt_office(data)
    except DeclinedError:
        return None
    return None if copy == data else copy


def _is_table(data: bytes, start: bytes) -> bool:
    """Whether it is text with separators, such as a bank exports."""
    is_text = marked_encoding(data) is not None or b"\0" not in data[:4096]
    return is_text and not start.startswith(_OTHER_FORMATS) and bool(re.search(rb"[\t,;]", start))
