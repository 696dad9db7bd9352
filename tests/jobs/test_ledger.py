"""What was spent is counted once, whatever becomes of the records."""

import itertools
from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, date, datetime, timedelta

import pytest

from semiont_jobs.checkpoint import Checkpoint
from semiont_jobs.errors import InputError, TransientError
from semiont_jobs.jobs import transitions
from semiont_jobs.jobs.bills import day_of
from semiont_jobs.jobs.ledger import Ledger, impersonal_tenant
from semiont_jobs.jobs.submission import read_submission
from semiont_jobs.money.usage import NOTHING, Usage

CALL = Usage(calls=1, input_tokens=100, output_tokens=10, cost=0.25)


def request(number=0, **metadata):
    params = {"resourceId": f"note-{number}", "entityTypes": ["Person"]}
    return {"metadata": {"type": "reference-annotation", "tenant": "acme", **metadata}, "params": params}


def spend(queue, job_id, used=CALL):
    job = queue.claim(job_id)
    queue.checkpoint(job.lease, None, None, (job.usage + used, NOTHING))
    return job.lease


def finished(queue, job, used=CALL):
    return queue.complete(spend(queue, queue.create(job).id, used), {})


def test_a_job_that_ends_many_times_is_billed_once_by_day_and_model(site):
    queue, records = site.queue, site.app.records
    job_id = queue.create(request(maxRetries=0)).id
    queue.fail(spend(queue, job_id), TransientError("down"))
    queue.retry(job_id, model="openai:other")
    spend(queue, job_id)
    queue.cancel(job_id)
    queue.retry(job_id)
    queue.complete(spend(queue, job_id), {})
    submission = read_submission(request())
    records.update(job_id, lambda job, now: transitions.match(job, submission, now))
    records.update(job_id, lambda job, now: transitions.restart(job, now, Checkpoint()))
    lease = spend(queue, job_id)
    job = records.update(job_id, lambda job, now: transitions.skip(job, "withheld", now + timedelta(days=2)))

    ends = [event.data for event in job.history if "usage" in event.data]
    assert [(one["usage"]["calls"], one["newUsage"]["calls"]) for one in ends] == [
        (1, 1),
        (2, 1),
        (3, 1),
        (1, 1),
    ]
    before, later = queue.usage(), lease.expires_at.date() + timedelta(days=1)
    assert queue.purge(job_id)
    assert queue.usage() == before
    assert [(one.model, one.cost) for one in before.tenants[0].models] == [
        ("ollama:scripted", 0.25),
        ("openai:other", 0.75),
    ]
    assert (queue.usage(since=later).calls, queue.usage(before=later).calls) == (1, 3)


class Dying:
    """A store whose process is killed before its nth write."""

    def __init__(self, store, writes):
        self._store, self._left = store, writes

    def __getattr__(self, name):
        self._left -= name.startswith("swap")
        if self._left < 0:
            raise KeyboardInterrupt
        return getattr(self._store, name)


def test_a_deletion_that_is_cut_short_or_raced_counts_once(any_site):
    queue, store = any_site.queue, any_site.app.records.store
    for writes in range(3):
        job = finished(queue, request())
        with pytest.raises(KeyboardInterrupt):
            Ledger(Dying(store, writes)).delete(job, store.read(job.id)[0])
        assert queue.usage().calls == writes + 1
        queue.purge(job.id)
        assert queue.usage().calls == writes + 1

    job_ids = [finished(queue, request(number)).id for number in range(12)]
    with ThreadPoolExecutor(3) as pool:
        purges = [pool.submit(queue.purge, one) for one in job_ids for _ in range(2)]
        while not all(one.done() for one in purges):
            assert queue.usage().calls == 15
    assert sum(one.result() for one in purges) == 12
    assert (queue.usage().cost, queue.list()) == (3.75, [])


def test_calls_with_no_price_are_said_to_have_none_and_people_are_hidden(site):
    queue = site.queue
    queue.purge(finished(queue, request(1)).id)
    queue.purge(finished(queue, request(2), Usage(calls=2)).id)
    site.app.records.delete(
        finished(queue, request(tenant=None, userId="ada@example.org")).id, impersonal_tenant
    )

    acme, person = site.cli_json("usage")["tenants"]
    assert (acme["cost"], acme["knownCost"], acme["unpricedCalls"]) == (None, 0.25, 2)
    assert person["tenant"].startswith("sha256:")
    assert queue.usage(tenant="ada@example.org").cost == 0.25
    said = site.cli("usage", "--tenant", "acme", "--since", "yesterday").stdout
    assert "$0.2500 and more" in said
    assert "No price was known for 2 calls" in said


def test_dates_as_users_type_them():
    typed = ["2027-03-01", "2027-3-1", "2027/03/01", "20270301", "2027-03", "1 Mar 2027", "March 1, 2027"]
    for one in itertools.chain(
        typed, ["march 2027", "2027-03-01T00:00:00Z", datetime(2027, 3, 1, tzinfo=UTC)]
    ):
        assert day_of(one) == date(2027, 3, 1)
    assert day_of("today") - day_of("30d") == timedelta(days=30)
    for one in "01/03/2027", "2027-02-30", "", "soon", "2027-03-01T09:30", "2027-03-01T00:00+02:00":
        with pytest.raises(InputError, match="such as"):
            day_of(one)
