"""Billing and erasing the tenants of a service."""

import itertools
import json
import os
import signal
from contextlib import suppress

import pytest
import redis
import sqlalchemy as sa

from semiont_jobs.errors import InputError
from semiont_jobs.testing import Status
from tests.servers import wait_for
from tests.texts import diary, failing, held, perfect
from tests.workflows.test_deleting import has_the_word, traces

TEXT = "Ada Lovelace met Charles Babbage."
ZEB = {
    "userId": "u-qwzxv",
    "userName": "Zeb Qwzxv",
    "userEmail": "qwzxv@example.org",
    "userDomain": "qwzxv.org",
}
EVE = {"userId": "u-eve", "userName": "Eve Other", "userEmail": "eve@example.org"}


@pytest.fixture(autouse=True)
def _priced(site):
    site.configure(model="openai:scripted", price="1,5,0.1,1.25", batch_seconds=0.1)


def job_of(site, name, text=TEXT, project="default", params=(), **metadata):
    resource_id = site.library.add(text, name=name, project=project)
    params = {"resourceId": resource_id, "entityTypes": ["Person"], **dict(params)}
    return {"metadata": {"type": "reference-annotation", **metadata}, "params": params}


def test_usage_is_each_tenants_bill_after_a_disturbed_run(site, model, gate):
    def calls(tenant):
        return [call for call in model.calls if tenant in call.text]

    def bill(tenant):
        answered = [(call.tokens, 2e6 if call.batch else 1e6) for call in calls(tenant) if call.tokens]
        return sum((tokens.input + 5 * tokens.output) / per for tokens, per in answered)

    def job(tenant, name, entries=60, params=(), **metadata):
        text = f"{name}\n\n{diary(entries)}".replace("Turin", tenant)
        return job_of(site, name, text, tenant, params, tenant=tenant, **metadata)

    def submit(job):
        return site.task().delay(job).id

    def hang(job):
        """Submit a job, and return once its calls are at the model and its record says so."""
        job_id = submit(job)
        wait_for(lambda: calls(job["metadata"]["tenant"]))
        wait_for(lambda: site.queue.get(job_id).in_flight.calls >= len(calls(job["metadata"]["tenant"])), 10)
        return job_id

    model.script = failing(Status(400), lambda number, call: not call.is_count)
    failed = site.run(job("acme", "failed", maxRetries=0))
    assert failed.status == "failed"
    model.script, worker = held(gate), site.worker()
    killed, cancelled = hang(job("globex", "killed", 2)), hang(job("initech", "cancelled", 2))
    site.queue.cancel(cancelled)
    wait_for(lambda: "was cancelled or taken over" in worker.output())
    os.killpg(worker.pid, signal.SIGKILL)
    worker.wait()
    gate.set()
    site.worker()
    site.queue.retry(failed.id)
    others = [job("acme", "batch", params={"batch": True}), job("globex", "long", 600)]
    job_ids = [failed.id, killed, *map(submit, others)]
    assert {site.ended(one).status for one in job_ids} == {"complete"}
    site.ended(submit(others[1]))
    wait_for(lambda: not any(one.unsent_events for one in site.queue.list()))

    before = site.queue.usage()
    spent = {one.tenant: one for one in before.tenants}
    events = [one for job_id in job_ids for one in site.library.events(job_id)]
    for tenant in "acme", "globex":
        assert spent[tenant].cost == pytest.approx(bill(tenant), rel=0.01)
        news = [one["newUsage"]["cost"] for one in events if one["tenant"] == tenant and "usage" in one]
        assert sum(news) == pytest.approx(spent[tenant].cost)
    assert spent["initech"].estimated_calls
    assert bill("initech") <= spent["initech"].at_most
    print({name: (one.cost, one.at_most, one.calls, bill(name)) for name, one in spent.items()})

    site.queue.purge(killed)
    site.cli("resources", "delete", others[0]["params"]["resourceId"], "--project", "acme")
    site.cli("projects", "purge", "globex")
    wait_for(lambda: [*site.app.records.expire(0)] and not site.queue.list())
    assert site.queue.usage() == before
    assert "when a job is cancelled" in site.cli("usage", "--tenant", "initech").stdout


@pytest.fixture(params=["embedded", "servers"])
def service(request, site):
    if request.param == "servers":
        site.configure(kb=request.getfixturevalue("postgresql").new_database())
        site.configure(broker_url=request.getfixturevalue("redis_url"))
    return site


def all_traces(site):
    if not (url := site.app.settings.broker_url):
        return traces(site)
    with redis.Redis.from_url(url) as client:
        readers = {b"string": client.get, b"hash": client.hgetall, b"set": client.smembers}
        readers |= {
            b"zset": lambda key: client.zrange(key, 0, -1),
            b"list": lambda key: client.lrange(key, 0, -1),
        }
        stored = {key: readers.get(client.type(key), str)(key) for key in client.scan_iter()}
    return traces(site) + [key for key, value in stored.items() if has_the_word((key, value))]


