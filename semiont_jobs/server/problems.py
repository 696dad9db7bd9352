"""Errors as RFC 9457 problems, and which of our errors has which status."""

import logging
from collections.abc import Mapping
from http import HTTPStatus
from typing import Any

from fastapi.exceptions import RequestValidationError
from pydantic import BaseModel, ValidationError
from starlette.exceptions import HTTPException

from semiont_jobs.entities import EntityChangedError
from semiont_jobs.errors import (
    DeclinedError,
    ForbiddenError,
    InputError,
    JobError,
    NotFoundError,
    OutageError,
    QueueFullError,
    SkippedError,
    StoreUnavailableError,
    classify,
)
from semiont_jobs.reviews import ReviewConflictError, ValueNeededError, listed
from semiont_jobs.server.bodies import Json
from semiont_jobs.wire import JsonObject, describe

MEDIA_TYPE = "application/problem+json"
RETRY_SECONDS = 5
FULL = {
    "tenant": "this project has too many pending jobs",
    "total": "the server has too many pending jobs",
    "store": "the job store is nearly full",
}
_STATUSES = {NotFoundError: 404, ForbiddenError: 403, SkippedError: 409, InputError: 422, JobError: 503}
"""The status of each error whose own message is the answer. The first class that fits counts."""

log = logging.getLogger(__name__)


class ProblemDetails(BaseModel, extra="allow"):
    type: str = "about:blank"
    title: str
    status: int
    detail: str


class Problem(Exception):  # noqa: N818 (the RFC's word)
    def __init__(
        self, status: int, detail: str, *, headers: Mapping[str, str] | None = None, **members: object
    ) -> None:
        super().__init__(detail)
        self.status, self.detail, self.members = status, detail, members
        self.headers = dict(headers or {})
        if status == 401:
            self.headers["WWW-Authenticate"] = "Bearer"
        if status in (429, 503):
            self.headers["Retry-After"] = str(RETRY_SECONDS)

    def response(self) -> Json:
        body = ProblemDetails(title=HTTPStatus(self.status).phrase, status=self.status, detail=self.detail)
        return Json(body.model_dump() | self.members, self.status, self.headers, MEDIA_TYPE)


def problem_of(error: Exception) -> Problem:
    match error:
        case Problem():
            return error
        case HTTPException():
            return Problem(error.status_code, error.detail, headers=error.headers)
        case RequestValidationError():
            wrong = (f"{one['loc'][-1]}: {one['msg']}" for one in error.errors()[:3])
            return Problem(422, "; ".join(wrong))
        case ValidationError():
            return Problem(422, describe(error))
        case OutageError() | StoreUnavailableError():
            # The cause names the server's own paths and settings.
            log.warning("%s", error)
            what = "job store" if isinstance(error, StoreUnavailableError) else "library"
            return Problem(503, f"the {what} cannot be used for now. Try again shortly")
        case QueueFullError():
            log.warning("A job was refused: %s", error)
            return Problem(429, f"{FULL[error.reason]}. Try again later", reason=error.reason)
        case ReviewConflictError():
            earlier: JsonObject = {"earlier": listed(error.earlier)} if error.earlier else {}
            return Problem(409, str(error), code=error.code, **earlier)
        case ValueNeededError():
            return Problem(422, str(error), code="value-needed", choices=error.choices)
        case EntityChangedError():
            now = {key: one and one._asdict() | {"state": one.state} for key, one in error.changed.items()}
            return Problem(409, str(error), code="changed", entities=now)
        case DeclinedError():
            return Problem(413 if error.reason == "too-large" else 422, str(error), reason=error.reason)
        case JobError():
            status = next(status for kind, status in _STATUSES.items() if isinstance(error, kind))
            return Problem(status, str(error))
    # Without its message, which may quote a document.
    log.error("A request failed: %s", classify(error))
    return Problem(500, "the server failed. Its log says where")


def documented(*statuses: int) -> dict[int | str, JsonObject]:
    """Describe the problems with these statuses, for a route's `responses`."""
    content: dict[str, Any] = {MEDIA_TYPE: {"schema": {"$ref": "#/components/schemas/ProblemDetails"}}}
    return {status: {"description": HTTPStatus(status).phrase, "content": content} for status in statuses}
