"""Every change of a job's state, as pure functions of the record and the store's clock.

    pending ──claim──▶ running ──▶ complete | failed | cancelled | skipped
       ▲                  │                    │         │
       ├──────────────────┘ retry, hand-back, rescue     │
       └───────────────────────────────────────┴─────────┘ reopen

A complete job that is submitted again may be pending once more, until `confirm` or `restart`.

A function that does not apply returns the job unchanged.
"""

import math
from collections.abc import Collection, Iterable
from datetime import datetime, timedelta
from typing import Any, TypeVar

from semiont_jobs.checkpoint import Checkpoint
from semiont_jobs.coordination.pauses import Waiting
from semiont_jobs.errors import RETRYABLE, DeterministicError, JobError
from semiont_jobs.jobs.states import (
    CancelledJob,
    Command,
    CompleteJob,
    Delivery,
    Earlier,
    EndedJob,
    Event,
    FailedJob,
    Failure,
    Follower,
    Job,
    JobMetadata,
    JobRecord,
    Lease,
    Match,
    PendingJob,
    Progress,
    RunningJob,
    SkippedJob,
    SubmittedMetadata,
)
from semiont_jobs.jobs.submission import Submission
from semiont_jobs.jobs.types.common import KEEP_CALLS
from semiont_jobs.money.meter import CostCapError
from semiont_jobs.money.usage import NOTHING, Expense, Usage
from semiont_jobs.wire import JsonObject

MAX_HISTORY = 100
MAX_NOTIFIED_FOLLOWERS = 100
MAX_RESCUES = 4
"""Rescues in a row, with no progress between them, after which a job is taken to kill its workers."""
MAX_BACKOFF_SECONDS = 300
CAPS = {"max_cost", "shared_cap", "shared_max_cost"}
LIMITS = {"max_retries", *CAPS}
"""The metadata that submitting again may change."""

J = TypeVar("J", bound=JobRecord)


class LeaseLostError(Exception):
    """The job was cancelled, or another worker holds it now. The write was refused."""


def create(job_id: str, submission: Submission, now: datetime) -> PendingJob:
    given = submission.metadata.model_dump(exclude_none=True)
    metadata = JobMetadata.model_validate(
        {"created": now, **given, "id": job_id, "type": submission.job_type}
    )
    delivery = Delivery(task_id=job_id, published_at=now)
    units, params = metadata.completed_units or None, submission.params
    job = PendingJob(metadata=metadata, params=params, delivery=delivery, asked_at=now, given_units=units)
    return _noted(job, now, "job:queued")


def resubmit(job: Job, submission: Submission, now: datetime) -> Job:
    given = submission.metadata
    # A decline cost nothing, and another reader or other options may now get a text.
    is_declined = isinstance(job, CompleteJob) and job.result.get("declined") and not job.from_ks
    reopened = _queued_again(job, now) if is_declined else reopen(job, now)
    if reopened is not job:
        # Like the allowance of retries, the cap and `keepCalls` are the new submission's.
        anew = {"retry_model": None, "params": submission.params}
        job = with_caps(reopened, given).model_copy(
            update=anew | ({"pinned_model": None} if job.retry_model else {})
        )
    if isinstance(job, EndedJob):
        return job
    if submission.params.get(KEEP_CALLS):
        job = job.model_copy(update={"params": submission.params})
    changed = (LIMITS & given.model_fields_set) | ({"shared_max_cost"} if given.shared_cap else set())
    return _with_metadata(job, **{name: getattr(given, name) for name in changed})


def match(job: Job, submission: Submission, now: datetime) -> Job:
    """Submit a job again, and leave it to a worker to see that its model and its text are still the same."""
    job = resubmit(job, submission, now)
    if isinstance(job, CompleteJob):
        end = job.model_dump(mode="json", include={"result", "started_at", "completed_at"})
        job = job.model_copy(update={"reported": job.usage})
        job = with_caps(
            _to(PendingJob, job, match=Match(end=end), asked_at=now, command=None), submission.metadata
        )
        return deliver(job, task_id=f"{job.id}.{now:%H%M%S%f}", published_at=now, expires_at=None)
    is_begun = isinstance(job, PendingJob) and job.attempts and not job.match
    return job.model_copy(update={"asked_at": now} | ({"match": Match()} if is_begun else {}))


