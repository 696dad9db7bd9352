"""The list of live workers, each of which checks in every second."""

from semiont_jobs.coordination.processes import Holder, has_died, this_process
from semiont_jobs.coordination.store import Editable, Shared, SharedStore
from semiont_jobs.wire import WireModel

NAME = "roll:1"
SILENCE_SECONDS = 3
"""A worker that is silent for so long is off the list. If all are, leases may have lapsed by no fault."""


class WorkerEntry(WireModel):
    slots: int
    queues: tuple[str, ...]
    models: dict[str, str] = {}
    """Its model for each job type, for jobs that name none."""
    signed: float = 0
    process: Holder | None = None
    trouble: str | None = None
    """Why it takes no jobs. Like `process`, it is dropped whenever an older worker checks in."""


class WorkerList(Editable):
    workers: dict[str, WorkerEntry] = {}
    since: float = 0
    """Since when the store has been within reach."""

    def live_at(self, now: float) -> dict[str, WorkerEntry]:
        return {name: one for name, one in self.workers.items() if abs(now - one.signed) <= SILENCE_SECONDS}


def check_in(store: SharedStore, worker: str, entry: WorkerEntry) -> float:
    """Note that the worker is alive, and return the seconds since the last outage."""
    for listed, now in Shared(store, NAME, WorkerList).editing():
        if (step := max((one.signed for one in listed.workers.values()), default=now) - now) > 0:
            # The clock has stepped back, which is no outage.
            listed.since -= step
            for name, one in listed.workers.items():
                listed.workers[name] = one.model_copy(update={"signed": one.signed - step})
        if not (workers := listed.live_at(now)):
            listed.since = now
        listed.workers = workers | {worker: entry.model_copy(update={"signed": now})}
    return now - listed.since


def live_workers(store: SharedStore) -> list[WorkerEntry]:
    return [*_listed(store).values()]


def local_workers(store: SharedStore) -> list[WorkerEntry]:
    """Return the live workers of this machine, or of this container."""
    here = this_process()
    return [
        one
        for name, one in _listed(store).items()
        if (one.process.pid_space == here.pid_space if one.process else name.startswith(f"{here.host}:"))
    ]


def _listed(store: SharedStore) -> dict[str, WorkerEntry]:
    listed, now = Shared(store, NAME, WorkerList).read_with_time()
    workers = listed.live_at(now)
    return {name: one for name, one in workers.items() if not (one.process and has_died(one.process))}
