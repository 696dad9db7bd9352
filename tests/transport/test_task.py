"""Real `celery worker` processes, on the embedded broker and on Redis."""

import json
import re
from pathlib import Path

import pytest
from celery import Celery, chain, group
from celery.exceptions import TaskRevokedError
from celery.exceptions import TimeoutError as CeleryTimeoutError

from semiont_jobs.errors import JobError
from semiont_jobs.jobs import transitions
from semiont_jobs.worker.claiming import try_claim
from semiont_jobs.worker.events import send_events
from tests.servers import free_port, wait_for
from tests.texts import diary, failing, nth_extraction, perfect


def test_the_readme_example_runs_against_a_worker_in_another_process(any_site):
    any_site.worker()
    readme = (Path(__file__).parents[2] / "README.md").read_text()
    example = re.findall(r"```python\n(.*?)```", readme, re.DOTALL)[1]
    result, *quotes = any_site.python(example).splitlines()
    assert "'totalFound': 2, 'totalEmitted': 2, 'errors': 0" in result
    assert quotes == ["Ada Lovelace", "Charles Babbage"]


def test_jobs_side_by_side_each_get_their_own_retries(any_site, model):
    model.script = lambda call: "no JSON here"
    any_site.worker("--concurrency=8")
    limits = [0, 1, 4] * 6
    handles = [
        any_site.task().delay(any_site.job(f"Text {n}", maxRetries=limit)) for n, limit in enumerate(limits)
    ]
    for handle in handles:
        with pytest.raises(JobError):
            handle.get(timeout=60)
    assert [sum(call.text == f"Text {n}" for call in model.calls) - 1 for n in range(len(limits))] == limits


def test_duplicate_and_lost_messages_change_nothing(any_site, model):
    any_site.worker()
    lost = any_site.queue.create(any_site.job("Charles Babbage"))
    job = any_site.job("Ada Lovelace")
    handles = [any_site.task().delay(job) for _ in range(5)]
    assert len({handle.id for handle in handles}) == 1
    assert [handle.get(timeout=60)["totalEmitted"] for handle in handles] == [1] * 5
    assert any_site.ended(lost.id).status == "complete"
    assert sorted(call.text for call in model.calls) == ["Ada Lovelace"] * 2 + ["Charles Babbage"] * 2


def test_the_handle_follows_the_record(site):
    handle = site.task().delay(site.job("Ada Lovelace"))
    assert (handle.state, handle.ready()) == ("PENDING", False)
    with pytest.raises(CeleryTimeoutError):
        handle.get(timeout=0.01)
    handle.revoke()
    with pytest.raises(TaskRevokedError):
        site.app.AsyncResult(handle.id).get(timeout=60)
    site.run(site.job("Ada Lovelace"))
    assert (handle.state, handle.get()["totalEmitted"]) == ("SUCCESS", 1)


def test_the_handle_returns_once_the_result_is_current_in_the_library(site):
    job, runtime = site.job("Ada Lovelace"), site.app.runtime
    handle = site.task().delay(job)
    try_claim(runtime, site.queue.get(handle.id), has_upkeep=False)
    ended = runtime.records.update(handle.id, lambda job, now: transitions.complete(job, {"errors": 0}, now))
    assert handle.get(timeout=0) == {"errors": 0}
    handle.get(on_interval=lambda: send_events(runtime, ended))
    assert [one.current_job for one in site.library.results.of(job["params"]["resourceId"])] == [handle.id]


def test_only_the_id_reaches_the_broker(site):
    handle = site.task().delay(site.job("Ada Lovelace", userEmail="one@example.com"))
    with site.app.connection_for_read() as connection:
        message = connection.default_channel.basic_get("semiont_jobs", no_ack=True)
    assert message.payload[:2] == [[handle.id], {}]
    assert "example.com" not in json.dumps(message.headers)


def test_delay_succeeds_while_the_broker_is_down(site):
    site.configure(broker_url=f"amqp://127.0.0.1:{free_port()}")
    assert site.queue.get(site.task().delay(site.job("Ada Lovelace")).id).status == "pending"


def test_countdowns_groups_and_chains_work(any_site):
    any_site.worker()
    task, first, second = any_site.task(), any_site.job("Ada Lovelace"), any_site.job(diary(1))
    later = task.apply_async([any_site.job(diary(2))], countdown=3600)
    assert [result["totalEmitted"] for result in group(task.s(first), task.s(second))().get(timeout=60)] == [
        1,
        2,
    ]
    assert chain(task.si(first), task.si(any_site.job(diary(3))))().get(timeout=60)["totalEmitted"] == 6
    assert any_site.queue.get(later.id).waiting.reason == "scheduled"


@pytest.fixture
def stranger(site, redis_url):
    """Sends jobs as a program without this package does."""
    site.configure(broker_url=redis_url)
    with Celery(broker=redis_url, backend=redis_url, set_as_current=False) as app:
        yield lambda *args, **options: app.send_task(
            "semiont_jobs.reference-annotation", args, queue="semiont_jobs", **options
        )


def test_a_program_without_the_package_can_submit_and_wait(site, model, stranger):
    worker = site.worker()
    model.script = failing("no JSON here", nth_extraction(1))
    job = site.job("Ada Lovelace", userEmail="one@example.com") | {"status": "complete"}
    handles = [stranger(job), stranger(job)]
    assert [handle.get(timeout=60)["totalEmitted"] for handle in handles] == [1, 1]
    assert stranger(job).get(timeout=60)["totalEmitted"] == 1
    assert (len(model.calls), len(site.queue.list())) == (3, 1)
    assert "example.com" not in worker.output()


def test_a_raw_message_that_comes_twice_does_not_reopen_its_job(site, model, stranger):
    site.worker("--concurrency=1")
    model.script = failing("no JSON here", lambda _, call: call.text == "Broken", perfect)
    job = site.job("Broken", id="broken", maxRetries=0)
    stranger(job, task_id="once")
    site.ended("broken")
    stranger(job, task_id="once")
    stranger(site.job("Ada Lovelace")).get(timeout=60)
    assert site.queue.get("broken").attempts == 1


def test_an_invalid_raw_message_fails_under_a_fresh_id_and_touches_no_other_job(site, model, stranger):
    worker = site.worker()
    innocent = site.job("Ada Lovelace", id="innocent")
    stranger(innocent).get(timeout=60)
    before = wait_for(lambda: not (job := site.queue.get("innocent")).unsent_events and job)
    invalid = [
        [innocent | {"params": {"resourceId": "other", "entityTypes": ["Person"]}}],
        [innocent | {"params": {}}],
        [site.job("text", id="../x", userEmail="one@example.com")],
        [innocent | {"padding": "x" * 5_000_000}],
        ["../x"],
        [innocent, innocent],
        [],
    ]
    for arguments in invalid:
        with pytest.raises(Exception, match=r"invalid job|other params"):
            stranger(*arguments).get(timeout=60)
    assert len(site.queue.list("failed")) == len(invalid)
    assert (site.queue.get("innocent"), len(model.calls)) == (before, 2)
    assert "example.com" not in worker.output()
    assert "Traceback" not in worker.output()


def test_importing_the_tasks_leaves_the_hosts_app_alone_and_loads_no_sdk(site):
    program = """
import sys, celery
host = celery.Celery("host")
from semiont_jobs import Library, app, tasks
app.finalize()
assert celery.current_app.main == "host"
loaded = {"openai", "anthropic", "httpx", "onnxruntime"} & set(sys.modules)
print([name for name in host.tasks if "semiont" in name], loaded)
"""
    assert site.python(program).strip() == "[] set()"
