"""Text from anydoc, which knows list numbers, equations and number formats.

Only `to_document` is called: unlike the Markdown functions, it has no way to reach a hosted service.
"""

from collections.abc import Iterator, Sequence

import anydoc

from semiont_jobs.readers.markup import is_word_ending
from semiont_jobs.readers.office.draft import Draft, damaged, encrypted, over_limit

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
_ROMAN = tuple(
    zip(
        (1000, 900, 500, 400, 100, 90, 50, 40, 10, 9, 5, 4, 1),
        ["m", "cm", "d", "cd", "c", "xc", "l", "xl", "x", "ix", "v", "iv", "i"],
        strict=True,
    )
)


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
    """In a DOC file, the caller has made struck-out text stand for superscripts, which anydoc ignores."""
    document = convert(data, kind)
    draft.has_pictures |= bool(document.assets)
    draft.add(paragraphs(document.blocks, kind == "doc"))
    for note in document.notes:
        draft.add(paragraphs(note.blocks, kind == "doc"))


def paragraphs(blocks: Sequence[anydoc.Block], struck_is_raised: bool = False) -> Iterator[str]:
    for block in blocks:
        if block.kind == "table" and (table := block.table):
            yield "\n".join(filter(None, (_row(slots, struck_is_raised) for slots in table.grid)))
        elif block.kind == "list" and (items := block.list):
            yield "\n".join(
                " ".join(
                    [
                        item.marker_label or _marker(items.marker, number),
                        _lines(item.blocks, "\n", struck_is_raised),
                    ]
                ).strip()
                for number, item in enumerate(items.items, items.start)
            )
        elif block.kind == "block_quote":
            yield from paragraphs(block.blocks or (), struck_is_raised)
        else:
            yield block.text or _words(block.content or (), struck_is_raised)


def _lines(blocks: Sequence[anydoc.Block], between: str, struck_is_raised: bool) -> str:
    return between.join(filter(None, paragraphs(blocks, struck_is_raised)))


def _row(slots: Sequence[anydoc.CellSlot], struck_is_raised: bool) -> str:
    return "\t".join(
        text for slot in slots if (cell := slot.cell) and (text := _lines(cell.blocks, " ", struck_is_raised))
    )


def _words(inlines: Sequence[anydoc.Inline], struck_is_raised: bool) -> str:
    parts: list[str] = []
    is_apart = False
    for inline in inlines:
        text = (
            "\n"
            if inline.kind == "line_break"
            else inline.text or _words(inline.content or (), struck_is_raised)
        )
        is_raised = (
            struck_is_raised and bool(inline.style and inline.style.strike) and not is_word_ending(text)
        )
        is_apart |= is_raised
        if text:
            parts.append(
                " " + text if is_apart and parts and text[0].isalnum() and parts[-1][-1].isalnum() else text
            )
        is_apart = is_raised or (not text and (is_apart or inline.kind in ("note_ref", "image", "checkbox")))
    return "".join(parts)


def _marker(kind: str, number: int) -> str:
    if kind == "bullet":
        return ""
    if kind == "decimal" or not 0 < number < 4000:
        return f"{number}."
    label = ""
    if kind.endswith("alpha"):
        label = chr(ord("a") + (number - 1) % 26) * ((number + 25) // 26)
    else:
        for value, letters in _ROMAN:
            times, number = divmod(number, value)
            label += letters * times
    return f"{label.upper() if kind.startswith('upper') else label}."
