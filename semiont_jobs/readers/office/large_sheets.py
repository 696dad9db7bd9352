"""The cells of a large XLSX workbook, from calamine. It is lean, but applies no number formats."""

import io
import re
from collections import Counter
from collections.abc import Iterable
from datetime import datetime, time

from semiont_jobs.readers.declines import damaged, over_limit
from semiont_jobs.readers.office.draft import table_text

MAX_FORMATTED_CELLS = 400_000
"""The most cells that are read with their formats applied, which takes about 2 kB for each."""
MAX_FORMATTED_TAGS = 1_900_000
MAX_CELLS = 2_000_000
MAX_SPAN = 15_000_000
"""The most cells up to each sheet's last row and column, empty ones too: calamine takes 32 bytes each."""
MAX_SHARED_BYTES = 150_000_000
"""The limit for shared strings, counting each use, since calamine copies one into each of its cells."""

_ROWS_START = re.compile(rb"<((?:\w{1,20}:)?)sheetData\b")
_COLUMN = re.compile(rb"""r=["']([A-Za-z]{1,7})\d++["'][^<>]*+(?<!/)>""")
_ROW = re.compile(rb"""r=["'][A-Za-z]*+(\d{1,10})["'][^<>]*+(?<!/)>""")
_SHARED = re.compile(rb"""t=["']s["'][^<>]*+>\s*+<[\w:]++>(\d{1,10})""")
_STRING = re.compile(rb"<(?:\w{1,20}:)?si\b")


def is_large(sheets: list[bytes], strings: bytes) -> bool:
    cells = sum(_count(sheet, b"c") for sheet in sheets)
    tags = sum(part.count(b"<") - part.count(b"</") for part in (*sheets, strings))
    return cells > MAX_FORMATTED_CELLS or tags > MAX_FORMATTED_TAGS


def without_rows(sheet: bytes) -> bytes:
    if not (start := _ROWS_START.search(sheet)):
        return sheet
    _, end, rest = sheet.rpartition(b"</%bsheetData>" % start[1])
    return sheet[: start.start()] + rest if end else sheet


def check_limits(sheets: list[bytes], strings: bytes) -> None:
    cells = [_count(sheet, b"c") for sheet in sheets]
    if max(sum(cells), strings.count(b"<si"), strings.count(b":si")) > MAX_CELLS:
        raise over_limit(f"{MAX_CELLS:,} stored cells")
    if sum(map(_span, sheets, cells)) > MAX_SPAN:
        raise over_limit(f"{MAX_SPAN:,} cells, counting the empty ones between those in use")
    lengths = list(map(len, _STRING.split(strings)[1:]))
    uses = (use for sheet in sheets for use in Counter(map(int, _SHARED.findall(sheet))).items())
    if sum(lengths[index] * times for index, times in uses if index < len(lengths)) > MAX_SHARED_BYTES:
        raise over_limit(f"{MAX_SHARED_BYTES // 1_000_000} MB of shared strings, counting each use")


def read_cells(workbook: bytes, names: Iterable[str]) -> dict[str, list[str]]:
    from python_calamine import CalamineError, CalamineWorkbook

    cells = {}
    try:
        book = CalamineWorkbook.from_filelike(io.BytesIO(workbook))
        for name in names:
            sheet = book.get_sheet_by_name(name)
            rows = sheet.iter_rows() if sheet.start is not None else ()
            cells[name] = [table_text(map(_text, row) for row in rows if row.count("") < len(row))]
    except CalamineError:
        raise damaged("its cells cannot be read") from None
    return cells


def last_column(letters: Iterable[bytes]) -> int:
    """The number of the rightmost of these columns, such as 27 for AA."""
    numbers = (sum((code - 64) * 26**at for at, code in enumerate(one.upper()[::-1])) for one in letters)
    return int(max(numbers, default=0))


def _prefix(sheet: bytes) -> bytes:
    return start[1] if (start := _ROWS_START.search(sheet)) else b""


def _count(sheet: bytes, name: bytes) -> int:
    return len(re.findall(rb"<%b%b\b()" % (_prefix(sheet), name), sheet))


def _span(sheet: bytes, cells: int) -> int:
    columns, prefix = set(_COLUMN.findall(sheet)), _prefix(sheet)
    width, height = last_column(columns), max(map(int, set(_ROW.findall(sheet))), default=0)
    # A cell or row that names no place follows the one before it.
    if sheet.count(b"<%bc r=" % prefix) < cells:
        if (rows := _count(sheet, b"row")) > MAX_CELLS:
            raise over_limit(f"{MAX_CELLS:,} rows")
        longest = max(row.count(b"<%bc" % prefix) for row in sheet.split(b"<%brow" % prefix))
        width, height = max(width, longest), max(height, rows)
    return width * height


def _text(cell: object) -> str:
    if isinstance(cell, str):
        return cell
    if isinstance(cell, float):
        return f"{cell:.15g}"
    if isinstance(cell, bool):
        return str(cell).upper()
    return str(cell.date() if isinstance(cell, datetime) and cell.time() == time() else cell)
