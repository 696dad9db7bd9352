"""Purging a project: the tombstone, its jobs, its rows. A purge that is cut short is taken up again."""

import logging
from collections.abc import Collection
from typing import cast

from semiont_jobs.jobs.selection import is_in_project, jobs_about
from semiont_jobs.jobs.states import Job
from semiont_jobs.jobs.stores.subjects import project_subject, subjects_of
from semiont_jobs.knowledge.port import Purgeable
from semiont_jobs.worker.events import send_events
from semiont_jobs.worker.runtime import Runtime

log = logging.getLogger(__name__)


def purge_expired(runtime: Runtime) -> list[str]:
    expired = purgeable.expired_projects() if (purgeable := runtime.port(Purgeable)) else []
    return [name for name in expired if purge(runtime, name, only_if_due=True)]


def purge(runtime: Runtime, project: str, *, only_if_due: bool = False) -> bool:
    """Purge the project, and return whether it was this call that finished the purge."""
    projects = cast(Purgeable, runtime.bounded).projects
    if (resource_ids := projects.entomb(project, only_if_due=only_if_due)) is None:
        return False
    job_ids = _remove_jobs(runtime, project, set(resource_ids))
    if is_ours := projects.erase(project, job_ids):
        # Those that were submitted meanwhile.
        _remove_jobs(runtime, project, set(resource_ids))
        log.info("Purged a project of %d resources and %d jobs", len(resource_ids), len(job_ids))
    return bool(is_ours)


def _remove_jobs(runtime: Runtime, project: str, resource_ids: Collection[str]) -> list[str]:
    found = jobs_about(runtime.records.store, {*resource_ids, project_subject(project)}, thorough=True)
    job_ids = [job.id for job in found if _belongs(job, project, resource_ids)]
    for job_id in job_ids:
        runtime.jobs.cancel(job_id)
    for job_id in job_ids:
        if job := runtime.records.get(job_id):
            send_events(runtime, job)
            runtime.jobs.purge(job_id)
    return job_ids


def _belongs(job: Job, project: str, resource_ids: Collection[str]) -> bool:
    return is_in_project(job, project, resource_ids) or any(one in resource_ids for one in subjects_of(job))
