"""A cost cap that many jobs share, across workers and reruns.

A job is granted its whole worst case before its first call. If that does not fit, it waits until it is
alone, and then gets what is left. So the cap leaves at most one document half done.
"""

from collections.abc import Callable, Iterator
from contextlib import suppress

from pydantic import ValidationError

from semiont_jobs.checkpoint import Awaited
from semiont_jobs.coordination.processes import has_died
from semiont_jobs.coordination.store import update_shared
from semiont_jobs.jobs.records import Records
from semiont_jobs.jobs.states import RunningJob, SubmittedMetadata
from semiont_jobs.wire import WireModel

LASTING = "tok-"
"""A cap whose name starts so is a token's, and is never deleted."""
_NEVER_IDLE = 253_402_300_799.0


class _Grant(WireModel):
    amount: float
    before: float
    """What the job had cost when it got this."""
    round: str | None = None
    """The round in a batch that it is kept for, while the job waits."""


class _Account(WireModel):
    spent: float = 0
    grants: dict[str, _Grant] = {}
    used_at: float = 0
    """On the store's clock."""

    def settled(self, job_id: str, cost: float | None) -> "_Account":
        """End the job's grant, given its cost in all. If that is unknown, the whole grant is spent."""
        if (grant := self.grants.get(job_id)) is None:
            return self
        used = grant.amount if cost is None else max(0, cost - grant.before)
        return _Account(
            spent=self.spent + used, grants={name: one for name, one in self.grants.items() if name != job_id}
        )


class _CapName(WireModel):
    shared_cap: str | None = None


class _User(WireModel):
    """What a job's record, of any format, says about its cap."""

    metadata: _CapName


class SharedCap:
    def __init__(self, records: Records, name: str, cap: float) -> None:
        self.cap = cap
        self._records = records
        self._name = _record_name(name)
        self._is_lasting = name.startswith(LASTING)

    def grant(self, job_id: str, cost: float, wanted: float) -> float | None:
        """What the job, which has cost so much, may spend from now on. None if it must wait for others."""

        def change(account: _Account) -> _Account:
            account = account.settled(job_id, cost)
            if account.grants and self._free(account) < wanted:
                account = self._without_the_ended(account)
            if account.grants and self._free(account) < wanted:
                return account
            grant = _Grant(amount=min(wanted, self._free(account)), before=cost)
            return account.model_copy(update={"grants": account.grants | {job_id: grant}})

        grant = self._update(change).grants.get(job_id)
        return grant.amount if grant else None

    def release(self, job_id: str, cost: float | None) -> None:
        self._update(lambda account: account.settled(job_id, cost))

    def keep(self, job_id: str, cost: float, awaited: Awaited) -> None:
        """Release all of the job's grant but what its calls in a batch may cost."""
        kept = {job_id: _Grant(amount=awaited.reserved, before=cost, round=awaited.round)}

        def change(account: _Account) -> _Account:
            if job_id not in account.grants or account.grants[job_id].round:
                return account
            account = account.settled(job_id, cost)
            return account.model_copy(update={"grants": account.grants | kept})

        self._update(change)

    def release_round(self, job_id: str, round_id: str, cost: float | None) -> None:
        def change(account: _Account) -> _Account:
            is_kept = job_id in account.grants and account.grants[job_id].round == round_id
            return account.settled(job_id, cost) if is_kept else account

        self._update(change)

    def is_held(self) -> bool:
        """Whether there are grants and all are kept for batches, so that none will end soon."""
        grants = self._update(lambda account: account).grants
        jobs = filter(None, map(self._records.get, grants))
        return all(one.round for one in grants.values()) and any(job.checkpoint.awaited for job in jobs)

    def spend(self, cost: float) -> bool:
        """Count a call that belongs to no job, if it fits."""
        fits = False

        def change(account: _Account) -> _Account:
            nonlocal fits
            fits = cost <= self._free(account := self._without_the_ended(account))
            return account.model_copy(update={"spent": account.spent + cost * fits})

        self._update(change)
        return fits

    def spent(self) -> float:
        """By the attempts that have ended."""
        return self._without_the_ended(self._update(lambda account: account)).spent

    def count_in(self, cost: float) -> None:
        """Make sure that what the jobs have cost without this cap is counted too."""

        def change(account: _Account) -> _Account:
            account = self._without_the_ended(account)
            return account if account.grants else _Account(spent=max(account.spent, cost))

        self._update(change)

    def _update(self, change: Callable[[_Account], _Account]) -> _Account:
        def dated(old: _Account, now: float) -> _Account:
            new = change(old)
            used_at = _NEVER_IDLE if self._is_lasting else now
            return old if new is old else new.model_copy(update={"used_at": used_at})

        return update_shared(self._records.store, self._name, _Account, dated)[0]

    def _free(self, account: _Account) -> float:
        return max(0, self.cap - account.spent - sum(grant.amount for grant in account.grants.values()))

    def _without_the_ended(self, account: _Account) -> _Account:
        """Settle the grants of attempts that were killed, by what their records say that they used."""
        for job_id in account.grants:
            job = self._records.get(job_id)
            if job and job.checkpoint.awaited:
                # Its attempt may have been killed before it said so.
                kept = account.grants[job_id].model_copy(update={"round": job.checkpoint.awaited.round})
                account = account.model_copy(update={"grants": account.grants | {job_id: kept}})
            elif not isinstance(job, RunningJob):
                account = account.settled(job_id, job.usage.cost if job else None)
            elif has_died(job.lease.holder):
                account = account.settled(job_id, (job.usage + job.in_flight).cost)
        return account


def shared_cap_of(records: Records, metadata: SubmittedMetadata) -> SharedCap | None:
    cap = metadata.max_cost if metadata.shared_max_cost is None else metadata.shared_max_cost
    return SharedCap(records, metadata.shared_cap, cap) if metadata.shared_cap and cap is not None else None


def expire_caps(records: Records, seconds: float) -> None:
    """Delete the caps that have not been used for so long, and that no job on record names."""
    store = records.store
    idle = dict(_idle_caps(records, records.now().timestamp() - seconds))
    for job in store.stored_jobs() if idle else ():
        with suppress(ValidationError):
            name = _User.model_validate_json(job).metadata.shared_cap
            if name and idle.pop(store.shared_key(_record_name(name)), None):
                # So that the next rounds need not read every job again.
                update_shared(
                    store,
                    _record_name(name),
                    _Account,
                    lambda old, now: old.model_copy(update={"used_at": now}),
                )
    for key, stored in idle.items():
        store.delete_shared(key, stored)


def _idle_caps(records: Records, since: float) -> Iterator[tuple[str, bytes]]:
    for key, stored in records.store.stored_shared("cap:"):
        with suppress(ValidationError):
            account = _Account.model_validate_json(stored)
            if account.model_fields_set >= {"spent", "grants"} and account.used_at <= since:
                yield key, stored


def _record_name(name: str) -> str:
    return f"cap:{name}:1"
