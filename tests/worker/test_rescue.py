"""Workers that are killed, frozen, stopped or busy."""

import os
import signal
from concurrent.futures import ThreadPoolExecutor
from datetime import timedelta

import pytest

from semiont_jobs.coordination.store import Shared
from semiont_jobs.coordination.workers import NAME, WorkerEntry, WorkerList, check_in, live_workers
from semiont_jobs.jobs import transitions
from semiont_jobs.worker.upkeep import Upkeep
from tests.servers import wait_for
from tests.texts import chatty, diary, extractions, held, nth_extraction, perfect, repeats, right_spans


def test_after_a_kill_only_the_call_in_flight_is_made_again(fleet, model, gate):
    fleet.configure(max_output_tokens=500, lease_seconds=2)
    model.script, text = held(gate, nth_extraction(19)), diary(100)
    doomed = fleet.worker()
    handle = fleet.task().delay(fleet.job(text, maxRetries=0))
    wait_for(lambda: len(extractions(model)) == 19)
    doomed.kill()
    fleet.worker()
    assert handle.get(timeout=60)["totalEmitted"] == 200
    assert fleet.spans(fleet.queue.get(handle.id)) == right_spans(text)
    assert repeats(model) == 1


def test_a_lease_is_renewed_during_a_long_call_between_heartbeats(site, model, gate):
    site.configure(lease_seconds=1, heartbeat_seconds=3600)
    model.script, queue = held(gate), site.queue
    with ThreadPoolExecutor(1) as pool:
        ended = pool.submit(site.run, site.job("Ada Lovelace", id="slow"))
        try:
            wait_for(lambda: model.calls)
            later = queue.get("slow").lease.expires_at + timedelta(seconds=2)
            wait_for(lambda: queue.get("slow").lease.expires_at > later, 15)
        finally:
            gate.set()
    assert (ended.result().status, ended.result().attempts) == ("complete", 1)


def test_after_an_outage_a_lapsed_lease_has_time_to_be_renewed(site):
    """No worker has checked in lately, which is how an outage of the store shows."""
    job_id = site.queue.claim(site.queue.create(site.job("Ada Lovelace")).id).id
    site.app.records.update(job_id, lambda job, now: transitions.renew(job, expires_at=now))
    upkeep = Upkeep(site.app.runtime, 1, lambda: 0)
    upkeep.rescue()
    assert site.queue.get(job_id).status == "running"
    wait_for(lambda: upkeep.rescue() or site.queue.get(job_id).status == "pending")


def step_clock(site, job_id, seconds):
    """Leave the records as they would be if the store's clock had just stepped by so much."""
    store, step = site.app.records.store, timedelta(seconds=seconds)
    for listed, _ in Shared(store, NAME, WorkerList).editing():
        listed.since -= seconds
        for name, one in listed.workers.items():
            listed.workers[name] = one.model_copy(update={"signed": one.signed - seconds})
    site.app.records.update(job_id, lambda job, now: transitions.renew(job, job.lease.expires_at - step))


@pytest.mark.parametrize("starts_later", [False, True])
def test_a_silent_worker_loses_its_job_though_the_clock_steps_back(any_site, starts_later):
    site = any_site
    site.configure(lease_seconds=3)
    check_in(site.app.records.store, "silent", WorkerEntry(slots=1, queues=()))
    job_id = site.queue.claim(site.queue.create(site.job("Ada Lovelace")).id).id
    if not starts_later:
        site.worker()
    step_clock(site, job_id, -3600)
    if starts_later:
        site.worker()
    assert site.ended(job_id, 30).attempts == 2
    assert len(live_workers(site.app.records.store)) == 1


def test_a_live_job_is_not_rescued_when_the_clock_steps_forward(any_site):
    """Its holder renews less often than the grace after an outage allows for."""
    site = any_site
    site.configure(lease_seconds=60)
    live = site.queue.claim(site.queue.create(site.job("Ada Lovelace")).id)
    site.configure(lease_seconds=1)
    silent = site.queue.claim(site.queue.create(site.job("Charles Babbage")).id)
    step_clock(site, live.id, 3600)
    site.worker()
    assert site.ended(silent.id).attempts == 2
    assert site.queue.progress(live.lease).attempts == 1


