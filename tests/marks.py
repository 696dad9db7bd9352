"""Complete jobs in a library, with no worker."""

import itertools
import re

from semiont_jobs.fields.marks import Valuer, body_of
from semiont_jobs.jobs.types.fields import FieldParams
from semiont_jobs.knowledge.annotations import annotate_span, software_agent, textual_body

_numbers = itertools.count()


def finish(library, resource_id, **quotes):
    """A job that looked for these types, and marked every occurrence of their quotes."""
    job_id, document = f"job-{next(_numbers)}", library.content(resource_id)
    annotations = [
        annotate_span(
            document,
            *match.span(),
            resource_id=resource_id,
            motivation="linking",
            body=[textual_body(label, "tagging", "en")],
            creator=None,
            generator=software_agent("ollama", "scripted"),
        )
        for label, own in quotes.items()
        for quote in own
        for match in re.finditer(re.escape(quote), document.text)
    ]
    library.commit(resource_id, annotations, job_id=job_id)
    event = {"id": job_id, "jobId": job_id, "name": "job:complete", "jobType": "reference-annotation"}
    library.record_events([event | {"resourceId": resource_id, "result": {}, "completedUnits": [*quotes]}])
    return job_id


def shown(library, resource_id):
    text = library.content(resource_id).text
    marks = library.reviews.apply(resource_id).marks
    return [(text[one.start : one.end], one.label, one.review_state) for one in marks]


def finish_fields(library, resource_id, fields, found, if_empty=None):
    """A job that was asked for these fields, and found these quotes, each with the value that was said."""
    job_id, document = f"job-{next(_numbers)}", library.content(resource_id)
    params, text = FieldParams(resource_id=resource_id, fields=fields), document.text
    valuer, made = Valuer(text, "en"), {"creator": None, "generator": software_agent("ollama", "scripted")}
    made |= {"resource_id": resource_id, "motivation": "describing"}
    annotations = [
        annotate_span(document, mark.start, mark.end, body=body_of(mark), **made)
        for field in params.fields
        for quote, said in found.get(field.name, ())
        for mark in valuer.marks(field, text.index(quote), text.index(quote) + len(quote), said)
    ]
    library.commit(resource_id, annotations, job_id=job_id)
    event = {"id": job_id, "jobId": job_id, "name": "job:complete", "jobType": "field-annotation"}
    event |= {"resourceId": resource_id, "completedUnits": [*fields], "fields": params.columns()}
    empty = dict.fromkeys(fields, "not-stated") | (if_empty or {})
    library.record_events([event | {"result": {"ifEmpty": empty}}])
