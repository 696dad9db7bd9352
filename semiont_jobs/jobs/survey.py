"""What is pending, for whom and in which queue. It comes from the indexes, so a backlog costs it little."""

from collections import Counter
from contextlib import suppress
from dataclasses import dataclass

from semiont_jobs import telemetry
from semiont_jobs.coordination.commands import STOPPED
from semiont_jobs.coordination.workers import live_workers
from semiont_jobs.jobs.records import Records
from semiont_jobs.jobs.states import Status, UnreadableRecordError
from semiont_jobs.jobs.stores.backlog import Group, entry_of
from semiont_jobs.settings import Settings

MOST_READ = 1000
"""Pending records that are read where the index disagrees with their count, as it does in an upgrade."""


@dataclass(frozen=True)
class Survey:
    counts: dict[Status, int]
    tenants: Counter[str]
    queues: Counter[str]
    """The queues that the settings name are there even when empty. A command's own jobs are in none."""
    waiting: Counter[str]
    """The number of waiting jobs for each reason."""
    oldest_id: str | None
    oldest_seconds: float


def survey(records: Records, settings: Settings) -> Survey:
    store = records.store
    counts, groups, oldest = store.counts(), store.backlog.groups(), None
    if counts["pending"] <= MOST_READ and sum(one.size for one in groups) != counts["pending"]:
        jobs = [*store.jobs("pending", 0)]
        entries = filter(None, map(entry_of, jobs))
        groups = [Group(one.lane, one.tenant, one.waiting, 1) for one in entries]
        oldest = next((job for job in reversed(jobs) if not job.is_commands), None)
    elif job_id := store.backlog.oldest():
        with suppress(UnreadableRecordError):
            oldest = records.get(job_id)
    tenants, waiting = Counter[str](), Counter[str]()
    queues = Counter(dict.fromkeys(settings.queue_names, 0))
    for lane, tenant, reason, size in groups:
        tenants[tenant] += size
        if not lane.command:
            queues[lane.queue or settings.queue_for(lane.job_type)] += size
        elif records.commands.has_stopped(lane.command):
            reason = STOPPED
        if reason:
            waiting[reason] += size
    seconds = (records.now() - oldest.metadata.created).total_seconds() if oldest else 0
    return Survey(counts, tenants, queues, waiting, oldest.id if oldest else None, seconds)


def report_gauges(records: Records, settings: Settings) -> None:
    """Start the backlog's gauges, which are read when metrics are exported, and never for a job.

    None is by tenant: there may be thousands, and a tenant may be a user's id.
    """

    def depths() -> list[telemetry.Reading]:
        return [(size, {"queue": name}) for name, size in survey(records, settings).queues.items()]

    def slots() -> list[telemetry.Reading]:
        workers = [one for one in live_workers(records.store) if not one.trouble]
        return [
            (sum(one.slots for one in workers if name in one.queues), {"queue": name})
            for name in survey(records, settings).queues
        ]

    telemetry.observe("semiont.queue.depth", "{job}", depths)
    telemetry.observe("semiont.queue.slots", "{slot}", slots)
    telemetry.observe("semiont.backlog.age", "s", lambda: [(survey(records, settings).oldest_seconds, {})])
