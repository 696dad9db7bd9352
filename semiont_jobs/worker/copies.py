"""Copies of one text in one run are paid for once: one job asks, and the others take its marks."""

from collections.abc import Iterator
from datetime import timedelta

from semiont_jobs.checkpoint import Checkpoint
from semiont_jobs.errors import JobError, WaitError
from semiont_jobs.jobs.operations import rescue_if_abandoned
from semiont_jobs.jobs.recording import queue_of
from semiont_jobs.jobs.states import CompleteJob, Job, PendingJob, RunningJob, identity_of
from semiont_jobs.jobs.stores.answers import Payer
from semiont_jobs.jobs.stores.contract import read_jobs
from semiont_jobs.jobs.types.annotation import AnnotationParams
from semiont_jobs.jobs.types.common import params_class
from semiont_jobs.knowledge.annotations import annotate_span
from semiont_jobs.readers.document import Document
from semiont_jobs.wire import JsonObject
from semiont_jobs.worker.runtime import Runtime

ONE_RUN = timedelta(minutes=10)
"""How long before a job the first of its run may have been asked for, if that has ended since."""
COMMITTED_AT_ONCE = 1000


def wait_for_copy(runtime: Runtime, job: PendingJob) -> WaitError | None:
    """Return the job's wait, if a job on a copy of its text is about to give its answers."""
    for other in _copies(runtime, job):
        if isinstance(other, CompleteJob):
            break
        if _is_ahead(runtime, other, job):
            waited = runtime.records.now() - (job.asked_at or job.metadata.created)
            seconds = min(max(waited.total_seconds() / 20, 0.2), 12 * runtime.settings.batch_seconds)
            return WaitError("a copy of its text is being annotated", seconds, "copy")
    return None


def waits_for_copy(job: Job) -> bool:
    return isinstance(job, PendingJob) and job.waiting is not None and job.waiting.code == "copy"


def finished_copy(runtime: Runtime, job: RunningJob) -> CompleteJob | None:
    return next((one for one in _copies(runtime, job) if isinstance(one, CompleteJob)), None)


def take_marks(
    runtime: Runtime,
    job: RunningJob,
    copy: CompleteJob,
    document: Document,
    own: Checkpoint,
    creator: JsonObject | None,
) -> Checkpoint:
    """Commit the marks of the job on a copy as this job's, and return its checkpoint with nothing left."""
    library, resource_id, done = runtime.library, job.params["resourceId"], copy.checkpoint
    # The same bytes give another text under other options.
    if not library or done.text_hash != own.text_hash:
        return own
    if len(marks := library.marks(copy.params["resourceId"], job=copy.id)) < done.total.emitted:
        return own
    for at in range(0, len(marks), COMMITTED_AT_ONCE):
        annotations = [
            annotate_span(
                document,
                start,
                end,
                resource_id=resource_id,
                motivation=one["motivation"],
                body=one.get("body"),
                creator=creator,
                generator=one["generator"],
                confidence=one.get("confidence"),
            )
            for start, end, one in marks[at : at + COMMITTED_AT_ONCE]
        ]
        library.commit(resource_id, annotations, job_id=job.id)
    return own.model_copy(
        update={name: getattr(done, name) for name in ("finished", "tallies", "pieces_done")}
    )


def _copies(runtime: Runtime, job: PendingJob | RunningJob) -> Iterator[Job]:
    """Yield its tenant's jobs that ask the same of a copy of the text, and had not ended before it."""
    job_type, created, library = job.metadata.type, job.metadata.created, runtime.library
    if not (library and runtime.settings.answer_cache_mb) or job.checkpoint.text_hash or job.given_units:
        return
    params = params_class(job_type).model_validate(job.params)
    model = runtime.settings.model_for(job_type, job.model)
    is_paid_for = not model.finds_spans and params.needs_model(finds_spans=False)
    if not (is_paid_for and isinstance(params, AnnotationParams)):
        return
    try:
        job_ids = library.results.jobs_on_copies(params.resource_id, job_type, created - ONE_RUN)
        project = library.resource(params.resource_id).project if job_ids else ""
    except JobError:
        return  # the attempt meets the same trouble, and classifies it
    for other in (one for job_id in job_ids for one in read_jobs(runtime.records.store, [job_id])):
        is_same = identity_of(job_type, other.params | {"resourceId": params.resource_id}) == job.identity
        is_alike = other.used_model in (None, str(model)) and other.metadata.fresh >= job.metadata.fresh
        is_of_run = job.metadata.run_id and job.metadata.run_id == other.metadata.run_id
        is_earlier = isinstance(other, CompleteJob) and other.completed_at < created and not is_of_run
        may_share = Payer.of(job.metadata).shares_with(Payer.of(other.metadata).tenant, project)
        if is_same and is_alike and may_share and not (is_earlier or other.given_units):
            yield other


def _is_ahead(runtime: Runtime, other: Job, job: PendingJob) -> bool:
    """Return whether the other job is sure to run. Of two new ones, only the later waits."""
    if isinstance(other, RunningJob):
        return rescue_if_abandoned(other, runtime.records.now()) is other
    places = {(queue_of(one, runtime.settings), one.command and one.command.id) for one in (other, job)}
    if not isinstance(other, PendingJob) or len(places) > 1:
        return False
    is_first = not other.waiting and (other.metadata.created, other.id) < (job.metadata.created, job.id)
    return is_first or other.checkpoint.text_hash is not None
