"""A cost cap that many jobs share, across workers and reruns.

A job is granted its whole worst case before its first call. If that does not fit, it waits until it is
alone, and then gets what is left. So the cap leaves at most one document half done.
"""

import asyncio
import logging
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from functools import partial
from typing import NamedTuple

from pydantic import NonNegativeFloat, ValidationError

from semiont_jobs.checkpoint import Awaited
from semiont_jobs.coordination.store import DurableStore, Editable, Shared, SharedStore
from semiont_jobs.errors import ForbiddenError, WaitError
from semiont_jobs.money.meter import CostCapError
from semiont_jobs.threads import abandonable
from semiont_jobs.wire import WireModel

LASTING = "tok-"
"""A cap whose name starts so is a token's, and is never deleted."""
GRANT_POLL_SECONDS = 0.1
_NEVER_IDLE = 253_402_300_799.0

Retrying = Callable[[Callable[[], float | None]], float | None]
"""Makes a write to the store, through any outage of it."""

log = logging.getLogger(__name__)


class LostCapError(CostCapError, ForbiddenError):
    """Nobody knows what a token has spent. Its jobs' records cannot tell, since they expire."""


class Spending(NamedTuple):
    """What a job's record says about its money."""

    cost: float | None
    """What it has cost in all. None if that is unknown."""
    round: str | None = None
    """The round in a batch that the job waits for."""
    is_running: bool = False


class _Grant(Editable):
    amount: float
    before: float
    """What the job had cost when it got this."""
    round: str | None = None
    """The round in a batch that it is kept for, while the job waits."""


class _Account(Editable):
    spent: NonNegativeFloat = 0
    grants: dict[str, _Grant] = {}
    used_at: float = 0
    """When it was last used, on the store's clock."""

    @property
    def is_whole(self) -> bool:
        """False if its record is missing or damaged."""
        return self.model_fields_set >= {"spent", "grants"}

    def end_grant(self, job_id: str, cost: float | None) -> None:
        """End the job's grant, given its cost in all. If that is unknown, the whole grant is spent."""
        if grant := self.grants.pop(job_id, None):
            self.spent += grant.amount if cost is None else max(0, cost - grant.before)


class _CapName(WireModel):
    id: str = ""
    shared_cap: str | None = None


class _User(WireModel):
    """What a job's record, of any format, says about its cap."""

    metadata: _CapName


