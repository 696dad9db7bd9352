"""`status` and `probe`."""

import re
import resource
import signal
import subprocess

import psycopg
import pytest

from tests.servers import Redis, wait_for
from tests.site import BIN
from tests.texts import held


@pytest.fixture
def broker(site):
    server = Redis(site.folder).start()
    site.configure(broker_url=server.url)
    yield server
    server.kill()


def probe():
    done = subprocess.run([BIN / "semiont-jobs", "probe"], capture_output=True, text=True)
    assert done.returncode == int(bool(done.stderr)), done.stderr
    return done.stderr


def test_a_redis_that_refuses_writes_is_named_and_no_worker_is_blamed(site, broker):
    site.queue.create(site.job("Ada Lovelace"))
    for refuse, mend, cause in [
        ("CONFIG SET maxmemory 1", "CONFIG SET maxmemory 0", "maxmemory"),
        (f"REPLICAOF 127.0.0.1 {broker.port}", "REPLICAOF NO ONE", "replica"),
    ]:
        broker.client.execute_command(*refuse.split())
        found = site.cli_json("status", status=1)
        [problem] = found["problems"]
        assert re.match(f"store: .*({cause})", problem)
        assert (found["store"], found["counts"]["pending"]) == ("down", 1)
        broker.client.execute_command(*mend.split())
    site.configure(max_pending=1)
    assert "new jobs are refused: the queue is at its limit" in site.cli("status", status=1).stdout


def test_a_store_that_hangs_is_named_and_the_workers_are_unknown(site, broker):
    site.configure(broker_url=None, result_backend=broker.url)
    broker.client.execute_command("CLIENT PAUSE 60000")
    shown = site.cli("status", status=1).stdout
    assert re.search(r"Store +down\n.*Workers +unknown", shown, re.DOTALL)


def test_a_disk_that_takes_no_more_is_named_for_the_store_and_the_library(site):
    site.queue.create(site.job("Ada Lovelace"))
    done = subprocess.run(
        [BIN / "semiont-jobs", "status"],
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (2000, 2000)),
        capture_output=True,
        text=True,
    )
    assert done.returncode == 1
    store, library = re.findall("Problem +(.*)", done.stdout)
    assert (store.endswith("File too large"), "disk" in library) == (True, True)


def test_a_read_only_postgresql_is_named_and_the_check_leaves_nothing(site, postgresql):
    site.configure(kb=(address := postgresql.new_database()))
    assert site.cli_json("status")["library"] == "ok"
    assert site.library.projects.all() == []
    with psycopg.connect(address, autocommit=True) as connection:
        connection.execute(f"ALTER DATABASE {connection.info.dbname} SET default_transaction_read_only = on")
    [problem] = site.cli_json("status", status=1)["problems"]
    assert problem.startswith("library: the PostgreSQL library is read-only")


def test_the_backlog_is_shown_by_tenant_and_a_queue_that_nobody_takes_is_named(any_site):
    site = any_site
    site.worker()
    assert site.cli_json("status")["workers"] == ["worker0@localhost"]
    tenants = [{"userId": "ana"}, {"tenant": "press"}, {"tenant": "press"}]
    ids = [
        site.task().apply_async([site.job(f"Text {number}", **who)], queue="lost").id
        for number, who in enumerate(tenants)
    ]
    # As the released version would have left it.
    site.app.records.store.backlog.put(ids[0], None)
    found = site.cli_json("status", status=1)
    assert found["backlog"] == [{"tenant": "press", "pending": 2}, {"tenant": "ana", "pending": 1}]
    assert found["oldestPending"]["id"] == ids[0]
    site.app.records.store.backlog.put(ids[0], site.queue.get(ids[0]))
    said = site.cli("status", status=1).stdout
    assert re.search(rf"Oldest +{ids[0]}.*\nBacklog +2: press\nBacklog +1: ana", said)
    assert "no worker takes the queue lost, which has 3 pending" in said
    site.worker("-Q", "lost")
    assert site.cli_json("status")["problems"] == []


def test_the_probe_passes_a_busy_worker_and_not_a_frozen_cut_off_or_dead_one(site, broker, model, gate):
    site.configure(result_backend=f"file://{site.folder}/records")
    assert "no worker" in probe()
    model.script = held(gate)
    worker = site.worker("--concurrency=1")
    site.task().delay(site.job("Ada Lovelace"))
    wait_for(lambda: model.calls and not probe())
    # As another machine, or a container, sees it.
    elsewhere = (
        "from semiont_jobs.coordination import store, workers; from semiont_jobs import settings;"
        "import socket, sys; socket.gethostname = lambda: 'another';"
        "shared = store.open_shared_store(settings.load_settings());"
        "print(len(workers.local_workers(shared)), len(workers.live_workers(shared)),"
        "'celery' in sys.modules)"
    )
    assert site.python(elsewhere) == "0 1 False\n"
    worker.send_signal(signal.SIGSTOP)
    wait_for(lambda: "frozen" in probe())
    worker.send_signal(signal.SIGCONT)
    wait_for(lambda: not probe())
    broker.kill()
    wait_for(lambda: "not connected to the broker" in probe())
    broker.start()
    wait_for(lambda: not probe())
    worker.kill()
    worker.wait()
    assert "no worker" in probe()


def test_jobs_are_chosen_by_project_and_take_its_share(site):
    text = site.file("a.txt", "Ada Lovelace")
    [one], [other] = (
        site.cli("annotate", text, "--entities", "Person", "--detach", *project).stdout.split()
        for project in ([], ["--project", "press"])
    )
    assert [site.queue.get(job_id).metadata.tenant for job_id in (one, other)] == ["default", "press"]
    assert [job["metadata"]["id"] for job in site.cli_json("jobs", "list", "--project", "press")] == [other]
    for verb in (["cancel"], ["retry", "--detach"], ["cancel"], ["purge"]):
        assert site.cli_json("jobs", *verb, "--project", "press") == [other]
    assert [(job.id, job.status) for job in site.queue.list()] == [(one, "pending")]
    assert "no project 'prss'" in site.cli("jobs", "cancel", "--project", "prss", status=2).stderr
    assert "not in the project" in site.cli("jobs", "cancel", one, "--project", "press", status=2).stderr
