"""The index of jobs by what they are about, so that one project's are found without reading the others.

It is only an index. The records that it lacks, such as an earlier release's, are read once when it is used.
"""

from collections.abc import Collection, Iterable
from contextlib import suppress
from typing import Protocol

from pydantic import ValidationError

from semiont_jobs.errors import InputError
from semiont_jobs.jobs.states import Job, Status
from semiont_jobs.jobs.types.common import Params, params_class


class Subjects(Protocol):
    """The index of one store. Every method may raise `StoreUnavailableError`."""

    def job_ids(self, subjects: Collection[str], status: Status | None) -> list[str]:
        """Return the ids of the jobs about any of these, newest first. Some may have another status."""

    def doubted(self, *, thorough: bool) -> set[str]:
        """Return the ids that only the index or the store has. Unless `thorough`, a quick test may do."""

    def put(self, jobs: Iterable[tuple[str, Job | None]]) -> None:
        """Make the index agree with these records. The store's `swap` does so by itself."""


def project_subject(project: object) -> str:
    return f"project {project}"


def task_subject(task_id: str) -> str:
    return f"task {task_id}"


def subjects_of(job: Job) -> set[str]:
    """Return the resources whose text the job holds, its project if it names none, and its followers."""
    own = {str(job.params.get("resourceId") or project_subject(job.params.get("project", "default")))}
    own |= {task_subject(follower.task_id) for follower in job.delivery.followers}
    with suppress(InputError, ValidationError):
        if (kind := params_class(job.metadata.type)).other_sources is not Params.other_sources:
            return {*own, *kind.model_validate(job.params).other_sources()}
    return own
