"""The records of the batches that jobs share, from the first call to the deletion at the provider.

gathering ──▶ sealed ──▶ creating ──▶ running ──▶ collected
                 ▲──────────┘ it was never made
"""

import secrets
from typing import Literal

from semiont_jobs.batches.interface import MOST_BYTES, MOST_CALLS
from semiont_jobs.batches.rounds import Round, round_of
from semiont_jobs.coordination.processes import Holder
from semiont_jobs.coordination.store import Editable, Shared, delete_shared
from semiont_jobs.jobs.stores.contract import JobStore
from semiont_jobs.wire import WireModel

MOST_JOBS = 1000
"""The most jobs in one batch, since each one that joins writes its record again."""


class Batch(Editable):
    state: Literal["gathering", "sealed", "creating", "running", "collected"] = "gathering"
    model: str = ""
    address: str = ""
    owner: str = ""
    members: dict[str, str] = {}
    """Each job's round."""
    calls: int = 0
    size: int = 0
    began: float = 0
    since: float = 0
    """When a job last joined it; later, when it came into its state."""
    tag: str = ""
    """What the provider knows it by."""
    provider_id: str | None = None
    is_cancelled: bool = False
    trouble: str | None = None
    """Why the provider could last not be asked."""
    look_at: float = 0
    holder: Holder | None = None
    """The process that is taking its next step, until `look_at` at the latest."""

    @property
    def is_unsent(self) -> bool:
        return self.state in ("gathering", "sealed")


class SizeLimit(WireModel):
    size: int
    until: float


class FullQueue(WireModel):
    """An account's queue at its provider, which other programs have left no room in for even one piece."""

    since: float
    until: float
    """When the next batch may be sent."""


class BatchList(Editable):
    names: tuple[str, ...] = ()
    gathering: dict[str, str] = {}
    """For each account, and apart for each command on it, the batch that new rounds join."""
    limits: dict[str, SizeLimit] = {}
    """How much an account may have in batches at once, as learned from a refusal."""
    full: dict[str, FullQueue] = {}


def account_of(held: Batch | Round) -> str:
    return f"{held.model}@{held.address}" + (held.owner and f"@{held.owner}")


def batch_list(store: JobStore) -> Shared[BatchList]:
    return Shared(store, "batches:1", BatchList)


def batch_named(store: JobStore, name: str) -> Shared[Batch]:
    return Shared(store, f"batch:{name}:1", Batch)


def all_batches(store: JobStore) -> list[Batch]:
    batches = (batch_named(store, name).read() for name in batch_list(store).read().names)
    # One that is removed meanwhile reads as empty.
    return [batch for batch in batches if batch.members]


def learned_limit(store: JobStore, account: str) -> int | None:
    listed, now = batch_list(store).read_with_time()
    return limit.size if (limit := listed.limits.get(account)) and limit.until > now else None


def note_queue(store: JobStore, account: str, full: FullQueue | None) -> None:
    """Note that the account's queue is full, or has room again. Either voids a size that was learned."""
    for listed, _ in batch_list(store).editing():
        if listed.full.pop(account, None) or full:
            listed.limits.pop(account, None)
        if full:
            listed.full[account] = full


def most_bytes(store: JobStore, account: str) -> int:
    return min(MOST_BYTES, learned_limit(store, account) or MOST_BYTES)


def join(store: JobStore, job_id: str, own: Round, command: str | None) -> Batch | None:
    """Return the batch that the round is in, which it joins if need be. None if it has ended, or is gone.

    The round names a batch before it joins that, and only one that does both is sent. So however often this
    is repeated or cut short, a round is sent once. A command's own jobs share a batch with no others.
    """
    round_id = own.id
    while own.id == round_id and own.usage is None:
        if own.batch and (batch := _joined(store, job_id, own, own.batch)):
            return batch
        own = _with_next_batch(store, job_id, own, command)
    return None


def remove(store: JobStore, name: str) -> None:
    for listed, _ in batch_list(store).editing():
        listed.names = tuple(one for one in listed.names if one != name)
        listed.gathering = {account: one for account, one in listed.gathering.items() if one != name}
    delete_shared(store, batch_named(store, name).name)


def _joined(store: JobStore, job_id: str, own: Round, name: str) -> Batch | None:
    """Add the round to the batch, or seal the batch if it has no room. Return it if the round is in it."""
    room = most_bytes(store, account_of(own))
    for batch, now in batch_named(store, name).editing():
        if batch.state != "gathering" or batch.members.get(job_id) == own.id:
            break
        calls, size = batch.calls + len(own.calls), batch.size + own.size
        if batch.members and (calls > MOST_CALLS or size > room or len(batch.members) >= MOST_JOBS):
            batch.state = "sealed"
        else:
            batch.members[job_id] = own.id
            batch.model, batch.address, batch.owner = own.model, own.address, own.owner
            batch.calls, batch.size = calls, size
            batch.began, batch.since = batch.began or now, now
    if batch.members.get(job_id) != own.id:
        return None
    for listed, _ in batch_list(store).editing():
        if name not in listed.names:
            listed.names += (name,)
    return batch


def _with_next_batch(store: JobStore, job_id: str, own: Round, command: str | None) -> Round:
    """Point the round at the account's gathering batch, which is a new one if that is the one it tried."""
    account = account_of(own) + (f" {command}" if command else "")
    for listed, _ in batch_list(store).editing():
        if listed.gathering.get(account, own.batch) == own.batch:
            listed.gathering[account] = secrets.token_hex(8)
    for latest, _ in round_of(store, job_id).editing():
        if (latest.id, latest.batch) == (own.id, own.batch):
            latest.batch = listed.gathering[account]
    return latest
