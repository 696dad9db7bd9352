"""Which job gets a free slot. Tenants take turns, whichever job's message woke the worker."""

from collections.abc import Iterable

from semiont_jobs.jobs.states import Job, PendingJob, UnreadableRecordError
from semiont_jobs.jobs.stores.backlog import Lane, entry_of
from semiont_jobs.worker.runtime import Runtime

MOST_CORRECTIONS = 1000
"""The most wrong entries that are corrected for one slot, so that the worker still answers its broker."""


def next_job(runtime: Runtime, queue: str, job_types: Iterable[str], known: Job | None) -> PendingJob | None:
    """Return the job of these types in this queue whose turn it is. `known` was just read."""
    lanes = [Lane(queue, one) for one in job_types]
    lanes += [Lane("", one.job_type) for one in lanes if runtime.settings.queue_for(one.job_type) == queue]
    records = runtime.records
    for _ in range(MOST_CORRECTIONS):
        if (job_id := records.store.backlog.next(lanes, known)) is None:
            break
        try:
            job = known if isinstance(known, PendingJob) and known.id == job_id else records.get(job_id)
        except UnreadableRecordError:
            job = None
        known, entry = None, entry_of(job)
        is_due = entry and entry.lane in lanes and (not entry.due or entry.due <= records.now().timestamp())
        if isinstance(job, PendingJob) and is_due:
            return job
        records.store.backlog.put(job_id, job)
    return None
