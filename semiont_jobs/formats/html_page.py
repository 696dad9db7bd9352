"""One self-contained HTML page for a document and its annotations. It holds no script."""

import base64
import functools
import itertools
import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from semiont_jobs.errors import DeclinedError
from semiont_jobs.formats.annotated import Annotated, FileEntry, Marked
from semiont_jobs.formats.isolation import isolated_each
from semiont_jobs.formats.paged import source_of

MAX_PICTURES = 200
"""Later pages are shown as text."""
SECTION_ROWS = 40
"""The browser lays out only the sections in view, which is what lets a novel open quickly."""
HUES = (255, 150, 25, 310, 200, 55, 350, 120, 280, 175)
HIGHLIGHT_HUE = 95

_PARAGRAPH_END = re.compile(r"\n[^\S\n]*\n\s*|\n(?=#{1,6} )")
_HEADING = re.compile(r"#{1,6} [^\n]*\s*")
_HEADING_MARKS = re.compile(r"^#{1,6} +")
_UNSHOWABLE = re.compile("[\0\ud800-\udfff]")
_STYLES = {"highlighting": "glow", "commenting": "note", "assessing": "note", "tagging": "rule"}


@dataclass(eq=False)
class Kind:
    """A line of the legend."""

    number: int
    label: str
    style: str
    hue: int
    count: int


class Item(NamedTuple):
    number: int
    kind: Kind
    marked: Marked


class Segment(NamedTuple):
    """A stretch of text that the same annotations cover throughout."""

    text: str
    kinds: list[Kind]
    starting: list[Item]


@dataclass
class Row:
    """A paragraph or a page, and the notes beside it."""

    style: str
    segments: list[Segment] = field(default_factory=list)
    notes: list[Item] = field(default_factory=list)
    picture: dict[str, Any] | None = None


def page(annotated: Annotated) -> str:
    items = _items(annotated.spans)
    rows = [*_rows(annotated, items)]
    entities: defaultdict[Kind, defaultdict[str, list[Item]]] = defaultdict(lambda: defaultdict(list))
    for item in items:
        if item.marked.is_entity:
            entities[item.kind][
                " ".join(annotated.document.text[item.marked.start : item.marked.end].split())
            ].append(item)
    return _render(
        "page.html",
        annotated=annotated,
        title=annotated.name.rpartition("/")[2] if annotated.name.startswith("/") else annotated.name,
        kinds=sorted({item.kind for item in items}, key=lambda kind: kind.number),
        sections=[rows[at : at + SECTION_ROWS] for at in range(0, len(rows), SECTION_ROWS)],
        has_notes=any(row.notes for row in rows),
        entities={
            kind: sorted(entities[kind].items(), key=lambda pair: (-len(pair[1]), pair[0]))
            for kind in sorted(entities, key=lambda kind: kind.number)
        },
    )


def index_page(pages: Mapping[str, tuple[str, str, Counter[str]]], files: Sequence[FileEntry]) -> str:
    """The index of a folder, given each resource's page, name and counts, and the account of the files."""
    files = files or [FileEntry(name, "", "", resource_id) for resource_id, (_, name, _) in pages.items()]
    return _render("index.html", title="Annotated documents", pages=pages, files=files)


def _items(spans: Sequence[Marked]) -> list[Item]:
    keys = [(_STYLES.get(marked.motivation, "name"), marked.label) for marked in spans]
    counts, hues, styles = Counter(keys), itertools.cycle(HUES), ("name", "glow", "note", "rule")
    kinds = {
        key: Kind(number, key[1], key[0], HIGHLIGHT_HUE if key[0] == "glow" else next(hues), counts[key])
        for number, key in enumerate(
            sorted(counts, key=lambda key: (styles.index(key[0]), -counts[key], key[1]))
        )
    }
    return [
        Item(number, kinds[key], marked) for number, (key, marked) in enumerate(zip(keys, spans, strict=True))
    ]


def _rows(annotated: Annotated, items: list[Item]) -> Iterator[Row]:
    text, layout = annotated.document.text, annotated.document.layout
    start = 0
    if layout:
        pictures = _pictures(annotated)
        boxes, notes = defaultdict(list), defaultdict(list)
        for item in items:
            for number, box in enumerate(layout.boxes(item.marked.start, item.marked.end)):
                boxes[box.page].append((item, box, number == 0))
                if number == 0 and item.marked.remark:
                    notes[box.page].append(item)
        for number, (image, width, height, matrix) in enumerate(pictures, 1):
            end = layout.page_start(number + 1)
            end = len(text) if end is None else end
            picture = {
                "number": number,
                "image": base64.b64encode(image).decode(),
                "width": width,
                "height": height,
                "matrix": matrix,
                "boxes": boxes[number],
                "text": text[start:end],
            }
            yield Row("picture", notes=notes[number], picture=picture)
            start = end
    yield from _paragraphs(text, start, [item for item in items if item.marked.start >= start])


def _pictures(annotated: Annotated) -> Iterator[Any]:
    # From a page that stops the parser on, the document is shown as text.
    with suppress(DeclinedError):
        source = source_of(annotated.document.media_type)
        yield from isolated_each(f"{source}:shown", annotated.data(), MAX_PICTURES)


def _paragraphs(text: str, start: int, items: list[Item]) -> Iterator[Row]:
    starting, ending = defaultdict(list), defaultdict(list)
    for item in items:
        starting[item.marked.start].append(item)
        ending[item.marked.end].append(item.kind)
    breaks = {*(match.end() for match in _PARAGRAPH_END.finditer(text, start)), len(text)}
    covering, row, row_start = Counter[Kind](), Row(""), start
    for at, end in itertools.pairwise(sorted({start, *starting, *ending, *breaks})):
        covering = covering - Counter(ending[at]) + Counter(item.kind for item in starting[at])
        row.segments.append(
            Segment(text[at:end], sorted(covering, key=lambda kind: -kind.number), starting[at])
        )
        row.notes += [item for item in starting[at] if item.marked.remark]
        if end in breaks:
            row.segments[-1] = row.segments[-1]._replace(text=text[at:end].rstrip())
            row.style = _style(text[row_start:end])
            if row.style == "heading" and not row.segments[0].kinds:
                row.segments[0] = row.segments[0]._replace(text=_HEADING_MARKS.sub("", row.segments[0].text))
            yield row
            row, row_start = Row(""), end


def _style(paragraph: str) -> str:
    """Prose that was wrapped to a width flows again. Verse, lists and tables keep their lines."""
    if _HEADING.fullmatch(paragraph):
        return "heading"
    lines = paragraph.strip().splitlines()
    is_wrapped = all(40 <= len(line) <= 120 for line in lines[:-1])
    return (
        "prose" if is_wrapped and not any(line.startswith(("- ", "* ", "|")) for line in lines) else "lines"
    )


def _render(template: str, **values: object) -> str:
    return _UNSHOWABLE.sub("\ufffd", _environment().get_template(template).render(values))


@functools.cache
def _environment() -> Any:
    import jinja2

    loader = jinja2.PackageLoader("semiont_jobs.formats")
    return jinja2.Environment(
        loader=loader, autoescape=True, trim_blocks=True, lstrip_blocks=True, undefined=jinja2.StrictUndefined
    )