def test_a_command_takes_up_a_silent_workers_job_though_the_clock_steps_back(site):
    site.configure(lease_seconds=2)
    command = ["annotate", site.file("note.txt", "Ada Lovelace"), "--entities", "Person"]
    step_clock(site, site.queue.claim(site.cli(*command, "--detach").stdout.strip()).id, -3600)
    assert "Ada Lovelace" in site.cli(*command).stdout


def test_a_frozen_worker_cannot_write_over_its_successor(site, redis_url, model, gate):
    site.configure(broker_url=redis_url, lease_seconds=2)
    model.script = held(gate, lambda number, call: number == 1, chatty)
    frozen = site.worker()
    handle = site.task("comment-annotation").delay(
        {"params": {"resourceId": site.library.add(diary(3), name="d")}}
    )
    wait_for(lambda: model.calls)
    frozen.send_signal(signal.SIGSTOP)
    gate.set()
    site.worker()
    assert handle.get(timeout=60)["commentsCreated"] == 3
    frozen.send_signal(signal.SIGCONT)
    wait_for(lambda: "taken over" in frozen.output())
    assert len(site.annotations(site.queue.get(handle.id))) == 3


@pytest.mark.parametrize("pool", ["threads", "prefork"])
def test_at_sigterm_jobs_are_handed_back_with_their_checkpoints(fleet, model, gate, pool):
    fleet.configure(max_output_tokens=500)
    model.script, text = held(gate, nth_extraction(4)), diary(30)
    old = fleet.worker("--pool", pool, "--concurrency=2")
    handle = fleet.task().delay(fleet.job(text, maxRetries=0))
    wait_for(lambda: len(extractions(model)) == 4)
    old.terminate()
    assert old.wait(60) == 0
    job = fleet.queue.get(handle.id)
    assert (job.status, job.history[-1].name, job.checkpoint.pieces_done) == ("pending", "job:hand-back", 3)
    fleet.worker("--pool", pool, "--concurrency=2")
    assert handle.get(timeout=60)["totalEmitted"] == 60
    assert "Traceback" not in old.output()


def test_jobs_outlast_the_brokers_timeout_and_none_waits_behind_a_busy_worker(fleet, model, gate):
    fleet.configure(heartbeat_seconds=1, max_concurrency=8)
    model.script = held(gate, lambda number, call: call.text == "Slow")
    busy = fleet.worker("--concurrency=1")
    slow = fleet.task().delay(fleet.job("Slow"))
    wait_for(lambda: model.calls)
    quick = [fleet.task().delay(fleet.job(f"Ada Lovelace {number}")) for number in range(3)]
    wait_for(lambda: getattr(fleet.queue.get(slow.id).progress, "elapsedSeconds", 0) >= 4)
    fleet.worker("--concurrency=1")
    assert [handle.get(timeout=60)["totalEmitted"] for handle in quick] == [1, 1, 1]
    assert not any(handle.id in busy.output() for handle in quick)
    gate.set()
    slow.get(timeout=60)
    assert (busy.poll(), repeats(model)) == (None, 0)


def test_a_worker_frozen_past_rabbitmqs_timeout_wakes_and_goes_on(site, rabbitmq, rabbitmq_url, redis_url):
    site.configure(broker_url=rabbitmq_url, result_backend=redis_url)
    worker, earlier = site.worker(), len(rabbitmq.log())
    worker.send_signal(signal.SIGSTOP)
    first = site.task().delay(site.job("Ada Lovelace"))
    wait_for(lambda: "timed out" in rabbitmq.log()[earlier:])
    worker.send_signal(signal.SIGCONT)
    wait_for(lambda: "PRECONDITION_FAILED" in worker.output())
    second = site.task().delay(site.job("Charles Babbage"))
    assert [handle.get(timeout=30)["totalEmitted"] for handle in (first, second)] == [1, 1]


def test_a_job_that_kills_its_worker_every_time_ends_in_the_dead_letters(site, redis_url, model):
    site.configure(broker_url=redis_url, lease_seconds=1)
    worker = site.worker("--pool=prefork", "--concurrency=1")

    def deadly(call):
        if call.text != "Poison":
            return perfect(call)
        os.kill(site.queue.get("poison").lease.holder.pid, signal.SIGKILL)
        return ""

    model.script = deadly
    site.task().delay(site.job("Poison", id="poison"))
    assert "died 5 times in a row without progress" in site.ended("poison", 100).error
    assert site.task().delay(site.job("Ada Lovelace")).get(timeout=60)["totalEmitted"] == 1
    assert (len(model.calls), worker.poll()) == (7, None)