def confirm(job: Job) -> Job:
    """Return a matched job to the end that it had, with no attempt and no event."""
    if isinstance(job, PendingJob) and job.match and job.match.end:
        return _to(CompleteJob, job, **job.match.end)
    return job


def restart(job: PendingJob, now: datetime, checkpoint: Checkpoint) -> Job:
    """Begin again from this checkpoint, since the job's own no longer holds."""
    job = _with_metadata(job, completed_units=job.given_units or (), retry_count=0)
    restarted = _to(PendingJob, job, checkpoint=checkpoint, rescues=0, waiting=job.waiting, pinned_model=None)
    if job.match and job.match.end:
        # Its end has been reported, with what it had cost.
        anew = {"usage": NOTHING, "reported": None, "earlier": Earlier(expenses=restarted.expenses)}
        return _noted(restarted.model_copy(update=anew), now, "job:queued")
    return restarted


def with_caps(job: J, given: SubmittedMetadata) -> J:
    return _with_metadata(job, **{name: getattr(given, name) for name in CAPS})


def reopen(job: Job, now: datetime) -> Job:
    """Queue an unsuccessful job again, with its checkpoint, new retries and a new worst case."""
    return _queued_again(job, now) if isinstance(job, FailedJob | CancelledJob | SkippedJob) else job


def _queued_again(job: Job, now: datetime) -> Job:
    checkpoint = job.checkpoint.model_copy(update={"worst_case": None})
    pending = _to(
        PendingJob, job, rescues=0, checkpoint=checkpoint, asked_at=now, ran_with=job.used_model, command=None
    )
    pending = _noted(_with_metadata(pending, retry_count=0), now, "job:queued")
    # Workers drop a task id that was revoked, and Flower never lets a failed one start again.
    return deliver(
        pending, task_id=f"{job.id}.{pending.history[-1].number}", published_at=now, expires_at=None
    )


def retry(
    job: Job, now: datetime, model: str | None, max_cost: float | None, command: str | None = None
) -> Job:
    if job.from_ks or (reopened := reopen(job, now)) is job:
        return job
    return amend(assign(reopened, command), model, max_cost)


def amend(job: Job, model: str | None, max_cost: float | None) -> Job:
    job = job.model_copy(update={"retry_model": model, "pinned_model": None}) if model else job
    return job if max_cost is None else _with_metadata(job, max_cost=max_cost)


def pin(job: Job, model: str) -> Job:
    is_free = isinstance(job, PendingJob) and not job.pinned_model
    return job.model_copy(update={"pinned_model": model}) if is_free else job


def assign(job: Job, command: str | None) -> Job:
    """Make the job this command's own. With None, it is any worker's."""
    return job.model_copy(update={"command": Command(id=command) if command else None})


def take_over(job: Job, command: str | None, now: datetime) -> Job:
    """Take a job from a command that has stopped. One that was submitted for workers too goes to them."""
    is_shared = job.command and job.command.is_shared
    return assign(rescue(job, now) if isinstance(job, RunningJob) else job, None if is_shared else command)


def share(job: Job) -> Job:
    """Note that workers get the job if its command stops."""
    return job.model_copy(update={"command": job.command and Command(id=job.command.id, is_shared=True)})


def adopt(job: Job, claimed: SubmittedMetadata, now: datetime) -> Job:
    """Take up a claim from the KS. It may be for a job that we have run, or are still running."""
    if job.history[-1].number > 1:
        # Unsent events of an earlier attempt are dropped, since the KS would take them for this one's.
        job = reopen(deliver(mark_sent(job, job.history[-1].number, ()), sending_until=None), now)
    job = _with_metadata(job, retry_count=claimed.retry_count, max_retries=claimed.max_retries)
    job = _noted(job.model_copy(update={"from_ks": True, "earlier": _earlier(job)}), now, "job:claim")
    if not isinstance(job, CompleteJob):
        return job
    return _billed(job.model_copy(update={"reported": job.usage}), now, "job:complete", result=job.result)


def deliver(job: J, **changes: Any) -> J:
    return job.model_copy(update={"delivery": job.delivery.model_copy(update=changes)})


def follow(job: J, follower: Follower) -> J:
    return job if job.has_follower(follower) else deliver(job, followers=(*job.delivery.followers, follower))


