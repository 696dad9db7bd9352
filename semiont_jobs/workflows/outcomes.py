"""How a job ended, in the words that a user is told."""

from typing import NamedTuple

from semiont_jobs.inference.meter import AT_CAP
from semiont_jobs.inference.usage import Usage
from semiont_jobs.jobs.states import CancelledJob, CompleteJob, FailedJob, SkippedJob
from semiont_jobs.wire import JsonObject

DECLINES = {
    "empty": "is empty",
    "encrypted": "is encrypted. Save a copy without the password",
    "corrupt": "is corrupt, and cannot be read",
    "no-text-layer": "has no text layer (a scan?). Run it through OCR first, for example with ocrmypdf",
    "too-large": "is too large. Split it into parts",
}


class Outcome(NamedTuple):
    """What a command keeps of an ended job: far less than its record, since it may have thousands."""

    id: str
    name: str
    resource_id: str
    status: str
    problem: str | None
    result: JsonObject
    usage: Usage
    seconds: float

    @property
    def is_capped(self) -> bool:
        return self.status == "failed" and AT_CAP in (self.problem or "")


def outcome_of(job: CompleteJob | FailedJob | CancelledJob | SkippedJob, name: str) -> Outcome:
    result = job.result if isinstance(job, CompleteJob) else {}
    status, problem = str(job.status), None
    if isinstance(job, FailedJob):
        problem = f"{name}: {job.error} [{job.failure_class}, {job.id}]"
    elif not isinstance(job, CompleteJob):
        problem = f"{name}: job {job.id} was {status}" + (
            f": {job.reason}" if isinstance(job, SkippedJob) else ""
        )
    elif result.get("declined"):
        status, problem = "declined", f"{name} {DECLINES[result['reason']]}."
    seconds = (job.completed_at - (job.started_at or job.completed_at)).total_seconds()
    return Outcome(
        job.id, name, job.params.get("resourceId", ""), status, problem, result, job.usage, seconds
    )
