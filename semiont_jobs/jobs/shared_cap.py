"""A cost cap that many jobs share, across workers and reruns.

A job is granted its whole worst case before its first call. If that does not fit, it waits until it is
alone, and then gets what is left. So the cap leaves at most one document half done.
"""

from semiont_jobs.coordination.processes import has_died
from semiont_jobs.coordination.store import update_shared
from semiont_jobs.jobs.records import Records
from semiont_jobs.jobs.states import RunningJob
from semiont_jobs.wire import WireModel


class _Grant(WireModel):
    amount: float
    before: float
    """What the job had cost when it got this."""


class _Account(WireModel):
    spent: float = 0
    grants: dict[str, _Grant] = {}

    def settled(self, job_id: str, cost: float | None) -> "_Account":
        """End the job's grant, given its cost in all. If that is unknown, the whole grant is spent."""
        if (grant := self.grants.get(job_id)) is None:
            return self
        used = grant.amount if cost is None else max(0, cost - grant.before)
        return _Account(
            spent=self.spent + used, grants={name: one for name, one in self.grants.items() if name != job_id}
        )


class SharedCap:
    def __init__(self, records: Records, name: str, cap: float) -> None:
        self.cap = cap
        self._records = records
        self._name = f"cap:{name}:1"

    def grant(self, job_id: str, cost: float, wanted: float) -> float | None:
        """What the job, which has cost so much, may spend from now on. None if it must wait for others."""

        def change(account: _Account, now: float) -> _Account:
            account = account.settled(job_id, cost)
            if account.grants and self._free(account) < wanted:
                account = self._without_the_ended(account)
            if account.grants and self._free(account) < wanted:
                return account
            grant = _Grant(amount=min(wanted, self._free(account)), before=cost)
            return account.model_copy(update={"grants": account.grants | {job_id: grant}})

        grant = update_shared(self._records.store, self._name, _Account, change)[0].grants.get(job_id)
        return grant.amount if grant else None

    def release(self, job_id: str, cost: float | None) -> None:
        update_shared(
            self._records.store, self._name, _Account, lambda account, now: account.settled(job_id, cost)
        )

    def count_in(self, cost: float) -> None:
        """Make sure that what the jobs have cost without this cap is counted too."""

        def change(account: _Account, now: float) -> _Account:
            account = self._without_the_ended(account)
            return account if account.grants else _Account(spent=max(account.spent, cost))

        update_shared(self._records.store, self._name, _Account, change)

    def _free(self, account: _Account) -> float:
        return max(0, self.cap - account.spent - sum(grant.amount for grant in account.grants.values()))

    def _without_the_ended(self, account: _Account) -> _Account:
        """Settle the grants of attempts that were killed, by what their records say that they used."""
        for job_id in account.grants:
            job = self._records.get(job_id)
            if not isinstance(job, RunningJob):
                account = account.settled(job_id, job.usage.cost if job else None)
            elif has_died(job.lease.holder):
                account = account.settled(job_id, (job.usage + job.in_flight).cost)
        return account
