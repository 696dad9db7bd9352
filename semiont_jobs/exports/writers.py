"""Annotations in other tools' formats. Each is written a document at a time."""

import csv
import io
import json
import re
from collections import Counter, deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import groupby

from semiont_jobs.exports import label_studio
from semiont_jobs.exports.html.names import model_name, relative_names
from semiont_jobs.exports.html.page import page
from semiont_jobs.exports.w3c import conforming
from semiont_jobs.knowledge.annotated import FACTS, Annotated, Cell, EntityName, Marked
from semiont_jobs.readers.sentences import sentence_around
from semiont_jobs.wire import JsonObject

COLUMNS = ("file", "page", "type", "quote", "start", "end", "sentence", "model")
LAST_COLUMNS = ("entity", "review", "annotation_id", "resource_id", "job_id")
CITED = ("file", "page", "quote", "start", "end", "resource_id")
"""What a row says of the passage that its citation leads to."""

_FORMULA = re.compile(r"\s*[=+\-@＝＋－＠]|[\t\r]")
_NEGATIVE = re.compile(r"-[0-9]+(?:\.[0-9]+)?")
# Programs that split lines in Unicode's way would break a record at these.
_LINE_ENDS = {point: f"\\u{point:04x}" for point in (0x85, 0x2028, 0x2029)}


@dataclass(frozen=True)
class Contents:
    """The documents of an export, and what some writers must know before the first of them."""

    documents: Iterable[Annotated]
    types: Sequence[str] = ()
    """The entity types that were looked for, found or not."""
    attributes: Sequence[str] = ()
    has_notes: bool = False
    names: Iterable[str] = ()
    """The documents' stored names. An export shows them without the folder that they share."""
    has_citations: bool = False

    def __iter__(self) -> Iterator[Annotated]:
        return iter(self.documents)


def export(form: str, contents: Contents) -> Iterator[str]:
    """Yield a file of one of the `FORMATS`, a part at a time."""
    writer: Callable[[Contents], Iterator[str]] = globals()[f"as_{form.replace('-', '_')}"]
    shown = relative_names(contents.names)
    documents = (replace(one, name=shown.get(one.name, one.name)) for one in contents)
    return writer(contents if form == "html" else replace(contents, documents=documents))


def as_html(documents: Iterable[Annotated]) -> Iterator[str]:
    return map(page, documents)


def as_w3c(documents: Iterable[Annotated]) -> Iterator[str]:
    return _array(annotation for annotated in documents for annotation in conforming(annotated))


def as_stored(documents: Iterable[Annotated]) -> Iterator[str]:
    """Yield the annotations in Semiont's shape."""
    return _array(marked.annotation for annotated in documents for marked in annotated.marks)


def as_csv(documents: Contents) -> Iterator[str]:
    """Yield CSV with a row for each mark, and a column for each attribute."""
    attributes, with_notes = documents.attributes, documents.has_notes
    cited = CITED if documents.has_citations else ()
    first = [*COLUMNS, *["note"] * with_notes, *(f"cited_{name}" for name in cited)]
    own = [f"attribute {name}" if name in (*first, *LAST_COLUMNS) else name for name in attributes]
    facts = [f"document {name}" if name in attributes else name for name in FACTS]
    rated = "model confidence" if "confidence" in attributes else "confidence"
    # Without the byte-order mark, Excel reads UTF-8 as Windows-1252.
    yield "\ufeff" + _csv_line([*first, *own, *LAST_COLUMNS, *facts, rated])
    for annotated in documents:
        document, last = annotated.document, [*map(annotated.flat_facts.get, FACTS)]
        for marked in annotated.spans:
            start, end, annotation_id = marked.start, marked.end, marked.id
            _, place = document.place_at(start) or (None, None)
            cells = [annotated.name, place, marked.label, document.text[start:end], start, end]
            cells += [sentence_around(document.text, start, end), model_name(marked.model)]
            cells += [marked.note] * with_notes
            cells += map(_cited(annotated, marked).get, cited) if cited else ()
            cells += [marked.attributes.get(name, {}).get("value") for name in attributes]
            cells += [_entity(annotated, marked), marked.review_words, annotation_id, annotated.resource_id]
            yield _csv_line([*cells, annotated.makers.get(annotation_id), *last, marked.confidence])


def as_jsonl(documents: Iterable[Annotated]) -> Iterator[str]:
    for annotated in documents:
        entities = (
            {"start": one.start, "end": one.end, "type": one.label}
            | dict(filter(None, [annotated.document.place_at(one.start)]))
            | {"entity": _entity(annotated, one)}
            | ({"attributes": one.attributes} if one.attributes else {})
            | ({} if one.confidence is None else {"confidence": one.confidence})
            | dict.fromkeys(one.review_flags, True)
            for one in annotated.spans
            if one.is_entity
        )
        line = {"id": annotated.name, "text": annotated.document.text, "entities": entities}
        if claims := [one for one in annotated.marks if annotated.citations and one.cites]:
            line["citations"] = [
                {"start": one.start, "end": one.end, "cited": _cited(annotated, one)} for one in claims
            ]
        line |= annotated.facts | ({"fields": _labels(annotated.cells)} if annotated.cells else {})
        yield from _streamed(line | ({"export": annotated.export_id} if annotated.export_id else {}))
        yield "\n"


