"""What a store offers: compare-and-swap on a record, and the indexes that keep upkeep cheap."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from datetime import datetime, timedelta
from typing import Literal, Protocol

from semiont_jobs.coordination.store import DurableStore
from semiont_jobs.jobs.encoding import decode
from semiont_jobs.jobs.states import Job, PendingJob, RunningJob, Status, UnreadableRecordError
from semiont_jobs.jobs.stores.backlog import Backlog

Duty = Literal["publish", "rescue", "announce", "expire"]
DUTIES: tuple[Duty, ...] = ("publish", "rescue", "announce", "expire")

PATIENCE = timedelta(seconds=5)
"""How long upkeep leaves a message or an announcement to whoever should be sending it."""


class JobStore(DurableStore, Protocol):
    """Every method may raise `StoreUnavailableError`."""

    backlog: Backlog

    def read(self, job_id: str) -> tuple[bytes | None, datetime]:
        """The stored record, and the time on the store's clock."""

    def read_many(self, job_ids: Sequence[str]) -> list[bytes | None]: ...

    def swap(self, job_id: str, old: bytes | None, new: Job | None) -> bytes | None:
        """Write `new`, or delete the record if that is None, provided that it is still `old`.

        Returns what is stored now, which is empty after a deletion, or None if nothing was changed.
        """

    def jobs(self, status: Status | None, offset: int) -> Iterator[Job]:
        """Newest first."""

    def due(self, duty: Duty, overdue: float = 0) -> Iterator[str]:
        """The ids of the jobs whose time for this duty came `overdue` seconds ago, longest overdue first."""

    def stored_jobs(self) -> Iterator[bytes]:
        """Every record as it is stored, in any order. None is missed because others come and go."""

    def counts(self) -> dict[Status, int]: ...

    def shortage(self, promised: int) -> str | None:
        """What is nearly full, and how to get more of it, if so many more bytes are still to be written."""

    def prove_write(self) -> None:
        """Write something of the size of a record, so that a store that is full or read-only raises."""

    def risks(self) -> list[str]:
        """The ways in which the store, as it is set up, can lose records."""


def next_duty(job: Job) -> tuple[Duty, datetime]:
    """What upkeep must do for this job if nothing else happens to it, and when."""
    if isinstance(job, PendingJob):
        sent = job.delivery.published_at
        return "publish", max(sent, job.waiting.until if job.waiting else sent) + PATIENCE
    if isinstance(job, RunningJob):
        return "rescue", job.lease.expires_at
    if job.unannounced or not all(follower.told for follower in job.delivery.followers):
        return "announce", max(job.completed_at + PATIENCE, job.delivery.announce_after or job.completed_at)
    return "expire", job.completed_at


def readable(records: Iterable[tuple[str, bytes | None]]) -> Iterator[Job]:
    """Decode the records, passing over any that is damaged, newer than this release or just deleted."""
    for job_id, stored in records:
        if stored is not None:
            with suppress(UnreadableRecordError):
                yield decode(stored, job_id)
