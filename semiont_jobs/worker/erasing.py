"""Erasing a tenant or a user from every store.

Their jobs' records and events say which names are theirs, so those go last, and any step may be repeated.
"""

import time
from collections.abc import Collection, Iterable

from semiont_jobs.jobs.ledger import impersonal_tenant
from semiont_jobs.jobs.states import EndedJob, Job
from semiont_jobs.jobs.stores.contract import every_job
from semiont_jobs.knowledge.parties import Asker, Party
from semiont_jobs.wire import JsonObject, WireModel
from semiont_jobs.worker.lease_keeper import WATCH_SECONDS
from semiont_jobs.worker.purging import PASSES, remove_leftovers, remove_records, stop_jobs
from semiont_jobs.worker.runtime import Runtime

STOP_SECONDS = 8 * WATCH_SECONDS
"""How long cancelled attempts are given to notice that, and to finish what they were storing."""


class Erased(WireModel):
    """How many things were removed, and how many lost their names."""

    jobs: int = 0
    answers: int = 0
    calls: int = 0
    tokens: int = 0
    events: int = 0
    annotations: int = 0
    reviews: int = 0
    kept: tuple[str, ...] = ()
    """What stays, in words."""


def erase(runtime: Runtime, tenant: str | None, user: str | None, *, dry_run: bool = False) -> Erased:
    """Erase the tenant or the user. A dry run only counts their jobs."""
    Party(tenant, user)
    askers, counts, library = set[Asker](), dict[str, int](), runtime.library
    # Again after any job was found, for what was submitted or stored meanwhile.
    for _ in range(PASSES):
        on_record = [*map(_asker, every_job(runtime.records.store))]
        tenants = {one.job_id: "".join(one.tenants) for one in on_record}
        askers |= {*on_record, *(library.erasures.askers(tenants) if library else ())}
        party = Party(tenant, user, askers)
        # Last go those by which a repeat finds the rest.
        job_ids = [one.job_id for one in sorted(filter(party.owns, on_record), key=party.is_named_by)]
        if dry_run:
            return Erased(jobs=len(job_ids), kept=_kept(runtime, party))
        for name, count in _erase_once(runtime, party, job_ids, tenants).items():
            counts[name] = counts.get(name, 0) + count
        if not job_ids:
            break
    kept = _kept(runtime, party)
    if library and not library.deletions.reclaim():
        kept += (
            "old rows in the library's log, since another program is reading it. Erase again after that",
        )
    return Erased.model_validate(counts | {"kept": kept})


def _erase_once(
    runtime: Runtime, party: Party, job_ids: list[str], tenants: dict[str, str]
) -> dict[str, int]:
    def is_theirs(metadata: JsonObject) -> bool:
        return party.owns(
            Asker.of("", metadata | {"tenant": metadata.get("tenant") or metadata.get("userId")})
        )

    records, erasures = runtime.records, runtime.library and runtime.library.erasures
    counts = {"tokens": erasures.tokens(party)} if erasures else {}
    runtime.transport.discard((), job_ids, is_theirs)
    jobs = [*every_job(records.store, job_ids)]
    ended = stop_jobs(runtime, jobs)
    if _were_running(jobs, ended):
        time.sleep(STOP_SECONDS)
    users = () if party.tenant else party.user_ids
    counts["answers"] = sum(runtime.forget_answers(user=one) for one in users)
    counts["answers"] += runtime.forget_answers(tenant=party.tenant) if party.tenant else 0
    records.ledger.forget_names(party.tenants)
    if erasures:
        counts["calls"], counts["annotations"] = erasures.calls(party), erasures.annotations(party)
        counts["answers"] += erasures.earlier_answers(party)
        counts["reviews"] = erasures.reviews(party)
        counts["events"] = erasures.events(party, tenants, job_ids, records.now())
    counts["jobs"] = remove_records(
        runtime, ended, lambda job: None if job.metadata.share in party.tenants else impersonal_tenant(job)
    )
    remove_leftovers(runtime, (), job_ids)
    return counts


def _were_running(before: Collection[Job], after: Iterable[Job]) -> bool:
    unended = {job.id for job in before if not isinstance(job, EndedJob)}
    has_started = (job.id in unended and isinstance(job, EndedJob) and job.started_at for job in after)
    return any(has_started)


def _asker(job: Job) -> Asker:
    return Asker.of(job.id, job.metadata.wire() | {"tenant": job.metadata.share})


def _kept(runtime: Runtime, party: Party) -> tuple[str, ...]:
    kept = ["the sums that `usage` shows, without the name"]
    if not party.tenant:
        kept = ["the sums that `usage` shows: under their tenant, or without the name if they were their own"]
    if runtime.library:
        kept += [
            "projects with their names and documents, which go only with `projects purge`",
            "the documents' results and events, whole but for the names",
            "reviews, with a random name for each erased reviewer",
        ]
    else:
        where = "your own knowledge base" if runtime.settings.has_own_kb else "Semiont"
        kept.append(f"the documents, annotations and events in {where}, with their names. Erase them there")
    if runtime.settings.broker_url:
        kept.append("any job that was sent to the broker, and that no worker has yet taken")
    return (*kept, "copies elsewhere: backups, exports, and the logs and free space of servers")