def _cited(annotated: Annotated, marked: Marked) -> dict[str, int | str]:
    """Return those of `CITED` that are known, if the mark is a citation."""
    if not (cited := annotated.citations.get(marked.id)):
        return {}
    page, span = cited.place[1] if cited.place else None, cited.span or (None, None)
    values = cited.name or None, page, cited.words or None, *span, cited.resource_id
    return {name: value for name, value in zip(CITED, values, strict=True) if value is not None}


def _labels(cells: Iterable[Cell]) -> JsonObject:
    """Return the cells as `eval` reads labels. Only those that are found or not stated make one."""
    return {
        one.field: {
            "value": one.values[0] if len(one.values) == 1 else [*one.values],
            "spans": [[marked.start, marked.end] for marked in one.candidates],
        }
        if one.values
        else None
        for one in cells
        if one.status in ("found", "not-stated")
    }


def _entity(annotated: Annotated, marked: Marked) -> str | None:
    """Return the name of a mention's entity. One that has none, as an older job's, stands for itself."""
    if not marked.is_entity:
        return None
    if entity := annotated.entities.get((marked.start, marked.end, marked.label)):
        return entity.name
    return " ".join(annotated.document.text[marked.start : marked.end].split())


def as_entities(documents: Iterable[Annotated]) -> Iterator[str]:
    """Yield CSV with a row for each entity, the most mentioned in these documents first."""
    mentions, having = Counter[EntityName](), Counter[EntityName]()
    for annotated in documents:
        # In reading order, marks that share a place are neighbours.
        spans = groupby(annotated.spans, lambda one: (one.start, one.end))
        places = (place for span, marks in spans for place in {(*span, one.label) for one in marks})
        own = [*filter(None, map(annotated.entities.get, places))]
        mentions.update(own)
        having.update({*own})
    yield "\ufeff" + _csv_line(["id", "name", "type", "aliases", "mentions", "documents"])
    for one in sorted(mentions, key=lambda one: (-mentions[one], one.name, one.id)):
        yield _csv_line([one.id, one.name, one.type, "; ".join(one.aliases), mentions[one], having[one]])


def table_csv(headings: Sequence[str], rows: Iterable[Sequence[str]]) -> Iterator[str]:
    yield "\ufeff" + _csv_line(headings)
    yield from (_csv_line(row, keeps_numbers=True) for row in rows)


def as_label_studio(documents: Iterable[Annotated]) -> Iterator[str]:
    return _array(map(label_studio.Project().task, documents), _streamed)


def as_label_studio_config(documents: Contents) -> Iterator[str]:
    project = label_studio.Project(documents.types)
    for annotated in documents:
        deque(project.regions(annotated), maxlen=0)
    yield project.config()


def _csv_line(cells: Iterable[object], *, keeps_numbers: bool = False) -> str:
    """Return a row of CSV. An apostrophe keeps a spreadsheet from running what starts like a formula."""
    texts = ("" if cell is None else str(cell).replace("\0", "\ufffd") for cell in cells)
    csv.writer(line := io.StringIO()).writerow(
        f"'{text}" if _FORMULA.match(text) and not (keeps_numbers and _NEGATIVE.fullmatch(text)) else text
        for text in texts
    )
    return line.getvalue()


def _streamed(value: object) -> Iterator[str]:
    """Yield the parts of `_json(value)`. An iterator in it is a list that need not fit in memory."""
    if isinstance(value, dict | list | Iterator):
        yield "{" if isinstance(value, dict) else "["
        for at, one in enumerate(value):
            yield ", " * bool(at) + (f"{_json(one)}: " if isinstance(value, dict) else "")
            if isinstance(value, Iterator):
                yield _json(one)
            else:
                yield from _streamed(value[one] if isinstance(value, dict) else one)
        yield "}" if isinstance(value, dict) else "]"
    else:
        yield _json(value)


def _array(
    items: Iterable[object], parts: Callable[[object], Iterable[str]] = lambda item: [_json(item)]
) -> Iterator[str]:
    opening = "["
    for item in items:
        yield f"{opening}\n"
        yield from parts(item)
        opening = ","
    yield "[]\n" if opening == "[" else "\n]\n"


def _json(value: object) -> str:
    return json.dumps(value, ensure_ascii=False).translate(_LINE_ENDS)
