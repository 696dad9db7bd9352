"""The paragraphs, lists, tables and form controls of an OpenDocument file.

An element that is not known here is searched for paragraphs, so none is lost for what wraps it.
"""

import re
from collections.abc import Iterator
from itertools import repeat

from semiont_jobs.readers.declines import over_limit
from semiont_jobs.readers.office.draft import table_text
from semiont_jobs.readers.office.drawings import as_descriptions
from semiont_jobs.readers.office.odf_styles import MAX_LEVEL, TABLE, TEXT, Counters, Styles, whole
from semiont_jobs.readers.office.package import Element, attribute, each, name_of
from semiont_jobs.readers.office.sheets import MAX_COLUMNS
from semiont_jobs.readers.office.symbols import BOXES
from semiont_jobs.text_files import check_size

MAX_REPEATS = 4_000_000

UNSEEN = {"tracked-changes", "page-number", "page-count", "sheet-name", "binary-data", "ruby-text", "number"}
UNSEEN |= {"forms", "script", "note-citation"}
_PARAGRAPH = f"{TEXT}p"
_GAPS = {"tab": "\t", "line-break": "\n"}
_EDGE = "\0"
"""A gap that is a space only where two words would otherwise join."""
_JOINED = re.compile(r"(?<=\w)\0+(?=\w)")
_SPACE = re.compile(r"[ \t\r\n]+")
_OFFICE = "{urn:oasis:names:tc:opendocument:xmlns:office:1.0}"
_DRAWING = ("{urn:oasis:names:tc:opendocument:xmlns:drawing:", "{urn:oasis:names:tc:opendocument:xmlns:dr3d:")
_VALUES = {f"{_OFFICE}{kind}value" for kind in ("", "string-", "date-", "time-", "boolean-")}


