import pickle
import shutil

import pytest
from celery import Celery

from semiont_jobs import QueueFullError, TransientError
from tests.served import Served, id_of
from tests.servers import wait_for
from tests.texts import diary


def refusal(submit, *arguments):
    with pytest.raises(QueueFullError) as raised:
        submit(*arguments)
    return raised.value


def test_past_a_limit_new_jobs_and_retries_are_refused_but_matches_are_not(any_site):
    site = any_site
    site.configure(max_pending_per_tenant=2, max_pending=3)
    first, second, third, fourth = (site.job(f"Ada Lovelace {one}", tenant="a") for one in range(4))
    site.queue.cancel(cancelled := site.queue.create(fourth).id)
    ids = [site.task().delay(job).id for job in (first, second)]
    for error in (
        refusal(site.task().delay, third),
        refusal(site.queue.create, third),
        pickle.loads(pickle.dumps(refusal(site.queue.retry, cancelled))),
    ):
        assert isinstance(error, TransientError)
        assert (error.reason, "2 pending jobs (SEMIONT_JOBS_MAX_PENDING_PER_TENANT" in str(error)) == (
            "tenant",
            True,
        )
    site.task().delay(site.job("Charles Babbage", tenant="b"))
    assert refusal(site.task().delay, site.job("Mary Somerville", tenant="c")).reason == "total"
    assert (site.task().delay(first).id, site.queue.stats()["pending"]) == (ids[0], 3)
    site.queue.cancel(ids[1])
    assert site.queue.retry(cancelled)


def test_a_job_that_has_no_caller_to_try_again_is_never_refused(site, redis_url):
    site.configure(broker_url=redis_url, max_pending=1)
    site.task().apply_async([site.job("Ada Lovelace")], countdown=3600)
    link = site.task().si(site.job("Mary Somerville")).set(task_id="link")
    stranger = Celery(broker=redis_url, backend=redis_url, set_as_current=False)
    stranger.send_task(site.task().name, [site.job("Charles Babbage")], queue="semiont_jobs", link=link)
    site.worker()
    wait_for(lambda: site.queue.stats()["complete"] == 2)


def test_the_server_answers_429(site, redis_url):
    site.configure(broker_url=redis_url, max_pending_per_tenant=1)
    site.app.runtime.pauses.pause("ollama")
    served = Served(site)
    client, other = served.client(), served.client("other")
    resource = client.upload(diary(1))
    client.post(f"/v1/jobs/{(cancelled := id_of(client.submit(resource)))}/cancel")
    assert client.submit(resource, ["Location"]).status_code == 202
    for answer in client.submit(resource, ["Event"]), client.post(f"/v1/jobs/{cancelled}/retry"):
        assert (answer.status_code, answer.headers["retry-after"], answer.json()["reason"]) == (
            429,
            "5",
            "tenant",
        )
    assert other.submit(other.upload(diary(1))).status_code == 202


def test_commands_say_that_they_wait_and_go_on(any_site, model):
    site = any_site
    site.configure(max_pending_per_tenant=2)
    files = [site.file(f"{one}.txt", f"Ada Lovelace {one}") for one in range(5)]
    command = site.start("semiont-jobs", "annotate", *files, "--entities", "Person")
    wait_for(lambda: "note: waiting: this tenant is at its limit of 2" in command.output())
    if site.app.settings.broker_url:
        site.worker()
    assert (command.wait(60), len(model.calls)) == (0, 10)
    assert (command.output().count("waiting"), "Jobs: 5 complete" in command.output()) == (1, True)


def test_retrying_more_jobs_than_the_limit_runs_them_all(site):
    for number in range(3):
        site.queue.cancel(site.queue.create(site.job(f"Ada Lovelace {number}")).id)
    site.configure(max_pending=1)
    assert "waiting: the queue is at its limit" in site.cli("jobs", "retry", "--all").stderr
    assert site.queue.stats()["complete"] == 3


def test_a_backlog_is_refused_while_redis_has_room_for_it_to_end(site, own_redis):
    site.configure(broker_url=own_redis.url)
    site.task().delay(site.job(diary(3)))
    own_redis.limit(1.5)
    with pytest.raises(QueueFullError, match="maxmemory") as raised:  # noqa: PT012
        for number in range(1000):
            site.task().delay(site.job(f"Ada Lovelace {number}"))
    assert (raised.value.reason, site.queue.stats()["pending"] > 20) == ("store", True)
    assert "errorstat_OOM" not in own_redis.client.info("errorstats")


def test_a_redis_that_is_past_its_limit_is_drained_by_a_worker_that_starts_then(site, own_redis, model):
    site.configure(broker_url=own_redis.url, max_output_tokens=500)
    handles = [site.task().delay(site.job(f"Ada Lovelace {number}")) for number in range(12)]
    site.queue.create(site.job("Charles Babbage"))
    stranger = Celery(broker=own_redis.url, backend=own_redis.url, set_as_current=False)
    sent = stranger.send_task(site.task().name, [site.job(diary(30))], queue="semiont_jobs")
    own_redis.limit(0.5)
    assert refusal(site.task().delay, site.job("Mary Somerville")).reason == "store"
    site.cli("jobs", "cancel", handles[0].id, handles[1].id)
    site.cli("jobs", "purge", handles[0].id)
    worker = site.start("celery", "-A", "semiont_jobs", "worker")
    assert sent.get(timeout=60)["totalEmitted"] == 60
    wait_for(lambda: site.queue.stats()["complete"] == 12)
    assert (site.queue.stats()["cancelled"], site.queue.get(handles[0].id)) == (1, None)
    own_redis.limit(0)
    wait_for(site.app.control.ping)
    assert not any(word in worker.output() for word in ("OutOfMemory", "maxmemory", "Traceback"))


def test_a_redis_that_does_not_tell_its_memory_still_refuses_jobs_when_full(site, own_redis):
    site.configure(broker_url=own_redis.url)
    own_redis.client.execute_command("ACL", "SETUSER", "default", "-info")
    site.task().delay(site.job("Ada Lovelace"))
    own_redis.client.config_set("maxmemory", 1)
    assert refusal(site.task().delay, site.job("Mary Somerville")).reason == "store"


def test_a_disk_is_nearly_full_if_the_pending_jobs_would_fill_it(site):
    store = site.app.records.store
    assert store.shortage(0) is None
    assert "is nearly full" in store.shortage(shutil.disk_usage(site.folder).free)


def test_a_command_whose_disk_is_full_says_so_and_then_goes_on(site, model):
    site.queue.cancel(site.queue.create(site.job("Ada Lovelace")).id)
    program = """
import resource
from semiont_jobs import app
from semiont_jobs.workflows.follow import follow

def limit(size):
    resource.setrlimit(resource.RLIMIT_FSIZE, (size, resource.RLIM_INFINITY))

def mend(trouble):
    limit(resource.RLIM_INFINITY)
    print(trouble)

app.job_queue.retry(job_id := app.job_queue.list()[0].id)
limit(200)
print([*follow(app, [job_id], run_here=True, on_trouble=mend)][-1][0].status)
"""
    assert site.python(program).endswith("cannot be used: File too large\ncomplete\n")
    assert len(model.calls) == 2
