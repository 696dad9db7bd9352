"""What XLSX and XLS share."""

import re

import anydoc

from semiont_jobs.formats.office.conversion import paragraphs
from semiont_jobs.formats.office.draft import Draft

_CODE = re.compile(r'&(?:"[^"]*"|K[0-9A-Fa-f+-]{6}|\d+|.)')


def header_text(header: str) -> str:
    """A printed header or footer, without its codes for fonts and page numbers."""
    return _CODE.sub(lambda code: {"&&": "&", "&L": "\t", "&C": "\t", "&R": "\t"}.get(code[0], ""), header)


def add_sheets(book: anydoc.Document, notes: dict[str, list[str]], draft: Draft) -> None:
    """`notes` has what each sheet holds beside its cells, by the sheet's name and in the book's order."""
    cells: dict[str, list[str]] = {name: [] for name in notes}
    name = next(iter(notes), "")
    for block in book.blocks:
        if block.kind == "heading":
            name = "".join(paragraphs([block]))
        else:
            cells.setdefault(name, []).extend(paragraphs([block]))
    for name, texts in cells.items():
        draft.begin("sheet", name)
        draft.add([*texts, *dict.fromkeys(notes.get(name, ()))])
