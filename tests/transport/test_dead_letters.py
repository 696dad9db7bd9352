import json

import kombu
import pytest
from celery import Celery

from semiont_jobs.testing import Status
from tests.servers import wait_for
from tests.texts import diary, entries_in, failing, nth_extraction, perfect


@pytest.fixture
def channel(site, rabbitmq_url, redis_url):
    site.configure(broker_url=rabbitmq_url, result_backend=redis_url)
    with kombu.Connection(rabbitmq_url) as connection:
        yield connection.default_channel


def take(channel, queue="semiont_jobs.dead"):
    return wait_for(lambda: channel.basic_get(queue))


def test_rabbitmq_gets_unreadable_messages_and_a_notice_of_each_failed_job(site, model, channel):
    worker = site.worker()
    for queue in ("semiont_jobs", "semiont_jobs.work"):
        kombu.Producer(channel).publish(
            b"{one@example.com", routing_key=queue, content_type="application/json", content_encoding="utf-8"
        )
        (letter := take(channel)).channel.basic_ack(letter.delivery_tag)
        assert letter.body == "{one@example.com"
    model.script = lambda call: Status(400)
    handle = site.task().delay(site.job("Ada Lovelace", maxRetries=5))
    notice = json.loads(take(channel).body)
    assert (notice["jobId"], notice["failureClass"], len(model.calls)) == (handle.id, "deterministic", 1)
    assert "example.com" not in worker.output()


def test_rabbitmq_dead_letters_a_message_past_the_delivery_limit_and_its_job_still_runs(site, channel):
    handle = site.task().delay(site.job("Ada Lovelace"))
    for _ in range(6):
        channel.basic_reject(take(channel, "semiont_jobs.work").delivery_tag, requeue=True)
    assert take(channel).headers["x-first-death-reason"] == "delivery_limit"
    site.worker()
    assert handle.get(timeout=60)["totalEmitted"] == 1


def test_retry_resumes_from_the_checkpoint_on_another_model(site, model):
    site.configure(max_output_tokens=500)
    model.script = failing(Status(400), nth_extraction(4))
    failed = site.run(site.job(diary(30)))
    assert site.cli("jobs", "retry", "--error", "http 400", "--dry-run").stdout.split() == [failed.id]
    assert site.cli_json("jobs", "retry", "--error", "http 500") == []
    model.script = perfect
    site.cli("jobs", "retry", failed.id, "--model", "ollama:other")
    assert site.queue.get(failed.id).result["totalEmitted"] == 60
    assert 0 not in entries_in(call for call in model.calls if call.model == "other")
    assert {one["generator"]["model"] for one in site.annotations(failed)} == {"scripted", "other"}


def test_a_job_of_an_unknown_type_or_a_newer_format_stays_pending(site, redis_url):
    site.configure(broker_url=redis_url)
    newer = site.task().delay(site.job("One"))
    site.app.records.update(
        newer.id, lambda job, now: job.model_copy(update={"params": job.params | {"novel": 1}})
    )
    newest = site.task().delay(site.job("Two"))
    site.app.records.update(newest.id, lambda job, now: job.model_copy(update={"format_version": 2}))
    worker = site.worker("--concurrency=1")
    with Celery(broker=redis_url, set_as_current=False) as plain:
        plain.send_task(
            "semiont_jobs.sonnet", [{"metadata": {"id": "poem"}, "params": {}}], queue="semiont_jobs"
        )
    site.task().delay(site.job("Ada Lovelace")).get(timeout=60)
    wait_for(lambda: site.queue.stats()["pending"] == 3)
    assert site.queue.get("poem").metadata.type == "sonnet"
    assert "newer worker" in site.queue.get(newer.id).waiting.reason
    assert "Traceback" not in worker.output()
