"""A user's knowledge base that misbehaves."""

import sys

import pytest

from semiont_jobs.jobs import transitions
from semiont_jobs.worker.upkeep import send_overdue_events
from tests.servers import wait_for

OWN = """
import asyncio, concurrent.futures, threading
from semiont_jobs.errors import JobError
class Odd(JobError):
    failure_class = "fatal"
class Own:
    faults, events, gate = {}, [], threading.Event()
    def act(self, name): exec(self.faults.get(name, ""))
    def admit(self, resource_id): self.act("admit")
    def content(self, resource_id): return self.act("content") or "Ada Lovelace"
    def commit(self, resource_id, annotations, *, job_id): self.act("commit")
    def record_events(self, events):
        self.act(events[0]["jobId"])
        self.events += events
"""
HANG = "self.gate.wait()"
RAISED = ["SystemExit", "StopIteration", "asyncio.CancelledError", "concurrent.futures.CancelledError"]


@pytest.fixture
def own(site, monkeypatch):
    site.file("unruly.py", OWN)
    monkeypatch.chdir(site.folder)
    site.configure(kb="python:unruly:Own", kb_timeout=0.5, kb_events_timeout=0.5)
    yield (own := site.app.runtime.knowledge_base)
    own.gate.set()
    del sys.modules["unruly"]


def job(job_id):
    metadata = {"type": "reference-annotation", "id": job_id, "maxRetries": 0}
    return {"metadata": metadata, "params": {"resourceId": "note", "entityTypes": ["Person"]}}


@pytest.mark.parametrize("method", ["admit", "content", "commit"])
def test_whatever_a_method_does_its_job_fails(site, own, method):
    faults = {f"raise {name}": name.rpartition(".")[2] for name in RAISED}
    faults |= {"raise JobError('bare')": "bare", "raise Odd('odd')": "odd", HANG: "SEMIONT_JOBS_KB_TIMEOUT"}
    for number, (fault, cause) in enumerate(faults.items()):
        own.faults[method] = fault
        assert cause in site.run(job(f"job{number}")).error
    assert type(own).__name__ == "Own"


@pytest.mark.parametrize("fault", ["raise ValueError", "raise SystemExit", HANG])
def test_events_that_are_always_refused_hold_up_no_other_jobs(site, own, fault):
    own.faults["bad"] = fault
    for name in ("bad", "good"):
        site.queue.create(job(name))
        site.app.records.update(name, lambda job, now: transitions.cancel(job, now.replace(year=2020)))
    wait_for(lambda: send_overdue_events(site.app.runtime) or own.events, 10)
    assert {event["jobId"] for event in own.events} == {"good"}
    assert site.queue.get("bad").unsent_events


def test_rabbitmq_gets_one_notice_however_often_the_events_are_tried(site, own, rabbitmq_url):
    site.configure(broker_url=rabbitmq_url)
    own.faults.update(content="raise ValueError", bad="raise ValueError")
    site.run(job("bad"))
    site.run(job("good"))
    site.task().apply(["bad"])
    with site.app.connection_for_write() as connection:
        notices = iter(lambda: connection.default_channel.basic_get("semiont_jobs.dead"), None)
        assert [one.properties["message_id"].partition(":")[0] for one in notices] == ["bad", "good"]
