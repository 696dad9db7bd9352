"""Choosing jobs by id or by filter."""

from collections.abc import Container, Iterator, Sequence
from dataclasses import dataclass

from semiont_jobs.errors import InputError
from semiont_jobs.jobs.records import Records
from semiont_jobs.jobs.states import Job, Status


@dataclass(frozen=True)
class Selection:
    ids: Sequence[str] = ()
    status: Status | None = None
    job_type: str | None = None
    older_than: float | None = None
    """Seconds since the job was created."""
    newer_than: float | None = None
    error: str | None = None

    def jobs(self, records: Records) -> Iterator[Job]:
        """Yield the jobs that match: newest first, unless they are named."""
        now = records.now()
        for job in [_named(records, one) for one in self.ids] or records.store.jobs(self.status, 0):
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


def _named(records: Records, job_id: str) -> Job:
    if job := records.get(job_id.strip()):
        return job
    raise InputError(f"there is no job {job_id!r}; `semiont-jobs jobs list` shows the ids")


def is_in_project(job: Job, project: str, resource_ids: Container[str]) -> bool:
    """Return whether the job's resource is in the project. Only a generation may have no resource."""
    if resource_id := job.params.get("resourceId"):
        return resource_id in resource_ids
    return job.metadata.type == "generation" and job.params.get("project", "default") == project
