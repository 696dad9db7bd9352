"""Purging a project: the tombstone, its jobs, its rows. A purge that is cut short is taken up again."""

import logging
from collections.abc import Collection
from contextlib import suppress
from typing import TYPE_CHECKING, Any, cast

from pydantic import ValidationError

from semiont_jobs.celery import JobsApp
from semiont_jobs.jobs.failures import InputError
from semiont_jobs.jobs.states import Job
from semiont_jobs.jobs.types import params_class
from semiont_jobs.worker.announcing import announce
from semiont_jobs.worker.runtime import runtime_of

if TYPE_CHECKING:
    from semiont_jobs.knowledge.library.projects import Projects

log = logging.getLogger(__name__)


def purge_expired(app: JobsApp) -> list[str]:
    if not app.settings.is_library:
        return []
    return [one.name for one in _projects(app).all() if one.is_due and purge(app, one.name, only_if_due=True)]


def purge(app: JobsApp, project: str, *, only_if_due: bool = False) -> bool:
    """Whether it was this call that finished the purge."""
    projects = _projects(app)
    if (resource_ids := projects.entomb(project, only_if_due=only_if_due)) is None:
        return False
    job_ids = _remove_jobs(app, project, set(resource_ids))
    if is_ours := projects.erase(project, job_ids):
        # Those that were submitted meanwhile.
        _remove_jobs(app, project, set(resource_ids))
        log.info("Purged a project of %d resources and %d jobs", len(resource_ids), len(job_ids))
    return is_ours


def _remove_jobs(app: JobsApp, project: str, resource_ids: Collection[str]) -> list[str]:
    job_ids = [job.id for job in app.records.store.jobs(None, 0) if _belongs(job, project, resource_ids)]
    for job_id in job_ids:
        app.job_queue.cancel(job_id)
    for job_id in job_ids:
        if job := app.records.get(job_id):
            announce(runtime_of(app), job)
            app.job_queue.purge(job_id)
    return job_ids


def _belongs(job: Job, project: str, resource_ids: Collection[str]) -> bool:
    sources = {job.params.get("resourceId")}
    with suppress(InputError, ValidationError):
        sources |= params_class(job.metadata.type).model_validate(job.params).other_sources()
    is_made_here = job.metadata.type == "generation" and not job.params.get("resourceId")
    return any(one in resource_ids for one in sources) or (
        is_made_here and job.params.get("project", "default") == project
    )


def _projects(app: JobsApp) -> "Projects":
    return cast("Projects", cast(Any, runtime_of(app).knowledge_base).projects)
