"""Where each document stands, from its upload to the end of its review."""

from collections.abc import Sequence
from typing import NamedTuple

from semiont_jobs.coordination.commands import STOPPED
from semiont_jobs.documents.rows import Resource
from semiont_jobs.exports.html.names import title_of, without_paths
from semiont_jobs.jobs.states import CompleteJob, EndedJob, FailedJob, Job, SkippedJob
from semiont_jobs.jobs.types.common import warnings_of
from semiont_jobs.tasks import app
from semiont_jobs.workflows.access import Access
from semiont_jobs.workflows.outcomes import outcome_of


class Overview(NamedTuple):
    id: str
    name: str
    state: str
    """One of new, active, stopped, failed, cancelled, declined, withheld, ready, begun and done."""
    words: str
    job: Job | None
    """Its latest annotation job, unless the record has expired."""
    types: list[str]
    warnings: list[str]


def overviews(access: Access, resources: Sequence[Resource]) -> list[Overview]:
    jobs, reviews = _latest_jobs(access, {one.id for one in resources}), access.library.reviews
    reviewed, found = reviews.reviewed_resources(access.project), []
    for one in resources:
        job, name, results = jobs.get(one.id), title_of(one.name), reviews.results(one.id)
        if one.is_withheld:
            state, words = "withheld", f"{one.status}. Whoever runs the server can release it."
        elif of_job := job and _unfinished(job, name):
            state, words = of_job
        elif one.id in reviewed:
            state, words = ("done", "✓ Done") if reviewed[one.id] else ("begun", "Review begun")
        elif results:
            state, words = "ready", "Ready to review"
        else:
            state, words = "new", "Not annotated yet"
        said = warnings_of(job.result) if isinstance(job, CompleteJob) and state != "declined" else []
        warnings = [without_paths(warning.message, one.name, name) for warning in said]
        types = [*dict.fromkeys(name for result in results for name in result.types)]
        found.append(Overview(one.id, name, state, words, job, types, warnings))
    return found


def _latest_jobs(access: Access, resource_ids: set[str]) -> dict[str, Job]:
    latest: dict[str, Job] = {}
    for job in access.jobs() if resource_ids else ():
        own = job.params.get("resourceId")
        if own in resource_ids and job.metadata.type.endswith("-annotation"):
            latest.setdefault(own, job)
            if len(latest) == len(resource_ids):
                break
    return latest


def _unfinished(job: Job, name: str) -> tuple[str, str] | None:
    """Return the state and its words, unless the job has given a result."""
    if app.records.is_stopped(job):
        return "stopped", f"Waiting: {STOPPED}."
    if not isinstance(job, EndedJob):
        waiting = "Waiting for its command" if job.is_commands else "Waiting for a worker"
        return "active", waiting if job.status == "pending" else f"{job.percentage}%"
    if isinstance(job, FailedJob):
        return "failed", f"Failed: {job.error.rstrip('.')}. What was finished is kept."
    if isinstance(job, SkippedJob):
        return None
    if not isinstance(job, CompleteJob):
        return "cancelled", "Cancelled. What was finished is kept."
    problem = outcome_of(job, name).problem
    return ("declined", problem) if problem else None
