"""W3C Web Annotations, in the shape and with the ids that Semiont gives them."""

import base64
import hashlib
import json
import math
import re
from datetime import UTC, datetime
from typing import Any
from urllib.parse import quote, unquote

from semiont_jobs.readers.document import Document
from semiont_jobs.readers.layout import Box
from semiont_jobs.readers.media_types import PICTURES
from semiont_jobs.wire import JsonObject

_ID_CHARACTERS = 21
_CONTEXT = 64
_CONTEXT_TO_FINISH_A_WORD = 32
# Unicode's White_Space, which is `\s` without U+001C to U+001F, and Semiont's punctuation.
_WORD_END = re.compile(r"""[^\S\x1c-\x1f]|[.,;:!?'"()\[\]{}<>/\\]""")


def user_id_of(name: str) -> str:
    return f"did:semiont:users:{quote(name, safe='', errors='replace')}"


def agent_of(user_id: str) -> JsonObject:
    """Return the person or program that a DID, an e-mail address or a bare name stands for."""
    user_id = user_id or "unknown"
    match [unquote(part) for part in user_id.split(":")]:
        case [*_, "agents", provider, model]:
            name = f"{provider} {model}"
            return {"@type": "Software", "@id": user_id, "name": name, "provider": provider, "model": model}
        case parts:
            return {"@type": "Person", "@id": user_id, "name": parts[-1]}


def software_agent(provider: str, model: str) -> JsonObject:
    return agent_of(f"did:semiont:agents:{quote(provider, safe='')}:{quote(model, safe='')}")


def textual_body(value: str, purpose: str, language: str | None) -> JsonObject:
    """Return a body of plain text. Its language is part of the annotation's id; `None` leaves it out."""
    body = {"type": "TextualBody", "value": value, "purpose": purpose, "format": "text/plain"}
    return {**body, "language": language} if language else body


def attribute_body(name: str, value: str, start: int | None = None, end: int | None = None) -> JsonObject:
    span = {} if start is None else {"start": start, "end": end}
    return {**textual_body(value, "describing", None), "attribute": name, **span}


def link_body(resource_id: str) -> JsonObject:
    return {"type": "SpecificResource", "source": resource_id, "purpose": "linking"}


def passage_body(resource_id: str, document: Document, start: int, end: int) -> JsonObject:
    """Return a link to a passage. It has no words, which would outlast the withholding of their resource."""
    selectors: list[JsonObject] = [{"type": "TextPositionSelector", "start": start, "end": end}]
    if place := document.place_at(start):
        selectors.append(_place_selector(*place))
    return link_body(resource_id) | {"selector": selectors}


class SpanAnnotation(dict[str, Any]):
    """An annotation that remembers its span, which the selectors of a PDF's do not state."""

    span: tuple[int, int]


def span_of(annotation: JsonObject) -> tuple[int, int]:
    """Return an annotation's span. With no position, as for a whole resource, it is empty and sorts first."""
    if isinstance(annotation, SpanAnnotation):
        return annotation.span
    found = selector_of(annotation, "TextPositionSelector")
    return (found["start"], found["end"]) if found else (0, 0)


def selector_of(annotation: JsonObject, kind: str) -> JsonObject | None:
    target = annotation.get("target")
    selectors = target.get("selector", []) if isinstance(target, dict) else []
    listed = selectors if isinstance(selectors, list) else [selectors]
    return next((one for one in listed if one.get("type") == kind), None)


