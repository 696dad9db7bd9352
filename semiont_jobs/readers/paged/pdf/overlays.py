"""What lies over a page and is no part of its content: the values of form fields, and comments."""

import ctypes
import math
import re
from collections.abc import Iterator
from dataclasses import replace
from typing import Any, NamedTuple

from pypdfium2 import raw

from semiont_jobs.readers.paged.page_text import Rect, Word
from semiont_jobs.readers.paged.pdf.lines import Line

_HIDDEN = raw.FPDF_ANNOT_FLAG_HIDDEN | raw.FPDF_ANNOT_FLAG_NOVIEW
_CHOICES = (raw.FPDF_FORMFIELD_COMBOBOX, raw.FPDF_FORMFIELD_LISTBOX)
_BOXES = (raw.FPDF_FORMFIELD_CHECKBOX, raw.FPDF_FORMFIELD_RADIOBUTTON)
_UNTICKED, _TICKED = "☐", "☒"
_PASSWORD = 1 << 13
_TOKEN = re.compile(r"[^\W_]+|\S")


class Overlay(NamedTuple):
    text: str
    rect: Rect
    is_field: bool


def overlays_of(page: Any) -> Iterator[Overlay]:
    for index in range(raw.FPDFPage_GetAnnotCount(page)):
        if not (annotation := raw.FPDFPage_GetAnnot(page, index)):
            continue
        kind, box = raw.FPDFAnnot_GetSubtype(annotation), raw.FS_RECTF()
        raw.FPDFAnnot_GetRect(annotation, box)
        is_field = kind == raw.FPDF_ANNOT_WIDGET
        is_hidden = raw.FPDFAnnot_GetFlags(annotation) & _HIDDEN
        text = _value(page, annotation) if is_field else _entry(annotation, b"Contents")
        raw.FPDFPage_CloseAnnot(annotation)
        if not is_hidden and kind not in (raw.FPDF_ANNOT_LINK, raw.FPDF_ANNOT_POPUP):
            (left, right), (bottom, top) = sorted((box.left, box.right)), sorted((box.bottom, box.top))
            yield Overlay(text, Rect(left, bottom, right, top), is_field)


def _value(page: Any, annotation: Any) -> str:
    if not (form := page.formenv):
        return _entry(annotation, b"V")
    kind = raw.FPDFAnnot_GetFormFieldType(form, annotation)
    if kind in _BOXES:
        state = _entry(annotation, b"AS")
        is_ticked = state != "Off" if state else raw.FPDFAnnot_IsChecked(form, annotation)
        return _TICKED if is_ticked else _UNTICKED
    if kind in _CHOICES:
        # The value is a code, for which the form shows a label.
        options = range(raw.FPDFAnnot_GetOptionCount(form, annotation))
        if chosen := [at for at in options if raw.FPDFAnnot_IsOptionSelected(form, annotation, at)]:
            return ", ".join(_string(raw.FPDFAnnot_GetOptionLabel, form, annotation, at) for at in chosen)
    elif (
        kind != raw.FPDF_FORMFIELD_TEXTFIELD or raw.FPDFAnnot_GetFormFieldFlags(form, annotation) & _PASSWORD
    ):
        return ""
    return _string(raw.FPDFAnnot_GetFormFieldValue, form, annotation)


def _entry(annotation: Any, key: bytes) -> str:
    return _string(raw.FPDFAnnot_GetStringValue, annotation, key)


def _string(getter: Any, *arguments: Any) -> str:
    buffer = ctypes.create_string_buffer(size := getter(*arguments, None, 0))
    getter(*arguments, ctypes.cast(buffer, ctypes.POINTER(ctypes.c_ushort)), size)
    return buffer.raw.decode("utf-16-le", "replace").replace("\0", "")


def with_overlays(lines: list[Line], drawn: list[Line], overlays: list[Overlay]) -> list[Line]:
    """The page's lines, with each field's value after its label, and the comments at the end.

    `drawn` is what the overlays show. Where that is not their text, the words are spread over the rectangle.
    """
    lines, words = [*lines], [(word, line) for line in drawn for word in line.words]
    for overlay in overlays:
        shown: dict[Line, list[Word]] = {}
        for word, line in words:
            if overlay.rect.holds_middle_of(word.rect):
                shown.setdefault(line, []).append(word)
        words = [pair for pair in words if not overlay.rect.holds_middle_of(pair[0].rect)]
        if overlay.text in (_TICKED, _UNTICKED):
            _put_box(lines, Word(overlay.text, overlay.rect, spaced=True))
            continue
        added = [Line(own, line.quarters) for line, own in shown.items()]
        if "".join(overlay.text.split()) not in "".join(word.text for line in added for word in line.words):
            added = [*_spread(overlay)]
        at = _after_label(lines, overlay.rect) if overlay.is_field and added else len(lines)
        lines[at:at] = added
    return lines


def _put_box(lines: list[Line], box: Word) -> None:
    """Put a check box where it stands in its label's line, since the label may be on either side."""

    def distance(at: int) -> float:
        rect, own = lines[at].rect, box.rect.upright(lines[at].quarters)
        is_beside = rect.bottom < own.top and own.bottom < rect.top
        across = max(0, own.left - rect.right, rect.left - own.right)
        return across + 4 * abs(rect.bottom + rect.top - own.bottom - own.top) if is_beside else math.inf

    if not lines or distance(at := min(range(len(lines)), key=distance)) == math.inf:
        lines.insert(_after_label(lines, box.rect), Line([box], 0))
        return
    line, before, after = lines[at], list[Word](), list[Word]()
    for word, rect in zip(line.words, line.word_rects, strict=True):
        # The page may print an empty box under the field.
        if word.text not in "☐□❑" or not box.rect.holds_middle_of(word.rect):
            (after if after or rect.left >= box.rect.upright(line.quarters).left else before).append(word)
    after[:1] = [replace(word, spaced=True) for word in after[:1]]
    lines[at] = Line([*before, box, *after], line.quarters)


def _spread(overlay: Overlay) -> Iterator[Line]:
    rows, (left, bottom, right, top) = overlay.text.strip().splitlines(), overlay.rect
    height = (top - bottom) / len(rows)
    for number, row in enumerate(rows):
        each, y = min((right - left) / max(1, len(row)), 0.45 * height), top - number * height
        words = []
        for token in _TOKEN.finditer(row):
            start, end = token.span()
            rect = Rect(left + each * start, y - height, left + each * end, y)
            words.append(Word(token[0], rect, row[start - 1 : start].isspace()))
        if words:
            yield Line(words, 0)


def _after_label(lines: list[Line], field: Rect) -> int:
    """The place after the nearest line to the field's left, or else above it."""

    def distance(line: Line) -> tuple[bool, float]:
        rect, box = line.rect, field.upright(line.quarters)
        across = max(0, box.left - rect.right, rect.left - box.right)
        is_beside = rect.left < box.left and box.bottom < (rect.bottom + rect.top) / 2 < box.top
        return not is_beside, across + (0 if is_beside else abs(rect.bottom - box.top))

    return min(range(len(lines)), key=lambda at: distance(lines[at]), default=-1) + 1
