"""Choosing jobs by id or by filter."""

from collections.abc import Collection, Container, Iterator, Sequence
from dataclasses import dataclass

from semiont_jobs.errors import InputError, StoreUnavailableError
from semiont_jobs.jobs.records import Records
from semiont_jobs.jobs.states import Job, Status
from semiont_jobs.jobs.stores.contract import JobStore, read_jobs
from semiont_jobs.jobs.stores.subjects import subjects_of

PAGE = 50


@dataclass(frozen=True)
class Selection:
    ids: Sequence[str] = ()
    status: Status | None = None
    job_type: str | None = None
    older_than: float | None = None
    """Seconds since the job was created."""
    newer_than: float | None = None
    error: str | None = None

    def jobs(self, records: Records, subjects: Collection[str] | None = None) -> Iterator[Job]:
        """Yield the jobs that match: newest first, unless they are named. `subjects` narrows what is read."""
        store, status, now = records.store, self.status, records.now()
        for job in [_named(records, one) for one in self.ids] or (
            store.jobs(status, 0) if subjects is None else jobs_about(store, subjects, status)
        ):
            if self._matches(job, (now - job.metadata.created).total_seconds()):
                yield job

    def _matches(self, job: Job, age: float) -> bool:
        failure, job_type = job.last_failure, job.metadata.type
        said = f"{failure.failure_class} {failure.error} {failure.detail or ''}" if failure else ""
        return (
            self.status in (None, job.status)
            and (self.job_type is None or self.job_type.strip().lower() in (job_type, job_type.split("-")[0]))
            and (self.older_than is None or age >= self.older_than)
            and (self.newer_than is None or age <= self.newer_than)
            and (self.error is None or (bool(said) and self.error.casefold() in said.casefold()))
        )


def jobs_about(
    store: JobStore, subjects: Collection[str], status: Status | None = None, *, thorough: bool = False
) -> Iterator[Job]:
    """Yield the jobs that have any of these subjects, such as a resource's id, newest first.

    Whoever must miss none, even while an earlier release shares the store, is `thorough`.
    """
    try:
        for page in _pages([*store.subjects.doubted(thorough=thorough)]):
            found = {job.id: job for job in read_jobs(store, page)}
            store.subjects.put([(job_id, found.get(job_id)) for job_id in page])
        jobs = (
            job for page in _pages(store.subjects.job_ids(subjects, status)) for job in read_jobs(store, page)
        )
    except StoreUnavailableError:
        # A store that takes no writes can still be read.
        jobs = (job for job in store.jobs(status, 0) if any(one in subjects for one in subjects_of(job)))
    return (job for job in jobs if status in (None, job.status))


def _pages(job_ids: list[str]) -> Iterator[list[str]]:
    return (job_ids[at : at + PAGE] for at in range(0, len(job_ids), PAGE))


def _named(records: Records, job_id: str) -> Job:
    if job := records.find(job_id.strip()):
        return job
    raise InputError(f"there is no job {job_id!r}; `semiont-jobs jobs list` shows the ids")


def is_in_project(job: Job, project: str, resource_ids: Container[str]) -> bool:
    """Return whether the job's resource is in the project. A job that has none names its project."""
    if resource_id := job.params.get("resourceId"):
        return resource_id in resource_ids
    return (
        job.metadata.type in ("generation", "train-model") and job.params.get("project", "default") == project
    )
