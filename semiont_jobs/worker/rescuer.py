"""Rescuing jobs whose holders have gone silent.

The store's clock may step either way. So a lease's time runs on our monotonic clock, from when we first saw
the lease as it is.
"""

import logging
import math
import time
from collections.abc import Container
from datetime import datetime
from typing import NamedTuple

from semiont_jobs.coordination.processes import has_died, this_process
from semiont_jobs.coordination.workers import SILENCE_SECONDS
from semiont_jobs.jobs import transitions
from semiont_jobs.jobs.states import Job, RunningJob
from semiont_jobs.jobs.stores.contract import Due
from semiont_jobs.worker.runtime import Runtime

log = logging.getLogger(__name__)


class _Sighting(NamedTuple):
    ends: float
    """When the lease ends, by the store's index."""
    now: float
    """The time on the store's clock."""
    at: float
    """The time on ours."""


class Rescuer:
    def __init__(self, runtime: Runtime, only: Container[str] | None = None) -> None:
        """A command gives the ids of its jobs, and wakes no worker for them."""
        self._runtime = runtime
        self._records = runtime.records
        self._only = only
        self._seen: dict[str, _Sighting] = {}
        self._looked_at = 0.0

    def run(self, *, has_grace: bool = False) -> None:
        """Look at the leases, and rescue the jobs whose leases have lapsed, unless they have grace."""
        leases = self._records.store.due_times(Due.RESCUE)
        now, at = self._records.now().timestamp(), time.monotonic()
        # While we could not look, the holders perhaps could not renew.
        earlier = self._seen if at - self._looked_at < SILENCE_SECONDS else {}
        self._looked_at, self._seen = (
            at,
            {
                job_id: seen
                if (seen := earlier.get(job_id)) and seen.ends == ends
                else _Sighting(ends, now, at)
                for job_id, ends in leases.items()
                if self._only is None or job_id in self._only
            },
        )
        half = self._runtime.settings.lease_seconds / 2
        doubted = [job_id for job_id, seen in self._seen.items() if seen.ends <= now or at - seen.at >= half]
        for job in self._records.change_due(
            Due.RESCUE, self._rescued, [] if has_grace else doubted, early=True
        ):
            if self._only is None:
                log.warning("Job %s was rescued from a silent worker, and is now %s", job.id, job.status)
                self._runtime.transport.publish(job)

    def _rescued(self, job: Job, now: datetime) -> Job:
        if not self._records.may_run(job):
            return self._records.released(job, now) if self._only is None else job
        # A command knows which of its own attempts are alive.
        if not isinstance(job, RunningJob) or (self._only is not None and job.lease.holder == this_process()):
            return job
        return transitions.rescue(job, now) if has_died(job.lease.holder) or self._has_lapsed(job) else job

    def _has_lapsed(self, job: RunningJob) -> bool:
        seen, lease = self._seen[job.id], job.lease
        # Whatever the store's clock said, a holder gets time for two renewals, and at most its lease.
        least = (lease.seconds or self._runtime.settings.lease_seconds) / 2
        seconds = min(max(lease.expires_at.timestamp() - seen.now, least), lease.seconds or math.inf)
        if time.monotonic() - seen.at < seconds:
            return False
        # Or the record that we have just read is newer than what we saw.
        return self._records.store.due_times(Due.RESCUE).get(job.id) == seen.ends
