"""Stored annotations, which have Semiont's shape, made to conform to the W3C Web Annotation Data Model.

Ids and sources become IRIs, and a PDF's rectangles count from the top left, as RFC 3778 has them. A reader
may pick any one of a target's selectors, so they all describe the same words.
"""

import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any
from urllib.parse import quote

from semiont_jobs.exports.html.names import model_name
from semiont_jobs.exports.logins import without_logins
from semiont_jobs.knowledge.annotated import Annotated, CitedPassage, Marked
from semiont_jobs.knowledge.annotations import software_agent
from semiont_jobs.readers.document import Document
from semiont_jobs.readers.isolation import isolated
from semiont_jobs.readers.media_types import PDF
from semiont_jobs.wire import JsonObject

_IRI = re.compile(r"""[A-Za-z][A-Za-z0-9+.-]*:[^\s<>"{}|\\^`]+""")
_VIEWRECT = re.compile(r"page=(\d+)&viewrect=((?:-?[\d.]+,){3}-?[\d.]+)")
_CONTEXT = 64

Frames = Mapping[int, Sequence[float]]


def conforming(annotated: Annotated) -> Iterator[JsonObject]:
    frames = _frames(annotated)
    for marked in annotated.marks:
        annotation = {**without_logins(marked.annotation), "id": _iri("annotation", marked.id)}
        if (cited := annotated.citations.get(marked.id)) and "selector" in annotation["body"]:
            annotation["body"] = _with_words(annotation["body"], cited)
        for name in annotation.keys() & {"target", "body"}:
            annotation[name] = _each(annotation[name], lambda one: _resource(one, frames))
        if isinstance(target := annotation.get("target"), dict) and isinstance(target.get("selector"), list):
            targets = [target | {"selector": one} for one in _by_line(target, marked, annotated.document)]
            annotation["target"] = targets if len(targets) > 1 else targets[0]
        for name in annotation.keys() & {"creator", "generator", "wasAttributedTo"}:
            annotation[name] = _each(annotation[name], _agent)
        yield annotation


def _each(value: Any, convert: Callable[[Any], object]) -> object:
    return [*map(convert, value)] if isinstance(value, list) else convert(value)


def _iri(kind: str, name: str) -> str:
    return (
        name if _IRI.fullmatch(name) else f"urn:semiont-jobs:{kind}:{quote(name, safe='@', errors='replace')}"
    )


def _agent(agent: JsonObject) -> JsonObject:
    if (short := model_name(model := f":{agent.get('model')}")) != model:
        agent = software_agent(agent.get("provider", ""), short[1:])
    plain = {{"@id": "id", "@type": "type"}.get(name, name): value for name, value in agent.items()}
    return plain | {"id": _iri("agent", plain["id"])} if "id" in plain else plain


def _with_words(body: JsonObject, cited: CitedPassage) -> JsonObject:
    """Add the cited words to a citation's body. Without them, a page would be wider than the passage."""
    selectors = body["selector"] if isinstance(body["selector"], list) else [body["selector"]]
    positions = [one for one in selectors if one.get("type") != "FragmentSelector"]
    if not cited.words:
        return body | {"selector": positions}
    parts = {"exact": cited.words, "prefix": cited.before[-_CONTEXT:], "suffix": cited.after[:_CONTEXT]}
    quoted = {"type": "TextQuoteSelector"} | {name: part for name, part in parts.items() if part}
    places = [_narrowed(one, quoted) for one in selectors if one not in positions]
    return body | {"selector": [*positions, *places, quoted]}


def _by_line(target: JsonObject, marked: Marked, document: Document) -> list[list[JsonObject]]:
    """Return the selectors of each target. A span with several rectangles has a target for each."""
    places = [one for one in target["selector"] if one.get("type") == "FragmentSelector"]
    others = [one for one in target["selector"] if one not in places]
    if len(places) < 2:
        quoted = next((one for one in others if one.get("type") == "TextQuoteSelector"), None)
        return [[_narrowed(one, quoted) if one in places else one for one in target["selector"]]]
    lines = document.layout.lines(marked.start, marked.end) if document.layout else []
    if len(lines) != len(places):
        return [[one] for one in places] + [others] * bool(others)
    spans = [(max(marked.start, line[0].start), min(marked.end, line[-1].end)) for line in lines]
    quotes = [_quote(document.text, *span) for span in spans]
    return [[_narrowed(place, quoted), quoted] for place, quoted in zip(places, quotes, strict=True)]


def _narrowed(place: JsonObject, quoted: JsonObject | None) -> JsonObject:
    """Refine a place by its quote, where it is a whole page, slide or sheet."""
    if not quoted or re.search(r"(^|&)(viewrect|xywh)=", place.get("value", "")):
        return place
    # Its context may lie outside the place.
    return place | {"refinedBy": {"type": quoted["type"], "exact": quoted["exact"]}}


def _quote(text: str, start: int, end: int) -> JsonObject:
    context = {"prefix": text[max(0, start - _CONTEXT) : start], "suffix": text[end : end + _CONTEXT]}
    quoted = {"type": "TextQuoteSelector", "exact": text[start:end]}
    return quoted | {name: part for name, part in context.items() if part}


def _resource(resource: JsonObject | str, frames: Frames) -> JsonObject | str:
    if isinstance(resource, str):
        return _iri("resource", resource)
    if "source" not in resource:
        return resource
    converted = {"type": "SpecificResource", **resource, "source": _iri("resource", resource["source"])}
    if "selector" in resource:
        converted["selector"] = _each(resource["selector"], lambda one: _selector(one, frames))
    return converted


def _frames(annotated: Annotated) -> Frames:
    """Read the pages' frames from the PDF itself, since a stored text has no page sizes."""
    layout = annotated.document.layout
    if annotated.document.media_type != PDF or layout is None or not (annotated.spans and annotated.data):
        return {}
    pages = {box.page for one in annotated.spans for box in layout.boxes(one.start, one.end)}
    frames: Frames = isolated("semiont_jobs.readers.paged.pdf.pages:frames", annotated.data(), sorted(pages))
    return frames


def _selector(selector: JsonObject, frames: Frames) -> JsonObject:
    if not (match := _VIEWRECT.fullmatch(selector.get("value", ""))):
        return selector
    value = f"page={match[1]}"
    if frame := frames.get(int(match[1])):
        rectangle = _as_shown([*map(float, match[2].split(","))], frame)
        value += "&viewrect=" + ",".join(f"{number:z.2f}".rstrip("0").rstrip(".") for number in rectangle)
    return {**selector, "value": value}


def _as_shown(rectangle: Sequence[float], frame: Sequence[float]) -> tuple[float, ...]:
    """Measure a rectangle from the top left of the page as a viewer shows it: cropped and turned."""
    (x, y, width, height), (left, bottom, right, top, rotation) = rectangle, frame
    margins = [x - left, top - y - height, right - x - width, y - bottom]
    turns = int(rotation) // 90
    return margins[-turns], margins[1 - turns], *((height, width) if turns % 2 else (width, height))