class SharedCap:
    def __init__(
        self,
        store: SharedStore,
        name: str,
        cap: float,
        look_up: Callable[[str], Spending],
        stored_jobs: Callable[[], Iterable[bytes]],
    ) -> None:
        """`look_up` reads the record of the job with that id, and `stored_jobs` gives all records."""
        self._name, self._stored_jobs = name, stored_jobs
        self._account = Shared(store, _record_name(name), _Account)
        self._cap = cap
        self._look_up = look_up
        self._is_lasting = name.startswith(LASTING)

    def grant(self, job_id: str, cost: float, wanted: float) -> float | None:
        """Return what the job, which has cost so much, may spend from now on. None if it must wait."""
        for account in self._editing():
            account.end_grant(job_id, cost)
            if self._free(account) < wanted:
                self._end_stale_grants(account)
            if self._free(account) >= wanted or not account.grants:
                account.grants[job_id] = _Grant(amount=min(wanted, self._free(account)), before=cost)
        return account.grants[job_id].amount if job_id in account.grants else None

    async def wait_for_grant(
        self, job_id: str, retry: Retrying, held: WaitError, cost: float, wanted: float
    ) -> float:
        """Wait until `grant` gives something. If batches hold the cap, which takes hours, raise `held`."""
        ask = partial(self.grant, job_id, cost, wanted)
        while (amount := await abandonable(partial(retry, ask))) is None:
            if await abandonable(self.is_held):
                raise held
            await asyncio.sleep(GRANT_POLL_SECONDS)
        return amount

    def release(self, job_id: str, cost: float | None, awaited: Awaited | None = None) -> None:
        """Release the job's grant, but for what its calls in a batch may cost."""
        for account in self._editing(mends=False):
            if not awaited:
                account.end_grant(job_id, cost)
            elif job_id in account.grants and not account.grants[job_id].round:
                account.end_grant(job_id, cost or 0)
                account.grants[job_id] = _Grant(
                    amount=awaited.reserved, before=cost or 0, round=awaited.round
                )

    def release_round(self, job_id: str, round_id: str, cost: float | None) -> None:
        for account in self._editing(mends=False):
            if job_id in account.grants and account.grants[job_id].round == round_id:
                account.end_grant(job_id, cost)

    def is_held(self) -> bool:
        """Return whether there are grants and all are kept for batches, so that none will end soon."""
        grants = self._account.read().grants
        return all(one.round for one in grants.values()) and any(self._look_up(one).round for one in grants)

    def spend(self, cost: float) -> bool:
        """Count a call that belongs to no job, and return True, if it fits."""
        for account in self._editing():
            self._end_stale_grants(account)
            if fits := cost <= self._free(account):
                account.spent += cost
        return fits

    def spent(self) -> float:
        """Return what the attempts that have ended have spent."""
        if not (account := self._account.read()).is_whole:
            self._rebuild(account)
        self._end_stale_grants(account)
        return account.spent

    def check(self, *, was_used: bool) -> None:
        """Raise if the record of a token's cap is damaged, or is missing although it has been made."""
        if not self._account.read().is_whole and (was_used or self._is_stored()):
            raise self._lost()

    def begin(self) -> None:
        """Make the cap's record, if it has none."""
        for _ in self._editing():
            pass

    def count_in(self, cost: float) -> None:
        """Make sure that what the jobs have cost without this cap is counted too."""
        for account in self._editing(is_use=True, mends=self._is_stored()):
            self._end_stale_grants(account)
            if not account.grants:
                account.spent = max(account.spent, cost)

    def _editing(self, *, is_use: bool = False, mends: bool = True) -> Iterator[_Account]:
        """Edit the account. A change counts as a use, which puts off the cap's expiry."""
        for account, now in self._account.editing():
            before, was_whole = account.model_copy(deep=True), account.is_whole
            if not was_whole and mends:
                self._rebuild(account)
            elif not (was_whole or is_use):
                return
            yield account
            if is_use or account != before or not was_whole:
                account.used_at = _NEVER_IDLE if self._is_lasting else now

    def _rebuild(self, account: _Account) -> None:
        """Sum up the jobs on record. One that may still spend holds the whole cap, until it says how much."""
        for stored in self._stored_jobs():
            if self._name.encode() in stored and (user := _user_in(stored)).shared_cap == self._name:
                job = self._look_up(user.id)
                account.spent += job.cost or 0
                if job.is_running or job.round:
                    account.grants[user.id] = _Grant(amount=self._cap, before=job.cost or 0, round=job.round)
        if account.spent or self._is_stored():
            if self._is_lasting:
                raise self._lost()
            log.warning("The record of the cap %s is damaged or missing, so it is rebuilt", self._name)

    def _is_stored(self) -> bool:
        return self._account.store.read_shared(self._account.name)[0] is not None

    def _lost(self) -> LostCapError:
        return LostCapError(
            f"the job store's record of what the token {self._name} has spent is "
            f"{'damaged' if self._is_stored() else 'missing'}, so the token may spend no more. "
            "Restore the record from a backup, or revoke the token and make another"
        )

    def _free(self, account: _Account) -> float:
        return max(0, self._cap - account.spent - sum(grant.amount for grant in account.grants.values()))

    def _end_stale_grants(self, account: _Account) -> None:
        """End the grants of attempts that were killed, by what their records say that they used."""
        for job_id, grant in [*account.grants.items()]:
            job = self._look_up(job_id)
            if job.round:
                # Its attempt may have been killed before it said so.
                grant.round = job.round
            elif not job.is_running:
                account.end_grant(job_id, job.cost)


def expire_caps(store: DurableStore, stored_jobs: Callable[[], Iterable[bytes]], idle_since: float) -> None:
    """Delete the caps that have not been used since then, and that no job on record names."""
    idle = {}
    for key, stored in store.stored_shared("cap:"):
        with suppress(ValidationError):
            account = _Account.model_validate_json(stored)
            if account.is_whole and account.used_at <= idle_since:
                idle[key] = stored
    for job in stored_jobs() if idle else ():
        name = _user_in(job).shared_cap
        if name and idle.pop(store.shared_key(_record_name(name)), None):
            # So that the next expiries need not read every job again.
            for account, now in Shared(store, _record_name(name), _Account).editing():
                if account.is_whole:
                    account.used_at = now
    for key, stored in idle.items():
        store.delete_shared(key, stored)


def _user_in(stored: bytes) -> _CapName:
    with suppress(ValidationError):
        return _User.model_validate_json(stored).metadata
    return _CapName()


def _record_name(name: str) -> str:
    return f"cap:{name}:1"
