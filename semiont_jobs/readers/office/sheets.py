"""The text of a workbook's sheets, whichever of Excel's formats it is in."""

import re
from collections.abc import Callable, Iterable

import anydoc

from semiont_jobs.readers.office.conversion import cells_of, paragraphs
from semiont_jobs.readers.office.draft import Draft, table_text
from semiont_jobs.readers.office.package import Element, attribute, each

MAX_COLUMNS = 16_384

Rows = list[list[str]]

_CODE = re.compile(r'&(?:"[^"]*"|K[0-9A-Fa-f+-]{6}|\d+|.)')


def header_text(header: str) -> str:
    """A printed header or footer, without its codes for fonts and page numbers."""
    return _CODE.sub(lambda code: {"&&": "&", "&L": "\t", "&C": "\t", "&R": "\t"}.get(code[0], ""), header)


def converted_cells(
    book: anydoc.Document, names: Iterable[str], mend: Callable[[str, Rows], Rows] = lambda _, rows: rows
) -> dict[str, list[str]]:
    """The text of each sheet, by its name. `mend` takes a sheet's name and cells, and corrects the cells."""
    cells: dict[str, list[str]] = {}
    name = next(iter(names), "")
    for block in book.blocks:
        if block.kind == "heading":
            name = "".join(paragraphs([block]))
        elif table := block.table:
            cells.setdefault(name, []).append(table_text(mend(name, list(map(cells_of, table.grid)))))
        else:
            cells.setdefault(name, []).extend(paragraphs([block]))
    return cells


def add_sheets(cells: dict[str, list[str]], notes: dict[str, list[str]], draft: Draft) -> None:
    """Add each sheet's cells and then its `notes`, which are by the sheet's name and in the book's order."""
    for name in notes | cells:
        draft.begin("sheet", name)
        draft.add([*cells.get(name, ()), *dict.fromkeys(notes.get(name, ()))])


def read_xml_workbook(book: Element, draft: Draft) -> None:
    """Read Excel 2003 XML, which many programs export with the suffix .xls."""
    for sheet in each(book, "Worksheet"):
        draft.begin("sheet", attribute(sheet, "Name"))
        draft.add([table_text(map(_xml_cells, each(sheet, "Row")))])
        draft.add(header_text(attribute(margin, "Data")) for margin in each(sheet, "Header", "Footer"))
        draft.add(map(_text, each(sheet, "Comment")))


def _xml_cells(row: Element) -> list[str]:
    """A row's cells. One that follows blank ones gives its column."""
    cells: list[str] = []
    for cell in row.iterchildren("{*}Cell"):
        cells += _blanks(attribute(cell, "Index"), len(cells) + 1, len(cells))
        cells.append("".join(map(_text, cell.iterchildren("{*}Data"))))
        cells += _blanks(attribute(cell, "MergeAcross"), 0, len(cells))
    return cells


def _blanks(count: str, less: int, column: int) -> list[str]:
    return [""] * min(int(count[:9]) - less, MAX_COLUMNS - column) if count.isdecimal() else []


def _text(data: Element) -> str:
    text = "".join(data.itertext()).strip().replace("\n", " ")
    if attribute(data, "Type") == "DateTime":
        return text.removesuffix(".000").removesuffix("T00:00:00").replace("T", " ")
    return text