def mark_sent(job: J, number: int, notified: Collection[str]) -> J:
    """Note the events that have been passed on, and the followers that have heard of the job's end."""
    followers = [
        Follower(task_id=follower.task_id, is_notified=True) if follower.task_id in notified else follower
        for follower in job.delivery.followers
    ]
    remembered = [follower for follower in followers if follower.is_notified][-MAX_NOTIFIED_FOLLOWERS:]
    waiting = [follower for follower in followers if not follower.is_notified]
    return deliver(job, sent=max(number, job.delivery.sent), followers=(*remembered, *waiting))


def postpone(job: Job, waiting: Waiting | None) -> Job:
    return job.model_copy(update={"waiting": waiting}) if isinstance(job, PendingJob) else job


def end_round(job: Job, round_id: str, usage: Usage, now: datetime) -> Job:
    """Count what a batch has cost the job, once. Not while it runs, since the attempt would undo that."""
    if isinstance(job, RunningJob) or not (awaited := job.checkpoint.awaited) or awaited.round != round_id:
        return job
    checkpoint = job.checkpoint.model_copy(update={"awaited": None})
    total, cost = job.usage + usage, Expense(day=now.date(), model=job.used_model, usage=usage)
    earlier = Earlier(expenses=(*job.expenses, cost), counted=total)
    changes = {"checkpoint": checkpoint, "usage": total, "earlier": earlier}
    return postpone(job.model_copy(update=changes), None)


def add_expense(job: Job, expense: Expense) -> Job:
    """Count what an attempt used after its last write, since it lost its lease and cannot write `usage`."""
    earlier = job.earlier or Earlier()
    added = Earlier(expenses=(*earlier.expenses, expense), counted=earlier.counted)
    return job.model_copy(update={"earlier": added})


def claim(job: Job, lease: Lease, now: datetime, model: str | None = None) -> Job:
    if not isinstance(job, PendingJob) or (job.waiting and job.waiting.until > now):
        return job
    running = _to(RunningJob, job, started_at=now, lease=lease, attempts=job.attempts + 1, ran_with=model)
    return _noted(running, now, "job:start", attempt=running.attempts, worker=str(lease.holder))


def held(job: Job | None, lease: Lease) -> RunningJob:
    """Return the job, if this lease still holds it. Every write of an attempt checks this."""
    if not isinstance(job, RunningJob) or job.lease.token != lease.token:
        raise LeaseLostError(f"job {lease.job_id} is no longer held by this attempt")
    return job


def renew(job: RunningJob, expires_at: datetime) -> RunningJob:
    return job.model_copy(update={"lease": job.lease.model_copy(update={"expires_at": expires_at})})


def update(
    job: RunningJob,
    now: datetime,
    checkpoint: Checkpoint | None,
    progress: Progress | None,
    usage: tuple[Usage, Usage] | None,
) -> RunningJob:
    job = keep(job, checkpoint, now) if checkpoint else job
    job = report(job, progress, now) if progress else job
    return job.model_copy(update={"usage": usage[0], "in_flight": usage[1]}) if usage else job


def report(job: RunningJob, progress: Progress, now: datetime) -> RunningJob:
    if progress == job.progress:
        return job
    has_read = getattr(progress, "pagesDone", 0) > getattr(job.progress, "pagesDone", math.inf)
    reported = job.model_copy(update={"progress": progress, "rescues": 0 if has_read else job.rescues})
    return _superseding(reported, now, "job:report-progress", progress=progress.wire())


def keep(job: RunningJob, checkpoint: Checkpoint, now: datetime) -> RunningJob:
    kept = _with_units(job.model_copy(update={"checkpoint": checkpoint}), checkpoint.completed_units)
    if checkpoint.pieces_answered <= job.checkpoint.pieces_answered:
        return kept
    units = list(kept.metadata.completed_units)
    return _superseding(kept.model_copy(update={"rescues": 0}), now, "job:checkpoint", completedUnits=units)


def complete(job: RunningJob, result: JsonObject, now: datetime) -> CompleteJob:
    done = _to(CompleteJob, job, started_at=job.started_at, completed_at=now, result=result)
    return _billed(done, now, "job:complete", result=result, identity=done.identity)


