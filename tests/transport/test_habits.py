"""The rows of the table in docs/celery.md. Those that need a host's own worker are in `shop.py`."""

import logging
import shutil
from datetime import timedelta
from pathlib import Path

import pytest
from celery import Celery, chord
from celery.exceptions import ChordError
from celery.exceptions import TimeoutError as CeleryTimeoutError

from semiont_jobs.errors import InputError
from semiont_jobs.testing import Status
from semiont_jobs.transport import handle as handles
from tests.servers import wait_for
from tests.texts import failing, held, perfect


@pytest.fixture
def moody(site, model, gate):
    site.configure(model="openai:scripted", max_concurrency=16)
    refusing = failing(Status(400), lambda _, call: "Broken" in call.text, perfect)
    model.script = held(gate, lambda _, call: "Slow" in call.text, refusing)
    return model


@pytest.fixture
def host():
    def make(**settings):
        @Celery("shop", set_as_current=False, **settings).task(name="shop.note", shared=False)
        def note(value):
            return value

        return note

    return make


@pytest.mark.timeout(400)
def test_chains_chords_links_and_revokes_work_between_a_host_and_us(fleet, moody, redis_url, monkeypatch):
    shutil.copy(Path(__file__).with_name("shop.py"), fleet.folder)
    monkeypatch.setenv("SHOP_BACKEND", redis_url)
    options = ["--pool=threads", "--without-mingle", "--loglevel=INFO"]
    theirs = fleet.start(
        "celery", "-A", "shop", "worker", "-Q", "shop,mail", "-n", "shop@localhost", *options
    )
    ours = fleet.worker("--concurrency=8")
    wait_for(lambda: "ready" in theirs.output())
    report = fleet.python("import shop; shop.try_all()")
    assert report == "19 tried\n", report
    assert not any("Never" in call.text for call in moody.calls)
    assert all(len(note.read_text().splitlines()) == 1 for note in fleet.folder.glob("note-*"))
    assert "unreadable" not in ours.output()
    assert "unregistered" not in theirs.output()
    [queues] = fleet.app.control.inspect(limit=1, timeout=30).active_queues().values()
    assert all(queue["name"].startswith("semiont_jobs") for queue in queues)


def test_a_chord_needs_no_server_and_fires_once(site, moody):
    task, text = site.task(), "Ada Lovelace met Charles Babbage"
    done = chord([task.s(site.job("Ada Lovelace")), task.s(site.job("Mary Somerville"))])(
        task.si(site.job(text, fresh=True))
    )
    failed = chord([task.s(site.job("Broken"))])(task.si(site.job("Never")))
    site.worker()
    assert done.get(timeout=60)["totalEmitted"] == 2
    with pytest.raises(ChordError, match="HTTP 400"):
        wait_for(failed.ready) and failed.maybe_throw()
    assert len(site.queue.list()) == 4
    assert site.cli_json("jobs", "show", done.id)["status"] == "complete"


def test_a_task_id_is_the_jobs_id(site):
    job = site.job("Ada Lovelace")
    assert (
        site.task().apply_async([job], task_id="order-17").id == site.queue.get("order-17").id == "order-17"
    )
    with pytest.raises(InputError, match=r"metadata\.id"):
        site.task().apply_async([job], task_id="order/17")


@pytest.mark.parametrize(
    ("options", "advice"),
    [
        ({"exchange": "work"}, "give `queue`"),
        ({"routing_key": "work"}, "give `queue`"),
        ({"serializer": "pickle"}, "JSON"),
        ({"shadow": "other"}, "task_id"),
        ({"time_limit": "soon"}, "number of seconds"),
        ({"countdown": "600"}, "`countdown` must be a number of seconds"),
        ({"countdown": 1e15}, "`countdown` must be"),
        ({"eta": "tomorrow"}, "`eta` must be"),
        ({"expires": timedelta(hours=1)}, "`expires` must be"),
        ({"link": print}, "must be a signature"),
    ],
)
def test_an_option_that_could_have_no_effect_is_refused(site, options, advice):
    with pytest.raises(InputError, match=advice):
        site.task().apply_async([site.job("Ada Lovelace")], **options)
    assert site.queue.list() == []


