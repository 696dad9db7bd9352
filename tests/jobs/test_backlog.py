"""The order in which pending jobs are given out. Every test runs on files and on Redis."""

import random
from collections import Counter
from concurrent.futures import ThreadPoolExecutor

import pytest

from semiont_jobs.jobs import transitions
from semiont_jobs.jobs.stores.backlog import Lane
from semiont_jobs.worker.claiming import next_job
from tests.servers import wait_for

TYPES = ["reference-annotation", "highlight-annotation"]


@pytest.fixture
def add(any_site):
    def add(job_id, job_type=TYPES[0], delivery=None, **metadata):
        params = {"resourceId": "doc"} | ({"entityTypes": ["Person"]} if job_type == TYPES[0] else {})
        any_site.queue.create({"metadata": {"type": job_type, "id": job_id, **metadata}, "params": params})
        return any_site.app.records.update(
            job_id, lambda job, now: transitions.deliver(job, **delivery or {})
        )

    return add


def started(site, queue="semiont_jobs", types=TYPES):
    while job := next_job(site.app.runtime, queue, types, None):
        assert site.queue.claim(job.id)
        yield job.id


def test_tenants_take_turns_whatever_their_types_and_priorities(any_site, add):
    for number in range(4):
        add(f"a{number}", TYPES[number % 2], tenant="large \N{GRINNING FACE}/\x00", userId=f"user{number}")
    add("b0", delivery={"priority": 9}, userId="one")
    add("b1", TYPES[1], delivery={"priority": 3}, userId="one")
    add("b2", userId="one")
    add("c0")
    assert [*started(any_site)] == ["a0", "b2", "c0", "a1", "b1", "a2", "b0", "a3"]


def test_a_worker_gets_only_its_own_queue_and_types(any_site, add):
    add("elsewhere", delivery={"queue": "other"})
    add("unknown", TYPES[1])
    add("ours", delivery={"queue": "semiont_jobs"})
    assert [*started(any_site, types=TYPES[:1])] == ["ours"]
    assert [*started(any_site, "other")] == ["elsewhere"]


def test_a_job_comes_back_after_its_wait_and_after_a_worker_has_not_claimed_it(any_site, add):
    add("waits")
    add("dropped")
    any_site.queue.hand_back(any_site.queue.claim("waits").lease, "a reason", 2)
    backlog = any_site.app.records.store.backlog
    assert {one.waiting: one.size for one in backlog.groups()} == {"": 1, "a reason": 1}
    assert backlog.oldest() == "waits"
    assert next_job(any_site.app.runtime, "semiont_jobs", TYPES, None).id == "dropped"
    seen = []
    wait_for(lambda: seen.extend(started(any_site)) or len(seen) == 2)
    assert (backlog.groups(), backlog.sizes(""), backlog.oldest()) == ([], (0, 0), None)


def test_workers_side_by_side_get_different_jobs(any_site, add):
    ids = [add(f"job{number}", tenant=f"t{number % 3}").id for number in range(40)]
    backlog, lanes = any_site.app.records.store.backlog, [Lane("", TYPES[0])]
    with ThreadPoolExecutor(4) as pool:
        assert sorted(pool.map(lambda _: backlog.next(lanes), ids)) == sorted(ids)


def test_wrong_and_missing_entries_are_corrected(any_site, add):
    """As an older release leaves them."""
    backlog, gone, missing = any_site.app.records.store.backlog, add("gone"), add("missing")
    any_site.queue.cancel("gone")
    backlog.put("gone", gone)
    backlog.put("missing", None)
    assert next_job(any_site.app.runtime, "semiont_jobs", TYPES, missing).id == "missing"
    assert backlog.sizes("") == (1, 1)


def test_the_counts_follow_every_change(any_site, add):
    chance, queue = random.Random(1), any_site.queue
    for _ in range(150):
        job_id = f"job{chance.randrange(12)}"
        action = chance.choice([None, None, queue.cancel, queue.retry, queue.purge, queue.claim])
        action(job_id) if action else add(job_id, tenant=f"t{len(job_id)}")
        pending = Counter(job.metadata.tenant for job in queue.list("pending"))
        assert any_site.app.records.store.backlog.sizes("t4") == (pending["t4"], pending.total())
    assert sorted(job.id for job in queue.list("pending")) == sorted(started(any_site))


def test_a_damaged_index_file_loses_no_job(site):
    first = site.queue.create(site.job("Ada Lovelace"))
    (site.folder / "home/jobs/backlog-1.db").write_bytes(b"torn" * 2000)
    second = site.queue.create(site.job("Charles Babbage"))
    site.worker()
    assert [site.ended(job.id).status for job in (first, second)] == ["complete"] * 2
