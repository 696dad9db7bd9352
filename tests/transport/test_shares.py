"""Tenants take turns at a real worker, on every broker."""

import re

import pytest
from celery import Celery

from semiont_jobs.errors import InputError
from tests.servers import wait_for
from tests.texts import extractions, held


@pytest.fixture(params=["files", "redis", "rabbitmq"])
def anywhere(request, site):
    if request.param != "files":
        broker, redis = (request.getfixturevalue(f"{name}_url") for name in (request.param, "redis"))
        site.configure(broker_url=broker, result_backend=redis)
    return site


def submit(site, name, tenant, **options):
    return site.task().apply_async([site.job(f"{name}: Ada Lovelace", id=name, tenant=tenant)], **options)


def asked(model):
    return [re.search(r"(\w+): Ada", call.text)[1] for call in extractions(model)]


def test_a_small_tenant_does_not_wait_for_a_backlog(anywhere, model, gate):
    site, model.script = anywhere, held(gate)
    handles = [submit(site, f"a{number}", "large") for number in range(6)]
    worker = site.worker("--concurrency=1")
    wait_for(lambda: model.calls)
    handles += [
        submit(site, name, "small", priority=priority) for name, priority in [("b9", 9), ("b0", 0), ("b5", 5)]
    ]
    gate.set()
    assert [handle.get(timeout=60)["totalEmitted"] for handle in handles] == [1] * 9
    assert asked(model) == ["a0", "a1", "b0", "a2", "b5", "a3", "b9", "a4", "a5"]
    # Celery, and so Flower, has heard of each job once, under its own id.
    assert re.findall(r"\[(\w+)\] received", worker.output()) == asked(model)


def test_revoking_cancels_the_job_that_runs_and_not_the_one_whose_message_woke_it(
    site, redis_url, model, gate
):
    site.configure(broker_url=redis_url)
    model.script = held(gate, lambda number, call: number == 1)
    last = submit(site, "last", "one")
    first = site.queue.create(site.job("first: Ada Lovelace", id="first", tenant="one", created="2020-01-01"))
    site.worker("--concurrency=1")
    wait_for(lambda: model.calls)
    [[active]] = site.app.control.inspect(limit=1, timeout=30).active().values()
    assert (active["id"], asked(model)) == (first.id, ["first"])
    site.app.control.revoke(active["id"], terminate=True)
    assert site.ended(first.id).status == "cancelled"
    assert last.get(timeout=60)["totalEmitted"] == 1


def test_cancelled_jobs_take_no_slot_before_one_that_waits(site, redis_url):
    site.configure(broker_url=redis_url)
    for number in range(30):
        submit(site, f"a{number}", "one").revoke()
    waiting, worker = submit(site, "b", "one"), site.worker("--concurrency=1")
    waiting.get(timeout=60)
    assert re.search(r"\[(\w+)\] received", worker.output())[1] == "b"
    wait_for(lambda: not site.queue.get("a29").unsent_events)


def test_jobs_whose_wait_is_over_take_turns_too(site, redis_url, model, gate):
    site.configure(broker_url=redis_url)
    model.script, worker = held(gate), site.worker("--concurrency=1")
    handles = [submit(site, f"a{number}", "large", countdown=2) for number in range(5)]
    wait_for(lambda: model.calls and worker.output().count("received") > 5)
    handles.append(submit(site, "b", "small"))
    gate.set()
    for handle in handles:
        handle.get(timeout=60)
    assert asked(model).index("b") <= 2


def test_a_job_expires_whichever_message_brings_its_turn(anywhere, model):
    anywhere.task().apply_async([anywhere.job("a: Ada Lovelace", id="a")], priority=1)
    late = anywhere.task().apply_async([anywhere.job("b: Ada Lovelace")], expires=0.001)
    anywhere.worker("--concurrency=1")
    assert (anywhere.ended(late.id).status, anywhere.ended("a").status) == ("cancelled", "complete")
    assert asked(model) == ["a"]
    assert anywhere.queue.retry(late.id)
    assert anywhere.ended(late.id).status == "complete"


def test_another_program_that_sends_a_string_gets_an_answer(site, redis_url):
    site.configure(broker_url=redis_url)
    known = site.queue.create(site.job("Ada Lovelace"))
    site.worker()
    with Celery(broker=redis_url, backend=redis_url, set_as_current=False) as plain:

        def answer(text):
            return plain.send_task("semiont_jobs.reference-annotation", [text], queue="semiont_jobs").get(
                timeout=60
            )

        assert [answer(known.id)["totalEmitted"] for _ in range(2)] == [1, 1]
        for text in "hello", "hello there":
            with pytest.raises(Exception, match="invalid job"):
                answer(text)
    with pytest.raises(InputError, match="priority"):
        site.task().apply_async([site.job("Ada")], priority="high")