def fail(
    job: PendingJob | RunningJob, error: JobError, now: datetime, delay: float = 0, units: Iterable[str] = ()
) -> PendingJob | FailedJob:
    job = _with_units(job, units)
    metadata = job.metadata
    failure = Failure(
        error=str(error),
        detail=error.detail or None,
        failure_class=error.failure_class,
        will_retry=isinstance(error, RETRYABLE) and job.has_retries,
        completed_units=metadata.completed_units,
        code="cost-cap" if isinstance(error, CostCapError) else None,
    )
    job = _billed(job.model_copy(update={"last_failure": failure}), now, "job:fail", **failure.wire())
    if failure.will_retry and not job.from_ks:
        waiting = Waiting(reason="retry", until=now + timedelta(seconds=delay), code="retry")
        return _with_metadata(_to(PendingJob, job, waiting=waiting), retry_count=metadata.retry_count + 1)
    return _ended(FailedJob, job, now, error=error.explanation, failure_class=error.failure_class)


def backoff(retry_count: int, first: float, chance: float) -> float:
    """Return the seconds before a retry. `chance`, from 0 to 1, spreads out jobs that failed together."""
    return float(min(MAX_BACKOFF_SECONDS, first * 2 ** min(retry_count, 30)) * (1 + chance) / 2)


def hand_back(job: RunningJob, waiting: Waiting | None, now: datetime) -> PendingJob:
    """Stop without spending an attempt."""
    pending = deliver(_to(PendingJob, job, waiting=waiting), published_at=now)
    return _noted(pending, now, "job:hand-back", **(waiting.wire() if waiting else {}))


def rescue(job: RunningJob, now: datetime) -> PendingJob | FailedJob:
    """Take a job from a worker that is gone."""
    if job.rescues >= MAX_RESCUES:
        cause = f"its worker died {job.rescues + 1} times in a row without progress; the job may be the cause"
        return fail(job, DeterministicError(cause), now)
    pending = deliver(_to(PendingJob, job, rescues=job.rescues + 1), published_at=now)
    return _noted(pending, now, "job:rescue", worker=str(job.lease.holder))


def skip(job: RunningJob, reason: str, now: datetime) -> SkippedJob:
    return _billed(_ended(SkippedJob, job, now, reason=reason), now, "job:skip", reason=reason)


def cancel(job: Job, now: datetime) -> Job:
    return job if isinstance(job, EndedJob) else _billed(_ended(CancelledJob, job, now), now, "job:cancel")


def _to(state: type[J], job: JobRecord, **fields: Any) -> J:
    if isinstance(job, RunningJob):
        fields["usage"] = job.usage + job.in_flight
    else:
        fields["earlier"] = _earlier(job)
    return state(**{name: getattr(job, name) for name in JobRecord.model_fields} | fields)


def _earlier(job: JobRecord) -> Earlier | None:
    """Fix the day and the model of what the job has used, before a later event or attempt changes them."""
    return Earlier(expenses=expenses, counted=job.usage) if (expenses := job.expenses) else None


def _ended(state: type[J], job: PendingJob | RunningJob, now: datetime, **fields: Any) -> J:
    started_at = job.started_at if isinstance(job, RunningJob) else None
    return _to(state, job, started_at=started_at, completed_at=now, **fields)


def _noted(job: J, now: datetime, name: str, /, **data: Any) -> J:
    event = Event(number=job.history[-1].number + 1 if job.history else 1, name=name, at=now, data=data)
    # Events that have not been passed on are kept for much longer, but a record must not grow for ever.
    kept = min(max(MAX_HISTORY, event.number - job.delivery.sent), 10 * MAX_HISTORY)
    return job.model_copy(update={"history": (*job.history, event)[-kept:]})


def _billed(job: J, now: datetime, name: str, /, **data: Any) -> J:
    """Add an event that ends an attempt or the job, with its usage and the part of that which is news."""
    usage = job.usage + job.in_flight if isinstance(job, RunningJob) else job.usage
    data |= {"usage": usage.wire(), "newUsage": (usage - (job.reported or NOTHING)).wire()}
    return _noted(job.model_copy(update={"reported": usage if usage.calls else None}), now, name, **data)


def _superseding(job: J, now: datetime, name: str, /, **data: Any) -> J:
    """Add an event to the history, in place of the earlier ones of its name."""
    *earlier, event = _noted(job, now, name, **data).history
    return job.model_copy(update={"history": (*(one for one in earlier if one.name != name), event)})


def _with_metadata(job: J, **changes: Any) -> J:
    return job.model_copy(update={"metadata": job.metadata.model_copy(update=changes)})


def _with_units(job: J, units: Iterable[str]) -> J:
    return _with_metadata(job, completed_units=tuple(dict.fromkeys([*job.metadata.completed_units, *units])))