class Text:
    def __init__(self, styles: Styles, body: Element) -> None:
        self.notes: list[str] = []
        """The footnotes and endnotes of the paragraphs that were read so far."""
        self._styles = styles
        self._controls = {attribute(it, "id"): it for forms in each(body, "forms") for it in forms.iter()}
        self._headings: Counters = {}
        self._lists: dict[tuple[str, str], Counters] = {}

    def paragraphs(self, element: Element) -> Iterator[str]:
        name = name_of(element)
        if name == "p":
            yield from self._paragraph(element)
        elif name == "h":
            yield from self._paragraph(element, self._heading_label(element))
        elif name == "list":
            yield "\n".join(filter(None, map(str.strip, self._items(element, *self._list(element), 1))))
        elif name == "table" and element.tag.startswith(TABLE):
            yield table_text(self._rows(element))
            for shapes in element.iterchildren("{*}shapes"):
                yield from self.paragraphs(shapes)
        elif name == "control":
            yield self._control(element)
        elif name in ("title", "desc") and not len(element):
            yield from as_descriptions([element.text])
        elif name not in UNSEEN:
            for child in element:
                yield from self.paragraphs(child)

    def _paragraph(self, element: Element, label: str = "") -> list[str]:
        """Its words, and then the paragraphs of the drawings that are anchored in it."""
        drawn: list[str] = []
        if _EDGE in (words := self._words(element, drawn)):
            words = _JOINED.sub(" ", words).replace(_EDGE, "")
        return [f"{label} {words.lstrip()}" if label and words.strip() else words, *drawn]

    def _words(self, element: Element, drawn: list[str]) -> str:
        words = [_collapsed(element.text)]
        for child in element:
            words += self._inline(child, drawn), _collapsed(child.tail)
        return "".join(words)

    def _inline(self, element: Element, drawn: list[str]) -> str:
        name = name_of(element)
        if name == "s":
            return " " * min(whole(element.get(f"{TEXT}c", ""), 1), 20)
        if name in UNSEEN or name in _GAPS:
            return _GAPS.get(name, "")
        if name == "hidden-text" and attribute(element, "is-hidden") != "false":
            return ""
        if name == "control":
            return _EDGE + self._control(element) + _EDGE
        if name in ("fieldmark", "fieldmark-start"):
            return _form_field(element)
        if name == "note" or element.tag.startswith(_DRAWING):
            (self.notes if name == "note" else drawn).extend(list(self.paragraphs(element)))
            return _EDGE
        words = self._words(element, drawn)
        return _EDGE + words + _EDGE if name in ("p", "h") else words

    def _heading_label(self, heading: Element) -> str:
        style = self._styles.look(attribute(heading, "style-name"), "list-style-name", "Outline")
        if not style or attribute(heading, "is-list-header") == "true":
            return ""
        level = min(whole(attribute(heading, "outline-level"), 1), MAX_LEVEL)
        return self._styles.count(None, level, self._headings, attribute(heading, "start-value"))

    def _list(self, element: Element) -> tuple[str, Counters]:
        """A list's style, and its counters, which are those of the list that it continues."""
        first = attribute(element.find("*/*"), "style-name")
        style = attribute(element, "style-name") or self._styles.look(first, "list-style-name")
        counters: Counters = {}
        if earlier := attribute(element, "continue-list"):
            counters = self._lists.get(("id", earlier), counters)
        elif attribute(element, "continue-numbering") == "true":
            counters = self._lists.get(("style", style), counters)
        self._lists["id", attribute(element, "id")] = self._lists["style", style] = counters
        return style, counters

    def _items(self, element: Element, style: str, counters: Counters, level: int) -> Iterator[str]:
        for item in element:
            is_counted = name_of(item) == "list-item"
            for child in item:
                if (name := name_of(child)) == "list":
                    inner = attribute(child, "style-name") or style
                    yield from self._items(child, inner, counters, min(level + 1, MAX_LEVEL))
                    # An item that starts with a list has no number of its own.
                    is_counted = False
                elif name in ("p", "h"):
                    start = item.get(f"{TEXT}start-value", "")
                    label = self._styles.count(style, level, counters, start) if is_counted else ""
                    yield from self._paragraph(child, label)
                    is_counted = False
                else:
                    yield from self.paragraphs(child)

    def _rows(self, table: Element) -> Iterator[list[str]]:
        size = 0
        for row in table.iter("{*}table-row"):
            if next(row.iterancestors("{*}table")) is not table:
                continue
            cells: list[str] = []
            blanks, start = 0, size
            for cell in row:
                count = cell.get(f"{TABLE}number-columns-repeated")
                if text := self._cell(cell):
                    times, blanks = _times(count), min(blanks, MAX_COLUMNS)
                    check_size(size := size + blanks + (len(text) + 1) * times, "its text")
                    cells += [""] * blanks + [text] * times
                    blanks = 0
                else:
                    blanks += whole(count or "", 1)
            if cells:
                times = _times(row.get(f"{TABLE}number-rows-repeated"))
                check_size(size := start + (size - start) * times, "its text")
                yield from repeat(cells, times)

    def _cell(self, cell: Element) -> str:
        if len(cell) == 1 and not len(only := cell[0]) and only.tag == _PARAGRAPH:
            return _collapsed(only.text).strip()
        if len(cell):
            return " ".join(filter(None, self.paragraphs(cell))).strip()
        # Some programs save a value without the text that shows it.
        return next((value for key, value in cell.items() if key in _VALUES), "")

    def _control(self, shape: Element) -> str:
        """What a form control shows: its mark, its label, and its value or chosen entries."""
        control = self._controls.pop(attribute(shape, "control") or "?", None)
        if control is None or (name := name_of(control)) in ("hidden", "password"):
            return ""
        shown = [attribute(control, "label")]
        if name in ("checkbox", "radio"):
            shown.insert(0, BOXES[_is_chosen(control)])
        elif name == "listbox":
            shown += [attribute(it, "label") for it in each(control, "option") if _is_chosen(it)]
        elif name != "button":
            typed = [text for it in control.iterchildren("{*}p") for text in self._paragraph(it)]
            shown += typed or [attribute(control, "current-value", attribute(control, "value"))]
            shown += [attribute(column, "label") for column in each(control, "column")]
        return " ".join(filter(None, shown))


def _is_chosen(control: Element) -> bool:
    states = (attribute(control, it) for it in ("current-state", "current-selected", "state", "selected"))
    return next(filter(None, states), "") in ("checked", "true")


def _form_field(mark: Element) -> str:
    """What a check box or a drop-down list shows that came from Word."""
    values = [(attribute(it, "name"), attribute(it, "value")) for it in mark]
    if attribute(mark, "type").endswith("FORMCHECKBOX"):
        return BOXES[("Checkbox_Checked", "true") in values]
    entries = [value for name, value in values if name == "Dropdown_ListEntry"]
    chosen = whole(dict(values).get("Dropdown_Selected", ""), 0)
    return "".join(entries[chosen : chosen + 1])


def _collapsed(text: str | None) -> str:
    if text and ("\n" in text or "  " in text or "\t" in text):
        return _SPACE.sub(" ", text)
    return text or ""


def _times(count: str | None) -> int:
    if (times := whole(count, 1) if count else 1) > MAX_REPEATS:
        raise over_limit(f"{MAX_REPEATS:,} repeated cells")
    return times
