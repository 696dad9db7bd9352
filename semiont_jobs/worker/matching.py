"""Whether what a job has done still holds: its model and its text are the same, and the library has it.

A submitter decides that where it can. Otherwise the worker does, before it claims the job.
"""

import re
from contextlib import suppress
from dataclasses import dataclass
from datetime import datetime

from semiont_jobs.checkpoint import Checkpoint, hash_of
from semiont_jobs.coordination.workers import live_workers
from semiont_jobs.errors import DeclinedError, JobError
from semiont_jobs.jobs import transitions
from semiont_jobs.jobs.operations import rescue_if_abandoned
from semiont_jobs.jobs.states import CompleteJob, Job, PendingJob, RunningJob, event_id, identity_of
from semiont_jobs.jobs.submission import Submission
from semiont_jobs.jobs.types.annotation import AnnotationParams
from semiont_jobs.jobs.types.common import params_class
from semiont_jobs.knowledge.port import Immutable, text_to_work_on
from semiont_jobs.model_name import TRAINED, ModelName
from semiont_jobs.wire import JsonObject
from semiont_jobs.worker.events import log_state
from semiont_jobs.worker.runtime import Runtime

_LIBRARY_ID = re.compile(r"res-[0-9a-f]{32}")


@dataclass(frozen=True)
class Foresight:
    """What a submitter knows. The protocol of the same name says what the methods return."""

    runtime: Runtime

    def model_for(self, submission: Submission) -> str | None:
        if not (model := submission.params.get("model")):
            models = {one.models.get(submission.job_type) for one in live_workers(self.runtime.records.store)}
            if not models and (own := self.runtime.settings.model_for(submission.job_type)).is_trained:
                # A new version makes a new job, or a worker would begin the finished one again.
                models = {str(own)}
            model = models.pop() if len(models) == 1 else None
        return model and self._with_version(model, submission)

    def _with_version(self, model: str, submission: Submission) -> str | None:
        if not model.startswith(f"{TRAINED}:"):
            return model
        with suppress(JobError):
            if _LIBRARY_ID.fullmatch(resource_id := submission.params.get("resourceId") or ""):
                return str(self.runtime.pinned(ModelName.parse(model), resource_id))
        return None

    def has_plain_result(self, submission: Submission) -> bool:
        resource_id = submission.params.get("resourceId") or ""
        with suppress(JobError):
            if _LIBRARY_ID.fullmatch(resource_id) and (library := self.runtime.library):
                end = library.results.end_of(submission.plain_id)
                # An earlier release's event names no tenant. On the command line it was the project.
                if end:
                    return bool(
                        end.get("tenant", library.resource(resource_id).project) == submission.metadata.share
                    )
        return False

    def confirm(self, job: CompleteJob, submission: Submission, now: datetime) -> bool:
        runtime, model = self.runtime, self.model_for(submission)
        if not (model or live_workers(runtime.records.store)):
            model = str(runtime.settings.model_for(submission.job_type, submission.params.get("model")))
        # A producer may be set up without its workers' knowledge base. Only a library makes such ids.
        resource_id = job.params.get("resourceId") or job.result.get("resourceId", "")
        if not (_LIBRARY_ID.fullmatch(resource_id) and runtime.library):
            return False
        with suppress(JobError):
            runtime.library.resource(resource_id)
            is_same = submission.metadata.id or (model and _used_model(runtime, job) in (None, model))
            if is_same and not _is_lost(runtime, job):
                log_state(runtime, job.model_copy(update={"asked_at": now}))
                return True
        return False


def current_end(runtime: Runtime, submission: Submission) -> JsonObject | None:
    """Return the end of the job that was last asked for, if that was just like this one and is complete.

    It needs no job record, and the earlier job may have been another user's, or a fresh one.
    """
    library, job_type, params = runtime.library, submission.job_type, submission.params
    if submission.metadata.fresh or not library:
        return None
    units = params_class(job_type).model_validate(params).units
    end = library.results.whole_job(params.get("resourceId", ""), job_type, units) or {}
    is_same = end.get("identity") == identity_of(job_type, params) and end.get("model") == params.get("model")
    return end if is_same and not library.resource(params["resourceId"]).is_withheld else None


