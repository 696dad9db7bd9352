"""Finishing deletions and purges: the jobs on what is under a tombstone go, with all that lies beside them.

Whatever is cut short is taken up by the next deletion, command or worker.
"""

import logging
from collections.abc import Collection, Mapping
from datetime import datetime
from typing import cast

from semiont_jobs.atomic import remove_drafts
from semiont_jobs.batches.polling import poll_tenants_batches
from semiont_jobs.jobs.ledger import Payer, impersonal_tenant
from semiont_jobs.jobs.selection import jobs_about
from semiont_jobs.jobs.states import Job
from semiont_jobs.jobs.stored_lists import expire_lists
from semiont_jobs.jobs.stores.contract import read_jobs
from semiont_jobs.jobs.stores.subjects import project_subject, subjects_of
from semiont_jobs.knowledge.port import Purgeable
from semiont_jobs.worker.events import send_events
from semiont_jobs.worker.runtime import Runtime

PASSES = 3
"""How often the records are searched at most, for jobs that were submitted meanwhile."""

log = logging.getLogger(__name__)


def purge_expired(runtime: Runtime) -> list[str]:
    """Finish the deletions that were begun, purge the expired projects, and return their names."""
    if not (purgeable := runtime.port(Purgeable)):
        return []
    purged = [name for name in purgeable.expired_projects() if purge(runtime, name, only_if_due=True)]
    if purgeable.deletions.pending():
        finish_deletions(runtime)
    return purged


def purge(runtime: Runtime, project: str, *, only_if_due: bool = False) -> bool:
    """Purge the project, and return whether it was this call that finished the purge."""
    purgeable = cast(Purgeable, runtime.bounded)
    if not purgeable.projects.entomb(project, only_if_due=only_if_due):
        return False
    purgeable.deletions.end(resource_ids := _erase(runtime, project))
    if is_ours := purgeable.projects.erase(project):
        log.info("Purged a project of %d resources", len(resource_ids))
    return is_ours


def finish_deletions(runtime: Runtime) -> bool:
    """Return False if a reader of the library keeps deleted bytes in its files for now."""
    return cast(Purgeable, runtime.bounded).deletions.end(_erase(runtime, None))


def _erase(runtime: Runtime, project: str | None) -> list[str]:
    """Remove the rows and jobs under tombstones, and the project's other jobs. Return the resources' ids."""
    deletions, store = cast(Purgeable, runtime.bounded).deletions, runtime.records.store
    removed, sourceless = set[str](), {project_subject(project): None} if project else {}
    for _ in range(PASSES):
        searched, makers = deletions.pending(), deletions.makers()
        found = {job.id: job for job in jobs_about(store, {*searched, *sourceless}, thorough=True)}
        found |= {job.id: job for job in read_jobs(store, [*makers])}
        # Read again, since another process may have finished, and the document be back with a new job.
        pending = deletions.pending() | sourceless
        if not (jobs := [job for job in found.values() if _is_stale(job, makers.get(job.id), pending)]):
            break
        _remove(runtime, jobs)
        removed.update(job.id for job in jobs)
    deletions.erase()
    remove_leftovers(runtime, {one for one in searched if not pending.get(one, True)}, removed)
    return [*searched]


def _remove(runtime: Runtime, jobs: Collection[Job]) -> None:
    deletions, ended = cast(Purgeable, runtime.bounded).deletions, stop_jobs(runtime, jobs)
    # Of a document that an earlier release generated, only the record knows every source.
    drafts = (job.checkpoint.draft for job in ended if job.checkpoint.draft)
    deletions.begin({draft.resource_id for draft in drafts if draft.resource_id} - deletions.pending().keys())
    deletions.erase()
    deletions.erase_jobs({job.id: job.params.get("resourceId") for job in ended}, runtime.records.now())
    remove_records(runtime, ended)


def stop_jobs(runtime: Runtime, jobs: Collection[Job]) -> list[Job]:
    """Cancel the jobs, pass on their last events, and return them as they then are."""
    for job in jobs:
        runtime.jobs.cancel(job.id)
    ended = [*filter(None, (runtime.records.get(job.id) for job in jobs))]
    for job in ended:
        send_events(runtime, job)
    if runtime.settings.credentials:
        poll_tenants_batches(runtime, {job.id for job in ended})
    return ended


def remove_records(runtime: Runtime, jobs: Collection[Job], payer: Payer = impersonal_tenant) -> int:
    """Delete the records of ended jobs with what lies beside them, and return how many went."""
    count = 0
    for job in jobs:
        # Before the record too, which alone leads to it.
        runtime.forget(job)
        if deleted := runtime.records.delete(job.id, payer):
            runtime.forget(deleted)
            count += 1
    return count


def remove_leftovers(runtime: Runtime, resource_ids: Collection[str], job_ids: Collection[str]) -> None:
    """Drop the messages about these resources and jobs, the lists that no job names, and unfinished files."""
    runtime.transport.discard(resource_ids, job_ids)
    expire_lists(runtime.records.store, runtime.records.now().timestamp(), unused_seconds=0)
    if folder := runtime.settings.store_folder:
        remove_drafts(folder)


def _is_stale(job: Job, made: str | None, pending: Mapping[str, datetime | None]) -> bool:
    """Return whether the job reads or made a deleted resource, and was not asked for since that came back."""
    asked = max((one.at for one in job.history if one.name == "job:queued"), default=job.metadata.created)
    return any(
        asked <= (pending[one] or asked) for one in (*subjects_of(job), made) if one and one in pending
    )
