import re
import resource
import signal
import subprocess
from datetime import datetime

from semiont_jobs.coordination.redis_connections import TIMEOUT_SECONDS
from tests.servers import Relay, free_port, wait_for
from tests.site import BIN
from tests.texts import diary, extractions, held, nth_extraction, repeats, right_spans


def test_a_job_lives_through_an_outage_of_redis_that_outlasts_its_lease(site, own_redis, model, gate):
    site.configure(broker_url=own_redis.url, lease_seconds=1, heartbeat_seconds=1)
    model.script = held(gate)
    workers = [site.worker(), site.worker()]
    handle = site.task().delay(site.job("Ada Lovelace", maxRetries=0))
    wait_for(lambda: model.calls)
    own_redis.kill()
    assert site.cli_json("status", status=1)["store"] == "down"
    wait_for(
        lambda: any(
            "the oldest for 5 s" in worker.output() or "the oldest for 6 s" in worker.output()
            for worker in workers
        )
    )
    gate.set()
    own_redis.start()
    assert handle.get(timeout=60)["totalEmitted"] == 1
    assert (site.queue.get(handle.id).attempts, len(model.calls)) == (1, 2)
    assert site.task().delay(site.job("Charles Babbage")).get(timeout=60)["totalEmitted"] == 1


def test_a_worker_lives_through_a_redis_that_refuses_writes(site, own_redis):
    site.configure(broker_url=own_redis.url)
    worker = site.worker()
    own_redis.client.config_set("min-replicas-to-write", 1)
    wait_for(lambda: worker.poll() is not None or worker.output().count("Trying to re") > 2)
    own_redis.client.config_set("min-replicas-to-write", 0)
    assert worker.poll() is None
    assert site.task().delay(site.job("Ada Lovelace")).get(timeout=60)["totalEmitted"] == 1


def test_a_waiting_command_says_why_redis_refuses_writes_and_then_goes_on(site, own_redis):
    site.configure(broker_url=own_redis.url)
    command = site.start("semiont-jobs", "annotate", site.file("a.txt", diary(1)), "--entities", "Person")
    wait_for(site.queue.list)
    own_redis.client.config_set("min-replicas-to-write", 1)
    wait_for(lambda: "waiting: the job store in Redis cannot be used: it refuses" in command.output())
    assert "min-replicas-to-write" in site.cli("jobs", "cancel", "--all", status=1).stderr
    own_redis.client.config_set("min-replicas-to-write", 0)
    site.worker()
    assert command.wait(60) == 0


def test_one_timeout_replaces_all_of_a_workers_half_dead_connections(site, own_redis):
    relay = Relay(own_redis)
    site.configure(broker_url=relay.url)
    worker = site.worker()
    site.configure(broker_url=own_redis.url)
    for handle in [site.task().delay(site.job(f"Ada Lovelace {number}")) for number in range(8)]:
        handle.get(timeout=60)
    relay.silence()
    assert site.task().delay(site.job("Charles Babbage")).get(timeout=60)["totalEmitted"] == 1
    assert site.cli_json("status")["workers"]
    worker.send_signal(signal.SIGTERM)
    assert worker.wait(60) == 0
    relay.close()
    # Two threads may time out at one moment. A second timeout would come a whole period later.
    warned = re.findall(r"\[(.{23}): WARNING.*has not answered for", worker.output())
    first, last = (datetime.fromisoformat(one) for one in (warned[0], warned[-1]))
    assert (last - first).total_seconds() < TIMEOUT_SECONDS / 2
    assert not any(word in worker.output() for word in ("AttributeError", "Traceback"))


def test_a_queue_declared_otherwise_stops_a_worker_at_its_start(site, rabbitmq_url, redis_url):
    site.configure(broker_url=rabbitmq_url, result_backend=redis_url)
    with site.app.connection_for_write() as connection:
        connection.default_channel.queue_declare("semiont_jobs.work", durable=True, auto_delete=False)
    worker = site.start("celery", "-A", "semiont_jobs", "worker")
    assert (worker.wait(timeout=60), "inequivalent arg" in worker.output()) == (1, True)


def test_pending_jobs_run_after_the_broker_restarts_empty(site, own_redis, redis_url):
    site.configure(broker_url=redis_url, result_backend=own_redis.url)
    handles = [site.task().delay(site.job(f"Ada Lovelace {number}")) for number in range(10)]
    with site.app.connection_for_write() as connection:
        assert connection.default_channel.queue_purge("semiont_jobs") == 10
    site.worker()
    assert [handle.get(timeout=60)["totalEmitted"] for handle in handles] == [1] * 10


def test_jobs_wait_for_a_library_that_is_down_and_spend_no_attempt(site, postgresql, model, gate):
    site.configure(kb=postgresql.new_database(), max_output_tokens=500)
    model.script, text = held(gate, nth_extraction(3)), diary(30)
    site.worker()
    handle = site.task().delay(site.job(text, maxRetries=0))
    wait_for(lambda: len(extractions(model)) == 3)
    postgresql.stop()
    try:
        gate.set()
        waiting = wait_for(lambda: getattr(site.queue.get(handle.id), "waiting", None))
        assert "SEMIONT_JOBS_KB" in waiting.reason
        assert site.cli_json("status", status=1)["library"] == "down"
    finally:
        postgresql.start()
    handle.get(timeout=60)
    assert site.spans(site.queue.get(handle.id)) == right_spans(text)
    assert repeats(model) == 0


def test_a_full_disk_leaves_the_record_whole(site):
    before = site.queue.create(site.job("Ada Lovelace"))
    done = subprocess.run(
        [BIN / "semiont-jobs", "jobs", "cancel", before.id],
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (200, 200)),
        capture_output=True,
        text=True,
    )
    assert (done.returncode, "cannot be used" in done.stderr) == (1, True)
    assert site.queue.get(before.id) == before


def test_status_names_a_broker_that_is_down_and_not_its_password(site):
    site.configure(broker_url=f"amqp://user:secret@127.0.0.1:{free_port()}")
    said = site.cli("status", status=1).stdout
    assert ("SEMIONT_JOBS_BROKER_URL" in said, "secret" in said) == (True, False)


def test_a_worker_warns_of_a_redis_that_may_evict(site, own_redis):
    own_redis.client.config_set("maxmemory-policy", "allkeys-lru")
    site.configure(broker_url=own_redis.url)
    said = site.worker().output()
    assert ("maxmemory-policy noeviction" in said, "appendonly" in said) == (True, False)
