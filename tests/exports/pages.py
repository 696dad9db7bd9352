"""Documents with marks at chosen places, for the pages to show."""

import hashlib
import re

from semiont_jobs.knowledge.annotated import Annotated, EntityName, Marked
from semiont_jobs.readers.document import Document

MOTIVATIONS = {"Comment": "commenting", "Assessment": "assessing", "Highlight": "highlighting"}


def passage(start, end, label, note="A note."):
    motivation = MOTIVATIONS.get(label, "tagging")
    bodies = {"tagging": [{"purpose": "tagging", "value": label}], "highlighting": []}
    body = bodies.get(motivation, [{"purpose": motivation, "value": note}])
    return Marked(start, end, {"motivation": motivation, "body": body})


def names(text, pattern, label="Person", **more):
    annotation = {"motivation": "linking", "body": [{"purpose": "tagging", "value": label}], **more}
    return [Marked(*match.span(), annotation) for match in re.finditer(pattern, text)]


def document(text, marks=(), name="a.txt", jobs=(), entity=None, media_type="text/markdown"):
    """`entity` gives the name of a mention's entity, from its words."""
    entities = {
        (one.start, one.end, one.label): EntityName(f"{one.label} {named}", named)
        for one in marks
        if entity and (named := entity(text[one.start : one.end]))
    }
    resource_id = f"res-{hashlib.sha256(f'{name} {text}'.encode()).hexdigest()[:32]}"
    marks = sorted(marks, key=lambda one: one[:2])
    return Annotated(resource_id, name, Document(text, media_type), marks, jobs, bytes, entities=entities)
