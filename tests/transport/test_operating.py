"""Cancelling, pausing, routing and looking."""

import re
from pathlib import Path

import pytest
from celery.exceptions import TaskRevokedError

from semiont_jobs.errors import InputError
from semiont_jobs.testing import Status
from tests.servers import wait_for
from tests.texts import diary, extractions, held, nth_extraction, perfect

ROOT = Path(__file__).parents[2]


def test_every_way_to_cancel_closes_the_call_and_keeps_what_was_committed(fleet, model, gate):
    fleet.configure(max_output_tokens=500)
    fleet.worker()
    ways = [
        fleet.queue.cancel,
        lambda job_id: fleet.cli("jobs", "cancel", "--status", "running"),
        fleet.app.control.revoke,
        lambda job_id: fleet.app.control.revoke(job_id, terminate=True),
    ]
    for number, cancel in enumerate(ways):
        model.calls.clear()
        model.script = held(gate, nth_extraction(2))
        handle = fleet.task().delay(fleet.job(diary(20 + number)))
        wait_for(
            lambda job=handle: len(extractions(model)) == 2 and fleet.queue.get(job.id).checkpoint.pieces_done
        )
        cancel(handle.id)
        assert extractions(model)[1].closed.wait(60)
        with pytest.raises(TaskRevokedError):
            handle.get(timeout=60)
        assert fleet.annotations(fleet.queue.get(handle.id))
    assert fleet.queue.retry(handle.id)
    assert handle.get(timeout=60)["totalEmitted"] == 46


@pytest.mark.parametrize("status", [401, 503])
def test_when_a_model_keeps_failing_a_few_jobs_fail_and_the_rest_wait_for_a_probe(
    site, redis_url, model, status
):
    site.configure(broker_url=redis_url, probe_seconds=3)
    model.script = lambda call: Status(status)
    handles = [site.task().delay(site.job(f"Ada Lovelace {number}", maxRetries=0)) for number in range(10)]
    site.worker("--concurrency=1")
    wait_for(lambda: sum(bool(getattr(job, "waiting", None)) for job in site.queue.list("pending")) == 7)
    [reason] = site.cli_json("status", status=1)["waiting"]
    assert f"HTTP {status}" in reason
    model.script = perfect
    assert sorted(site.ended(handle.id).status for handle in handles) == ["complete"] * 7 + ["failed"] * 3
    assert site.cli_json("status")["healthy"]


def test_pause_and_resume_by_hand(site, model):
    site.configure(probe_seconds=3600)
    site.worker()
    site.cli("pause", "ollama")
    handle = site.task().delay(site.job("Ada Lovelace"))
    wait_for(lambda: getattr(site.queue.get(handle.id), "waiting", None))
    assert re.search(r"Waiting +1: paused by hand", site.cli("status", status=1).stdout)
    assert model.calls == []
    site.cli("resume")
    assert handle.get(timeout=60)["totalEmitted"] == 1


def test_three_workers_share_one_allowance_of_requests(site, redis_url, model):
    site.configure(broker_url=redis_url, requests_per_minute=18, max_concurrency=4, heartbeat_seconds=1)
    for _ in range(3):
        site.worker("--concurrency=2")
    for number in range(20):
        site.task().delay(site.job(f"Text {number}"))
    wait_for(lambda: (stats := site.queue.stats())["running"] == 6 and stats["complete"] >= 6)
    site.cli("status")
    assert 12 <= len(model.calls) <= 18


def test_events_reach_the_library_in_order_and_outlive_the_record(site, model):
    site.configure(retention_seconds=1)
    model.script = lambda call: perfect(call) if len(model.calls) > 1 else "no JSON here"
    site.worker()
    waiting = site.task().apply_async([site.job("Later")], countdown=3600)
    handle = site.task().delay(site.job("Ada Lovelace", userId="ana", userEmail="one@example.com"))
    wait_for(lambda: site.queue.get(handle.id) is None)
    events = site.library.events(handle.id)
    assert [event["at"] for event in events] == sorted(event["at"] for event in events)
    names = [event["name"].removeprefix("job:") for event in events]
    assert [name for name in names if name != "report-progress"] == [
        "queued",
        "start",
        "fail",
        "start",
        "checkpoint",
        "complete",
    ]
    assert "report-progress" in names
    audit = [(one["action"], one["userId"]) for one in site.cli_json("jobs", "audit", handle.id)]
    assert audit == [(action, "ana") for action in ("job_start", "job_error", "job_start", "job_end")]
    assert site.queue.get(waiting.id).status == "pending"
    with pytest.raises(InputError, match="expired"):
        handle.get(timeout=60)


def test_bulk_changes_take_filters_and_need_one(site):
    done, waiting = site.run(site.job("One")), site.queue.create(site.job("Two"))
    assert "--all" in site.cli("jobs", "purge", status=2).stderr
    assert "it is pending" in site.cli("jobs", "purge", waiting.id, status=1).stderr
    assert (
        site.cli_json("jobs", "purge", "--older-than", "1h")
        == site.cli_json("jobs", "list", "--type", "generation")
        == []
    )
    assert site.cli_json("jobs", "purge", "--type", "reference-annotation") == [done.id]
    assert [job.id for job in site.queue.list()] == [waiting.id]


def test_a_worker_with_another_store_is_named_and_nothing_hangs(site, redis_url):
    site.configure(broker_url=redis_url, result_backend=f"file://{site.folder}/elsewhere")
    worker = site.worker()
    site.configure(result_backend=None)
    with pytest.raises(InputError, match="SEMIONT_JOBS_RESULT_BACKEND"):
        site.task().delay(site.job("Ada Lovelace")).get(timeout=60)
    assert "SEMIONT_JOBS_RESULT_BACKEND" in worker.output()
    assert "SEMIONT_JOBS_RESULT_BACKEND" in site.cli("status", status=1).stdout