def annotate_span(
    document: Document,
    start: int,
    end: int,
    *,
    resource_id: str,
    motivation: str,
    body: JsonObject | list[JsonObject] | None,
    creator: JsonObject | None,
    generator: JsonObject,
    with_context: bool = True,
    confidence: float | None = None,
) -> JsonObject:
    """Return the annotation of `document.text[start:end]`."""
    text = document.text
    if not 0 <= start < end <= len(text):
        raise ValueError(f"[{start}, {end}) is not a span of a text of {len(text)} characters")
    exact = text[start:end]
    quoted = (
        _quote_selector(text, start, end) if with_context else {"type": "TextQuoteSelector", "exact": exact}
    )
    places: list[JsonObject] = [{"type": "TextPositionSelector", "start": start, "end": end}]
    if document.layout:
        places = [_fragment_selector(box, document.media_type) for box in document.layout.boxes(start, end)]
    elif place := document.place_at(start):
        places.append(_place_selector(*place))
    annotation = SpanAnnotation(
        annotate_resource(resource_id, motivation, body, creator, generator),
        id=_annotation_id(resource_id, motivation, f"{start}:{end}:{exact}", body),
        target={"type": "SpecificResource", "source": resource_id, "selector": [*places, quoted]},
    )
    annotation.span = start, end
    if confidence is not None:
        annotation["confidence"] = confidence
    return annotation


def annotate_resource(
    resource_id: str,
    motivation: str,
    body: JsonObject | list[JsonObject] | None,
    creator: JsonObject | None,
    generator: JsonObject,
) -> JsonObject:
    """Annotate a whole resource. Semiont fills in a missing `creator` and `wasAttributedTo`."""
    annotation: JsonObject = {
        "@context": "http://www.w3.org/ns/anno.jsonld",
        "type": "Annotation",
        "id": _annotation_id(resource_id, motivation, "", body),
        "motivation": motivation,
        "created": datetime.now(UTC).isoformat(timespec="milliseconds").replace("+00:00", "Z"),
        "generator": generator,
    }
    if creator is not None:
        annotation["creator"] = creator
        is_generator = creator.get("@id") == generator.get("@id")
        annotation["wasAttributedTo"] = [generator] if is_generator else [creator, generator]
    annotation["target"] = {"source": resource_id}
    if body is not None:
        annotation["body"] = body
    return annotation


def _annotation_id(
    resource_id: str, motivation: str, anchor: str, body: JsonObject | list[JsonObject] | None
) -> str:
    identity: JsonObject = {"resourceId": resource_id, "motivation": motivation, "anchor": anchor}
    if body is not None:
        identity["body"] = body
    canonical = json.dumps(identity, sort_keys=True, separators=(",", ":"), ensure_ascii=False)
    # A model's JSON can hold half of a surrogate pair, which strict UTF-8 refuses.
    digest = hashlib.sha256(canonical.encode(errors="surrogatepass")).digest()
    return base64.urlsafe_b64encode(digest).decode()[:_ID_CHARACTERS]


def _place_selector(kind: str, label: int | str) -> JsonObject:
    return {"type": "FragmentSelector", "value": f"{kind}={quote(str(label), safe='')}"}


def _fragment_selector(box: Box, media_type: str) -> JsonObject:
    if media_type in PICTURES:
        x, y = max(0, math.floor(box.x)), max(0, math.floor(box.y))
        width, height = math.ceil(box.x + box.width) - x, math.ceil(box.y + box.height) - y
        page = f"page={box.page}&" if media_type == "image/tiff" else ""
        return {
            "type": "FragmentSelector",
            "conformsTo": "http://www.w3.org/TR/media-frags/",
            "value": f"{page}xywh={x},{y},{width},{height}",
        }
    numbers = ",".join(f"{number:.2f}".rstrip("0").rstrip(".") for number in box[1:])
    return {
        "type": "FragmentSelector",
        "conformsTo": "http://tools.ietf.org/rfc/rfc3778",
        "value": f"page={box.page}&viewrect={numbers}",
    }


def _quote_selector(text: str, start: int, end: int) -> JsonObject:
    reach = _CONTEXT + _CONTEXT_TO_FINISH_A_WORD
    before = text[max(0, start - reach) : start]
    parts = {
        "exact": text[start:end],
        "prefix": _context(before[::-1])[::-1],
        "suffix": _context(text[end : end + reach]),
    }
    return {"type": "TextQuoteSelector", **{name: part for name, part in parts.items() if part}}


def _context(outwards: str) -> str:
    word_end = _WORD_END.search(outwards, _CONTEXT)
    return outwards[: word_end.start()] if word_end else outwards
