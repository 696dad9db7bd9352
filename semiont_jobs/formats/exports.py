"""Annotations in other tools' formats. Each is written a document at a time."""

import csv
import io
import json
import re
from collections.abc import Iterable, Iterator, Sequence

from semiont_jobs.formats.annotated import Annotated, Marked
from semiont_jobs.formats.html.page import page
from semiont_jobs.formats.sentences import sentence_around
from semiont_jobs.formats.w3c import conforming
from semiont_jobs.wire import JsonObject

COLUMNS = ("file", "page", "type", "quote", "start", "end", "sentence", "model")

_FORMULA = re.compile(r"\s*[=+\-@＝＋－＠]|[\t\r]")
# Programs that split lines in Unicode's way would break a record at these.
_LINE_ENDS = {point: f"\\u{point:04x}" for point in (0x85, 0x2028, 0x2029)}


def export(
    form: str, documents: Iterable[Annotated], *, with_notes: bool, attributes: Sequence[str]
) -> Iterator[str]:
    if form == "html":
        return map(page, documents)
    writers = {"w3c": as_w3c, "jsonl": as_jsonl, "label-studio": as_label_studio}
    return (
        as_csv(documents, with_notes=with_notes, attributes=attributes)
        if form == "csv"
        else writers[form](documents)
    )


def as_w3c(documents: Iterable[Annotated]) -> Iterator[str]:
    return _array(annotation for annotated in documents for annotation in conforming(annotated))


def as_stored(documents: Iterable[Annotated]) -> Iterator[str]:
    """The annotations in Semiont's shape."""
    return _array(marked.annotation for annotated in documents for marked in annotated.marks)


def as_csv(
    documents: Iterable[Annotated], *, with_notes: bool, attributes: Sequence[str] = ()
) -> Iterator[str]:
    """With a column for each of these attributes."""
    fixed = [*COLUMNS, *["note"] * with_notes]
    # Without the byte-order mark, Excel reads UTF-8 as Windows-1252.
    yield "\ufeff" + _csv_line(
        [*fixed, *(f"attribute {name}" if name in fixed else name for name in attributes)]
    )
    for annotated in documents:
        document = annotated.document
        for marked in annotated.spans:
            start, end = marked.start, marked.end
            _, place = document.place_at(start) or (None, None)
            cells = [annotated.name, place, marked.label, document.text[start:end], start, end]
            cells += [sentence_around(document.text, start, end), marked.model, *[marked.note] * with_notes]
            yield _csv_line([*cells, *(marked.attributes.get(name, {}).get("value") for name in attributes)])


def as_jsonl(documents: Iterable[Annotated]) -> Iterator[str]:
    for annotated in documents:
        entities = [
            {"start": one.start, "end": one.end, "type": one.label}
            | dict(filter(None, [annotated.document.place_at(one.start)]))
            | ({"attributes": one.attributes} if one.attributes else {})
            for one in annotated.spans
            if one.is_entity
        ]
        yield _json({"id": annotated.name, "text": annotated.document.text, "entities": entities}) + "\n"


def as_label_studio(documents: Iterable[Annotated]) -> Iterator[str]:
    """Tasks with predictions. Label Studio's editor counts code points, as we do, and not UTF-16 units."""

    def task(annotated: Annotated) -> object:
        text = annotated.document.text
        regions = [result for one in annotated.spans for result in _region(one, text)]
        version = ", ".join(dict.fromkeys(job.model for job in annotated.jobs)) or "semiont-jobs"
        return {
            "data": {"text": text, "file": annotated.name},
            "predictions": [{"model_version": version, "result": regions}],
        }

    return _array(map(task, documents))


def _region(marked: Marked, text: str) -> Iterator[JsonObject]:
    """Label Studio's results for one span: its label, then each attribute under the same id."""
    span = {"start": marked.start, "end": marked.end, "text": text[marked.start : marked.end]}
    results: list[tuple[str, str, JsonObject]] = [("label", "labels", {"labels": [marked.label]})]
    for name, one in marked.attributes.items():
        kind, key = ("textarea", "text") if "start" in one else ("choices", "choices")
        results.append((name, kind, {key: [one["value"]]}))
    for name, kind, value in results:
        yield {
            "id": marked.annotation["id"],
            "from_name": name,
            "to_name": "text",
            "type": kind,
            "value": span | value,
        }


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