def test_options_about_the_message_are_not_needed(site):
    options = {
        "retry": False,
        "retry_policy": {"max_retries": 0},
        "compression": "zlib",
        "ignore_result": True,
    }
    with site.app.connection_for_write() as connection:
        handle = site.task().apply_async([site.job("Ada Lovelace")], connection=connection, **options)
    site.task().apply([handle.id])
    assert handle.get(timeout=60)["totalEmitted"] == 1
    assert handle.date_done == site.queue.get(handle.id).completed_at


def test_map_starmap_and_chunks_are_refused(site):
    for method in (site.task().map, site.task().starmap, lambda jobs: site.task().chunks(jobs, 2)):
        with pytest.raises(InputError, match="Use a group"):
            method([site.job("Ada Lovelace")])


def test_a_link_or_chord_that_could_never_arrive_is_refused_before_any_job_is_made(site, host, redis_url):
    site.configure(broker_url=redis_url)
    task, job = site.task(), site.job("Ada Lovelace")
    for settings, advice in [
        ({"broker": "amqp://127.0.0.1"}, "another broker"),
        ({"broker": f"{redis_url.rpartition('/')[0]}/5"}, "another broker"),
        ({"broker": redis_url, "accept_content": ["pickle"]}, "accept_content"),
        (
            {"broker": redis_url, "broker_transport_options": {"global_keyprefix": "shop:"}},
            "global_keyprefix",
        ),
        ({"broker": redis_url, "broker_transport_options": {"sep": ":"}}, "in place of the priority"),
    ]:
        with pytest.raises(InputError, match=advice):
            task.apply_async([job], link=host(**settings).s().set(priority=5))
    note = host(broker=redis_url, backend="cache+memory://")
    for canvas in (chord([task.s(job), note.s(1)], note.s()), task.s(job) | chord([note.s()] * 2, note.s())):
        with pytest.raises(InputError, match="share one Redis"):
            canvas.delay()
    assert site.queue.list() == []


def test_a_mixed_chord_is_refused_if_the_host_counts_it_under_a_prefix(site, host, redis_url):
    site.configure(broker_url=redis_url, result_backend=redis_url)
    options = {"global_keyprefix": "shop:"}
    note = host(broker=redis_url, backend=redis_url, result_backend_transport_options=options)
    with pytest.raises(InputError, match="global_keyprefix"):
        chord([site.task().s(site.job("Ada Lovelace")), note.s(1)], note.s()).delay()


def test_an_eager_job_runs_its_links_in_place(site):
    program = f"""
from celery import Celery
from semiont_jobs.tasks import app, reference_annotation
shop = Celery("shop")
@shop.task(name="shop.note")
def note(result):
    print(result["totalEmitted"])
app.conf.task_always_eager = True
reference_annotation.apply_async([{site.job("Ada Lovelace")}], link=note.s())
"""
    assert site.python(program) == "1\n"


def test_get_says_that_no_worker_takes_the_queue(site, caplog, monkeypatch):
    monkeypatch.setattr(handles, "CHECK_SECONDS", 0)
    handle, seen = site.task().apply_async([site.job("Ada Lovelace")], queue="nlp"), []
    with pytest.raises(CeleryTimeoutError, match="no worker takes the queue nlp"):
        handle.get(timeout=0.01)

    def cancel_once_warned():
        if caplog.records:
            handle.revoke()

    with caplog.at_level(logging.WARNING):
        handle.get(propagate=False, on_interval=cancel_once_warned, on_message=seen.append)
    [warning] = caplog.messages
    assert warning.endswith("no worker takes the queue nlp. Start one: celery -A semiont_jobs worker -Q nlp")
    assert [meta["status"] for meta in seen] == ["PENDING", "REVOKED"]
    handle.forget()
    assert site.queue.get(handle.id).status == "cancelled"


