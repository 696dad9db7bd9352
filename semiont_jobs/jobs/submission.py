"""What a submitter sends: its limits, its validation, and the id that makes submitting idempotent."""

import hashlib
import json
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, TypeVar

from pydantic import BaseModel, SerializeAsAny, ValidationError
from pydantic_core import PydanticSerializationError, from_json, to_json

from semiont_jobs.errors import InputError
from semiont_jobs.jobs.states import SubmittedMetadata
from semiont_jobs.jobs.stored_lists import without_long_lists
from semiont_jobs.jobs.types.common import Params, identifying, params_class
from semiont_jobs.wire import JsonObject, WireModel, describe

MAX_JOB_BYTES = 4_000_000
MAX_JOB_DEPTH = 32

M = TypeVar("M", bound=BaseModel)


class JobRequest(WireModel):
    """A job as a submitter writes it."""

    metadata: SubmittedMetadata = SubmittedMetadata()
    params: SerializeAsAny[Params]


JobLike = BaseModel | Mapping[str, Any]


@dataclass(frozen=True)
class Submission:
    job_type: str
    metadata: SubmittedMetadata
    params: JsonObject
    """They hold no defaults, so that a param added by a later release changes no job's identity."""
    lists: Mapping[str, list[Any]] = field(default_factory=dict)
    """The long lists that `params` names by their digests."""

    @property
    def job_id(self) -> str:
        """The id of a new job. `recording.id_of` also knows the jobs on record."""
        metadata = self.metadata
        return (
            self.plain_id if metadata.id or metadata.tenant in (None, metadata.user_id) else self.tenants_id
        )

    @property
    def tenants_id(self) -> str:
        return derived_id([self.plain_id, {"tenant": self.metadata.share}])

    @property
    def plain_id(self) -> str:
        """The id without the tenant, under which earlier releases recorded every tenant's job."""
        metadata, params = self.metadata, identifying(self.params)
        identity = [self.job_type, metadata.user_id, params, sorted(metadata.completed_units)]
        return metadata.id or derived_id([*identity, metadata.run_id] if metadata.run_id else identity)

    @property
    def is_always_new(self) -> bool:
        """Whether it matches no job on record."""
        return self.metadata.fresh and bool(self.metadata.id or not self.metadata.run_id)


def derived_id(identity: object) -> str:
    return "job-" + hashlib.sha256(json.dumps(identity, sort_keys=True).encode()).hexdigest()[:32]


def read_submission(job: object, job_type: str | None = None, *, check_params: bool = True) -> Submission:
    """Validate a job's `metadata` and `params`. The rest is not read, so nobody sets a status or usage."""
    if isinstance(job, Params):
        job = JobRequest(params=job)
    if isinstance(job, JobRequest):
        job_type = job_type or job.params.job_type
        job = {"metadata": job.metadata.model_dump(exclude_unset=True), "params": job.params}
    fields = _plain_json(job)
    if not isinstance(fields, dict) or not isinstance(fields.get("params"), dict):
        raise InputError('invalid job: it must be an object with "params", and may have "metadata"')

    metadata = _validated(SubmittedMetadata, fields.get("metadata") or {}, "metadata")
    job_type = job_type or metadata.type
    if job_type is None:
        raise InputError("invalid job: metadata.type is missing")
    if metadata.type not in (None, job_type):
        raise InputError(f"invalid job: metadata.type is not {job_type}, the type of the task it was sent to")
    if not check_params:
        return Submission(job_type, metadata, fields["params"])
    params = _validated(params_class(job_type), fields["params"], "params")
    return Submission(
        job_type, metadata, *without_long_lists(params.model_dump(mode="json", exclude_defaults=True))
    )


def _validated(model: type[M], fields: object, under: str) -> M:
    if isinstance(fields, dict):
        fields = {name: value for name, value in fields.items() if value is not None}
    try:
        return model.model_validate(fields)
    except ValidationError as error:
        raise InputError(f"invalid job: {describe(error, under=under)}") from None


def _plain_json(job: object) -> object:
    try:
        encoded = to_json(job, by_alias=True, exclude_none=True)
        fields = from_json(encoded, allow_inf_nan=False) if len(encoded) <= MAX_JOB_BYTES else None
    except (PydanticSerializationError, ValueError):
        raise InputError("invalid job: it is not plain JSON, or is nested too deeply") from None
    if len(encoded) > MAX_JOB_BYTES:
        raise InputError(f"invalid job: it is larger than {MAX_JOB_BYTES // 1_000_000} MB")
    if _deeper_than(fields, MAX_JOB_DEPTH):
        raise InputError(f"invalid job: it is nested more than {MAX_JOB_DEPTH} levels deep")
    return fields


def _deeper_than(value: object, levels: int) -> bool:
    if not isinstance(value, dict | list):
        return False
    inner = value.values() if isinstance(value, dict) else value
    return levels == 0 or any(_deeper_than(item, levels - 1) for item in inner)
