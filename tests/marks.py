"""Complete jobs in a library, with no worker."""

import itertools
import re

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
