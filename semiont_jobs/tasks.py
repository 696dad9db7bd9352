"""One task per job type. Each takes the job, as a model or as camelCase JSON."""

from semiont_jobs.celery import app as app
from semiont_jobs.jobs.failures import RETRYABLE
from semiont_jobs.processors.references import process_references
from semiont_jobs.wire import JsonObject
from semiont_jobs.worker.task import JobTask


@app.task(base=JobTask, bind=True, name="semiont_jobs.reference-annotation", autoretry_for=RETRYABLE)
def reference_annotation(self: JobTask, job: JsonObject) -> JsonObject:
    return self.attempt(job, process_references)
