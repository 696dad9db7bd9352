"""The one way to change a record: read it, apply a pure function, and swap it if nobody was faster."""

import re
from collections.abc import Callable, Iterator
from datetime import UTC, datetime
from typing import TypeVar

from semiont_jobs.jobs.states import Job, decode
from semiont_jobs.jobs.stores.contract import Duty, JobStore, next_duty, readable
from semiont_jobs.wire import ID_PATTERN

J = TypeVar("J", bound=Job | None)


def is_job_id(text: object) -> bool:
    return isinstance(text, str) and re.fullmatch(ID_PATTERN, text) is not None


class Records:
    def __init__(self, store: JobStore) -> None:
        self.store = store

    def now(self) -> datetime:
        """On the store's clock."""
        return datetime.fromtimestamp(self.store.read_shared("clock")[1], UTC)

    def get(self, job_id: str) -> Job | None:
        return self.update(job_id, lambda job, now: job)

    def update(self, job_id: str, change: Callable[[Job, datetime], Job | None]) -> Job | None:
        """Change the job if it exists. A change to None deletes it."""
        return self.swap(job_id, lambda job, now: job and change(job, now)) if is_job_id(job_id) else None

    def attend(self, job_id: str, duty: Duty, change: Callable[[Job, datetime], Job]) -> Job | None:
        """The job after the change, if the duty is still due and nobody else changes the job meanwhile."""
        stored, now = self.store.read(job_id)
        old = decode(stored, job_id) if stored is not None else None
        match old and next_duty(old):
            case (pending, due) if old and pending == duty and due <= now:
                new = change(old, now)
                return new if new is not old and self.store.swap(job_id, stored, new) else None
        # The index was behind the record. Writing the record as it is puts that right.
        self.store.swap(job_id, stored, old)
        return None

    def expire(self, seconds: float) -> Iterator[Job]:
        """Delete the jobs that ended so long ago, and whose ends have been passed on."""
        for job_id in [*self.store.due("expire", seconds)]:
            stored, now = self.store.read(job_id)
            for job in readable([(job_id, stored)]):
                duty, since = next_duty(job)
                if (
                    duty == "expire"
                    and (now - since).total_seconds() >= seconds
                    and self.store.swap(job_id, stored, None)
                ):
                    yield job

    def swap(self, job_id: str, change: Callable[[Job | None, datetime], J]) -> J:
        while True:
            stored, now = self.store.read(job_id)
            old = decode(stored, job_id) if stored is not None else None
            new = change(old, now)
            if new is old or self.store.swap(job_id, stored, new):
                return new
