"""Annotations in other tools' formats. Each is written a document at a time."""

import csv
import io
import json
import re
from collections.abc import Iterable, Iterator

from semiont_jobs.formats.annotated import Annotated
from semiont_jobs.formats.html_page import page
from semiont_jobs.formats.w3c import conforming

COLUMNS = ("file", "page", "type", "quote", "start", "end", "sentence", "model")
REACH = 500
"""Characters on each side of a mention within which its sentence's ends are looked for."""

_FORMULA = re.compile(r"\s*[=+\-@＝＋－＠]|[\t\r]")
_SENTENCE_END = re.compile(
    r"""(?<!\b[A-Z])(?<!\b[A-Z][a-z])(?<!\bMrs)[.!?]["'”’)\]]?(?=\s|\Z)|[。！？]|\n\s*\n"""
)
# Programs that split lines in Unicode's way would break a record at these.
_LINE_ENDS = {point: f"\\u{point:04x}" for point in (0x85, 0x2028, 0x2029)}


def export(form: str, documents: Iterable[Annotated], *, with_notes: bool) -> Iterator[str]:
    if form == "html":
        return map(page, documents)
    writers = {"w3c": as_w3c, "jsonl": as_jsonl, "label-studio": as_label_studio}
    return as_csv(documents, with_notes=with_notes) if form == "csv" else writers[form](documents)


def as_w3c(documents: Iterable[Annotated]) -> Iterator[str]:
    return _array(annotation for annotated in documents for annotation in conforming(annotated))


def as_stored(documents: Iterable[Annotated]) -> Iterator[str]:
    """The annotations in Semiont's shape."""
    return _array(marked.annotation for annotated in documents for marked in annotated.marks)


def as_csv(documents: Iterable[Annotated], *, with_notes: bool) -> Iterator[str]:
    # Without the byte-order mark, Excel reads UTF-8 as Windows-1252.
    yield "\ufeff" + _csv_line([*COLUMNS, *["note"] * with_notes])
    for annotated in documents:
        document = annotated.document
        for marked in annotated.spans:
            start, end = marked.start, marked.end
            _, place = document.place_at(start) or (None, None)
            cells = [annotated.name, place, marked.label, document.text[start:end]]
            sentence = sentence_around(document.text, start, end)
            yield _csv_line([*cells, start, end, sentence, marked.model, *[marked.note] * with_notes])


def as_jsonl(documents: Iterable[Annotated]) -> Iterator[str]:
    for annotated in documents:
        entities = [
            {"start": one.start, "end": one.end, "type": one.label}
            | dict(filter(None, [annotated.document.place_at(one.start)]))
            for one in annotated.spans
            if one.is_entity
        ]
        yield _json({"id": annotated.name, "text": annotated.document.text, "entities": entities}) + "\n"


def as_label_studio(documents: Iterable[Annotated]) -> Iterator[str]:
    """Tasks with predictions. Label Studio's editor counts code points, as we do, and not UTF-16 units."""

    def task(annotated: Annotated) -> object:
        text = annotated.document.text
        regions = [
            {
                "id": one.annotation["id"],
                "from_name": "label",
                "to_name": "text",
                "type": "labels",
                "value": {
                    "start": one.start,
                    "end": one.end,
                    "text": text[one.start : one.end],
                    "labels": [one.label],
                },
            }
            for one in annotated.spans
        ]
        version = ", ".join(dict.fromkeys(job.model for job in annotated.jobs)) or "semiont-jobs"
        return {
            "data": {"text": text, "file": annotated.name},
            "predictions": [{"model_version": version, "result": regions}],
        }

    return _array(map(task, documents))


def sentence_around(text: str, start: int, end: int) -> str:
    low, high = max(0, start - REACH), min(len(text), end + REACH)
    before = [match.end() for match in _SENTENCE_END.finditer(text, low, start + 1) if match.end() <= start]
    after = _SENTENCE_END.search(text, end - 1, high)
    return " ".join(text[before[-1] if before else low : after.end() if after else high].split())


def _csv_line(cells: Iterable[object]) -> str:
    """One row of CSV. An apostrophe keeps a spreadsheet from running what starts like a formula."""
    texts = ("" if cell is None else str(cell).replace("\0", "\ufffd") for cell in cells)
    csv.writer(line := io.StringIO()).writerow(f"'{text}" if _FORMULA.match(text) else text for text in texts)
    return line.getvalue()


def _array(items: Iterable[object]) -> Iterator[str]:
    opening = "["
    for item in items:
        yield f"{opening}\n{_json(item)}"
        opening = ","
    yield "[]\n" if opening == "[" else "\n]\n"


def _json(value: object) -> str:
    return json.dumps(value, ensure_ascii=False).translate(_LINE_ENDS)
