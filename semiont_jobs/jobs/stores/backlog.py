"""The index of pending jobs, by which tenants take turns.

It is only an index. A worker reads the record before it starts a job, corrects an entry that is wrong, and
adds a missing one when the job's message comes. So a release that does not keep it can share the store.
"""

from collections.abc import Sequence
from typing import NamedTuple, Protocol

from semiont_jobs.jobs.states import Job, PendingJob

LAST_PRIORITY = 9
RESERVED_SECONDS = 3
"""How long a worker has to claim the job that it was given. Upkeep's next message finds it free again."""

COMMAND = "command "
"""With a command's id, it names the queue of that command's own jobs, which no worker takes."""

_PRIORITY_SECONDS = 9e9
"""A step of priority is more than any timestamp. A float still resolves times to 15 microseconds."""


class Lane(NamedTuple):
    """What decides which workers can run a job."""

    queue: str
    """It is empty if the settings decide."""
    job_type: str

    @property
    def command(self) -> str | None:
        return self.queue.removeprefix(COMMAND) if self.queue.startswith(COMMAND) else None


class Entry(NamedTuple):
    lane: Lane
    tenant: str
    place: float
    """Its place among the tenant's jobs: by priority, then by age."""
    due: float
    """When its wait ends, or 0."""
    waiting: str
    """Why it waits, or last did."""


class Group(NamedTuple):
    lane: Lane
    tenant: str
    waiting: str
    size: int


class Backlog(Protocol):
    """The index of one store. Every method may raise `StoreUnavailableError`."""

    def next(self, lanes: Sequence[Lane], known: Job | None = None) -> str | None:
        """Reserve the first due job of the tenant that has waited longest for a turn, and return its id.

        `known` is added first, if it is pending and missing.
        """

    def put(self, job_id: str, job: Job | None) -> None:
        """Make the entry agree with this record. The store's `swap` does so by itself."""

    def sizes(self, tenant: str) -> tuple[int, int]:
        """Return how many jobs are pending, of this tenant and in all."""

    def groups(self) -> list[Group]: ...

    def oldest(self) -> str | None:
        """Return the id of the pending job that was created first, of those that are no command's."""


def entry_of(job: Job | None) -> Entry | None:
    if not isinstance(job, PendingJob):
        return None
    priority = min(max(job.delivery.priority or 0, 0), LAST_PRIORITY)
    return Entry(
        Lane(COMMAND + job.command.id if job.command else job.delivery.queue or "", job.metadata.type),
        job.metadata.share,
        priority * _PRIORITY_SECONDS + job.metadata.created.timestamp(),
        job.waiting.until.timestamp() if job.waiting else 0,
        job.waiting.reason if job.waiting else "",
    )
