"""A job's side of a batch: sending a round of calls, waiting for it, and taking in what it cost."""

import hashlib
import secrets
from collections.abc import Collection

from semiont_jobs.batches.interface import BatchCall
from semiont_jobs.batches.records import join
from semiont_jobs.batches.rounds import Round, read_round, update_round
from semiont_jobs.checkpoint import Awaited
from semiont_jobs.errors import WaitError
from semiont_jobs.jobs import transitions
from semiont_jobs.jobs.states import Job, PendingJob, RunningJob
from semiont_jobs.jobs.stores.contract import JobStore
from semiont_jobs.model_name import ModelName
from semiont_jobs.money.shared_cap import shared_cap_of
from semiont_jobs.money.usage import NOTHING
from semiont_jobs.settings import Settings
from semiont_jobs.wire import JobWarning
from semiont_jobs.worker.runtime import Runtime

CAP_IS_HELD = "its cost cap is reserved for a batch that has not ended"
FULL_PRICE = JobWarning(
    code="full-price", message="some calls failed in their batches, and were made directly at the full price"
)


def address_digest(model: ModelName) -> str:
    """An address may hold a password."""
    return hashlib.sha256(model.address.rstrip("/").encode()).hexdigest()[:12]


def round_for(store: JobStore, job_id: str, model: ModelName) -> Round:
    """What earlier rounds have left for an attempt on this model."""
    own = read_round(store, job_id)
    return own if own.model == str(model) else Round(model=str(model), address=address_digest(model))


def begin_round(store: JobStore, job_id: str, earlier: Round, calls: dict[str, BatchCall]) -> Awaited:
    """The round is sent only once the job's checkpoint awaits it."""
    address = address_digest(ModelName.parse(earlier.model))
    changes = {"id": secrets.token_hex(8), "address": address, "calls": calls, "batch": None, "usage": None}
    own = update_round(store, job_id, lambda old: earlier.model_copy(update=changes))
    return Awaited(round=own.id, reserved=sum(call.if_lost.cost or 0 for call in calls.values()))


def without_answers(own: Round, used: Collection[str]) -> Round:
    answers = {key: one for key, one in own.answers.items() if key not in used}
    return own.model_copy(update={"answers": answers, "refusal": None})


def wait_for_round(runtime: Runtime, job_id: str, awaited: Awaited) -> WaitError | None:
    """Make sure that the round is in a batch, and say so. None if it has ended."""
    own = read_round(runtime.records.store, job_id)
    if own.id != awaited.round or not (batch := join(runtime.records.store, job_id, own)):
        return None
    reason = f"its calls go in a batch for {batch.model}, which may take up to 24 hours"
    # The batch's end wakes the job. This is for a wake-up that is lost.
    return WaitError(
        f"{reason} ({batch.trouble})" if batch.trouble else reason, 120 * runtime.settings.batch_seconds
    )


def wait_for_cap(settings: Settings) -> WaitError:
    return WaitError(CAP_IS_HELD, 12 * settings.batch_seconds)


def waits_for_batch(job: Job) -> bool:
    if not (isinstance(job, PendingJob) and job.waiting):
        return False
    return bool(job.checkpoint.awaited) or job.waiting.reason == CAP_IS_HELD


def reason_to_wait(runtime: Runtime, job: PendingJob) -> WaitError | None:
    """So that a job which can only wait again starts no attempt."""
    if awaited := job.checkpoint.awaited:
        if wait := wait_for_round(runtime, job.id, awaited):
            return wait
        settle(runtime, job.id, awaited.round)
    elif job.waiting and job.waiting.reason == CAP_IS_HELD:
        cap = shared_cap_of(runtime.records, job.metadata)
        return wait_for_cap(runtime.settings) if cap and cap.is_held() else None
    return None


def settle(runtime: Runtime, job_id: str, round_id: str) -> Job | None:
    """Add an ended round's cost to its job, and free what it had reserved. Repeating is harmless."""
    own = read_round(runtime.records.store, job_id)
    usage = (own.id == round_id and own.usage) or NOTHING
    job = runtime.records.update(job_id, lambda job, now: transitions.answered(job, round_id, usage))
    if job and not isinstance(job, RunningJob) and (cap := shared_cap_of(runtime.records, job.metadata)):
        cap.release_round(job_id, round_id, job.usage.cost)
    return job
