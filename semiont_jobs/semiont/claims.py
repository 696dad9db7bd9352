"""Turning a job that Semiont hands over into one of ours."""

from datetime import datetime

from semiont_jobs.checkpoint import Checkpoint, Tally
from semiont_jobs.errors import InputError
from semiont_jobs.jobs import transitions
from semiont_jobs.jobs.records import Records
from semiont_jobs.jobs.states import Job, PendingJob, SubmittedMetadata
from semiont_jobs.jobs.submission import Submission, read_submission
from semiont_jobs.jobs.types.common import params_class
from semiont_jobs.model_name import ModelName
from semiont_jobs.wire import JsonObject

MOTIVATIONS = {
    "reference-annotation": "linking",
    "highlight-annotation": "highlighting",
    "comment-annotation": "commenting",
    "assessment-annotation": "assessing",
    "tag-annotation": "tagging",
}
JOB_TYPES = (*MOTIVATIONS, "generation")
CONTENT_CHARACTERS = 250_000
"""More than a model is ever shown of one text. The rest would only take a job past its limit of size."""


def claim_filter(job_type: str) -> JsonObject:
    if job_type in MOTIVATIONS:
        return {"jobType": "mark", "params": {"motivation": MOTIVATIONS[job_type]}}
    return {"jobType": "yield"}


def record_claim(records: Records, claimed: JsonObject, model: ModelName) -> Job:
    """Put a claimed job on record. It cannot be handed back, so one that we cannot run is failed."""
    theirs, params = claimed["metadata"], claimed["params"]
    by_motivation = {motivation: job_type for job_type, motivation in MOTIVATIONS.items()}
    job_type = "generation" if theirs["type"] == "yield" else by_motivation[params["motivation"]]
    metadata = SubmittedMetadata.model_construct(
        id=theirs["id"],
        user_id=theirs["userId"],
        retry_count=theirs["retryCount"],
        max_retries=theirs["maxRetries"],
        completed_units=tuple(theirs.get("completedUnits", ())),
    )
    problem, ours = None, {"resourceId": params["resourceId"], "model": str(model)}
    try:
        ours = read_submission({"params": _known(job_type, params) | ours}, job_type).params
    except InputError as error:
        problem = error
        if annotation := params.get("context", {}).get("focus", {}).get("annotation"):
            ours["context"] = {"focus": {"annotation": {"id": annotation.get("id")}}}

    def change(old: Job | None, now: datetime) -> Job:
        # A job that comes again keeps its model, since Semiont honours only its first claimant.
        job = old or transitions.create(theirs["id"], Submission(job_type, metadata, ours), now).model_copy(
            update={"checkpoint": _checkpoint(theirs.get("unitCursors", {}))}
        )
        job = transitions.adopt(job, metadata, now)
        return transitions.fail(job, problem, now) if problem and isinstance(job, PendingJob) else job

    return records.swap(theirs["id"], change)


def _known(job_type: str, params: JsonObject) -> JsonObject:
    """Return the params that we know, brought within our limits, which Semiont does not enforce."""
    names = {field.alias or name for name, field in params_class(job_type).model_fields.items()}
    known = {name: value for name, value in params.items() if name in names}
    if isinstance(density := known.get("density"), int | float):
        known["density"] = min(density, 2000) if density > 0 else None
    if (
        isinstance(context := known.get("context"), dict)
        and (focus := context.get("focus", {})).get("kind") == "resource"
    ):
        # The source may be a picture, so it is not fetched if Semiont gathered no text from it.
        content = focus.get("content", {})
        related = {
            name: text[: CONTENT_CHARACTERS // 50] for name, text in content.get("related", {}).items()
        }
        content = {"main": content.get("main", "")[:CONTENT_CHARACTERS], "related": related}
        known["context"] = context | {"focus": focus | {"content": content}}
    return known


def _checkpoint(cursors: JsonObject) -> Checkpoint:
    """Make a checkpoint from Semiont's cursors, which say what another worker has done."""
    return Checkpoint(
        finished={unit: ((0, cursor["next"]),) for unit, cursor in cursors.items()},
        tallies={unit: Tally.model_validate(cursor) for unit, cursor in cursors.items()},
    )
