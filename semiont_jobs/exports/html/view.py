"""A document laid out for `document.html`: its rows, the marks in them, and the notes beside them."""

import base64
import bisect
import itertools
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from semiont_jobs.errors import DeclinedError
from semiont_jobs.exports.html.blocks import Block, blocks, direction, paragraphs
from semiont_jobs.exports.html.colours import Palette
from semiont_jobs.exports.html.overlaps import badges, stripes
from semiont_jobs.knowledge.annotated import Annotated, CitedPassage, Marked
from semiont_jobs.readers.isolation import isolated_each
from semiont_jobs.readers.layout import Run
from semiont_jobs.readers.media_types import AS_TYPED
from semiont_jobs.readers.paged.reader import source_of

MAX_PICTURES = 200
"""The most pages that are shown as pictures. Later ones are shown as text."""
SECTION_BLOCKS = 40
"""The blocks in a section. A browser lays out only the sections in view, so a novel opens quickly."""
LANES = 8
"""The most lines under the text. More passages than this at one place share lines."""

_STYLES = {"highlighting": "glow", "commenting": "note", "assessing": "note", "tagging": "rule"}
_CITED = {"id": "", "motivation": "highlighting", "body": {"purpose": "tagging", "value": "Cited passage"}}
"""Stands for an annotation where another document's citation leads."""
_ORDER = ("name", "glow", "note", "rule")


@dataclass(eq=False)
class Kind:
    """A line of the legend."""

    number: int
    label: str
    style: str
    colour: int
    count: int


@dataclass(eq=False)
class Item:
    """An annotation on the page. The id of its first fragment is `m` and its number."""

    number: int
    kind: Kind
    marked: Marked
    quote: str
    note: int = 0
    """The number of its note, if it has one."""
    lane: int = 0
    """Which line under the text is its own, from 1."""
    fragments: int = 0
    """Its fragments so far. A mark is cut where it crosses another, and at the end of a block."""
    rows: int = 0
    cited: CitedPassage | None = None


class Token(NamedTuple):
    action: str
    """One of text, open, reopen and close."""
    value: str | Item | None = None


class Line(NamedTuple):
    """A block with its marks. Its marker and the text of its tokens are the document's, from its start."""

    block: Block
    marker: str
    tokens: list[Token]
    direction: str


class Picture(NamedTuple):
    """The picture of a page."""

    number: int
    href: str
    width: int
    height: int
    matrix: Sequence[float]
    """Maps the layout's coordinates to the picture's."""
    words: Sequence[Run] = ()
    """The words that can be selected on it."""


@dataclass
class Row:
    """A paragraph, a list or a page, and the notes beside it."""

    lines: list[Line] = field(default_factory=list)
    notes: list[Item] = field(default_factory=list)
    lanes: int = 0
    picture: dict[str, Any] | None = None


@dataclass
class Listed:
    """An entity in the document's list."""

    id: str
    name: str
    items: list[Item] = field(default_factory=list)

    @property
    def aliases(self) -> list[str]:
        spellings = Counter(item.quote for item in self.items)
        return [spelling for spelling, _ in spellings.most_common() if spelling != self.name]


@dataclass
class View:
    items: list[Item]
    kinds: list[Kind]
    sections: list[list[Row]]
    entities: dict[Kind, list[Listed]]


def view_of(annotated: Annotated, palette: Palette) -> View:
    view = view_of_range(annotated, palette, 0, len(annotated.document.text), _pictures(annotated))
    view.entities = _entities(annotated, view.items, view.kinds)
    return view


def view_of_range(
    annotated: Annotated, palette: Palette, start: int, end: int, pictures: Iterable[Picture]
) -> View:
    """Lay out the rows of a range, which starts on the first picture. The items are the whole document's."""
    items = _items(annotated, palette)
    kinds = sorted({item.kind for item in items}, key=lambda kind: kind.number)
    shown = [item for item in items if item.marked.start < end and item.marked.end > start]
    sections: list[list[Row]] = []
    filled = SECTION_BLOCKS
    for row in _rows(annotated, shown, start, end, pictures):
        if filled >= SECTION_BLOCKS:
            sections.append([])
            filled = 0
        sections[-1].append(row)
        filled += len(row.lines) or 1
    return View(items, kinds, sections, {})


def _items(annotated: Annotated, palette: Palette) -> list[Item]:
    # The cited passages come first, so that other pages know their numbers.
    spans = [*(Marked(*span, _CITED) for span in annotated.cited_spans), *annotated.spans]
    text = annotated.document.text
    keys = [(_STYLES.get(marked.motivation, "name"), marked.label) for marked in spans]
    counts = Counter(keys)
    ordered = sorted(counts, key=lambda key: (_ORDER.index(key[0]), -counts[key], key[1]))
    kinds = {
        key: Kind(number, key[1], key[0], palette.colour(key[1]), counts[key])
        for number, key in enumerate(ordered)
    }
    items = [
        Item(number, kinds[key], marked, " ".join(text[marked.start : marked.end].split()))
        for number, (key, marked) in enumerate(zip(keys, spans, strict=True))
    ]
    notes, busy_until = itertools.count(1), [0] * LANES
    for item in sorted(items, key=lambda item: (item.marked.start, *_outer_first(item))):
        if item.kind.style in ("note", "rule"):
            lane = min(range(LANES), key=lambda lane: max(busy_until[lane], item.marked.start))
            item.lane, busy_until[lane] = lane + 1, max(busy_until[lane], item.marked.end)
        if item.lane or item.marked.remark:
            item.note = next(notes)
            item.cited = annotated.citations.get(item.marked.id) if annotated.citations else None
    return items


