"""Stored annotations, which have Semiont's shape, made to conform to the W3C Web Annotation Data Model.

Ids and sources become IRIs, and a PDF's rectangles count from the top left, as RFC 3778 has them.
"""

import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any
from urllib.parse import quote

from semiont_jobs.formats.annotated import Annotated
from semiont_jobs.formats.isolation import isolated
from semiont_jobs.formats.media_types import PDF
from semiont_jobs.wire import JsonObject

_IRI = re.compile(r"""[A-Za-z][A-Za-z0-9+.-]*:[^\s<>"{}|\\^`]+""")
_VIEWRECT = re.compile(r"page=(\d+)&viewrect=((?:-?[\d.]+,){3}-?[\d.]+)")

Frames = Mapping[int, Sequence[float]]


def conforming(annotated: Annotated) -> Iterator[JsonObject]:
    frames = _frames(annotated)
    for marked in annotated.marks:
        annotation = {**marked.annotation, "id": _iri("annotation", marked.annotation["id"])}
        for name in annotation.keys() & {"target", "body"}:
            annotation[name] = _each(annotation[name], lambda one: _resource(one, frames))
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
    return {**agent, "@id": _iri("agent", agent["@id"])} if "@id" in agent else agent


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
    """Read from the PDF itself, since a stored text has no page sizes."""
    layout = annotated.document.layout
    if annotated.document.media_type != PDF or layout is None or not (annotated.spans and annotated.data):
        return {}
    pages = {box.page for one in annotated.spans for box in layout.boxes(one.start, one.end)}
    frames: Frames = isolated("semiont_jobs.formats.pdf.frames:frames", annotated.data(), sorted(pages))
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
    """From the top left of the page as a viewer shows it: cropped and turned."""
    (x, y, width, height), (left, bottom, right, top, rotation) = rectangle, frame
    margins = [x - left, top - y - height, right - x - width, y - bottom]
    turns = int(rotation) // 90
    return margins[-turns], margins[1 - turns], *((height, width) if turns % 2 else (width, height))
