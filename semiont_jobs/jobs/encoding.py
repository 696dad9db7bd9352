"""A job's record as it is stored: by this release, by earlier ones, and by Semiont's classic queue."""

import functools
import json
from datetime import timedelta
from typing import Annotated

from pydantic import Field, TypeAdapter
from pydantic_core import to_json

from semiont_jobs.errors import WaitCode
from semiont_jobs.jobs.states import FORMAT_VERSION, Job, PendingJob, UnreadableRecordError
from semiont_jobs.wire import JsonObject, Time, WireModel

CLASSIC_LEASE = timedelta(minutes=30)
"""After so long Semiont presumes a worker dead. Its files have no lease, so this counts from the start."""

_RELEASED_WAITS: dict[str, WaitCode] = {
    "retry": "retry",
    "its cost cap is reserved for a batch": "cap-held",
    "paused by hand": "paused",
    "paused until a probe succeeds": "probe",
    "the quota or credit at ": "probe",
}
"""How the reasons began in the releases that stored no codes. Rewording a message changes nothing here."""
_RELEASED_AT_CAP = "stopped at its cost cap"


class _Versioned(WireModel):
    format_version: int | None = None


class _Metadata(WireModel):
    id: str | None = None
    created: Time


class Heading(WireModel):
    """What the records of every format have in common."""

    status: str
    metadata: _Metadata
    started_at: Time | None = None


def encode(job: Job) -> bytes:
    """Return the JSON that users are shown, with the codes of the job's wait and its last failure."""
    coded = {"waiting": job.waiting if isinstance(job, PendingJob) else None, "lastFailure": job.last_failure}
    if not (codes := {name: one.code for name, one in coded.items() if one and one.code}):
        return job.model_dump_json(exclude_none=True).encode()
    fields = job.wire()
    for name, code in codes.items():
        fields[name]["code"] = code
    return to_json(fields)


def decode(stored: bytes, job_id: str) -> Job:
    try:
        if (version := _Versioned.model_validate_json(stored).format_version) is None:
            return _adapter().validate_python(_from_classic(stored, job_id))
        if version <= FORMAT_VERSION:
            return _with_codes(_adapter().validate_json(stored))
    except ValueError:
        raise UnreadableRecordError(f"the record of job {job_id} is damaged") from None
    raise UnreadableRecordError(
        f"the record of job {job_id} was written by a newer semiont-jobs; upgrade this one"
    )


@functools.cache
def _adapter() -> TypeAdapter[Job]:
    return TypeAdapter(Annotated[Job, Field(discriminator="status")])


def _with_codes(job: Job) -> Job:
    """Add the codes that a record lacks if an earlier release has written it."""
    if (failure := job.last_failure) and not failure.code and _RELEASED_AT_CAP in failure.error:
        job = job.model_copy(update={"last_failure": failure.model_copy(update={"code": "cost-cap"})})
    if isinstance(job, PendingJob) and (waiting := job.waiting) and not waiting.code:
        for words, code in _RELEASED_WAITS.items():
            if waiting.reason.startswith(words):
                return job.model_copy(update={"waiting": waiting.model_copy(update={"code": code})})
    return job


def _from_classic(stored: bytes, job_id: str) -> JsonObject:
    """Add our fields to a job file of `@semiont/jobs` 0.5. Raises `ValueError` if it is no such file."""
    job, fields = Heading.model_validate_json(stored), json.loads(stored)
    if job.metadata.id != job_id or "delivery" in fields:
        raise ValueError("not a classic job")
    created = job.metadata.created
    lease = {
        "jobId": job_id,
        "token": "classic",
        "holder": {"host": "semiont", "pid": 0, "pidSpace": "unknown"},
        "expiresAt": (job.started_at or created) + CLASSIC_LEASE,
    }
    return {
        **fields,
        # What happened in Semiont's queue is not ours to pass on.
        "delivery": {"taskId": job_id, "publishedAt": created, "announced": 1},
        "history": [{"number": 1, "name": "job:queued", "at": created}],
        "failureClass": "unknown",
        "progress": {},
        "lease": lease,
    }
