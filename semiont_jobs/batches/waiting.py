"""A job between its attempts: waiting for its batch, and taking in what that cost."""

from typing import Protocol

from semiont_jobs.batches.records import join
from semiont_jobs.batches.rounds import round_of
from semiont_jobs.checkpoint import Awaited
from semiont_jobs.errors import WaitError
from semiont_jobs.jobs import transitions
from semiont_jobs.jobs.records import Records
from semiont_jobs.jobs.states import Job, PendingJob, RunningJob
from semiont_jobs.money.usage import NOTHING
from semiont_jobs.settings import Settings
from semiont_jobs.threads import Flag


class Host(Protocol):
    """What batches need of the process that they run in: a worker, or a command."""

    settings: Settings
    records: Records
    stopping: Flag


def wait_for_round(host: Host, job_id: str, awaited: Awaited) -> WaitError | None:
    """Make sure that the round is in a batch, and return the wait for that. None if it has ended."""
    own = round_of(host.records.store, job_id).read()
    command = job.command.id if (job := host.records.get(job_id)) and job.command else None
    if own.id != awaited.round or not (batch := join(host.records.store, job_id, own, command)):
        return None
    reason = f"its calls go in a batch for {batch.model}, which may take up to 24 hours"
    # The batch's end wakes the job. This is for a wake-up that is lost.
    seconds = 120 * host.settings.batch_seconds
    return WaitError(f"{reason} ({batch.trouble})" if batch.trouble else reason, seconds)


def wait_for_cap(settings: Settings) -> WaitError:
    reason = "its cost cap is reserved for a batch that has not ended"
    return WaitError(reason, 12 * settings.batch_seconds, "cap-held")


def waits_for_batch(job: Job) -> bool:
    if not (isinstance(job, PendingJob) and job.waiting):
        return False
    return bool(job.checkpoint.awaited) or job.waiting.code == "cap-held"


def wait_for_batch(host: Host, job: PendingJob) -> WaitError | None:
    """Return the job's wait, if it lasts, so that a job which can only wait again starts no attempt."""
    if awaited := job.checkpoint.awaited:
        if wait := wait_for_round(host, job.id, awaited):
            return wait
        record_cost(host.records, job.id, awaited.round)
    elif waits_for_batch(job) and (cap := host.records.shared_cap_of(job.metadata)) and cap.is_held():
        return wait_for_cap(host.settings)
    return None


def record_cost(records: Records, job_id: str, round_id: str) -> Job | None:
    """Add an ended round's cost to its job, and free what it had reserved. Repeating is harmless."""
    own = round_of(records.store, job_id).read()
    usage = (own.id == round_id and own.usage) or NOTHING
    job = records.update(job_id, lambda job, now: transitions.end_round(job, round_id, usage, now))
    if job and not isinstance(job, RunningJob) and (cap := records.shared_cap_of(job.metadata)):
        cap.release_round(job_id, round_id, job.usage.at_most)
    return job
