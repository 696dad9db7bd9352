"""What the OpenAPI description cannot learn from the routes: their bodies, the key, and the webhook."""

from typing import Any, Literal

from fastapi import FastAPI
from pydantic import BaseModel, ConfigDict, create_model
from pydantic.json_schema import models_json_schema

from semiont_jobs.jobs.types.common import job_types, params_class
from semiont_jobs.reviews import Decision
from semiont_jobs.server import idempotency
from semiont_jobs.server.access import ACTING_AS
from semiont_jobs.server.bodies import takes
from semiont_jobs.server.entities import Merge, Reject, Retype, Split
from semiont_jobs.server.jobs import Estimated, FieldsFile, Retry
from semiont_jobs.server.problems import ProblemDetails, documented
from semiont_jobs.wire import JsonObject
from semiont_jobs.worker.notices import JobNotice
from semiont_jobs.workflows.project_jobs import CallerMetadata

_PLACE = "#/components/schemas/"
_KEY = {
    "name": idempotency.HEADER,
    "in": "header",
    "description": "For 24 hours, the same key and request get the first reply, and do nothing again.",
    "schema": {"type": "string", "minLength": 1, "maxLength": idempotency.MAX_KEY_CHARACTERS},
}
_ACTING_AS = {
    "name": ACTING_AS,
    "in": "header",
    "description": "`PROJECT` or `PROJECT/USER`, each percent-encoded. If the token is another's, the answer "
    "is 409, with the `code` other-project.",
    "schema": {"type": "string"},
}
_WEBHOOK = {
    "operationId": "job_ended",
    "summary": "A job that the token submitted has ended",
    "description": "Sent at least once, as a Standard Webhook, to the address of `tokens create --webhook`.",
    "parameters": [
        {"name": f"webhook-{name}", "in": "header", "required": True, "schema": {"type": "string"}}
        for name in ("id", "timestamp", "signature")
    ],
    **takes("JobNotice"),
    "responses": {
        "2XX": {"description": "Delivered."},
        "410": {"description": "The notice is given up."},
        "default": {"description": "The notice is sent again."},
    },
}


def add_bodies(app: FastAPI) -> None:
    of_routes = app.openapi

    def whole() -> JsonObject:
        if app.openapi_schema is None:
            jobs = [*map(_job_model, job_types())]
            models: list[type[BaseModel]] = [
                ProblemDetails,
                Decision,
                Retry,
                Merge,
                Split,
                Reject,
                Retype,
                Estimated,
                FieldsFile,
                JobNotice,
                *jobs,
            ]
            _, found = models_json_schema(
                [(one, "validation") for one in models], ref_template=_PLACE + "{model}"
            )
            for job_type in job_types():
                _allow_null(found["$defs"][params_class(job_type).__name__])
            any_job = {"oneOf": [{"$ref": _PLACE + one.__name__} for one in jobs]}
            components = of_routes()["components"]
            components["schemas"] = found["$defs"] | components["schemas"] | {"CallerJob": any_job}
            of_routes()["webhooks"] = {"jobEnded": {"post": _WEBHOOK}}
            for methods in of_routes()["paths"].values():
                for operation in methods.values():
                    if "security" in operation:
                        operation.setdefault("parameters", []).append(_ACTING_AS)
                if post := methods.get("post"):
                    post.setdefault("parameters", []).append(_KEY)
                    post["responses"] |= {str(status): one for status, one in documented(409, 410).items()}
        return of_routes()

    app.openapi = whole  # type: ignore[method-assign]


def _job_model(job_type: str) -> type[BaseModel]:
    params = params_class(job_type)
    name = params.__name__.removesuffix("Params")
    only: Any = Literal[job_type]
    metadata = create_model(f"{name}Metadata", __base__=CallerMetadata, type=(only, ...))
    return create_model(
        f"{name}Request",
        __config__=ConfigDict(extra="forbid"),
        metadata=(metadata, ...),
        params=(params, ...),
    )


def _allow_null(params: JsonObject) -> None:
    """Let each optional param be null, which counts as left out."""
    for name, schema in params["properties"].items():
        if name not in params.get("required", ()) and schema.get("default", ...) is not None:
            params["properties"][name] = {"anyOf": [schema, {"type": "null"}]}
