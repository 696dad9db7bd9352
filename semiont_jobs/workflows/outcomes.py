"""How a job ended, in the words that a user is told."""

from typing import NamedTuple

from semiont_jobs.jobs.states import CancelledJob, CompleteJob, FailedJob, SkippedJob
from semiont_jobs.jobs.types.common import DECLINES, warnings_of
from semiont_jobs.money.usage import Usage
from semiont_jobs.readers.media_types import PICTURES, media_type_of
from semiont_jobs.wire import JsonObject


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
    has_text: bool
    """Whether it got as far as the document's text."""
    is_capped: bool
    """Whether it failed at its cost cap."""

    @property
    def is_blank_picture(self) -> bool:
        """A photograph among documents is no failure."""
        is_textless = self.result.get("reason") in ("empty", "no-text-layer")
        return is_textless and media_type_of(self.name) in PICTURES

    @property
    def has_failed(self) -> bool:
        return bool(self.problem) and not self.is_blank_picture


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
        causes = [f"cannot read {name}: {one.message}" for one in warnings_of(result)]
        is_photo = result["reason"] == "no-text-layer" and media_type_of(name) in PICTURES
        wording = "is a picture with no text" if is_photo else DECLINES[result["reason"]].removeprefix("it ")
        status, problem = "declined", next(iter(causes), f"{name} {wording}.")
    seconds = (job.completed_at - (job.started_at or job.completed_at)).total_seconds()
    resource_id, has_text = job.params.get("resourceId", ""), job.checkpoint.text_hash is not None
    is_capped = status == "failed" and job.last_failure is not None and job.last_failure.code == "cost-cap"
    return Outcome(
        job.id, name, resource_id, status, problem, result, job.usage, seconds, has_text, is_capped
    )
