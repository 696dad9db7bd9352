"""Where each document stands, from its upload to the end of its review."""

from collections.abc import Sequence
from typing import NamedTuple

from semiont_jobs.coordination.commands import STOPPED
from semiont_jobs.documents.results import Result, current, entity_types
from semiont_jobs.documents.rows import Resource
from semiont_jobs.exports.html.names import title_of, without_paths
from semiont_jobs.jobs.states import CompleteJob, FailedJob, Job
from semiont_jobs.library import Library
from semiont_jobs.tasks import app
from semiont_jobs.workflows.access import Access
from semiont_jobs.workflows.outcomes import outcome_of
from semiont_jobs.workflows.results import remarks, results_in


class Overview(NamedTuple):
    id: str
    name: str
    state: str
    """One of new, active, stopped, failed, cancelled, declined, withheld, ready, begun and done."""
    words: str
    job: Job | None
    """The job that was last asked for, unless the record has expired."""
    types: list[str]
    warnings: list[str]


class Neighbours(NamedTuple):
    previous: Resource | None
    next: Resource | None
    next_to_review: Resource | None
    """The next that is not done. After the list's end, the search goes on from its start."""
    left: int
    """How many of the other documents are still to be reviewed."""


def neighbours(library: Library, resource: Resource) -> Neighbours:
    """Return the documents around this one in the list, which has the newest first."""
    listed = [
        one
        for one in reversed(library.resources(resource.project))
        if one.id == resource.id or (one.is_current and not one.is_withheld)
    ]
    at = [one.id for one in listed].index(resource.id)
    before, after = listed[:at], listed[at + 1 :]
    reviewed = {at: one.is_done for at, one in library.reviews.progress(resource.project).items()}
    results = library.results.in_project(resource.project)
    left = [one for one in (*after, *before) if not reviewed.get(one.id, not current(results[one.id]))]
    firsts = (next(iter(some), None) for some in (before[::-1], after, left))
    return Neighbours(next(firsts), next(firsts), next(firsts), len(left))


def overviews(access: Access, resources: Sequence[Resource]) -> list[Overview]:
    library = access.library
    known = results_in(library, access.project, {one.id for one in resources})
    reviewed, found = library.reviews.progress(access.project), []
    for one in resources:
        name, results = title_of(one.name), known.get(one.id, [])
        last = next(
            (row for row in reversed(results) if row.state == "pending"), results[-1] if results else None
        )
        job = app.records.get(last.job_id) if last else None
        if one.is_withheld:
            state, words = "withheld", f"{one.status}. Whoever runs the server can release it."
        elif of_job := last and _unfinished(last, job, name):
            state, words = of_job
            results = [row for row in results if last and row.job_id != last.job_id]
        elif one.id in reviewed:
            state, words = ("done", "✓ Done") if reviewed[one.id].is_done else ("begun", "Review begun")
        elif current(results):
            state, words = "ready", "Ready to review"
        else:
            state, words = "new", "Not annotated yet"
        warnings = [without_paths(warning, one.name, name) for warning in remarks(library, results)]
        types = [*entity_types(known.get(one.id, ())).values()]
        found.append(Overview(one.id, name, state, words, job, types, warnings))
    return found


def _unfinished(last: Result, job: Job | None, name: str) -> tuple[str, str] | None:
    """Return the state and its words, unless the last job has given a result, or can no longer be retried."""
    if job is None:
        return None
    if app.records.is_stopped(job):
        return "stopped", f"Waiting: {STOPPED}."
    if last.state == "pending":
        waiting = "Waiting for its command" if job.is_commands else "Waiting for a worker"
        return "active", waiting if job.status == "pending" else f"{job.percentage}%"
    if isinstance(job, FailedJob):
        return "failed", f"Failed: {job.error.rstrip('.')}. What was finished is kept."
    if last.state == "failed":
        return "cancelled", "Cancelled. What was finished is kept."
    problem = outcome_of(job, name).problem if isinstance(job, CompleteJob) else None
    return ("declined", problem) if problem else None
