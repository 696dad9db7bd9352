"""Writing an attempt's state to the job's record, under the lease. Any thread may do so."""

import threading
import time
from collections.abc import Callable
from contextlib import suppress
from datetime import datetime
from typing import Protocol, TypeVar

from semiont_jobs.checkpoint import Checkpoint
from semiont_jobs.coordination.store import retry_until_stored
from semiont_jobs.errors import StoreUnavailableError
from semiont_jobs.jobs import transitions
from semiont_jobs.jobs.states import Job, Progress, RunningJob
from semiont_jobs.money.meter import Meter, Reservation
from semiont_jobs.money.usage import NOTHING, Expense, Usage
from semiont_jobs.wire import JsonObject
from semiont_jobs.worker.runtime import Runtime

T = TypeVar("T")


class State(Protocol):
    checkpoint: Checkpoint
    progress: Progress
    meter: Meter


class Saver:
    def __init__(self, runtime: Runtime, job: RunningJob, state: State) -> None:
        self.state = state
        self.heartbeat: dict[str, int] = {}
        """The heartbeat's fields, which join the progress."""
        self.latest = job
        """The record as it was last written or read."""
        self.written_at = time.time()
        self._runtime = runtime
        self._lease = job.lease
        self._stored = self._snapshot()
        self._writing = threading.Lock()

    def write(self, always: bool = False) -> bool:
        """Write what has changed, and return whether anything had. Callers in the queue share one write."""
        with self._writing:
            state = checkpoint, progress, (usage, calls), heartbeat = self._snapshot()
            if not always and all(new is old for new, old in zip(state, self._stored, strict=True)):
                return False
            in_flight = sum((call.if_lost for call in calls), NOTHING)
            self.latest = self._runtime.jobs.checkpoint(
                self._lease, checkpoint, progress.model_copy(update=heartbeat), (usage, in_flight)
            )
            self._stored, self.written_at = state, time.time()
            return True

    def save(self, always: bool = False) -> None:
        """Write, through any outage of the store."""
        self.retry_until_stored(lambda: self.write(always))

    def check_lease(self) -> None:
        self.latest = transitions.held(self._runtime.jobs.get(self._lease.job_id), self._lease)

    def complete(self, result: JsonObject) -> Job:
        """End the job, in one write with the last checkpoint."""
        usage = self.state.meter.state[0], NOTHING
        return self._runtime.jobs.complete(
            self._lease, result, self.state.checkpoint, self.state.progress, usage
        )

    def count_unsaved(self) -> None:
        """After the lease is lost, put right what the job was taken to have used at its last write."""
        job, (usage, calls) = self.latest, self.state.meter.state
        rest = sum((call.if_lost for call in calls), usage) - (job.usage + job.in_flight)

        def change(latest: Job, now: datetime) -> Job:
            return transitions.add_expense(latest, Expense(day=now.date(), model=job.used_model, usage=rest))

        if rest != NOTHING:
            with suppress(StoreUnavailableError):
                self._runtime.records.update(job.id, change)

    def retry_until_stored(self, write: Callable[[], T]) -> T:
        """Wait out an outage of the store: what we hold is paid for, and nobody can claim meanwhile."""
        return retry_until_stored(write, self._runtime.stopping, f"Job {self._lease.job_id}")

    def _snapshot(self) -> tuple[Checkpoint, Progress, tuple[Usage, tuple[Reservation, ...]], dict[str, int]]:
        return self.state.checkpoint, self.state.progress, self.state.meter.state, self.heartbeat
