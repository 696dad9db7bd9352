"""Where each document stands, from its upload to the end of its review."""

from collections import Counter
from collections.abc import Collection, Iterator, Sequence
from typing import NamedTuple

from semiont_jobs.coordination.commands import STOPPED
from semiont_jobs.documents.results import Result, current, entity_types
from semiont_jobs.documents.rows import Resource
from semiont_jobs.documents.unread import id_of
from semiont_jobs.exports.html.names import title_of, without_paths
from semiont_jobs.jobs.states import CompleteJob, Job
from semiont_jobs.library import Library
from semiont_jobs.reviews import Progress
from semiont_jobs.tasks import app
from semiont_jobs.workflows.access import Access
from semiont_jobs.workflows.outcomes import outcome_of
from semiont_jobs.workflows.results import remarks, results_in
from semiont_jobs.workflows.review_queue import Queued, review_queue

TO_DO = {
    "review": "To review",
    "new-marks": "With new marks",
    "disputed": "With disputes",
    "outdated": "Under an old definition",
    "failed": "Failed",
    "new": "Not annotated",
    "done": "Done",
}
"""The groups into which the list sorts its documents, with their titles. One may be in several."""


class Overview(NamedTuple):
    id: str
    name: str
    state: str
    """One of new, active, stopped, failed, cancelled, declined, withheld, ready, begun and done."""
    words: str
    job: Job | None
    """The job that the state is about, unless the record has expired."""
    types: list[str]
    warnings: list[str]
    groups: Collection[str]


class UnreadFile(NamedTuple):
    id: str
    name: str
    reason: str


class Neighbours(NamedTuple):
    previous: Resource | None
    next: Resource | None
    next_to_review: Resource | None
    """The first of the queue, or else the next that is not done, going on from the list's start."""
    left: int
    """How many of the other documents are still to be reviewed."""


def least_sure_first(newest_first: Sequence[Resource], queue: Sequence[Queued]) -> list[Resource]:
    """Put the queue's documents that have confidences before the others."""
    first = {one.resource.id: one.resource for one in queue if one.doubt is not None}
    return [*first.values(), *(one for one in newest_first if one.id not in first)]


def neighbours(library: Library, resource: Resource, *, by_queue: bool) -> Neighbours:
    """Return the documents around this one in the list, which follows the queue or has the newest first."""
    listed = [
        one
        for one in reversed(library.resources(resource.project))
        if one.id == resource.id or (one.is_current and not one.is_withheld)
    ]
    queue = review_queue(library, resource.project, listed)
    others = {one.resource.id: one for one in queue if one.resource.id != resource.id}
    listed = least_sure_first(listed, queue) if by_queue else listed
    at = [one.id for one in listed].index(resource.id)
    before, after = listed[:at], listed[at + 1 :]
    left = [one for one in (*after, *before) if one.id in others]
    if not (left or current(library.results.of(resource.id))):
        # Whoever marks a document by hand goes on with the others that no job has read.
        standings = Standings(library, resource.project)
        left = [one for one in (*after, *before) if "new" in standings.groups(one)]
    unsure = [one.resource for one in others.values() if by_queue and one.doubt is not None]
    firsts = (next(iter(some), None) for some in (before[::-1], after, unsure or left))
    return Neighbours(next(firsts), next(firsts), next(firsts), len(left))


def unread_files(access: Access) -> list[UnreadFile]:
    """List what gave no document, newest first, without the server's paths."""
    return [
        UnreadFile(id_of(one), name := title_of(one.name), without_paths(one.reason, one.name, name))
        for one in reversed(access.library.unread(access.project))
        if one.code != "hidden"
    ]


