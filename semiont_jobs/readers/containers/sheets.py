"""The rows of a workbook's sheets. This runs in the parser's own process."""

import io
import re
import zipfile
from datetime import datetime, time
from itertools import chain, islice
from typing import IO, Any
from xml.etree import ElementTree

from python_calamine import CalamineWorkbook

from semiont_jobs.errors import DeclinedError, InputError
from semiont_jobs.readers.containers.archives import open_zip
from semiont_jobs.readers.containers.members import CHUNK_BYTES
from semiont_jobs.readers.containers.rows import MAX_ROWS_ABOVE_HEADER, Fields, Header, Row, no_such_column
from semiont_jobs.readers.declines import declined_as_corrupt, too_large
from semiont_jobs.readers.media_types import COMPOUND_FILE
from semiont_jobs.readers.office.large_sheets import last_column
from semiont_jobs.readers.office.passwords import decrypt_office

MAX_XML_BYTES = 200_000_000
MAX_CELLS = 15_000_000
"""The most cells up to a sheet's last row and column, empty ones too: calamine takes 32 bytes for each."""

_FILLED_CELL = re.compile(rb"""[<:]c\s[^<>]*?\br=["']([A-Za-z]{1,3})(\d{1,10})["'][^<>]*(?<!/)>""")


def read_sheets(data: bytes, fields: Fields) -> dict[str, list[Row] | str]:
    """The rows of each sheet that is not empty, or why they cannot be read, by the sheet's name."""
    sheets: dict[str, list[Row] | str] = {}
    if data.startswith(COMPOUND_FILE):
        data = decrypt_office(data) or data
    with declined_as_corrupt():
        oversize = _oversize_sheets(open_zip(io.BytesIO(data))) if data.startswith(b"PK") else set()
        book = CalamineWorkbook.from_filelike(io.BytesIO(data))
    for name in book.sheet_names:
        if name in oversize:
            sheets[name] = f"it spans more than the limit of {MAX_CELLS:,} cells. Delete stray far-off cells."
            continue
        try:
            with declined_as_corrupt():
                sheet = book.get_sheet_by_name(name)
            if sheet.start is not None:
                sheets[name] = _rows(sheet, fields)
        except (InputError, DeclinedError) as error:
            sheets[name] = str(error)
    return sheets


def _rows(sheet: Any, fields: Fields) -> list[Row]:
    numbered = enumerate(sheet.iter_rows(), 1)
    filled = ((at, [_text(cell) for cell in row]) for at, row in numbered if row.count("") < len(row))
    top = list(islice(filled, MAX_ROWS_ABOVE_HEADER))
    if not (header := Header.find([cells for _, cells in top], fields)):
        raise no_such_column(fields, [cells for _, cells in top[:10]])
    below = chain(top[header.index + 1 :], filled)
    return [row for at, cells in below if (row := header.row(f"row {at}", cells))]


def _text(cell: object) -> str:
    if isinstance(cell, float) and cell.is_integer():
        return str(int(cell))
    return str(cell.date() if isinstance(cell, datetime) and cell.time() == time() else cell)


def _oversize_sheets(archive: zipfile.ZipFile) -> set[str]:
    """The names of the sheets that calamine could not hold."""
    members = [one for one in archive.infolist() if "/media/" not in one.filename]
    if sum(one.file_size for one in members) > MAX_XML_BYTES:
        raise too_large(f"it unpacks to more than the limit of {MAX_XML_BYTES // 10**6} MB. Save it as CSV.")
    files = {
        one.filename.rpartition("/")[2]
        for one in members
        if one.filename.endswith(".xml") and _span(archive.open(one)) > MAX_CELLS
    }
    if not files:
        return set()
    links = ElementTree.fromstring(archive.read("xl/_rels/workbook.xml.rels"))
    ids = {link.get("Id") for link in links if link.get("Target", "").rpartition("/")[2] in files}
    return {
        sheet.get("name", "")
        for sheet in ElementTree.fromstring(archive.read("xl/workbook.xml")).iterfind(".//{*}sheet")
        if any(key.endswith("}id") and value in ids for key, value in sheet.items())
    }


def _span(xml: IO[bytes]) -> int:
    height, letters, tail = 0, set[bytes](), b""
    while chunk := xml.read(CHUNK_BYTES):
        cells = _FILLED_CELL.findall(tail + chunk)
        letters.update(column for column, _ in cells)
        height, tail = max([height, *(int(row) for _, row in cells)]), chunk[-256:]
    return height * last_column(letters)
