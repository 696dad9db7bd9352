"""A project's trained models. Training one is a job."""

from datetime import datetime
from typing import Literal

from fastapi import APIRouter, Request

from semiont_jobs.jobs.types.training import TrainedScore
from semiont_jobs.server.access import Caller
from semiont_jobs.server.bodies import Json, Limit, Offset, paged
from semiont_jobs.wire import JobWarning, WireModel

router = APIRouter()


class TrainedModel(WireModel):
    name: str
    version: int
    project: str
    created: datetime
    model: str
    documents: int
    measure: Literal["accuracy", "agreement"]
    types: dict[str, TrainedScore]
    overall: TrainedScore
    warnings: list[JobWarning] = []


@router.get("/trained", response_model=list[TrainedModel])
def list_trained(request: Request, access: Caller, limit: Limit = 100, offset: Offset = 0) -> Json:
    """The newest version of each, by name, with its scores."""
    return paged(request, access.library.trained.list(access.project), offset, limit, lambda one: one.wire())


@router.delete("/trained/{name}", status_code=204)
def delete_trained(access: Caller, name: str) -> None:
    """Delete every version of `NAME`, or only `NAME@VERSION`. The marks that it made stay."""
    access.library.trained.delete(name, access.project)