class Standings:
    """The results and reviews of a whole project, read once. Only `overview` reads more for a document."""

    def __init__(self, library: Library, project: str, watched: Collection[str] | None = None) -> None:
        """With `watched`, the results are first brought in step with the job records."""
        self._library, self._progress = library, library.reviews.progress(project)
        self._dismissed = library.results.dismissed(project)
        self._results = (
            library.results.in_project(project) if watched is None else results_in(library, project, watched)
        )

    def groups(self, resource: Resource) -> list[str]:
        """Return the keys of `TO_DO` that fit a document."""
        if resource.is_withheld:
            return []
        results, progress = self._results.get(resource.id, ()), self._progress.get(resource.id)
        is_annotated = bool(progress or current(results))
        progress = progress or Progress()
        has_failed = any(self._failures(results))
        fits = {
            "review": is_annotated and not progress.is_done,
            "new-marks": progress.was_finished and {*progress.types_left} - {*progress.outdated},
            "disputed": progress.disputed,
            "outdated": progress.outdated,
            "failed": has_failed,
            "new": not (is_annotated or has_failed or any(one.state == "pending" for one in results)),
            "done": progress.is_done,
        }
        return [key for key, does in fits.items() if does]

    def counts(self, resources: Sequence[Resource]) -> Counter[str]:
        return Counter(key for one in resources for key in self.groups(one))

    def overview(self, resource: Resource) -> Overview:
        name, results = title_of(resource.name), self._results.get(resource.id, [])
        unfinished = [*self._failures(results), *(one for one in results if one.state == "pending")]
        last, groups = unfinished[-1] if unfinished else None, self.groups(resource)
        job, progress = app.records.get(last.job_id) if last else None, self._progress.get(resource.id)
        if resource.is_withheld:
            state, words = "withheld", f"{resource.status}. Whoever runs the server can release it."
        elif last:
            state, words = _unfinished(last, job, name)
        elif progress:
            state, words = "done" if progress.is_done else "begun", _left(progress)
        else:
            state, words = (
                ("ready", "Ready to review") if "review" in groups else ("new", "Not annotated yet")
            )
        # What the words say, or a person has dismissed, is no warning as well.
        told = [
            one._replace(state="complete", warnings=[])
            if (last and one.job_id == last.job_id) or (one.resource_id, one.job_id) in self._dismissed
            else one
            for one in results
        ]
        said = [words, *remarks(self._library, told), *([_left(progress)] if last and progress else [])]
        words, *warnings = (without_paths(one, resource.name, name) for one in said)
        return Overview(
            resource.id, name, state, words, job, [*entity_types(results).values()], warnings, groups
        )

    def _failures(self, results: Sequence[Result]) -> Iterator[Result]:
        for one in results:
            is_lacking = one.state in ("failed", "not-read") and all(
                w["code"] != "withheld" for w in one.warnings
            )
            if is_lacking and (one.resource_id, one.job_id) not in self._dismissed:
                yield one


def _left(progress: Progress) -> str:
    """Say what is left of a review that has begun."""
    new = [one for one in progress.types_left if one not in progress.outdated] * progress.was_finished
    said = [
        "✓ Done" if progress.is_done else "" if progress.was_finished else "Review begun",
        new and f"New marks to review: {', '.join(new)}",
        progress.outdated and f"Reviewed under an old definition: {', '.join(progress.outdated)}",
        progress.disputed and f"{progress.disputed:,} disputed",
    ]
    return " · ".join(str(one) for one in said if one)


def _unfinished(last: Result, job: Job | None, name: str) -> tuple[str, str]:
    """Return the state and the words for a job that has given no result. Its record may have expired."""
    if job and app.records.is_stopped(job):
        return "stopped", f"Waiting: {STOPPED}."
    if last.state == "pending":
        waiting = "Waiting for its command" if job and job.is_commands else "Waiting for a worker"
        return "active", f"{job.percentage}%" if job and job.status != "pending" else waiting
    why = "; ".join(one.message.rstrip(".") for one in last.said)
    if last.state == "not-read":
        return "declined", (
            isinstance(job, CompleteJob) and outcome_of(job, name).problem
        ) or f"Not read: {why}."
    rest = "What was finished is kept." if job else "To try again, start a new job."
    if any(one.code == "cancelled" for one in last.said):
        return "cancelled", f"Cancelled. {rest}"
    return "failed", f"Failed: {why}. {rest}"
