"""Reading the job files of Semiont's classic queue (`@semiont/jobs` 0.5), whose folders are like ours."""

import json
from datetime import timedelta

from semiont_jobs.wire import JsonObject, Time, WireModel

SILENCE = timedelta(minutes=30)
"""After which Semiont presumes a worker dead. Its files have no lease, so this counts from the start."""


class _Metadata(WireModel):
    id: str
    created: Time


class _ClassicJob(WireModel):
    status: str
    metadata: _Metadata
    started_at: Time | None = None


def from_classic(stored: bytes, job_id: str) -> JsonObject:
    """The file's fields, with those that our record adds. Raises `ValueError` if it is no such file."""
    job, fields = _ClassicJob.model_validate_json(stored), json.loads(stored)
    if job.metadata.id != job_id or "delivery" in fields:
        raise ValueError("not a classic job")
    created = job.metadata.created
    lease = {
        "jobId": job_id,
        "token": "classic",
        "holder": {"host": "semiont", "pid": 0, "pidSpace": "unknown"},
        "expiresAt": (job.started_at or created) + SILENCE,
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
