"""The roll that workers sign every second: who is there, and since when the store has been within reach."""

from typing import Self

from semiont_jobs.jobs.shared import SharedStore, update_shared
from semiont_jobs.wire import WireModel

NAME = "roll:1"
SILENCE_SECONDS = 3
"""A worker that is silent for so long is off the roll. If all are, leases may have lapsed by no fault."""


class Entry(WireModel):
    slots: int
    queues: tuple[str, ...]
    signed: float = 0


class Roll(WireModel):
    workers: dict[str, Entry] = {}
    since: float = 0

    def at(self, now: float) -> Self:
        workers = {name: one for name, one in self.workers.items() if now - one.signed <= SILENCE_SECONDS}
        return self.model_copy(update={"workers": workers, "since": self.since if workers else now})


def sign(store: SharedStore, worker: str, entry: Entry) -> float:
    """Return the seconds since the last outage."""

    def change(roll: Roll, now: float) -> Roll:
        roll = roll.at(now)
        return Roll(
            workers=roll.workers | {worker: entry.model_copy(update={"signed": now})}, since=roll.since
        )

    roll, now = update_shared(store, NAME, Roll, change)
    return now - roll.since


def present(store: SharedStore) -> list[Entry]:
    roll, now = update_shared(store, NAME, Roll, lambda roll, now: roll)
    return [*roll.at(now).workers.values()]
