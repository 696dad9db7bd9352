"""The formats of Office 97 to 2003. Offsets are those of [MS-DOC], [MS-XLS] and [MS-PPT]."""

import bisect
import io
import re
import struct
from collections.abc import Iterator
from contextlib import suppress
from itertools import chain, pairwise
from typing import Any

import olefile

from semiont_jobs.readers.declines import damaged, encrypted, over_limit
from semiont_jobs.readers.office import omissions, scans
from semiont_jobs.readers.office.conversion import add_converted, convert
from semiont_jobs.readers.office.draft import Draft
from semiont_jobs.readers.office.ppt_styles import with_superscripts_apart
from semiont_jobs.readers.office.sheets import add_sheets, converted_cells, header_text
from semiont_jobs.readers.office.xls_dates import XlsDates

MAX_RECORDS = 4_000_000

_DELETED, _HIDDEN, _STRUCK, _POSITION, _SYMBOL = 0x0800, 0x083C, 0x0837, 0x2A48, 0x6A09
_FIELD_CODE = re.compile("\x13[^\x13\x14\x15]*[\x14\x15]")
_CONTROLS = dict.fromkeys(range(32)) | {7: "\t", 9: "\t", 10: "\n", 11: "\n", 13: "\n", 30: "-"}
_SHOWN_STRINGS = ((12000, 1), (4057, 0), (4057, 1), (4057, 2))
"""By container and instance: the text of a PPT comment, fixed date, header or footer."""


def read_binary(data: bytes, draft: Draft) -> None:
    try:
        file = olefile.OleFileIO(copy := io.BytesIO(data))
        if file.exists("EncryptedPackage") or file.exists("EncryptedSummary"):
            raise encrypted()
        if any(len(path) > 1 and path[0].startswith(("ObjectPool", "MBD")) for path in file.listdir()):
            draft.leave_out("embedded objects")
        if file.exists("Ctls") or any(path[-1] == "\x03OCXNAME" for path in file.listdir()):
            draft.leave_out(omissions.CONTROLS)
        if file.exists("WordDocument"):
            _read_doc(file, copy, draft)
        elif file.exists("PowerPoint Document"):
            _read_ppt(file, draft)
        else:
            name = "Workbook" if file.exists("Workbook") else "Book"
            book = bytearray(file.openstream(name).read())
            notes = _xls_notes(book, draft)
            omissions.check_drawings(book, draft)
            file.write_stream(name, bytes(book))
            cells = converted_cells(convert(copy.getvalue(), "xlsx"), notes, XlsDates(bytes(book)).applied)
            add_sheets(cells, notes, draft)
    # These are how olefile and struct report a length or an offset that points nowhere.
    except (OSError, struct.error, IndexError, KeyError, ValueError):
        raise damaged("its records cannot be read") from None
    omissions.check_symbols(draft)
    draft.date = _date(file)


def _date(file: Any) -> str | None:
    """When the file was made, by its properties."""
    # olefile reports damaged properties in many ways, and none should cost the text.
    with suppress(Exception):
        made = file.getproperties("\x05SummaryInformation", convert_time=True)[12]
        return made.isoformat(timespec="seconds") if made.year > 1970 else None
    return None


def _string(data: bytes | bytearray, at: int, length: int, is_wide: int) -> str:
    if is_wide:
        return data[at : at + 2 * length].decode("utf-16-le", "replace")
    return data[at : at + length].decode("cp1252", "replace")


