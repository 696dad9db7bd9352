"""What can be done to a job: each operation applies a transition to its record."""

import itertools
import random
import secrets
from collections.abc import Callable, Collection, Iterable
from datetime import date, datetime, timedelta
from typing import TypeVar

from semiont_jobs.checkpoint import Checkpoint
from semiont_jobs.coordination.pauses import Waiting
from semiont_jobs.coordination.processes import has_died, this_process
from semiont_jobs.errors import InputError, WaitCode, WaitError, classify
from semiont_jobs.jobs import transitions
from semiont_jobs.jobs.bills import Bill, bill_of
from semiont_jobs.jobs.recording import Foresight, check_room, record
from semiont_jobs.jobs.records import Records
from semiont_jobs.jobs.states import (
    CancelledJob,
    CompleteJob,
    EndedJob,
    FailedJob,
    Job,
    Lease,
    PendingJob,
    Progress,
    RunningJob,
    SkippedJob,
    Status,
)
from semiont_jobs.jobs.submission import JobLike, read_submission
from semiont_jobs.model_name import PROVIDERS, ModelName
from semiont_jobs.money.usage import Usage
from semiont_jobs.settings import Settings
from semiont_jobs.wire import JsonObject

J = TypeVar("J", bound=Job)


class JobOperations:
    """The methods that take a lease raise `LeaseLostError` once it is no longer held."""

    def __init__(
        self,
        settings: Settings,
        records: Records,
        publish: Callable[[Job], object],
        forget: Callable[[Job], object],
        foresight: Foresight | None = None,
    ) -> None:
        """`publish` wakes a worker for a job, and `forget` deletes what is stored beside its record."""
        self._settings = settings
        self._records = records
        self._publish = publish
        self._forget = forget
        self._foresight = foresight

    def create(self, job: JobLike, *, command: str | None = None) -> Job:
        """Record a job as pending, or return its match. A worker soon finds it, unless it is a command's."""
        return record(
            self._records,
            read_submission(job),
            limits=self._settings,
            foresight=self._foresight,
            command=command,
        )

    def get(self, job_id: str) -> Job | None:
        """Return the job with this id, or that was sent under this Celery task id."""
        return self._records.find(job_id)

    def list(self, status: Status | None = None, *, limit: int | None = 100, offset: int = 0) -> list[Job]:
        """Return the records, newest first."""
        return [*itertools.islice(self._records.store.jobs(status, offset), limit)]

    def stats(self) -> dict[Status, int]:
        return self._records.store.counts()

    def claim(self, job_id: str) -> RunningJob | None:
        """Start an attempt, if the job is due or its holder is gone. The job's `lease` allows the writes."""
        token = secrets.token_hex(8)

        def change(job: Job, now: datetime) -> Job:
            lease = Lease(
                job_id=job_id,
                token=token,
                holder=this_process(),
                expires_at=self._expiry(now),
                seconds=self._settings.lease_seconds,
            )
            model = str(self._settings.model_for(job.metadata.type, job.model))
            is_ours = self._records.may_run(job)
            return transitions.claim(rescue_if_abandoned(job, now), lease, now, model) if is_ours else job

        job = self._records.update(job_id, change)
        return job if isinstance(job, RunningJob) and job.lease.token == token else None

    def progress(self, lease: Lease, progress: Progress | None = None) -> RunningJob:
        """Renew the lease, and report progress if there is any."""
        return self.checkpoint(lease, None, progress)

    def checkpoint(
        self,
        lease: Lease,
        checkpoint: Checkpoint | None,
        progress: Progress | None = None,
        usage: tuple[Usage, Usage] | None = None,
    ) -> RunningJob:
        """Store a checkpoint. `usage` is what the job has used, and the worst case of its calls in flight."""

        return self._fenced(
            lease,
            lambda job, now: transitions.renew(
                transitions.update(job, now, checkpoint, progress, usage), self._expiry(now)
            ),
        )

    def complete(
        self,
        lease: Lease,
        result: JsonObject,
        checkpoint: Checkpoint | None = None,
        progress: Progress | None = None,
        usage: tuple[Usage, Usage] | None = None,
    ) -> CompleteJob:
        return self._fenced(
            lease,
            lambda job, now: transitions.complete(
                transitions.update(job, now, checkpoint, progress, usage), result, now
            ),
        )

    def fail(
        self, lease: Lease, error: BaseException, completed_units: Iterable[str] = ()
    ) -> PendingJob | FailedJob:
        """End an attempt in failure. The job is pending again if the error's class and `maxRetries` allow."""
        failure, units = classify(error), tuple(completed_units)

        def change(job: RunningJob, now: datetime) -> PendingJob | FailedJob:
            delay = transitions.backoff(
                job.metadata.retry_count, self._settings.retry_backoff, random.random()
            )
            return transitions.fail(job, failure, now, delay, units)

        return self._fenced(lease, change)

    def skip(self, lease: Lease, reason: str) -> SkippedJob:
        return self._fenced(lease, lambda job, now: transitions.skip(job, reason, now))

    def hand_back(
        self, lease: Lease, reason: str | None = None, seconds: float = 0, code: WaitCode | None = None
    ) -> PendingJob:
        """End an attempt without spending it. With a reason, the job waits that long."""

        def change(job: RunningJob, now: datetime) -> PendingJob:
            waiting = Waiting.of(WaitError(reason, seconds, code), now) if reason else None
            return transitions.hand_back(job, waiting, now)

        return self._fenced(lease, change)

    def cancel(self, job_id: str) -> bool:
        """Cancel a pending or running job. What it has committed stays."""
        before = self.get(job_id)
        if before is None or isinstance(before, EndedJob):
            return False
        return isinstance(self._records.update(before.id, transitions.cancel), CancelledJob)

    def retry(
        self,
        job_id: str,
        *,
        model: str | None = None,
        max_cost: float | None = None,
        command: str | None = None,
    ) -> bool:
        """Resume a failed, cancelled or stopped job where it was, with another model or cap if given."""
        name = ModelName.parse(model) if model else None
        before = self.get(job_id)
        if not before or not (
            isinstance(before, FailedJob | CancelledJob) or self._records.is_stopped(before)
        ):
            return False
        if before.from_ks:
            raise InputError(
                f"job {job_id} was claimed from Semiont, which owns its retries. Start it again there"
            )
        if name and before.params.get("batch") and not PROVIDERS[name.provider].has_batches:
            raise InputError(f"job {job_id} runs in batches, and {name} has no batch interface")
        if name and before.metadata.type == "train-model":
            raise InputError(f"job {job_id} trains a model, and calls none. Leave --model out")
        model = str(name) if name else None

        def change(job: Job, now: datetime) -> Job:
            if self._records.is_stopped(job):
                job = transitions.amend(transitions.take_over(job, command, now), model, max_cost)
            return transitions.retry(job, now, model, max_cost, command)

        return self.reopen(before, change) is not None

    def reopen(self, job: Job, change: Callable[[Job, datetime], Job]) -> Job | None:
        """Apply a change that queues an ended job again, if there is room, and wake a worker for it."""
        check_room(self._records, self._settings, job.metadata.share)
        if isinstance(reopened := self._records.update(job.id, change), PendingJob):
            self._publish(reopened)
        return reopened

    def wake(self, codes: Collection[WaitCode]) -> int:
        """End the waits with these codes, oldest job first, and return how many. Any may begin again."""
        waiting = [
            job.id
            for job in self._records.store.jobs("pending", 0)
            if isinstance(job, PendingJob) and job.waiting and job.waiting.code in codes
        ]
        for job_id in reversed(waiting):
            if job := self._records.update(job_id, lambda job, now: transitions.postpone(job, None)):
                self._publish(job)
        return len(waiting)

    def purge(self, job_id: str) -> bool:
        """Delete the record of an ended job. What it committed stays."""
        if deleted := (found := self.get(job_id)) and self._records.delete(found.id):
            self._forget(deleted)
        return deleted is not None

    def usage(
        self, *, tenant: str | None = None, since: date | str | None = None, before: date | str | None = None
    ) -> Bill:
        """Sum what jobs have used, by tenant and model, whether or not they are still on record."""
        if not isinstance(tenant, str | None):
            raise InputError("name the tenant as a string")
        return bill_of(self._records.ledger.lines(), tenant, since, before)

    def _fenced(self, lease: Lease, change: Callable[[RunningJob, datetime], J]) -> J:
        return self._records.swap(lease.job_id, lambda job, now: change(transitions.held(job, lease), now))

    def _expiry(self, now: datetime) -> datetime:
        return now + timedelta(seconds=self._settings.lease_seconds)


def rescue_if_abandoned(job: Job, now: datetime) -> Job:
    if isinstance(job, RunningJob) and (job.lease.expires_at <= now or has_died(job.lease.holder)):
        return transitions.rescue(job, now)
    return job