def test_a_purge_is_refused_with_the_command_that_cancels(site):
    site.task().delay(site.job("Ada Lovelace"))
    for command in (["purge", "-f"], ["worker", "--purge"]):
        assert "jobs cancel --status pending" in site.celery(*command, status=2).stderr
    with pytest.raises(InputError, match="jobs cancel"):
        site.app.control.purge()


@pytest.mark.parametrize(
    ("option", "advice"),
    [
        ("--autoscale=4,1", "--autoscale needs `--pool prefork`"),
        ("--max-tasks-per-child=5", "--max-tasks-per-child needs `--pool prefork`"),
        ("--max-memory-per-child=5", "--max-memory-per-child needs `--pool prefork`"),
        ("--prefetch-multiplier=4", "only for a free slot"),
    ],
)
def test_a_worker_refuses_an_option_that_it_cannot_obey(site, option, advice):
    [line] = site.celery("worker", option, status=2).stderr.splitlines()[-1:]
    assert advice in line


def test_a_green_pool_is_refused(site):
    # gevent itself is not installed, and Celery knows such a pool by this mark.
    site.file("green.py", "from celery.concurrency.solo import TaskPool\nTaskPool.is_green = True")
    done = site.celery("worker", "--pool=solo", "--include=green", status=2)
    assert "gevent and eventlet" in done.stderr


def test_a_prefork_worker_scales_and_keeps_its_time_limit(site, moody, redis_url):
    assert "Redis or RabbitMQ" in site.celery("worker", "--pool=prefork", "--autoscale=3,1", status=2).stderr
    site.configure(broker_url=redis_url)
    worker = site.worker("--pool=prefork", "--autoscale=3,1", "--max-tasks-per-child=1", "--time-limit=2")
    slow, quick = (site.task().delay(site.job(text)) for text in ("Slow", "Ada Lovelace"))
    assert "time limit of 2 s" in site.ended(slow.id).error
    assert (site.ended(quick.id).attempts, "Hard time limit" in worker.output()) == (1, False)


def test_settings_and_remote_control_apply_or_say_what_to_do(fleet, moody, monkeypatch):
    settings = (
        'worker_concurrency = 2\ntask_routes = {"semiont_jobs.*": {"queue": "nlp"}}\ntask_acks_late = True'
    )
    fleet.file("celeryconfig.py", settings)
    with monkeypatch.context() as changed:
        changed.setenv("CELERY_CONFIG_MODULE", "celeryconfig")
        changed.setenv("SEMIONT_JOBS_QUEUE_GENERATION", "long")
        worker = fleet.worker("--exclude-queues=long")
    [line] = [line for line in worker.output().splitlines() if "are ignored" in line]
    assert line.endswith(
        "ignored: task_acks_late (a lost worker's job is always resumed); "
        "task_routes (set SEMIONT_JOBS_QUEUE_<JOB TYPE>)"
    )

    def ask(command, **arguments):
        [reply] = fleet.app.control.broadcast(command, arguments, reply=True, limit=1, timeout=30)
        return next(iter(reply.values()))

    # On Redis, a worker subscribes a moment after it says that it is ready.
    wait_for(lambda: fleet.app.control.ping(limit=1))
    assert ask("stats")["pool"]["max-concurrency"] == 2
    assert not any("long" in queue["name"] for queue in ask("active_queues"))
    name = fleet.task().name
    assert "REQUESTS_PER_MINUTE" in ask("rate_limit", task_name=name, rate_limit="1/m")["error"]
    assert "--pool prefork" in ask("pool_grow", n=1)["error"]
    assert "ok" in ask("time_limit", task_name=name, hard=1)
    assert "ok" in ask("add_consumer", queue="nlp")
    handle = fleet.task().apply_async([fleet.job("Slow")], queue="nlp")
    assert "time limit of 1 s" in fleet.ended(handle.id).error
    assert "ok" in ask("cancel_consumer", queue="nlp")
    wait_for(lambda: not any("nlp" in queue["name"] for queue in ask("active_queues")))
