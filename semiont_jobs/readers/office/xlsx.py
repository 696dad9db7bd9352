"""Reading the sheets of an XLSX file."""

import html
import re
from collections.abc import Iterator
from datetime import datetime, timedelta
from functools import cached_property

from lxml import etree

from semiont_jobs.errors import DeclinedError
from semiont_jobs.readers.office import dates, large_sheets
from semiont_jobs.readers.office.controls import control_text
from semiont_jobs.readers.office.conversion import convert
from semiont_jobs.readers.office.drawings import descriptions, drawn_text, linked_text
from semiont_jobs.readers.office.package import Element, Package, attribute, each, name_of, parse_xml
from semiont_jobs.readers.office.parts import Parts
from semiont_jobs.readers.office.sheets import add_sheets, converted_cells, header_text
from semiont_jobs.readers.office.symbols import BOXES, FONTS, in_font

SHEETS = ("worksheet", "chartsheet", "dialogsheet", "xlMacrosheet")

_HIDDEN = re.compile(rb"""(<(?:\w+:)?(?:row|col)\s[^<>]*?)\shidden=["']\w+["']""")
_ESCAPE = re.compile(r"_x000D_(?=\s)|_x([0-9A-Fa-f]{4})_")
_TYPE = re.compile(rb"""\st=["'](\w+)["']""")
_CELL = rb"""(<(\w{1,20}:|)c\s(?=(?:[^<>]*?\s)?s=["'](%b)["'])[^<>]*+(?<!/))>\s*+
    (?:<\2f\b[^<>]*+>(?:[^<]*+</\2f>)?\s*+)?
    (?:<\2v>([^<]*+)</\2v>|<\2is><\2t\b[^<>]*+>([^<]*+)</\2t></\2is>)"""
_SYMBOL_RUN = re.compile(
    rb"""rFont val="((?:Symbol|W..gdings|Webdings)[ 23]*)"(?:(?!</r>)[^>]*+>){1,12}?(?=[^<])"""
)


def read_xlsx(parts: Parts, main: str, root: Element) -> None:
    package, links = parts.package, parts.package.links(main)
    kept = {name: package.read(name) for name in package.linked(main, "styles")}
    strings = {name: _with_symbols(package.unpacked(name)) for name in package.linked(main, "sharedStrings")}
    stored = stored_sheets(package, main)
    if is_large := large_sheets.is_large(list(stored.values()), b"".join(strings.values())):
        large_sheets.check_limits(list(stored.values()), b"".join(strings.values()))
    styles = [package.optional(name, parts.draft, data) for name, data in kept.items()]
    looks = _Looks(styles, root, [] if is_large else list(strings.values()))
    sheets: dict[str, list[str]] = {}
    filled: dict[str, str] = {}
    for sheet in each(root, "sheet"):
        sheet.attrib.pop("state", None)
        _, name = links.get(attribute(sheet, "id"), ("", ""))
        xml = stored.get(name, b"")
        rest = parts.xml(name, large_sheets.without_rows(xml))
        cells = (
            rest
            if is_large or not rest.tag.endswith("}worksheet")
            else package.optional(name, parts.draft, xml)
        )
        sheets[sheet.get("name", "")] = [*_notes(parts, name, rest), *drawn_on(parts, name)]
        if name_of(cells) == "worksheet":
            filled[name] = sheet.get("name", "")
            xml = xml if is_large else _HIDDEN.sub(rb"\1", etree.tostring(cells, encoding="utf-8"))
            kept[name] = looks.applied(_with_symbols(xml))
        del cells
    book = package.repacked(kept | strings | {main: root})
    del stored, kept, looks
    if is_large:
        add_sheets(large_sheets.read_cells(book, filled.values()), sheets, parts.draft)
    else:
        texts = converted_cells(convert(book, "xlsx"), sheets, lambda _, rows: _unescaped_rows(rows))
        add_sheets(texts, sheets, parts.draft)


def stored_sheets(package: Package, main: str) -> dict[str, bytes]:
    """The content of each sheet that can be unpacked."""
    stored = {}
    for name in package.linked(main, *SHEETS):
        try:
            stored[name] = package.unpacked(name)
        except DeclinedError as error:
            if error.reason != "corrupt":
                raise
    return stored


def _unescaped_rows(rows: list[list[str]]) -> list[list[str]]:
    return [[_unescaped(cell) if "_x" in cell else cell for cell in row] for row in rows]


def _unescaped(text: str) -> str:
    """The text with characters for Excel's escapes, such as `_x000D_`."""
    units = _ESCAPE.sub(lambda code: chr(max(int(code[1], 16), 0x20)) if code[1] else "", text)
    return units.encode("utf-16", "surrogatepass").decode("utf-16", "replace")


def _notes(parts: Parts, name: str, sheet: Element) -> Iterator[str]:
    """A sheet's headers and footers, the messages that its cells show, and its comments."""
    yield from (
        header_text(_unescaped(it.text or "")) for lines in each(sheet, "headerFooter") for it in lines
    )
    for rule in each(sheet, "dataValidation"):
        yield from (_unescaped(rule.get(it, "")) for it in ("promptTitle", "prompt", "errorTitle", "error"))
    threads = parts.linked(name, "threadedComment")
    yield from (text.text or "" for thread in threads for text in each(thread, "text"))
    for part in parts.linked(name, "comments"):
        # Each thread is also stored as a plain comment, for older programs.
        copies = {str(at) for at, it in enumerate(each(part, "author")) if (it.text or "").startswith("tc=")}
        for comment in each(part, "comment"):
            if not (threads and comment.get("authorId") in copies):
                yield _unescaped("".join(text.text or "" for text in each(comment, "t")))


