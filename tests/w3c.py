"""The MUST rules of the W3C Web Annotation Data Model, by its section numbers."""

import re
from datetime import datetime

MOTIVATIONS = (
    "assessing bookmarking classifying commenting describing editing highlighting identifying linking "
    "moderating questioning replying tagging"
)


def listed(value):
    return value if isinstance(value, list) else [value]


def check_iri(value):
    """JSON-LD resolves a relative one against the document's address."""
    assert re.fullmatch(r"[^\s<>\"{}|\\^`]+", value)


def check_annotation(annotation, id_key="@id"):
    assert annotation["@context"] == "http://www.w3.org/ns/anno.jsonld"  # 3.1
    check_iri(annotation["id"])
    assert "Annotation" in listed(annotation["type"])
    assert annotation["created"].endswith("Z")  # 3.3.1
    datetime.fromisoformat(annotation["created"])
    assert annotation["motivation"] in MOTIVATIONS.split()  # 3.3.5
    assert "bodyValue" not in annotation  # 3.2.5
    for agent in filter(None, [annotation.get("creator"), annotation["generator"]]):  # 3.3.2
        check_iri(agent[id_key])
    for body in listed(annotation.get("body", [])):
        assert body["purpose"] in MOTIVATIONS.split()
        if body["type"] == "TextualBody":  # 3.2.4
            assert isinstance(body["value"], str)
        else:
            check_iri(body["source"])  # 4
    for target in listed(annotation["target"]):
        check_target(target)


def check_target(target):
    check_iri(target["source"])
    for selector in target.get("selector", []):
        match selector:
            case {"type": "TextPositionSelector", "start": int(start), "end": int(end)}:  # 4.2.5
                assert 0 <= start < end
            case {"type": "TextQuoteSelector", "exact": str(), **context}:  # 4.2.4
                assert all(isinstance(part, str) for part in context.values())
            case {"type": "FragmentSelector", "value": str(value), "conformsTo": str()}:  # 4.2.1
                assert re.fullmatch(
                    r"page=\d+&viewrect=(-?[\d.]+,){3}[\d.]+|(page=\d+&)?xywh=(\d+,){3}\d+", value
                )
            case _:
                raise AssertionError(selector)
