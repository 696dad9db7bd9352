"""What a store offers: compare-and-swap on a record, and the indexes that keep upkeep cheap."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from datetime import UTC, datetime, timedelta
from enum import StrEnum
from itertools import islice
from typing import Protocol

from semiont_jobs.coordination.store import DurableStore
from semiont_jobs.jobs.encoding import decode
from semiont_jobs.jobs.states import Job, PendingJob, RunningJob, Status, UnreadableRecordError
from semiont_jobs.jobs.stores.answers import Answers
from semiont_jobs.jobs.stores.backlog import Backlog
from semiont_jobs.jobs.stores.subjects import Subjects

HEAD_START = timedelta(seconds=5)
"""How long upkeep leaves a message or an event to whoever should be sending it."""
NEVER = datetime(2200, 1, 1, tzinfo=UTC)
READ_AT_ONCE = 50


class Due(StrEnum):
    """What upkeep may have to do for a job. Each value names a stored index."""

    PUBLISH = "publish"
    RESCUE = "rescue"
    SEND_EVENTS = "announce"
    EXPIRE = "expire"


class JobStore(DurableStore, Protocol):
    """Where job records are kept. Every method may raise `StoreUnavailableError`."""

    answers: Answers
    backlog: Backlog
    subjects: Subjects

    def read(self, job_id: str) -> tuple[bytes | None, datetime]:
        """Return the stored record, and the time on the store's clock."""

    def read_many(self, job_ids: Sequence[str]) -> list[bytes | None]: ...

    def swap(self, job_id: str, old: bytes | None, new: Job | None) -> bytes | None:
        """Write `new`, or delete the record if that is None, provided that it is still `old`.

        Returns what is stored now, which is empty after a deletion, or None if nothing was changed.
        """

    def jobs(self, status: Status | None, offset: int) -> Iterator[Job]:
        """Yield the jobs, newest first."""

    def due(self, duty: Due, overdue: float = 0) -> Iterator[str]:
        """Yield the ids of the jobs for which the duty fell due `overdue` seconds ago, oldest first."""

    def due_times(self, duty: Due) -> dict[str, float]:
        """Return when the duty falls due for each job that has it next, by id."""

    def job_ids(self) -> set[str]:
        """Return the id of every record. None is missed because others come and go."""

    def stored_jobs(self) -> Iterator[bytes]:
        """Yield every record as it is stored, in any order. None is missed because others come and go."""

    def counts(self) -> dict[Status, int]: ...

    def shortage(self, promised: int) -> str | None:
        """Say what is nearly full and how to get more, if so many more bytes are still to be written."""

    def prove_write(self) -> None:
        """Write something of the size of a record, so that a store that is full or read-only raises."""

    def risks(self) -> list[str]:
        """List the ways in which the store, as it is set up, can lose records."""


def next_duty(job: Job) -> tuple[Due, datetime]:
    """Return what upkeep must do for this job if nothing else happens to it, and when."""
    if isinstance(job, PendingJob):
        if job.command and not job.command.is_shared:
            return Due.PUBLISH, NEVER
        sent = job.delivery.published_at
        return Due.PUBLISH, max(sent, job.waiting.until if job.waiting else sent) + HEAD_START
    if isinstance(job, RunningJob):
        return Due.RESCUE, job.lease.expires_at
    if job.unsent_events or not all(follower.is_notified for follower in job.delivery.followers):
        first = job.completed_at + HEAD_START
        return Due.SEND_EVENTS, max(first, job.delivery.resend_after or first)
    return Due.EXPIRE, job.completed_at


def read_jobs(store: JobStore, job_ids: Sequence[str]) -> Iterator[Job]:
    return readable(zip(job_ids, store.read_many(job_ids), strict=True))


def every_job(store: JobStore, job_ids: Iterable[str] | None = None) -> Iterator[Job]:
    """Yield every job, or every one of these, in any order and a few at a time."""
    waiting = iter(store.job_ids() if job_ids is None else job_ids)
    while some := [*islice(waiting, READ_AT_ONCE)]:
        yield from read_jobs(store, some)


def readable(records: Iterable[tuple[str, bytes | None]]) -> Iterator[Job]:
    """Decode the records, passing over any that is damaged, newer than this release or just deleted."""
    for job_id, stored in records:
        if stored is not None:
            with suppress(UnreadableRecordError):
                yield decode(stored, job_id)
