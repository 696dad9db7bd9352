"""Which job gets a free slot, whether it may start now, and claiming it if so.

Tenants take turns, whichever job's message woke the worker.
"""

import logging
from collections.abc import Iterable
from contextlib import suppress

from pydantic import ValidationError

from semiont_jobs.batches.waiting import wait_for_batch
from semiont_jobs.coordination.pauses import Waiting
from semiont_jobs.coordination.processes import has_died
from semiont_jobs.errors import InputError, JobError, OutageError, WaitError
from semiont_jobs.inference.keys import BRIEF_SECONDS, NoKeyError, with_key
from semiont_jobs.inference.limiter import wait_for_account
from semiont_jobs.jobs import transitions
from semiont_jobs.jobs.states import EndedJob, Job, PendingJob, RunningJob, UnreadableRecordError
from semiont_jobs.jobs.stores.backlog import Lane, entry_of
from semiont_jobs.jobs.types.common import params_class
from semiont_jobs.wire import describe
from semiont_jobs.worker.attempt import OUTAGE_SECONDS
from semiont_jobs.worker.copies import wait_for_copy
from semiont_jobs.worker.job_model import wait_for_key
from semiont_jobs.worker.knowledge_base import names_job_source
from semiont_jobs.worker.matching import check_match
from semiont_jobs.worker.runtime import Runtime

MOST_CORRECTIONS = 1000
"""The most wrong entries that are corrected for one slot, so that the worker still answers its broker."""

log = logging.getLogger(__name__)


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


def try_claim(runtime: Runtime, job: Job, *, has_upkeep: bool) -> RunningJob | Waiting | None:
    """Return the claimed job; or why it was put off; or None if it is not this process's to start."""
    if runtime.stopping.is_set() or isinstance(job, EndedJob) or not runtime.records.may_run(job):
        return None
    if isinstance(job, RunningJob):
        # On a worker, a lapsed lease is left to upkeep, which knows whether there was an outage.
        is_ours = not has_upkeep or has_died(job.lease.holder)
        return runtime.jobs.claim(job.id) if is_ours and check_match(runtime, job) else None
    if job.waiting and job.waiting.until > runtime.records.now():
        return None
    if job.from_ks and not names_job_source(runtime.settings):
        log.warning("Job %s is from Semiont, and this worker's SEMIONT_JOBS_KB is not its address", job.id)
        return None
    if not ((outage := runtime.lasting_outage()) or check_match(runtime, job)):
        return None
    outage = outage or _pin(runtime, job)
    awaited = job.checkpoint.awaited
    if waiting := _reason_to_wait(runtime, job, outage):
        # Unless the batch that it waits for has ended meanwhile.
        runtime.records.update(
            job.id,
            lambda latest, now: transitions.postpone(
                latest, waiting if latest.checkpoint.awaited or not awaited else None
            ),
        )
        return waiting
    return runtime.jobs.claim(job.id)


def _pin(runtime: Runtime, job: PendingJob) -> str | None:
    """Pin a job to its trained model's version. Say why not, if the library is down."""
    model = runtime.settings.model_for(job.metadata.type, job.named_model)
    try:
        if model.is_trained:
            version = str(runtime.pinned(model, job.params.get("resourceId")))
            runtime.records.update(
                job.id,
                lambda latest, now: (
                    transitions.pin(latest, version) if latest.named_model == job.named_model else latest
                ),
            )
    except OutageError as error:
        return str(error)
    except JobError:
        pass  # the attempt meets the same trouble, and fails with it
    return None


def _reason_to_wait(runtime: Runtime, job: PendingJob, outage: str | None) -> Waiting | None:
    if reason := _unreadable_params(job) or outage:
        return Waiting.of(WaitError(reason, OUTAGE_SECONDS), runtime.records.now())
    if wait := wait_for_batch(runtime, job) or wait_for_copy(runtime, job):
        return Waiting.of(wait, runtime.records.now())
    model = runtime.settings.model_for(job.metadata.type, job.model)
    try:
        with suppress(InputError):  # the attempt meets the same trouble, and fails with it
            model = with_key(model, job.metadata.share, runtime.settings, BRIEF_SECONDS)
    except NoKeyError as error:
        return Waiting.of(wait_for_key(runtime, job, error), runtime.records.now())
    if wait := wait_for_account(model, runtime.records.store, runtime.settings):
        return Waiting.of(wait, runtime.records.now())
    return runtime.pauses.wait_for(model)


def _unreadable_params(job: Job) -> str | None:
    """Say why this release cannot read the params, which a newer producer has accepted."""
    try:
        params_class(job.metadata.type).model_validate(job.params)
    except ValidationError as error:
        return f"it needs a newer worker ({describe(error, under='params')})"
    return None