def _outer_first(item: Item) -> tuple[int, int]:
    return -item.marked.end, -item.kind.number


def _entities(annotated: Annotated, items: Sequence[Item], kinds: Sequence[Kind]) -> dict[Kind, list[Listed]]:
    found: defaultdict[Kind, dict[str, Listed]] = defaultdict(dict)
    for item in items:
        if item.marked.is_entity:
            # A mention that the project's entities do not count, such as an earlier job's, goes by its words.
            alone = f"{item.kind.label} {item.quote}", item.quote
            place = item.marked.start, item.marked.end, item.kind.label
            key, name = annotated.entities.get(place, alone)[:2]
            found[item.kind].setdefault(key, Listed(key, name)).items.append(item)
    return {
        kind: sorted(found[kind].values(), key=lambda one: (-len(one.items), one.name))
        for kind in kinds
        if kind in found
    }


def _rows(
    annotated: Annotated, items: list[Item], start: int, stop: int, pictures: Iterable[Picture]
) -> Iterator[Row]:
    text, layout = annotated.document.text[:stop], annotated.document.layout
    if layout:
        boxes = defaultdict(list)
        for item in sorted(items, key=lambda item: (not item.lane, item.note)):
            for number, box in enumerate(layout.boxes(item.marked.start, item.marked.end)):
                boxes[box.page].append((item, box, number == 0))
        for shown in pictures:
            number = shown.number
            end = layout.page_start(number + 1)
            end = len(text) if end is None else end
            for item, fragments in Counter(item for item, _, _ in boxes[number]).items():
                item.fragments += fragments
                item.rows += 1
            own = boxes[number]
            firsts = sorted((one for one in own if one[2] and one[0].note), key=lambda one: one[0].note)
            notes, places = [item for item, _, _ in firsts], [box for _, box, _ in firsts]
            picture = shown._asdict() | {
                "boxes": [*zip(own, stripes([(item.lane, box) for item, box, _ in own]), strict=True)],
                "badges": [*zip(notes, badges(places, shown.matrix, shown.width), strict=True)],
                "start": start,
                "text": text[start:end],
            }
            yield Row(notes=notes, picture=picture)
            start = end
    found = (paragraphs if annotated.document.media_type in AS_TYPED else blocks)(text, start)
    yield from _text_rows(text, [*found], [item for item in items if item.marked.end > start])


def _pictures(annotated: Annotated) -> Iterator[Picture]:
    if annotated.data is None:
        return
    # From a page that stops the parser on, the document is shown as text.
    with suppress(DeclinedError):
        source = source_of(annotated.document.media_type)
        drawn = isolated_each(f"{source}:shown", annotated.data(), MAX_PICTURES)
        for number, (image, *frame) in enumerate(drawn, 1):
            yield Picture(number, f"data:image/webp;base64,{base64.b64encode(image).decode()}", *frame)


def _text_rows(text: str, found: Sequence[Block], items: list[Item]) -> Iterator[Row]:
    ends, touching = [block.end for block in found], defaultdict(list)
    for item in items if found else ():
        at = min(bisect.bisect_right(ends, item.marked.start), len(found) - 1)
        touching[at].append(item)
        while (at := at + 1) < len(found) and found[at].body < item.marked.end:
            touching[at].append(item)
    row = Row()
    for at, block in enumerate(found):
        own = touching[at]
        if any(block.start < item.marked.end <= block.body for item in own):
            block = block._replace(body=block.start)  # The marker is marked, so it shows.
        # A list breaks after an item with notes, so that the next item's stand beside it.
        is_item = block.style in ("bulleted", "numbered")
        notes = sorted((item for item in own if item.note and not item.fragments), key=lambda item: item.note)
        if row.lines and (
            not (is_item and row.lines[0].block.style == block.style)
            or (notes or row.notes)
            or len(row.lines) >= SECTION_BLOCKS
        ):
            yield row
            row = Row()
        row.notes += notes
        row.lanes = max([row.lanes, *(item.lane for item in own)])
        tokens, way = [*_tokens(text, block, own)], direction(text[block.body : block.end])
        row.lines.append(Line(block, text[block.start : block.body], tokens, way))
    if row.lines:
        yield row


def _tokens(text: str, block: Block, items: Sequence[Item]) -> Iterator[Token]:
    """Yield text and marks, the longer outside. One that outlasts a mark around it is closed and reopened."""

    def within(offset: int) -> int:
        return min(max(offset, block.body), block.end)

    starting = defaultdict(list)
    for item in items:
        item.rows += 1
        if within(item.marked.start) < within(item.marked.end):
            starting[within(item.marked.start)].append(item)
        elif not item.fragments:  # It is on white space between blocks, and links still need its place.
            yield from (Token("open", item), Token("close"))
            item.fragments += 1
    places = sorted({block.body, block.end, *starting, *(within(item.marked.end) for item in items)})
    stack: list[Item] = []
    for at, end in itertools.pairwise(places):
        cut: list[Item] = []
        while any(item.marked.end <= at for item in stack):
            cut.append(stack.pop())
            yield Token("close")
        for item in sorted([*(one for one in cut if one.marked.end > at), *starting[at]], key=_outer_first):
            yield Token("reopen" if item.fragments else "open", item)
            item.fragments += 1
            stack.append(item)
        yield Token("text", text[at:end])
    yield from [Token("close")] * len(stack)
