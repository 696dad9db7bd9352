"""Documents whose mentions are written in brackets, and finished jobs that have found them."""

import re
from itertools import zip_longest
from uuid import uuid4

from semiont_jobs.knowledge.annotations import annotate_span, software_agent, textual_body
from semiont_jobs.readers.document import Document


def unbracket(marked, kind="Person"):
    """The text and spans of "Mr. [Holmes] of [London|Location]"."""
    text, spans = "", []
    for at, part in enumerate(re.split(r"[\[\]]", marked)):
        words, _, own = part.partition("|")
        if at % 2:
            spans.append((len(text), len(text) + len(words), own or kind))
        text += words
    return text, spans


def annotated(library, name, marked, *, project="default", types=None, confidences=()):
    """Add the document, with a complete job that looked for these types. Returns its id."""
    text, spans = unbracket(marked)
    resource_id, job_id = library.add(text, name=name, project=project), f"job-{uuid4().hex}"
    fixed = {"motivation": "linking", "creator": None, "generator": software_agent("test", "model")}
    document = Document(text, "text/plain")
    annotations = [
        annotate_span(
            document,
            start,
            end,
            resource_id=resource_id,
            body=[textual_body(kind, "tagging", "en")],
            confidence=confidence,
            **fixed,
        )
        for (start, end, kind), confidence in zip_longest(spans, confidences)
    ]
    library.commit(resource_id, annotations, job_id=job_id)
    end = {"id": job_id, "jobId": job_id, "name": "job:complete", "jobType": "reference-annotation"}
    end |= {"model": "local:test"} if confidences else {}
    units = types or sorted({span[2] for span in spans})
    library.record_events([end | {"resourceId": resource_id, "completedUnits": units, "result": {}}])
    return resource_id
