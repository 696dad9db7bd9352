"""Reading the sheets of an XLSB file, which has records where XLSX has XML. Their numbers are [MS-XLSB]'s."""

import struct
from collections.abc import Iterator

from semiont_jobs.readers.declines import declined_as_corrupt, over_limit
from semiont_jobs.readers.office import dates
from semiont_jobs.readers.office.conversion import convert
from semiont_jobs.readers.office.parts import Parts
from semiont_jobs.readers.office.sheets import add_sheets, converted_cells, header_text
from semiont_jobs.readers.office.xlsx import drawn_on, stored_sheets

MAX_RECORDS = 2_000_000

_ROW, _SHORT_NUMBER, _NUMBER, _TEXT, _FORMULA, _FORMAT, _STYLE, _COLUMNS = 0, 2, 5, 6, 9, 44, 47, 60
_BOOK, _SHEET, _MARGINS, _CELL_STYLES, _COMMENT = 153, 156, 479, 617, 637


class _Records:
    def __init__(self) -> None:
        self._count = 0

    def of(self, data: bytes) -> Iterator[tuple[int, bytearray]]:
        at = 0
        while at < len(data):
            kind, at = _number(data, at)
            size, at = _number(data, at)
            self._count += 1
            if self._count > MAX_RECORDS:
                raise over_limit(f"{MAX_RECORDS:,} records")
            yield kind, bytearray(data[at : (at := at + size)])


def read_xlsb(parts: Parts, main: str) -> None:
    with declined_as_corrupt(
        "it is damaged: its records cannot be read", (struct.error, IndexError, ValueError)
    ):
        kept, sheets = _as_shown(parts, main)
    add_sheets(
        converted_cells(convert(parts.package.repacked(dict(kept)), "xlsx"), sheets), sheets, parts.draft
    )


def _as_shown(parts: Parts, main: str) -> tuple[dict[str, bytes], dict[str, list[str]]]:
    """The parts with nothing hidden and their dates as text, and each sheet's notes by its name."""
    package, links, records = parts.package, parts.package.links(main), _Records()
    kept = {name: package.unpacked(name) for name in package.linked(main, "styles", "sharedStrings")}
    formats = _formats(records.of(b"".join(kept[name] for name in package.linked(main, "styles"))))
    stored, book, from_1904 = stored_sheets(package, main), bytearray(), False
    sheets: dict[str, list[str]] = {}
    for kind, content in records.of(package.unpacked(main)):
        if kind == _BOOK:
            from_1904 = bool(content[0] & 1)
        elif kind == _SHEET:
            content[0] = 0
            link, title = _strings(content, 8)
            _, name = links.get(link, ("", ""))
            if name not in stored:
                parts.draft.leave_out("damaged or missing parts")
                continue
            kept[name], notes = _sheet(records.of(stored[name]), formats, from_1904)
            for other in package.linked(name, "comments"):
                comments = (it for found, it in records.of(package.unpacked(other)) if found == _COMMENT)
                notes += [next(_strings(comment, 1), "") for comment in comments]
            sheets[title] = [*notes, *drawn_on(parts, name)]
        book += _record(kind, content)
    return kept | {main: bytes(book)}, sheets


def _formats(styles: Iterator[tuple[int, bytearray]]) -> dict[int, str]:
    """The format of each cell style that shows a date."""
    codes, used = dict(dates.BUILT_IN), list[int]()
    for kind, content in styles:
        if kind == _FORMAT:
            codes[struct.unpack_from("<H", content)[0]] = next(_strings(content, 2), "")
        elif kind == _CELL_STYLES:
            used.clear()
        elif kind == _STYLE:
            used += struct.unpack_from("<H", content, 2)
    return {at: codes[number] for at, number in enumerate(used) if dates.is_date(codes.get(number, ""))}


def _sheet(
    records: Iterator[tuple[int, bytearray]], formats: dict[int, str], from_1904: bool
) -> tuple[bytes, list[str]]:
    sheet, margins = bytearray(), list[str]()
    for kind, content in records:
        if kind == _ROW:
            content[11] &= ~0x10
        elif kind == _COLUMNS:
            content[16] &= ~1
        elif kind == _MARGINS:
            margins += map(header_text, _strings(content, 2))
        elif kind in (_SHORT_NUMBER, _NUMBER, _FORMULA):
            code = formats.get(int.from_bytes(content[4:7], "little"))
            if code and (text := dates.date_text(_value(kind, content), code, from_1904)):
                units = text.encode("utf-16-le")
                kind, content = _TEXT, content[:8] + struct.pack("<I", len(units) // 2) + units
        sheet += _record(kind, content)
    return bytes(sheet), margins


def _value(kind: int, cell: bytearray) -> float:
    if kind != _SHORT_NUMBER:
        return float(struct.unpack_from("<d", cell, 8)[0])
    (short,) = struct.unpack_from("<i", cell, 8)
    whole = short >> 2 if short & 2 else struct.unpack("<d", struct.pack("<ii", 0, short & ~3))[0]
    return float(whole / 100 if short & 1 else whole)


def _strings(content: bytearray, at: int) -> Iterator[str]:
    while at < len(content):
        size = 2 * max(0, struct.unpack_from("<i", content, at)[0])
        yield content[at + 4 : (at := at + 4 + size)].decode("utf-16-le", "replace")


def _number(data: bytes, at: int) -> tuple[int, int]:
    """A number of seven bits to the byte, and the place after it."""
    number = 0
    for shift in (0, 7, 14, 21):
        number, at = number | (data[at] & 0x7F) << shift, at + 1
        if data[at - 1] < 0x80:
            break
    return number, at


def _record(kind: int, content: bytearray) -> bytearray:
    head = bytearray()
    for number in (kind, len(content)):
        while number > 0x7F:
            head.append(number & 0x7F | 0x80)
            number >>= 7
        head.append(number)
    return head + content
