"""Submitting jobs, following them, and cancelling or retrying them."""

import pathlib
from typing import Annotated

from fastapi import APIRouter, Depends, Path, Query, Request
from fastapi.responses import StreamingResponse
from pydantic import ConfigDict, Field

from semiont_jobs.jobs.states import CancelledJob, Job, Status
from semiont_jobs.money.usage import Usage
from semiont_jobs.readers.definitions import parse_fields
from semiont_jobs.server.access import Caller
from semiont_jobs.server.bodies import Json, Limit, Offset, json_body, paged, takes, whole_body
from semiont_jobs.server.events import stream
from semiont_jobs.server.idempotency import TurnId
from semiont_jobs.server.problems import Problem, documented
from semiont_jobs.settings import ModelSetting
from semiont_jobs.tasks import app
from semiont_jobs.wire import InputModel, JsonObject, WireModel
from semiont_jobs.workflows import project_jobs
from semiont_jobs.workflows.project_jobs import CallerJob

MAX_ESTIMATED_JOBS = 1000

router = APIRouter()

_STATE = {"type": "object", "required": ["id", "status", "percentage"]}
_DATA = {"type": "string", "contentMediaType": "application/json", "contentSchema": _STATE}
_EVENTS = {"text/event-stream": {"schema": {"type": "object", "properties": {"data": _DATA}}}}


class Retry(InputModel, WireModel):
    model_config = ConfigDict(extra="forbid", allow_inf_nan=False)

    model: ModelSetting | None = None
    max_cost: float | None = Field(None, ge=0)


class Estimated(WireModel):
    model_config = ConfigDict(extra="forbid")

    jobs: list[CallerJob] = Field(max_length=MAX_ESTIMATED_JOBS)


class Estimate(Usage):
    upper_cost: float | None
    """What to budget: a cap under which ordinary work finishes."""
    worst_cost: float | None
    """Where the jobs stop by themselves."""


class FieldsFile(InputModel, WireModel):
    model_config = ConfigDict(extra="forbid")

    text: str = Field(description="The TOML that `annotate --fields` takes.")


class ParsedFields(WireModel):
    fields: list[JsonObject]
    instructions: str | None = None


def _own(access: Caller, job_id: Annotated[str, Path(alias="jobId")]) -> Job:
    return access.job(job_id)


OwnJob = Annotated[Job, Depends(_own)]


@router.post(
    "/jobs",
    status_code=202,
    response_model=Job,
    responses=documented(400, 403, 413, 429),
    openapi_extra=takes("CallerJob"),
)
def submit_job(access: Caller, given: Annotated[CallerJob, json_body(CallerJob)], turn_id: TurnId) -> Json:
    """Submitting the same job again gives the same record, and resumes it if it had failed."""
    job = project_jobs.submit(access, given, turn_id)
    return Json(job.wire(), 202, {"Location": f"/v1/jobs/{job.id}"})


@router.post(
    "/estimate",
    response_model=Estimate,
    responses=documented(400, 403, 413),
    openapi_extra=takes("Estimated"),
)
def estimate_jobs(access: Caller, given: Annotated[Estimated, json_body(Estimated)]) -> Json:
    """What these jobs would use. No model is called."""
    return Json(project_jobs.estimate(access, given.jobs).wire())


@router.post(
    "/fields/parse",
    response_model=ParsedFields,
    responses=documented(400, 413),
    openapi_extra=takes("FieldsFile"),
)
def parse_fields_file(access: Caller, given: Annotated[FieldsFile, json_body(FieldsFile)]) -> Json:
    """A file of fields as the params of a `field-annotation` job. Nothing is stored."""
    fields, instructions = parse_fields(given.text, pathlib.Path("The file of fields"))
    listed = [one.model_dump(mode="json", exclude_defaults=True) for one in fields]
    return Json(ParsedFields(fields=listed, instructions=instructions).wire())


@router.get("/jobs", response_model=list[Job])
def list_jobs(
    request: Request,
    access: Caller,
    status: Status | None = None,
    job_type: Annotated[str | None, Query(alias="type")] = None,
    resource_id: Annotated[str | None, Query(alias="resourceId")] = None,
    limit: Limit = 100,
    offset: Offset = 0,
) -> Json:
    """Newest first."""
    return paged(
        request,
        access.jobs(resource_id, status=status, job_type=job_type),
        offset,
        limit,
        lambda job: job.wire(),
    )


@router.get("/jobs/{jobId}", response_model=Job)
def get_job(job: OwnJob) -> Json:
    return Json(job.wire())


# An idempotency key is taken when the body has been read.
@router.post(
    "/jobs/{jobId}/cancel",
    response_model=Job,
    responses=documented(400, 409, 413),
    dependencies=[Depends(whole_body)],
)
def cancel_job(access: Caller, job: OwnJob) -> Json:
    """What the job has committed stays. Repeating is harmless."""
    app.job_queue.cancel(job.id)
    if not isinstance(job := access.job(job.id), CancelledJob):
        raise Problem(409, f"the job cannot be cancelled: it is {job.status}")
    return Json(job.wire())


@router.post(
    "/jobs/{jobId}/retry",
    status_code=202,
    response_model=Job,
    responses=documented(400, 403, 409, 413, 429),
    openapi_extra=takes("Retry", required=False),
)
def retry_job(
    access: Caller, job: OwnJob, given: Annotated[Retry, json_body(Retry)], turn_id: TurnId
) -> Json:
    """Resume a failed or cancelled job from its checkpoint."""
    retried = project_jobs.retry(
        access, job.id, model=given.model, max_cost=given.max_cost, request_id=turn_id
    )
    if not retried:
        raise Problem(409, f"only a failed or cancelled job can be retried, and this one is {job.status}")
    return Json(retried.wire(), 202)


@router.get("/jobs/{jobId}/events", response_class=StreamingResponse, responses={200: {"content": _EVENTS}})
async def follow_job(request: Request, job: OwnJob) -> StreamingResponse:
    """Server-sent events: the present state, each change, and the end, with which the stream closes."""
    events = stream(request.app.state.watcher, job, request.state.credential)
    # The header keeps nginx from holding events back.
    return StreamingResponse(events, media_type="text/event-stream", headers={"X-Accel-Buffering": "no"})
