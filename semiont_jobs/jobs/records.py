"""The one way to change a record: read it, apply a pure function, and swap it if nobody was faster."""

import re
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from datetime import UTC, datetime, timedelta
from typing import NamedTuple, TypeVar

from semiont_jobs.coordination.commands import Commands
from semiont_jobs.coordination.processes import has_died
from semiont_jobs.errors import InputError, QueueFullError
from semiont_jobs.jobs.encoding import decode
from semiont_jobs.jobs.ledger import Ledger, Payer, impersonal_tenant
from semiont_jobs.jobs.states import EndedJob, Job, RunningJob, SubmittedMetadata, UnreadableRecordError
from semiont_jobs.jobs.stores.contract import NEVER, Due, JobStore, next_duty, readable
from semiont_jobs.jobs.stores.subjects import task_subject
from semiont_jobs.jobs.transitions import LeaseLostError, take_over
from semiont_jobs.money.shared_cap import SharedCap, Spending
from semiont_jobs.wire import ID_PATTERN

TRUSTED_SECONDS = 1
REMEMBERED = 64

J = TypeVar("J", bound=Job | None)


def is_job_id(text: object) -> bool:
    return isinstance(text, str) and re.fullmatch(ID_PATTERN, text) is not None


class _Seen(NamedTuple):
    stored: bytes | None
    job: Job | None
    now: datetime
    at: float
    """Our monotonic time when the store's was `now`."""


class Records:
    def __init__(self, store: JobStore) -> None:
        self.store = store
        self.commands = Commands(store)
        self.ledger = Ledger(store)
        self._seen: dict[str, _Seen] = {}

    def now(self) -> datetime:
        """Return the time on the store's clock."""
        return datetime.fromtimestamp(self.store.read_shared("clock")[1], UTC)

    def get(self, job_id: str) -> Job | None:
        return self.update(job_id, lambda job, now: job)

    def find(self, any_id: str) -> Job | None:
        """Return the job with this id, or else the newest that a Celery task of this id has followed."""
        if job := self.get(any_id):
            return job
        job_ids = self.store.subjects.job_ids([task_subject(any_id)], None) if any_id.isascii() else []
        return self.get(job_ids[0]) if job_ids else None

    def may_run(self, job: Job) -> bool:
        """Return whether this process may send the job's text anywhere."""
        return job.command is None or job.command.id == self.commands.own

    def is_stopped(self, job: Job) -> bool:
        """Return whether the job's command has stopped, and left it unfinished."""
        return not isinstance(job, EndedJob) and bool(
            job.command and self.commands.has_stopped(job.command.id)
        )

    def released(self, job: Job, now: datetime) -> Job:
        """Give the workers a command's job, if it was submitted for them too and the command has stopped."""
        is_due = job.command and job.command.is_shared and self.is_stopped(job)
        return take_over(job, None, now) if is_due else job

    def just_seen(self, job_id: str) -> Job | None:
        """Return the record as this process read or wrote it a moment ago, if it did. It may be stale."""
        seen = self._seen.get(job_id)
        return seen.job if seen and time.monotonic() - seen.at < TRUSTED_SECONDS else None

    def update(self, job_id: str, change: Callable[[Job, datetime], Job]) -> Job | None:
        """Change the job if it exists."""
        return self.swap(job_id, lambda job, now: job and change(job, now)) if is_job_id(job_id) else None

    def change_due(
        self,
        duty: Due,
        change: Callable[[Job, datetime], Job],
        job_ids: Iterable[str] | None = None,
        *,
        early: bool = False,
    ) -> Iterator[Job]:
        """Change the jobs that are due, and yield those that changed. Of several workers, one gets each.

        With `early`, it is for `change` to say whether the time has come.
        """
        for job_id in self.store.due(duty) if job_ids is None else job_ids:
            stored, now = self.store.read(job_id)
            with suppress(UnreadableRecordError):
                old = _decoded(stored, job_id)
                if old is None or not _is_due(old, duty, NEVER if early else now):
                    # The index was behind the record. Writing the record as it is puts that right.
                    self.store.swap(job_id, stored, old)
                elif (new := change(old, now)) is not old and self.store.swap(job_id, stored, new):
                    yield new

    def expire(self, seconds: float) -> Iterator[Job]:
        """Delete the jobs that ended so long ago, and whose ends have been passed on."""
        for job_id in [*self.store.due(Due.EXPIRE, seconds)]:
            stored, now = self.store.read(job_id)
            for job in readable([(job_id, stored)]):
                is_old = _is_due(job, Due.EXPIRE, now - timedelta(seconds=seconds))
                if is_old and stored and self.ledger.delete(job, stored):
                    yield job

    def delete(self, job_id: str, payer: Payer = impersonal_tenant) -> Job | None:
        """Delete the record if its job has ended, and return it. What the job used goes to the ledger."""
        while is_job_id(job_id) and (stored := self.store.read(job_id)[0]):
            if not isinstance(job := decode(stored, job_id), EndedJob):
                break
            if self.ledger.delete(job, stored, payer):
                self._seen.pop(job_id, None)
                return job
        return None

    def swap(self, job_id: str, change: Callable[[Job | None, datetime], J]) -> J:
        # A record that we have just seen is seldom stale. Only a swap that succeeds proves that it was not.
        if (seen := self._seen.get(job_id)) and (age := time.monotonic() - seen.at) < TRUSTED_SECONDS:
            with suppress(LeaseLostError, InputError, QueueFullError):
                new = change(seen.job, seen.now + timedelta(seconds=age))
                if new is not seen.job and self._write(job_id, seen, new):
                    return new
        while True:
            stored, now = self.store.read(job_id)
            old = seen.job if seen and seen.stored == stored else _decoded(stored, job_id)
            self._note(job_id, seen := _Seen(stored, old, now, time.monotonic()))
            new = change(old, now)
            if new is old or self._write(job_id, seen, new):
                return new

    def shared_cap(self, name: str, cap: float) -> SharedCap:
        return SharedCap(self.store, name, cap, self._spending, self.store.stored_jobs)

    def shared_cap_of(self, metadata: SubmittedMetadata) -> SharedCap | None:
        cap = metadata.max_cost if metadata.shared_max_cost is None else metadata.shared_max_cost
        return self.shared_cap(metadata.shared_cap, cap) if metadata.shared_cap and cap is not None else None

    def _spending(self, job_id: str) -> Spending:
        if (job := self.get(job_id)) is None:
            return Spending(None)
        round_id = job.checkpoint.awaited.round if job.checkpoint.awaited else None
        if isinstance(job, RunningJob):
            return Spending((job.usage + job.in_flight).at_most, round_id, not has_died(job.lease.holder))
        return Spending(job.usage.at_most, round_id)

    def _write(self, job_id: str, seen: _Seen, new: Job | None) -> bool:
        if (stored := self.store.swap(job_id, seen.stored, new)) is not None:
            self._note(job_id, seen._replace(stored=stored or None, job=new))
        return stored is not None

    def _note(self, job_id: str, seen: _Seen) -> None:
        if len(self._seen) >= REMEMBERED and job_id not in self._seen:
            self._seen.clear()
        self._seen[job_id] = seen


def _is_due(job: Job, duty: Due, now: datetime) -> bool:
    its_duty, since = next_duty(job)
    return its_duty == duty and since <= now


def _decoded(stored: bytes | None, job_id: str) -> Job | None:
    return None if stored is None else decode(stored, job_id)
