"""Text from anydoc, which knows list numbers, equations and number formats.

Only `to_document` is called: unlike the Markdown functions, it has no way to reach a hosted service.
"""

from collections.abc import Iterator, Sequence

import anydoc

from semiont_jobs.readers.declines import damaged, encrypted, over_limit
from semiont_jobs.readers.markup import is_word_ending
from semiont_jobs.readers.numerals import numeral
from semiont_jobs.readers.office.draft import Draft, table_text
from semiont_jobs.readers.office.symbols import BOXES

_LIMITS = {
    "max_grid_slots": "4,000,000 cells, counting the empty ones between those in use",
    "max_expansion": "4,000,000 repeated cells",
    "max_expansion_text_bytes": "64 MiB of repeated text",
    "max_xml_depth": "256 levels of XML",
    "max_xml_nodes": "2,000,000 XML nodes in a part",
    "max_record_depth": "64 levels of records",
    "max_records": "16,000,000 records",
    "max_entry_bytes": "128 MiB in a part",
    "max_asset_total_bytes": "128 MiB of pictures",
}


def convert(data: bytes, kind: anydoc.Format) -> anydoc.Document:
    try:
        return anydoc.to_document(data, kind)
    except anydoc.EncryptedError:
        raise encrypted() from None
    except anydoc.ResourceLimitError as error:
        raise over_limit(_LIMITS.get(error.limit, error.limit)) from None
    except anydoc.ConvertError:
        raise damaged("it has no readable content, or is of a version before 1997") from None


def add_converted(data: bytes, kind: anydoc.Format, draft: Draft) -> None:
    """Add the file's text. In a DOC file, struck-out text stands for superscripts, which anydoc ignores."""
    document = convert(data, kind)
    draft.has_pictures |= bool(document.assets)
    draft.add(paragraphs(document.blocks, kind == "doc"))
    for note in document.notes:
        draft.add(paragraphs(note.blocks, kind == "doc"))


def paragraphs(blocks: Sequence[anydoc.Block], struck_is_raised: bool = False) -> Iterator[str]:
    for block in blocks:
        if block.kind == "table" and (table := block.table):
            yield table_text(cells_of(slots, struck_is_raised) for slots in table.grid)
        elif block.kind == "list" and (items := block.list):
            yield "\n".join(_items(items, struck_is_raised))
        elif block.kind == "block_quote":
            yield from paragraphs(block.blocks or (), struck_is_raised)
        else:
            yield block.text or _words(block.content or (), struck_is_raised)


def _items(items: anydoc.List, struck_is_raised: bool) -> Iterator[str]:
    for number, item in enumerate(items.items, items.start):
        marker = item.marker_label or _marker(items.marker, number)
        text = _lines(item.blocks, "\n", struck_is_raised)
        yield f"{marker} {text}".strip()


def _lines(blocks: Sequence[anydoc.Block], between: str, struck_is_raised: bool) -> str:
    return between.join(filter(None, paragraphs(blocks, struck_is_raised)))


def cells_of(slots: Sequence[anydoc.CellSlot], struck_is_raised: bool = False) -> list[str]:
    return [_cell(cell.blocks, struck_is_raised) if (cell := slot.cell) else "" for slot in slots]


def _cell(blocks: Sequence[anydoc.Block], struck_is_raised: bool) -> str:
    # Most cells hold one run, and a workbook has very many.
    if len(blocks) == 1 and len(runs := blocks[0].content or []) == 1 and (text := runs[0].text):
        return text
    return _lines(blocks, " ", struck_is_raised)


def _words(inlines: Sequence[anydoc.Inline], struck_is_raised: bool) -> str:
    words, is_apart = "", False
    for inline in inlines:
        text = inline.text or _words(inline.content or (), struck_is_raised)
        if inline.kind == "line_break":
            text = "\n"
        elif inline.kind == "checkbox":
            text = BOXES[bool(inline.checked)]
        is_struck = bool(inline.style and inline.style.strike)
        is_raised = struck_is_raised and is_struck and not is_word_ending(text)
        is_apart |= is_raised
        if is_apart and words[-1:].isalnum() and text[:1].isalnum():
            words += " "
        words += text
        is_apart = is_raised or (not text and (is_apart or inline.kind in ("note_ref", "image")))
    return words


def _marker(kind: str, number: int) -> str:
    return "" if kind == "bullet" else f"{numeral(kind, number)}."