def _read_doc(file: Any, copy: io.BytesIO, draft: Draft) -> None:
    """Read a DOC file. `copy` holds its bytes, and changes with what is written to `file`."""
    word = bytearray(file.openstream("WordDocument").read())
    version, flags = struct.unpack_from("<H6xH", word, 2)
    if flags & 0x100:
        raise encrypted()
    if version < 0xC0:
        add_converted(copy.getvalue(), "doc", draft)
        draft.leave_out("headers, footers, comments and text boxes")
        return
    table = file.openstream("1Table" if flags & 0x200 else "0Table").read()
    _as_shown(word, table, draft)
    file.write_stream("WordDocument", bytes(word))
    add_converted(copy.getvalue(), "doc", draft)
    draft.has_pictures |= bool(flags & 8)
    inline = file.openstream("Data").read() if file.exists("Data") else b""
    scans.check_pages(scans.doc_sizes(word, table, inline), draft)
    pieces = [_string(word, *piece) for piece in _pieces(word, table)]
    draft.add(dict.fromkeys(_doc_asides(word, pieces)))
    omissions.check_fields("".join(pieces), draft)
    omissions.check_drawings(table + inline, draft)


def _as_shown(word: bytearray, table: bytes, draft: Draft) -> None:
    """Overwrite hidden and deleted text in a DOC file with optional hyphens, which are not read.

    Superscripts, and nothing else, become struck-out text, which the converter reports.
    """
    pieces = sorted(_pieces(word, table))
    at, size = struct.unpack_from("<II", word, 0xFA)
    count, done = max(0, (size - 4) // 8), 0
    for page in dict.fromkeys(struct.unpack_from(f"<{count}I", table, at + 4 * (count + 1))):
        runs = bytes(word[page * 512 : page * 512 + 512])
        edges = struct.unpack_from(f"<{runs[511] + 1}I", runs)
        for number in range(runs[511]):
            look = 2 * runs[4 * len(edges) + number]
            is_unseen = False
            for place, code, value in _properties(runs, look):
                is_unseen |= code in (_DELETED, _HIDDEN) and value in (1, 0x81)
                if code == _SYMBOL:
                    draft.leave_out(omissions.SYMBOLS)
                if code in (_STRUCK, _POSITION):
                    is_raised = (code, value) == (_POSITION, 1)
                    struct.pack_into("<HB", word, page * 512 + place, _STRUCK, is_raised)
            if not is_unseen:
                continue
            start, done = max(done, edges[number]), max(done, edges[number + 1])
            first, last = (bisect.bisect_left(pieces, (edge,)) for edge in (start, done))
            for place, length, is_wide in pieces[max(0, first - 1) : last]:
                width = 1 + is_wide
                for unit in range(max(start, place), min(done, place + length * width), width):
                    if any(word[unit + 1 : unit + width]) or word[unit] >= 32:
                        word[unit : unit + width] = b"\x1f\0"[:width]


def _properties(runs: bytes, look: int) -> Iterator[tuple[int, int, int]]:
    """The place, code and first byte of each property of a run."""
    at = look + 1
    while look and at + 2 < min(len(runs), look + 1 + runs[look]):
        code, value = struct.unpack_from("<HB", runs, at)
        yield at, code, value
        at += 2 + (1, 1, 2, 4, 2, 2, 1 + value, 3)[code >> 13]


def _pieces(word: bytearray, table: bytes) -> Iterator[tuple[int, int, bool]]:
    """Where each piece of a DOC file's text is, its length, and whether it is UTF-16."""
    (at,) = struct.unpack_from("<I", word, 0x1A2)
    while table[at] == 1:
        at += 3 + struct.unpack_from("<H", table, at + 1)[0]
    count = (struct.unpack_from("<I", table, at + 1)[0] - 4) // 12
    edges = struct.unpack_from(f"<{count + 1}I", table, at + 5)
    if edges[-1] > len(word) or list(edges) != sorted(edges):
        raise damaged("its pieces of text overlap")
    for number in range(count):
        (place,) = struct.unpack_from("<I", table, at + 5 + 4 * (count + 1) + 8 * number + 2)
        is_wide, length = not place & 0x40000000, edges[number + 1] - edges[number]
        yield place if is_wide else (place & 0x3FFFFFFF) // 2, length, is_wide


def _doc_asides(word: bytearray, pieces: list[str]) -> Iterator[str]:
    """Headers, footers, comments and text boxes, which follow the body in the table of pieces."""
    body, footnotes, margins, _, comments, endnotes, boxes, margin_boxes = struct.unpack_from("<8I", word, 76)
    units, first = "".join(pieces).encode("utf-16-le"), body + footnotes
    second = first + margins + comments + endnotes
    for start, length in ((first, margins + comments), (second, boxes + margin_boxes)):
        text = _string(units, 2 * start, length, True)
        yield from _FIELD_CODE.sub("", _FIELD_CODE.sub("", text)).translate(_CONTROLS).split("\n")


def _xls_notes(book: bytearray, draft: Draft) -> dict[str, list[str]]:
    """Each sheet's headers, footers, comments and text boxes. Hidden cells are unhidden in `book`."""
    sheets: dict[str, list[str]] = {}
    starts: dict[int, list[str]] = {}
    notes: list[str] = []
    at, wanted, is_old = 0, 0, book[4:6] != b"\0\6"
    if is_old:
        draft.leave_out("headers, footers and comments")
    for _ in range(MAX_RECORDS):
        if at + 4 > len(book):
            return sheets
        kind, size = struct.unpack_from("<HH", book, at)
        notes, start, at = starts.get(at, notes), at + 4, at + 4 + size
        if kind == 0x2F:  # FilePass
            raise encrypted()
        if kind == 0x85:  # BoundSheet
            book[start + 4] = 0
            name = _string(book, start + 8 - is_old, book[start + 6], not is_old and book[start + 7] & 1)
            starts[struct.unpack_from("<I", book, start)[0]] = sheets.setdefault(name, [])
        elif kind == 0x208:  # Row
            book[start + 12] &= ~0x20
        elif kind == 0x7D:  # ColInfo
            book[start + 8] &= ~1
        elif kind == 0x1002:
            draft.leave_out("charts")
        elif kind == 0x1BE:  # Dv
            omissions.check_validation(book[start:at], draft)
        elif kind == 0xEB:  # the drawing group, which is small unless it holds pictures
            draft.has_pictures |= size > 1000
        elif kind in (0x14, 0x15) and size > 3 and not is_old:  # Header, Footer
            notes.append(header_text(_string(book[start:at], 3, size, book[start + 2] & 1)))
        elif kind == 0x1B6:  # TxO, whose text is in the Continue records after it
            (wanted,) = struct.unpack_from("<H", book, start + 10)
            notes.append("")
        elif kind == 0x3C and wanted > 0 and notes:
            notes[-1] += _string(book[start:at], 1, wanted, is_wide := book[start] & 1)
            wanted -= (size - 1) >> is_wide
    raise over_limit(f"{MAX_RECORDS:,} records")


class _Records:
    """The stream of a PPT file."""

    def __init__(self, data: bytes) -> None:
        self.data = data
        self._visits = 0

    def within(self, at: int) -> Iterator[tuple[int, int, bytes]]:
        """The type, instance and content of the record here and of all in it. A container has no content."""
        end = at + 8 + struct.unpack_from("<I", self.data, at + 4)[0]
        while at < end:
            head, kind, size = struct.unpack_from("<HHI", self.data, at)
            size *= head & 15 != 15 and kind != 5003  # binary tag data holds the comments
            self._visits += 1 + size // 100
            if self._visits > MAX_RECORDS:
                raise over_limit(f"{MAX_RECORDS:,} records")
            yield kind, head >> 4, self.data[at + 8 : at + 8 + size]
            at += 8 + size

    def shown(self, at: int) -> Iterator[tuple[int, int, bytes]]:
        """Like `within`, but with each text in UTF-16 and its superscripts set apart."""
        for (kind, instance, content), after in pairwise(chain(self.within(at), [(0, 0, b"")])):
            if kind in (4000, 4008):
                units = _string(content, 0, len(content), kind == 4000).encode("utf-16-le")
                yield 4000, instance, with_superscripts_apart(units, after[2]) if after[0] == 4001 else units
            else:
                yield kind, instance, content

    def places(self, edit: int) -> tuple[dict[int, int], int]:
        """Where the latest version of each object is, and the id of the document's own."""
        places: dict[int, int] = {}
        (document,) = struct.unpack_from("<I", self.data, edit + 24)
        while edit:
            previous, directory = struct.unpack_from("<II", self.data, edit + 16)
            numbers = (n for (n,) in struct.iter_unpack("<I", next(self.within(directory))[2]))
            for entry in numbers:
                for offset in range(entry >> 20):
                    places.setdefault((entry & 0xFFFFF) + offset, next(numbers, 0))
            edit = previous if previous < edit else 0
        return places, document


def _ppt_text(content: bytes) -> str:
    text = _string(content, 0, len(content), True).translate(_CONTROLS)
    return "" if text.strip() == "*" else text  # the stand-in for a slide's number or footer


def _read_ppt(file: Any, draft: Draft) -> None:
    token, edit = struct.unpack_from("<II", file.openstream("Current User").read(), 12)
    if token == 0xF3D1C4DF:
        raise encrypted()
    draft.has_pictures = file.exists("Pictures") and file.get_size("Pictures") > 0
    records = _Records(file.openstream("PowerPoint Document").read())
    omissions.check_drawings(records.data, draft)
    places, document = records.places(edit)
    slides: dict[int, list[str]] = {}
    pages: list[tuple[int, int, list[str]]] = []
    margins: list[str] = []
    listing, container, size, is_picture = -1, 0, (0, 0), False
    for kind, instance, content in records.shown(places[document]):
        container = container if content else kind
        if kind == 4080:  # the list of slides (0), masters (1) or notes (2)
            listing = instance
        elif kind == 1001:
            size = struct.unpack_from("<ii", content)
        elif kind == 1011:
            reference, slide_id = struct.unpack_from("<I8xI", content)
            pages.append((listing, places[reference], slides.setdefault(slide_id, []) if not listing else []))
        elif kind == 4000 and pages:
            pages[-1][2].append(_ppt_text(content))
        elif kind == 4026 and container == 4057:
            margins.append(_ppt_text(content))
        elif kind == 4035:
            draft.leave_out("embedded objects")
        elif kind == 4091:
            draft.leave_out(omissions.CONTROLS)
    for listing, place, texts in sorted(pages, key=lambda page: page[0]):
        for kind, instance, content in records.shown(place) if listing != 1 else ():
            container = container if content else kind
            if kind == 1009:  # a notes page names its slide
                texts = slides.get(struct.unpack_from("<I", content)[0], margins)
            elif kind == 0xF00A:  # a shape: a picture frame that is no OLE object
                is_picture = instance == 75 and not content[4] & 0x10
            elif kind == 4012:
                omissions.check_numbering(content, draft)
            elif kind == 0xF010 and is_picture and not listing:
                top, left, right, bottom = struct.unpack_from("<4h" if len(content) < 16 else "<4i", content)
                scans.check_slide([(right - left, bottom - top)], size, draft)
            elif kind == 4000 or (kind == 4026 and (container, instance) in _SHOWN_STRINGS):
                texts.append(_ppt_text(content))
    for number, texts in enumerate(slides.values(), 1):
        draft.begin("slide", number)
        draft.add(texts + margins if number == 1 else texts)
    own = {
        text.strip() for listing, place, _ in pages if listing == 1 for text in _master_texts(records, place)
    }
    if own - {"", *(text.strip() for texts in (margins, *slides.values()) for text in texts)}:
        draft.leave_out("slide masters' texts")


def _master_texts(records: _Records, place: int) -> Iterator[str]:
    """The texts on a master that are no prompt for a title or a body, and no bare field."""
    is_other = False
    for kind, _, content in records.shown(place):
        if kind == 3999:  # a text's header, with its role
            is_other = content[0] == 4
        elif kind == 4000 and is_other and re.search(r"\w", text := _ppt_text(content)):
            yield text
