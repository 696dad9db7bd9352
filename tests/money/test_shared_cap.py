import itertools

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from semiont_jobs.money.shared_cap import expire_caps
from semiont_jobs.money.usage import NOTHING, Usage

NAMES = (f"cap{number}" for number in itertools.count())


@pytest.fixture
def running(site):
    return [site.queue.claim(site.queue.create(site.job("Ada", id=name)).id) for name in "abc"]


@settings(
    derandomize=True,
    max_examples=40,
    deadline=None,
    suppress_health_check=[HealthCheck.function_scoped_fixture],
)
@given(
    cap=st.integers(0, 40),
    steps=st.lists(st.tuples(st.sampled_from("abc"), st.integers(0, 20), st.integers(0, 20))),
)
def test_what_is_spent_and_what_is_granted_never_pass_the_cap(site, running, cap, steps):
    shared, costs, grants = site.app.records.shared_cap(next(NAMES), cap), dict.fromkeys("abc", 0), {}
    for job_id, wanted, used in steps:
        costs[job_id] += min(used, grants.pop(job_id, 0))
        if not wanted:
            shared.release(job_id, costs[job_id])
        elif (amount := shared.grant(job_id, costs[job_id], wanted)) is None:
            assert grants, "a job that is alone never waits"
        else:
            assert amount == min(wanted, cap - sum(costs.values()) - sum(grants.values()))
            grants[job_id] = amount
        assert sum(costs.values()) + sum(grants.values()) <= cap


def test_the_grant_of_a_job_that_ended_without_releasing_it_is_settled_by_its_record(site, running):
    shared = site.app.records.shared_cap("cap", 10)
    assert (shared.grant("a", 0, 8), shared.grant("b", 0, 8)) == (8, None)
    site.queue.complete(running[0].lease, {}, usage=(Usage(cost=1), NOTHING))
    assert shared.grant("b", 0, 20) == 9


def test_a_grant_whose_cost_is_unknown_is_spent_whole(site, running):
    shared = site.app.records.shared_cap("cap", 10)
    shared.grant("a", 0, 8)
    shared.release("a", None)
    assert shared.grant("b", 0, 8) == 2


def test_a_call_outside_any_job_spends_only_what_is_not_granted(site, running):
    shared = site.app.records.shared_cap("cap", 10)
    shared.grant("a", 0, 8)
    assert [shared.spend(cost) for cost in (3, 2, 1)] == [False, True, False]
    assert shared.spent() == 2


def test_a_cap_expires_once_it_is_idle_and_no_job_on_record_names_it(any_site):
    records, names = any_site.app.records, ["cap:used:1", "cap:undated:1", "cap:recent:1", "other:1"]
    for name in names[:2]:
        records.store.swap_shared(name, None, b'{"spent":3.0,"grants":{}}')
    records.store.swap_shared("other:1", None, b"{}")
    records.shared_cap("recent", 10).count_in(1)
    job = any_site.queue.create(any_site.job("Ada", sharedCap="used", maxCost=10))

    def left_after(seconds):
        expire_caps(records.store, records.store.stored_jobs, records.now().timestamp() - seconds)
        return [name for name in names if records.store.read_shared(name)[0]]

    assert left_after(100) == ["cap:used:1", "cap:recent:1", "other:1"]
    any_site.queue.cancel(job.id)
    assert left_after(0) == ["cap:used:1", "other:1"]
    any_site.queue.purge(job.id)
    assert left_after(0) == ["other:1"]


@pytest.mark.parametrize("left", [None, b"", b"{}", b'{"spent":-1,"grants":{}}'])
@pytest.mark.parametrize("name", ["cap", "tok-1"])
def test_a_lost_sum_is_rebuilt_from_the_jobs_unless_it_outlasts_them(site, model, name, left):
    site.configure(price="1,5")
    cost, store = site.run(site.job("Ada", sharedCap=name, maxCost=1)).usage.cost, site.app.records.store
    file = site.folder / "home/jobs/shared" / store.shared_key(f"cap:{name}:1")
    file.unlink() if left is None else file.write_bytes(left)
    job = site.run(site.job("Bob", sharedCap=name, maxCost=1))
    if name == "cap":
        assert site.app.records.shared_cap(name, 1).spent() == pytest.approx(cost + job.usage.cost)
    else:
        assert ("may spend no more" in job.error, len(model.calls)) == (True, 2)
        assert store.read_shared(f"cap:{name}:1")[0] == left
