"""Submitting, estimating and retrying jobs for a token: in its project, as its user, under its cap."""

import re
from collections.abc import Sequence
from datetime import datetime

from pydantic import ConfigDict, Field, model_validator

from semiont_jobs.errors import ForbiddenError, InputError
from semiont_jobs.jobs import transitions
from semiont_jobs.jobs.states import CancelledJob, FailedJob, Follower, Job, SubmittedMetadata
from semiont_jobs.jobs.stored_lists import names_a_list
from semiont_jobs.jobs.submission import read_submission
from semiont_jobs.jobs.types.common import MAX_UNITS, Name, Params, job_types, params_class
from semiont_jobs.jobs.types.generation import GenerationParams, last_segment
from semiont_jobs.jobs.types.training import TrainParams
from semiont_jobs.knowledge.annotations import user_id_of
from semiont_jobs.model_name import ModelName
from semiont_jobs.tasks import app
from semiont_jobs.transport.queues import task_name
from semiont_jobs.wire import InputModel, JsonObject, WireModel, check_types
from semiont_jobs.worker.notices import watch
from semiont_jobs.workflows.access import Access, cap_of
from semiont_jobs.workflows.estimate import Estimate, not_estimable
from semiont_jobs.workflows.submit import check_model, estimate_all, note_asked, with_model


class CallerMetadata(InputModel, WireModel):
    """The job's id, user, tenant and shared cap are not the caller's to set."""

    model_config = ConfigDict(extra="forbid", allow_inf_nan=False)

    type: Name
    max_retries: int | None = Field(None, ge=0, le=1000)
    max_cost: float | None = Field(None, ge=0)
    """The most that the job may cost over all attempts, in US dollars."""
    completed_units: tuple[Name, ...] | None = Field(None, max_length=MAX_UNITS)
    fresh: bool | None = None
    """Make a new job, although the same one has been submitted before."""


class CallerJob(WireModel):
    model_config = ConfigDict(extra="forbid")

    metadata: CallerMetadata
    params: JsonObject

    @model_validator(mode="before")
    @classmethod
    def _no_address(cls, given: object) -> object:
        parts = [given, given.get("metadata"), given.get("params")] if isinstance(given, dict) else []
        names = (name for part in parts if isinstance(part, dict) for name in part)
        if name := next(filter(re.compile("(?i)(callback|webhook)(_?url)?").fullmatch, names), None):
            raise ValueError(
                f"{name}: a caller cannot set a webhook. The server's operator gives your token one, with "
                "`semiont-jobs tokens create --webhook URL`"
            )
        return given


def submit(access: Access, given: CallerJob, request_id: str | None = None) -> Job:
    """Submit a job. The record notes the `request_id`, with which a repeat changes nothing."""
    job = _job(access, given)
    access.open_cap()
    began, task = app.records.now(), app.tasks[task_name(given.metadata.type)]
    # With `reply_to`, as in a canvas, the task id is a follower's and not the job's.
    options = {"task_id": request_id, "reply_to": app.thread_oid} if request_id else {}
    return _asked(access, task.apply_async([job], **options).id, began)


def estimate(access: Access, jobs: Sequence[CallerJob]) -> Estimate:
    if unknown := {one.metadata.type for one in jobs}.difference(job_types()):
        raise not_estimable(min(unknown))
    return estimate_all(_job(access, one) for one in jobs)


def retry(
    access: Access, job_id: str, *, model: str | None, max_cost: float | None, request_id: str | None = None
) -> Job | None:
    """Resume a job at this token's cost, whoever submitted it. None unless it has failed or was cancelled."""
    began, job = app.records.now(), access.job(job_id)
    follower = Follower(task_id=request_id) if request_id else None
    if follower and job.has_follower(follower):
        return _asked(access, job_id, began)
    if not isinstance(job, FailedJob | CancelledJob):
        return None
    if model and job.metadata.type == TrainParams.job_type:
        raise InputError("model: this job trains a model, and calls none. Leave it out")
    chosen = _allowed_model(access, job.metadata.type, model or job.model)
    check_model(chosen, params_class(job.metadata.type).model_validate(job.params))
    caps = access.open_cap().for_job(chosen, job.metadata.max_cost if max_cost is None else max_cost)

    def change(latest: Job, now: datetime) -> Job:
        reopened = transitions.retry(latest, now, str(chosen) if model or chosen.is_trained else None, None)
        if reopened is latest:
            return latest
        reopened = transitions.with_caps(reopened, SubmittedMetadata(**caps))
        return transitions.follow(reopened, follower) if follower else reopened

    app.job_queue.reopen(job, change)
    return _asked(access, job_id, began)


def _asked(access: Access, job_id: str, began: datetime) -> Job:
    if access.library.webhooks.has(access.token.id):
        watch(app.runtime, access.token.id, job_id, began)
    return access.job(note_asked(job_id))


def _job(access: Access, given: CallerJob) -> JsonObject:
    job_type = given.metadata.type
    if names_a_list(given.params):
        raise InputError("invalid job: params: give the list itself, not its listDigest")
    params = params_class(job_type).model_validate(read_submission({"params": given.params}, job_type).params)
    check_types(given.params, params.model_dump(mode="json"), "params")
    for resource_id in _resources_named(params):
        access.resource(resource_id)
    model = _allowed_model(access, job_type, params.model)
    check_model(model, params)
    own = given.params if isinstance(params, TrainParams) else with_model(job_type, given.params, model)
    if isinstance(params, GenerationParams | TrainParams):
        if params.project not in (None, access.project):
            raise InputError("invalid job: params.project comes from the token; leave it out")
        own = own | ({} if params.resource_id else {"project": access.project})
    metadata = given.metadata.model_dump(exclude_none=True, by_alias=False)
    metadata |= {"user_id": user_id_of(access.user), "tenant": access.project}
    return {
        "metadata": metadata | cap_of(access.token).for_job(model, given.metadata.max_cost),
        "params": own,
    }


def _resources_named(params: Params) -> set[str]:
    named = {params.resource_id, *params.other_sources()}
    if isinstance(params, GenerationParams):
        # A citation may link to any of them.
        named |= {last_segment(one.id) for one in params.context.graph.nodes if one.type == "resource"}
    return {one for one in named if one is not None}


def _allowed_model(access: Access, job_type: str, named: str | None) -> ModelName:
    model, allowed = app.settings.model_for(job_type, named), access.models_for(job_type)
    if model.is_trained:
        return access.library.trained.pin(model, access.project, anywhere=False)
    if str(model) not in allowed:
        raise ForbiddenError(
            f"model: this server offers only {', '.join(allowed)}. Its operator can list others in "
            "SEMIONT_JOBS_SERVER_MODELS"
        )
    return model
