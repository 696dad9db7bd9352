"""Putting a submitted job on record if there is room, or matching it with one that is."""

import uuid
from collections.abc import Callable
from contextlib import suppress
from datetime import datetime
from functools import partial
from typing import Protocol

from semiont_jobs import telemetry
from semiont_jobs.errors import InputError, QueueFullError, StoreUnavailableError
from semiont_jobs.jobs import transitions
from semiont_jobs.jobs.records import Records
from semiont_jobs.jobs.states import CompleteJob, EndedJob, Follower, Job, RunningJob, SubmittedMetadata
from semiont_jobs.jobs.stored_lists import store_lists
from semiont_jobs.jobs.submission import Submission, derived_id
from semiont_jobs.jobs.types.common import identifying, params_class
from semiont_jobs.settings import Settings, variable

GROWTH_BYTES = 4000
"""So much is set aside for each pending job, as its record gains a history, a checkpoint and a result."""


class Foresight(Protocol):
    """What a submitter can know of a job's model and text. What it cannot is left to the worker."""

    def model_for(self, submission: Submission) -> str | None:
        """Return the model that would run the job, if that is certain."""

    def has_plain_result(self, submission: Submission) -> bool:
        """Return whether the tenant certainly has a result under the plain id, from an earlier release."""

    def confirm(self, job: CompleteJob, submission: Submission, now: datetime) -> bool:
        """Return whether the job's result certainly answers the submission. If so, make it current."""


def record(
    records: Records,
    submission: Submission,
    follower: Follower | None = None,
    prepare: Callable[[Job, datetime], Job] = lambda job, now: job,
    *,
    limits: Settings | None = None,
    command: str | None = None,
    foresight: Foresight | None = None,
) -> Job:
    """Make the job, or match it. `prepare` is applied only to a job that this call made or reopened.

    With `limits`, a new job is refused if there is no room. Only a caller who can try again gives them.
    With `command`, the job is that command's own, unless a worker or a running command has it already.
    """
    is_derived = not (submission.metadata.id or submission.is_always_new)
    job_id = (
        _fresh_id(records, submission, follower)
        if submission.is_always_new
        else id_of(records, submission, foresight)
    )
    if is_derived and params_class(submission.job_type).can_repeat:
        job_id = _next_id(records, job_id, follower)
    elif is_derived and foresight and (known := records.get(job_id)) and known.used_model:
        model = foresight.model_for(submission)
        job_id = job_id if model in (None, known.used_model) else derived_id([job_id, model])
    trace = telemetry.traceparent()

    def change(old: Job | None, now: datetime) -> Job:
        if old is None:
            job = prepare(transitions.deliver(transitions.create(job_id, submission, now), trace=trace), now)
            if limits:
                check_room(records, limits, job.metadata.share)
        elif follower and old.has_follower(follower):
            return old
        else:
            _check_match(old, job_id, submission)
            is_confirmed = (
                foresight and isinstance(old, CompleteJob) and foresight.confirm(old, submission, now)
            )
            again = transitions.match if is_derived and not is_confirmed else transitions.resubmit
            job = again(old, submission, now)
            job = prepare(transitions.deliver(job, trace=trace), now) if job.status != old.status else job
        store_lists(records.store, submission.lists)
        job = _with_owner(records, old, job, command, now)
        return transitions.follow(job, follower) if follower else job

    return records.swap(job_id, change)


def id_of(records: Records, submission: Submission, foresight: Foresight | None = None) -> str:
    """Return the id of the submission's job. Unless the submitter chose it, it is no other tenant's."""
    plain, own = submission.plain_id, submission.tenants_id
    if submission.metadata.id:
        return plain
    if held := records.get(plain):
        is_own = held.metadata.share == submission.metadata.share
        return plain if is_own and (submission.job_id == plain or not records.get(own)) else own
    if submission.job_id != plain and foresight and foresight.has_plain_result(submission):
        return own if records.get(own) else plain
    return submission.job_id


def record_invalid(records: Records, job_type: str, error: InputError, follower: Follower) -> Job:
    """Give a message that holds no valid job a failed record of its own."""
    job_id = derived_id(["invalid", follower.task_id])

    def change(old: Job | None, now: datetime) -> Job:
        job = transitions.create(job_id, Submission(job_type, SubmittedMetadata(), {}), now)
        return old or transitions.follow(transitions.fail(job, error, now), follower)

    return records.swap(job_id, change)


def check_room(records: Records, settings: Settings, tenant: str) -> None:
    """Raise `QueueFullError` unless one more job fits. It names no tenant, which may be an address."""
    store, own, everyones = records.store, 0, 0
    with suppress(StoreUnavailableError):  # it is only an index, and a damaged one is made anew
        own, everyones = store.backlog.sizes(tenant)
        is_full = own >= settings.max_pending_per_tenant or everyones >= settings.max_pending
        # What a stopped command left may wait for ever, so it takes no room.
        for lane, whose, _, size in store.backlog.groups() if is_full and not settings.broker_url else ():
            if lane.command and records.commands.has_stopped(lane.command):
                own, everyones = own - size * (whose == tenant), everyones - size
    if own >= (limit := settings.max_pending_per_tenant):
        setting = variable("max_pending_per_tenant")
        raise QueueFullError(f"this tenant is at its limit of {limit:,} pending jobs ({setting})", "tenant")
    if everyones >= (limit := settings.max_pending):
        setting = variable("max_pending")
        raise QueueFullError(f"the queue is at its limit of {limit:,} pending jobs ({setting})", "total")
    is_short = partial(store.shortage, everyones * GROWTH_BYTES)
    if not is_short():
        return
    store.answers.make_room(is_short)
    if shortage := is_short():
        raise QueueFullError(
            f"{shortage}, or delete ended jobs with `semiont-jobs jobs purge --all`", "store"
        )


def queue_of(job: Job, settings: Settings) -> str:
    return job.delivery.queue or settings.queue_for(job.metadata.type)


def _with_owner(records: Records, old: Job | None, job: Job, command: str | None, now: datetime) -> Job:
    if isinstance(job, EndedJob):
        return job
    if old is None or isinstance(old, EndedJob):
        return transitions.assign(job, command)
    if records.is_stopped(job):
        return transitions.take_over(job, command, now)
    return transitions.share(job) if job.is_commands and not command else job


def _fresh_id(records: Records, submission: Submission, follower: Follower | None) -> str:
    if job_id := submission.metadata.id:
        named = records.get(job_id)
        if named is None or (follower and named.has_follower(follower)):
            return job_id
        _check_match(named, job_id, submission)
    # From the task id where there is one, so that a message that comes twice makes one job.
    return derived_id([submission.job_id, follower.task_id if follower else uuid.uuid4().hex])


def _next_id(records: Records, job_id: str, follower: Follower | None) -> str:
    """Return the first id of a series whose job has yet to read what it works on, or has none."""
    while (known := records.get(job_id)) and not (follower and known.has_follower(follower)):
        is_running = isinstance(known, RunningJob) and not records.is_stopped(known)
        if not (is_running or isinstance(known, CompleteJob)):
            break
        job_id = derived_id([job_id, "again"])
    return job_id


def _check_match(job: Job, job_id: str, submission: Submission) -> None:
    if job.metadata.share != submission.metadata.share:
        raise InputError(f"job {job_id} already exists for another tenant; use another id")
    is_same = identifying(job.params) == identifying(submission.params)
    if not is_same or (job.id, job.metadata.type) != (job_id, submission.job_type):
        raise InputError(f"job {job_id} already exists with other params; use another id")
