"""One task per job type. Each takes the job, as a model or as camelCase JSON."""

from semiont_jobs.errors import RETRYABLE, JobError
from semiont_jobs.processors.fields import process_fields
from semiont_jobs.processors.generation import process_generation
from semiont_jobs.processors.ingest import process_document
from semiont_jobs.processors.passages import process_assessments, process_comments, process_highlights
from semiont_jobs.processors.references import process_references
from semiont_jobs.processors.tags import process_tags
from semiont_jobs.processors.training import process_training
from semiont_jobs.transport.app import app as app
from semiont_jobs.transport.configuration import PURGE_TASK
from semiont_jobs.transport.task import JobTask
from semiont_jobs.wire import JsonObject
from semiont_jobs.worker.purging import purge_expired


@app.task(base=JobTask, bind=True, name="semiont_jobs.reference-annotation", autoretry_for=RETRYABLE)
def reference_annotation(self: JobTask, job: JsonObject) -> JsonObject:
    return self.attempt(job, process_references)


@app.task(base=JobTask, bind=True, name="semiont_jobs.highlight-annotation", autoretry_for=RETRYABLE)
def highlight_annotation(self: JobTask, job: JsonObject) -> JsonObject:
    return self.attempt(job, process_highlights)


@app.task(base=JobTask, bind=True, name="semiont_jobs.comment-annotation", autoretry_for=RETRYABLE)
def comment_annotation(self: JobTask, job: JsonObject) -> JsonObject:
    return self.attempt(job, process_comments)


@app.task(base=JobTask, bind=True, name="semiont_jobs.assessment-annotation", autoretry_for=RETRYABLE)
def assessment_annotation(self: JobTask, job: JsonObject) -> JsonObject:
    return self.attempt(job, process_assessments)


@app.task(base=JobTask, bind=True, name="semiont_jobs.tag-annotation", autoretry_for=RETRYABLE)
def tag_annotation(self: JobTask, job: JsonObject) -> JsonObject:
    return self.attempt(job, process_tags)


@app.task(base=JobTask, bind=True, name="semiont_jobs.field-annotation", autoretry_for=RETRYABLE)
def field_annotation(self: JobTask, job: JsonObject) -> JsonObject:
    return self.attempt(job, process_fields)


@app.task(base=JobTask, bind=True, name="semiont_jobs.generation", autoretry_for=RETRYABLE)
def generation(self: JobTask, job: JsonObject) -> JsonObject:
    return self.attempt(job, process_generation)


@app.task(base=JobTask, bind=True, name="semiont_jobs.parse-document", autoretry_for=RETRYABLE)
def parse_document(self: JobTask, job: JsonObject) -> JsonObject:
    return self.attempt(job, process_document)


@app.task(base=JobTask, bind=True, name="semiont_jobs.train-model", autoretry_for=RETRYABLE)
def train_model(self: JobTask, job: JsonObject) -> JsonObject:
    return self.attempt(job, process_training)


@app.task(name=PURGE_TASK, ignore_result=True, throws=(JobError,))
def purge_expired_projects() -> int:
    """Purge the projects that have expired, and return how many. `celery beat` runs this."""
    return len(purge_expired(app.runtime))