def check_match(runtime: Runtime, job: PendingJob | RunningJob) -> bool:
    """Restart a job whose work no longer holds, and end a matched one whose result does.

    Returns whether the job still needs an attempt.
    """
    is_matched, earlier = isinstance(job, PendingJob) and job.match, transitions.confirm(job)
    if job.checkpoint.awaited or job.from_ks or not job.attempts:
        return True
    try:
        if is_matched and _has_changed(runtime, job):
            _restart(runtime, job, Checkpoint())
        elif _is_lost(runtime, earlier):
            draft = job.checkpoint.draft and job.checkpoint.draft.model_copy(update={"resource_id": None})
            _restart(runtime, job, Checkpoint(draft=draft))
        elif isinstance(earlier, CompleteJob):
            log_state(runtime, earlier)
            runtime.records.update(job.id, lambda latest, now: transitions.confirm(latest))
            return False
    except Exception:
        # The attempt meets the same trouble, and classifies it. It fails if the text has changed.
        return True
    return True


def earlier_result(runtime: Runtime, job: RunningJob) -> JsonObject | None:
    """Return the job's result, if the library has it from before the record expired or was restored.

    Otherwise, a job that begins sets aside the marks that its id has from earlier times.
    """
    kind = params_class(job.metadata.type)
    if not runtime.library or kind.embeds or kind.can_repeat:
        return None
    results, resource_id = runtime.library.results, job.params.get("resourceId", "")
    events = runtime.library.events(job.id)
    end = next((one for one in reversed(events) if one["name"] == "job:complete"), {})
    result: JsonObject | None = end.get("result")
    # A document that was declined costs nothing, and another release may be able to read it.
    is_same = result and not result.get("declined") and end.get("identity") == job.identity
    is_same = is_same and end.get("tenant", job.metadata.share) == job.metadata.share
    is_same = is_same and (job.metadata.run_id or not job.metadata.fresh)
    if is_same and (end.get("model") or results.model_of(resource_id, job.id)) in (None, job.ran_with):
        return result
    own = {event_id(job.id, event) for event in job.history}
    has_run = job.attempts > 1 or any(one["name"] == "job:start" and one["id"] not in own for one in events)
    if has_run and job.checkpoint.text_hash is None:
        results.set_aside(resource_id, job.id)
    return None


def _used_model(runtime: Runtime, job: Job) -> str | None:
    if job.used_model or not runtime.library:
        return job.used_model
    return runtime.library.results.model_of(job.params.get("resourceId", ""), job.id)


def _has_changed(runtime: Runtime, job: Job) -> bool:
    model = runtime.settings.model_for(job.metadata.type, job.named_model)
    if _used_model(runtime, job) not in (None, str(runtime.pinned(model, job.params.get("resourceId")))):
        return True
    if runtime.port(Immutable) or job.checkpoint.text_hash is None:
        return False
    try:
        text = text_to_work_on(runtime.bounded, job.params["resourceId"]).text
    except DeclinedError:
        return True
    return hash_of(text) != job.checkpoint.text_hash


def _is_lost(runtime: Runtime, job: Job) -> bool:
    """Return whether the library lacks what it has acknowledged to the job, as one from a backup may."""
    if not runtime.library:
        return False
    results = runtime.library.results
    if job.checkpoint.text_hash and issubclass(params_class(job.metadata.type), AnnotationParams):
        made = job.checkpoint.total.emitted
        return made > 0 and results.count_marks(job.params["resourceId"], job.id) < made
    return isinstance(job, CompleteJob) and not job.unsent_events and not results.end_of(job.id)


def _restart(runtime: Runtime, job: Job, checkpoint: Checkpoint) -> None:
    def change(latest: Job, now: datetime) -> Job:
        free = rescue_if_abandoned(latest, now)
        # Another worker may have restarted it, and begun.
        if isinstance(free, PendingJob) and free.attempts == job.attempts:
            return transitions.restart(free, now, checkpoint)
        return latest

    runtime.records.update(job.id, change)
