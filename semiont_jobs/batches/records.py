"""The records of the batches that jobs share, from the first call to the deletion at the provider.

gathering ──▶ sealed ──▶ creating ──▶ running ──▶ collected
                 ▲──────────┘ it was never made
"""

import secrets
from collections.abc import Callable
from typing import Literal

from semiont_jobs.batches.interface import MOST_BYTES, MOST_CALLS
from semiont_jobs.batches.rounds import Round, update_round
from semiont_jobs.coordination.processes import Holder
from semiont_jobs.coordination.store import update_shared
from semiont_jobs.jobs.stores.contract import JobStore
from semiont_jobs.wire import WireModel

MOST_JOBS = 1000
"""In a batch. Each one that joins writes its record again."""
_LIST = "batches:1"


class Batch(WireModel):
    state: Literal["gathering", "sealed", "creating", "running", "collected"] = "gathering"
    model: str = ""
    address: str = ""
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
    """The process that is tending it, until `look_at` at the latest."""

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


class BatchList(WireModel):
    names: tuple[str, ...] = ()
    gathering: dict[str, str] = {}
    """For each account, the batch that new rounds join."""
    limits: dict[str, SizeLimit] = {}
    """How much an account may have in batches at once, as learned from a refusal."""
    full: dict[str, FullQueue] = {}


def account_of(held: Batch | Round) -> str:
    return f"{held.model}@{held.address}"


def update_list(store: JobStore, change: Callable[[BatchList], BatchList] = lambda old: old) -> BatchList:
    return update_shared(store, _LIST, BatchList, lambda old, now: change(old))[0]


def update_batch(store: JobStore, name: str, change: Callable[[Batch, float], Batch]) -> tuple[Batch, float]:
    return update_shared(store, _name(name), Batch, change)


def read_batch(store: JobStore, name: str) -> Batch:
    return update_batch(store, name, lambda old, now: old)[0]


def all_batches(store: JobStore) -> list[Batch]:
    # One that is removed meanwhile reads as empty.
    return [batch for name in update_list(store).names if (batch := read_batch(store, name)).members]


def learned_limit(store: JobStore, account: str) -> int | None:
    listed, now = update_shared(store, _LIST, BatchList, lambda old, now: old)
    return limit.size if (limit := listed.limits.get(account)) and limit.until > now else None


def note_queue(store: JobStore, account: str, full: FullQueue | None) -> None:
    """That it is full, or has room again. A size that was learned while it filled says nothing about it."""

    def change(old: BatchList) -> BatchList:
        if not (full or account in old.full):
            return old
        limits = {name: one for name, one in old.limits.items() if name != account}
        queues = {name: one for name, one in (old.full | {account: full}).items() if one}
        return old.model_copy(update={"limits": limits, "full": queues})

    update_list(store, change)


def most_bytes(store: JobStore, account: str) -> int:
    return min(MOST_BYTES, learned_limit(store, account) or MOST_BYTES)


def join(store: JobStore, job_id: str, own: Round) -> Batch | None:
    """The batch that the round is in, which it joins if need be. None if it has ended, or is gone.

    The round names a batch before it joins that, and only one that does both is sent. So however often this
    is repeated or cut short, a round is sent once.
    """
    round_id = own.id
    while own.id == round_id and own.usage is None:
        if own.batch and (batch := _joined(store, job_id, own, own.batch)):
            return batch
        own = _with_next_batch(store, job_id, own)
    return None


def remove(store: JobStore, name: str) -> None:
    def without(old: BatchList) -> BatchList:
        gathering = {account: one for account, one in old.gathering.items() if one != name}
        return old.model_copy(
            update={"names": tuple(one for one in old.names if one != name), "gathering": gathering}
        )

    update_list(store, without)
    if stored := store.read_shared(_name(name))[0]:
        store.delete_shared(store.shared_key(_name(name)), stored)


def _joined(store: JobStore, job_id: str, own: Round, name: str) -> Batch | None:
    room = most_bytes(store, account_of(own))

    def add(old: Batch, now: float) -> Batch:
        if old.state != "gathering" or old.members.get(job_id) == own.id:
            return old
        calls, size = old.calls + len(own.calls), old.size + own.size
        if old.members and (calls > MOST_CALLS or size > room or len(old.members) >= MOST_JOBS):
            return old.model_copy(update={"state": "sealed"})
        facts = {"model": own.model, "address": own.address, "began": old.began or now, "since": now}
        return old.model_copy(
            update=facts | {"members": old.members | {job_id: own.id}, "calls": calls, "size": size}
        )

    if (batch := update_batch(store, name, add)[0]).members.get(job_id) != own.id:
        return None
    update_list(
        store, lambda old: old if name in old.names else old.model_copy(update={"names": (*old.names, name)})
    )
    return batch


def _with_next_batch(store: JobStore, job_id: str, own: Round) -> Round:
    account = account_of(own)

    def renew(old: BatchList) -> BatchList:
        if old.gathering.get(account, own.batch) != own.batch:
            return old
        return old.model_copy(update={"gathering": old.gathering | {account: secrets.token_hex(8)}})

    name = update_list(store, renew).gathering[account]
    return update_round(
        store,
        job_id,
        lambda old: (
            old.model_copy(update={"batch": name}) if (old.id, old.batch) == (own.id, own.batch) else old
        ),
    )


def _name(name: str) -> str:
    return f"batch:{name}:1"