def test_erasing_a_user_leaves_no_byte_of_their_names_and_all_of_the_others(service, model, gate):
    library, queue = service.library, service.queue
    expired = service.run(job_of(service, "old", params={"keepCalls": True}, **ZEB))
    assert [job.id for job in service.app.records.expire(0)] == [expired.id]
    service.run(job_of(service, "shared", f"{TEXT} Again.", tenant="acme", **ZEB))
    eves = service.run(
        job_of(service, "eve", f"{TEXT} Twice.", params={"keepCalls": True}, tenant="acme", **EVE)
    )
    # Its batch must not end before the erasure, however long that takes to come.
    model.script = held(gate)
    service.run(job_of(service, "batch", diary(2), params={"batch": True}, **ZEB))
    library.entities.merge("default", ["Ada Lovelace", "Charles Babbage"], by=ZEB["userEmail"])
    resource_id = expired.params["resourceId"]
    first, second = (one["id"] for one in library.reviewed(resource_id))
    library.review(resource_id, "accept", by="ann", annotation_id=first)
    library.review(resource_id, "change", by=ZEB["userEmail"], annotation_id=second, type="Poet")
    [done, *_] = library.review(resource_id, "done", by=ZEB["userName"])
    library.reviews.undo(done["id"], by=ZEB["userId"])
    for user in ZEB["userEmail"], "ann":
        library.tokens.create("default", user=user)
    worker = service.worker()
    running = service.task().delay(job_of(service, "running", diary(3), params={"keepCalls": True}, **ZEB)).id
    wait_for(lambda: getattr(queue.get(running), "in_flight", None) and queue.get(running).in_flight.calls)
    if not service.app.settings.broker_url:
        unread = [job_of(service, "sent", diary(4), **ZEB)]
        service.app.send_task("semiont_jobs.reference-annotation", unread, queue="other", ignore_result=True)
    theirs = library.events(eves.id), library.calls(eves.id), service.annotations(eves), queue.get(eves.id)
    results, paid = [one["id"] for one in library.reviewed(resource_id)], queue.usage()
    assert queue.erase(user="u-qwzxv", dry_run=True).jobs == 3
    assert all_traces(service)

    erased = service.cli_json("erase", "--user", "QWZXV@example.org")
    gate.set()
    assert all_traces(service) == []
    assert (erased["jobs"], erased["tokens"], erased["annotations"]) == (3, 1, 4)
    assert all(erased[name] for name in ("answers", "calls", "events", "reviews"))
    assert [job.id for job in queue.list()] == [eves.id]
    assert theirs == (
        library.events(eves.id),
        library.calls(eves.id),
        service.annotations(eves),
        queue.get(eves.id),
    )
    assert [one["id"] for one in library.reviewed(resource_id)] == results
    assert [one.user for one in library.tokens.all()] == ["ann"]
    acme, nameless = queue.usage().tenants
    assert (acme, nameless.tenant) == (paid.tenants[0], None)
    assert nameless.cost >= paid.tenants[1].cost > 0
    assert json.loads(service.cli("export", "old", "--format", "jsonl").stdout)["entities"]

    queue.erase(user="ann")
    reviewers = {one["review"]["by"] for one in library.reviewed(resource_id)}
    assert [one[:7] for one in reviewers] == ["erased-"] * 2
    assert queue.erase(user="u-qwzxv").events == 0
    assert worker.poll() is None


def test_erasing_a_tenant_spares_what_its_users_did_for_another(site, model):
    library, model.script = site.library, perfect
    own = site.run(job_of(site, "own", tenant="qwzxv-inc", **ZEB))
    here = site.run(job_of(site, "here", f"{TEXT} Here.", tenant="qwzxv-inc", **EVE))
    there = site.run(job_of(site, "there", project="globex", tenant="globex", **EVE))
    library.review(own.params["resourceId"], "done", by=ZEB["userName"])
    library.review(there.params["resourceId"], "done", by=EVE["userName"])
    site.queue.purge(own.id)
    theirs = library.events(there.id), library.reviewed(there.params["resourceId"])

    said = site.cli("erase", "--tenant", "qwzxv-inc").stdout
    assert "Removed 1 job," in said
    assert "`projects purge`" in said
    assert traces(site) == []
    assert "eve" not in json.dumps([library.events(here.id), site.annotations(here)]).lower()
    assert theirs == (library.events(there.id), library.reviewed(there.params["resourceId"]))
    assert [(one.tenant, one.calls) for one in site.queue.usage().tenants] == [
        ("globex", there.usage.calls),
        (None, own.usage.calls + here.usage.calls),
    ]
    for given in {}, {"tenant": " "}, {"tenant": "a", "user": "b"}, {"user": 5}:
        with pytest.raises(InputError, match="either a tenant or a user"):
            site.queue.erase(**given)
    with pytest.raises(InputError, match="as a string"):
        site.queue.usage(tenant=5)


def test_an_erasure_that_is_cut_short_at_any_write_is_finished_by_a_repeat(site):
    def die(connection):
        if next(writes) == limit:
            raise KeyboardInterrupt

    job = site.run(job_of(site, "own", params={"keepCalls": True}, **ZEB))
    site.run(job_of(site, "bare", f"{TEXT} Again.", userId=ZEB["userId"]))
    site.library.review(job.params["resourceId"], "done", by=ZEB["userName"])
    calls, erased, limit = site.queue.usage().calls, None, 0
    sa.event.listen(sa.Engine, "commit", die)
    try:
        while not erased:
            writes, limit = itertools.count(1), limit + 1
            with suppress(KeyboardInterrupt):
                erased = site.queue.erase(user=ZEB["userEmail"])
    finally:
        sa.event.remove(sa.Engine, "commit", die)
    assert limit > 5
    assert traces(site) == []
    assert site.queue.usage().calls == calls
