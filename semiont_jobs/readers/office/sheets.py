"""What XLSX and XLS share."""

import re
from collections.abc import Iterable

import anydoc

from semiont_jobs.readers.office.conversion import paragraphs
from semiont_jobs.readers.office.draft import Draft

_CODE = re.compile(r'&(?:"[^"]*"|K[0-9A-Fa-f+-]{6}|\d+|.)')


def header_text(header: str) -> str:
    """A printed header or footer, without its codes for fonts and page numbers."""
    return _CODE.sub(lambda code: {"&&": "&", "&L": "\t", "&C": "\t", "&R": "\t"}.get(code[0], ""), header)


def converted_cells(book: anydoc.Document, names: Iterable[str]) -> dict[str, list[str]]:
    cells: dict[str, list[str]] = {}
    name = next(iter(names), "")
    for block in book.blocks:
        if block.kind == "heading":
            name = "".join(paragraphs([block]))
        else:
            cells.setdefault(name, []).extend(paragraphs([block]))
    return cells


def add_sheets(cells: dict[str, list[str]], notes: dict[str, list[str]], draft: Draft) -> None:
    """`notes` has what each sheet holds beside its cells, by the sheet's name and in the book's order."""
    for name in notes | cells:
        draft.begin("sheet", name)
        draft.add([*cells.get(name, ()), *dict.fromkeys(notes.get(name, ()))])