def drawn_on(parts: Parts, sheet: str) -> Iterator[str]:
    """The text of a sheet's shapes, charts and form controls."""
    controls = list(_controls(parts, sheet))
    labels = {label for label, _ in controls}
    for name in parts.package.linked(sheet, "drawing"):
        drawing = parts.xml(name)
        # A control's label is stored as a shape too.
        yield from (text for text in drawn_text(drawing) if text.strip() not in labels)
        yield from (*linked_text(parts, name), *descriptions(drawing))
    yield from (text for _, text in controls)
    yield from (control_text(parts, name) for name in parts.package.linked(sheet, "control"))


def _controls(parts: Parts, sheet: str) -> Iterator[tuple[str, str]]:
    """The label of each form control, without and with its tick."""
    for name in parts.package.linked(sheet, "vmlDrawing"):
        # Excel writes these with unclosed tags, as in HTML.
        data = parts.package.read(name) if name in parts.package else b""
        drawing = etree.fromstring(b"<p>" + data, etree.HTMLParser(encoding="utf-8", no_network=True))
        for shape in drawing.iter("{*}shape", "v:shape"):
            inner = {name_of(it).rpartition(":")[2]: it for it in shape.iter("*")}
            kind = attribute(inner.get("clientdata"), "objecttype")
            if kind != "Note" and "textbox" in inner:
                is_on = "checked" in inner and (inner["checked"].text or "").strip() != "0"
                box = BOXES[is_on] if kind in ("Checkbox", "Radio") else ""
                label = " ".join("".join(inner["textbox"].itertext()).split())
                yield label, f"{box} {label}"


def _with_symbols(xml: bytes) -> bytes:
    """Apply the symbol fonts to the runs of rich text."""
    pieces, done = [], 0
    for run in _SYMBOL_RUN.finditer(xml) if b"rFont" in xml else ():
        end = max(run.end(), xml.find(b"<", run.end()))
        pieces += [xml[done : run.end()], _in_font(xml[run.end() : end], run[1].decode("latin-1"))]
        done = end
    return b"".join([*pieces, xml[done:]])


def _in_font(xml: bytes, font: str) -> bytes:
    return html.escape(in_font(html.unescape(xml.decode(errors="replace")), font)).encode()


class _Looks:
    """The cell styles that the converters do not apply: formats for dates, and symbol fonts."""

    def __init__(self, styles: list[Element], book: Element, strings: list[bytes]) -> None:
        self._strings = strings
        self._from_1904 = attribute(book.find("{*}workbookPr"), "date1904") in ("1", "true")
        self._dates: dict[bytes, str] = {}
        self._fonts: dict[bytes, str] = {}
        for part in styles:
            codes = {str(number): code for number, code in dates.BUILT_IN.items()}
            codes |= {it.get("numFmtId"): it.get("formatCode", "") for it in part.iterfind("{*}numFmts/*")}
            names = (attribute(font.find("{*}name"), "val").lower() for font in part.iterfind("{*}fonts/*"))
            fonts = {str(at): name for at, name in enumerate(names) if name in FONTS}
            for at, style in enumerate(part.iterfind("{*}cellXfs/*")):
                if dates.is_date(code := codes.get(style.get("numFmtId"), "")):
                    self._dates[b"%d" % at] = code
                elif font := fonts.get(style.get("fontId")):
                    self._fonts[b"%d" % at] = font

    def applied(self, sheet: bytes) -> bytes:
        """The sheet, with the text that each cell in these styles shows in place of its value."""
        styles = b"|".join(self._dates | self._fonts)
        return re.sub(_CELL % styles, self._cell, sheet, flags=re.X) if styles else sheet

    @cached_property
    def _shared(self) -> dict[bytes, Element]:
        return {b"%d" % at: it for part in self._strings for at, it in enumerate(parse_xml(part))}

    def _cell(self, cell: re.Match[bytes]) -> bytes:
        start, prefix, style, value, inline = cell.groups(b"")
        kind, shown = found[1] if (found := _TYPE.search(start)) else b"n", b""
        if style in self._dates and kind in (b"n", b"d"):
            shown = html.escape(self._date(value, kind, self._dates[style]) or "").encode()
        elif style in self._fonts and kind == b"s" and value in self._shared:
            shown = html.escape(
                in_font(self._shared[value].findtext("{*}t", ""), self._fonts[style])
            ).encode()
        elif style in self._fonts and kind in (b"str", b"inlineStr"):
            shown = _in_font(value or inline, self._fonts[style])
        if not shown:
            return cell[0]
        return b'%b t="str"><%bv>%b</%bv>' % (_TYPE.sub(b"", start), prefix, shown, prefix)

    def _date(self, value: bytes, kind: bytes, code: str) -> str | None:
        try:
            if kind == b"n":
                return dates.date_text(float(value), code, self._from_1904)
            text = value.decode() if b"-" in value else f"1899-12-30T{value.decode().lstrip('T')}"
            elapsed = datetime.fromisoformat(text).replace(tzinfo=None) - datetime.fromisoformat("1899-12-30")
            return dates.date_text(elapsed / timedelta(days=1), code)
        except ValueError:
            return None
