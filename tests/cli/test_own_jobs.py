"""On the embedded broker a command's jobs are its own, and a fresh run is resumed like any other."""

import signal
from contextlib import contextmanager

import pytest

from semiont_jobs.batches.records import all_batches
from semiont_jobs.jobs.stores.contract import Due
from semiont_jobs.testing import ScriptedModel
from tests.served import Served
from tests.servers import wait_for
from tests.texts import held, perfect

STOPPED = "its command was stopped"
either_stop = pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGKILL], ids=lambda one: one.name)


@pytest.fixture(autouse=True)
def _hosted(site):
    site.configure(
        model="openai:scripted", price="1,5", batch_seconds=0.1, lease_seconds=2, max_concurrency=32
    )


@pytest.fixture
def other():
    with ScriptedModel(perfect) as server:
        yield server


@pytest.fixture
def elsewhere(other, monkeypatch):
    """What starts in its block has another address."""

    @contextmanager
    def elsewhere():
        with monkeypatch.context() as changed:
            changed.setenv("OPENAI_BASE_URL", other.environ["OPENAI_BASE_URL"])
            yield

    return elsewhere


def annotate(site, *options, documents=6):
    for number in range(documents):
        site.file(f"docs/{number}.txt", f"Ada Lovelace wrote note {number}.")
    return ["annotate", "docs", "--entities", "Person", *options]


def started(site, model, gate, command, answered=0):
    """The command, once a call of it hangs."""
    before = len(model.calls)
    model.script = held(gate, lambda number, call: number > answered)
    process = site.start("semiont-jobs", *command)
    wait_for(lambda: len(model.calls) > before + answered)
    return process


def end(process, stop=signal.SIGINT):
    process.send_signal(stop)
    process.wait(30)


def let_upkeep_look(site):
    """Wait until a worker has found a later job that had no message, as it would have found earlier ones."""
    job = site.queue.create(site.job("Charles Babbage"))
    assert site.ended(job.id).status == "complete"
    site.queue.purge(job.id)


def texts(model):
    return {call.text for call in model.calls}


def test_serve_takes_no_job_of_a_running_command(site, model, other, elsewhere, gate):
    with elsewhere():
        Served(site)
    process = started(site, model, gate, annotate(site))
    let_upkeep_look(site)
    assert STOPPED not in site.cli("jobs", "list").stdout
    pending = site.queue.list("pending")[0].id
    assert "it is pending" in site.cli("jobs", "retry", pending, status=1).stderr
    gate.set()
    assert (process.wait(60), len(model.calls), texts(other)) == (0, 12, {"Charles Babbage"})


@either_stop
def test_what_a_stopped_command_left_waits_for_it_and_says_so(site, model, other, elsewhere, gate, stop):
    end(started(site, model, gate, command := annotate(site)), stop)
    gate.set()
    site.configure(max_pending=1)
    status = site.cli_json("status")
    assert [(STOPPED in reason, count) for reason, count in status["waiting"].items()] == [(True, 6)]
    assert (status["oldestPending"], status["queues"][0]["pending"]) == (None, 0)
    with elsewhere():
        client = Served(site).client()
    let_upkeep_look(site)
    assert texts(other) == {"Charles Babbage"}
    assert site.cli("jobs", "list").stdout.count(STOPPED) == client.get("/").text.count(STOPPED) == 6
    assert STOPPED in site.cli("jobs", "show", site.queue.list()[0].id).stdout
    site.cli(*command)
    assert (site.queue.stats()["complete"], texts(other)) == (6, {"Charles Babbage"})


@either_stop
def test_jobs_retry_runs_them_itself_or_leaves_them_to_a_worker(site, model, other, elsewhere, gate, stop):
    end(started(site, model, gate, annotate(site)), stop)
    gate.set()
    with elsewhere():
        site.worker()
    first, *rest = [job["metadata"]["id"] for job in site.cli_json("jobs", "list") if job["stopped"]][::-1]
    site.cli("jobs", "retry", first, "--detach")
    assert site.ended(first).status == "complete"
    assert site.cli_json("jobs", "retry", "--all", "--model", "openai:better") == rest
    assert (site.queue.stats()["complete"], len(other.calls)) == (6, 2)
    assert {site.queue.get(one).model for one in rest} == {"openai:better"}


@pytest.mark.parametrize("is_running", [False, True])
def test_jobs_that_are_detached_too_go_on_without_their_command(
    site, model, other, elsewhere, gate, is_running
):
    with elsewhere():
        site.worker()
    process = started(site, model, gate, command := annotate(site))
    if not is_running:
        end(process, signal.SIGKILL)
    job_ids = site.cli(*command, "--detach").stdout.split()
    if is_running:
        let_upkeep_look(site)
        assert texts(other) == {"Charles Babbage"}
        end(process, signal.SIGKILL)
    assert [site.ended(one).status for one in job_ids] == ["complete"] * 6


def test_a_command_does_not_keep_detached_jobs_from_the_workers(site, model, gate):
    job_ids = site.cli(*(command := annotate(site)), "--detach").stdout.split()
    end(started(site, model, gate, command))
    gate.set()
    assert "no worker answers" in site.cli("status", status=1).stdout
    site.worker()
    assert [site.ended(one).status for one in job_ids] == ["complete"] * 6


def test_a_second_command_waits_for_the_first_and_takes_over_if_it_stops(site, model, other, elsewhere, gate):
    first = started(site, model, gate, command := annotate(site, documents=18))
    site.file("docs/new.txt", "Charles Babbage")
    with elsewhere():
        second = site.start("semiont-jobs", *command)
    wait_for(lambda: "another command is running" in second.output() and site.queue.stats()["complete"])
    assert texts(other) == {"Charles Babbage"}
    end(first, signal.SIGKILL)
    assert (second.wait(60), site.queue.stats()["complete"]) == (0, 19)


def test_a_stopped_commands_batch_is_sent_by_nobody_else(site, model):
    site.configure(batch_seconds=600)
    process = site.start("semiont-jobs", *(command := annotate(site, "--batch", documents=2)))
    wait_for(lambda: [len(one.members) for one in all_batches(site.app.records.store)] == [2])
    end(process)
    assert "It waits for the same command" in process.output()
    assert not [*site.app.records.store.due(Due.PUBLISH, -86400)]
    site.configure(batch_seconds=0.1)
    site.worker()
    job = site.job("Charles Babbage")
    site.task().delay(job | {"params": job["params"] | {"batch": True}}).get(60)
    site.cli("annotate", site.file("note.txt", "Mary Somerville"), "--entities", "Person", "--batch")
    assert texts(model) == {"Charles Babbage", "Mary Somerville"}
    site.cli("jobs", "retry", site.queue.list("pending")[0].id)
    assert len(texts(model)) == 3
    site.cli(*command)
    assert (len(texts(model)), len(model.calls)) == (4, 8)


def test_a_stopped_commands_batch_is_not_asked_for_with_another_key(site, model, gate, monkeypatch):
    end(started(site, model, gate, command := annotate(site, "--batch", documents=1)))
    gate.set()
    [batch] = all_batches(site.app.records.store)
    with monkeypatch.context() as changed:
        changed.setenv("OPENAI_API_KEY", "another")
        site.worker()
    let_upkeep_look(site)
    assert all_batches(site.app.records.store) == [batch]
    site.cli(*command)
    assert len(model.batches.made) == 1


@either_stop
def test_an_interrupted_fresh_run_resumes_under_its_cap(site, model, gate, stop):
    site.cli(*(command := annotate(site, "--fresh", "--max-cost", 5)))
    process = started(site, model, gate, command, answered=8)
    wait_for(lambda: site.queue.stats()["complete"] > 6)
    end(process, stop)
    gate.set()
    done, asked = site.queue.stats()["complete"] - 6, len(model.calls)
    assert site.cli_json(*command, "--estimate")["calls"] <= 12 - 2 * done
    site.cli(*command)
    assert len(model.calls) - asked <= 12 - 2 * done
    jobs, asked = site.queue.list(), len(model.calls)
    assert [job.status for job in jobs] == ["complete"] * 12
    assert len({(job.metadata.run_id, job.metadata.shared_cap) for job in jobs}) == 2
    site.cli(*command)
    assert len(model.calls) == asked + 12


def test_a_command_signs_out_for_those_who_cannot_see_its_process(site, model, gate):
    site.forks = False
    end(started(site, model, gate, annotate(site, documents=1)))
    assert site.queue.list()[0].command.id.encode() not in site.app.records.store.read_shared("commands:1")[0]


def test_an_interrupted_fresh_reindex_keeps_what_it_has_indexed(site, model, gate):
    site.configure(embedder="openai:scripted")
    site.cli("ingest", annotate(site)[1])
    process = started(site, model, gate, ["reindex", "--fresh"], answered=3)
    wait_for(lambda: site.queue.stats()["complete"] == 8)
    end(process)
    gate.set()
    asked = len(model.calls)
    site.cli("reindex", "--fresh")
    assert len(model.calls) - asked == 1 + 4, "a trial of the embedder, and the documents that were left"
    assert len(site.library.search("Lovelace")) == 6


def test_a_higher_cap_resumes_a_fresh_run(site, model):
    command = annotate(site, "--fresh", "--max-cost")
    assert "A higher --max-cost resumes them" in site.cli(*command, 0.000001, status=1).stderr
    site.cli(*command, 5)
    assert [job.status for job in site.queue.list()] == ["complete"] * 6


def test_a_fresh_run_that_was_cancelled_or_detached_is_not_resumed(site, model, gate):
    end(started(site, model, gate, command := annotate(site, "--fresh", documents=1)))
    gate.set()
    site.cli("jobs", "cancel", "--all")
    assert site.cli(*command, "--detach").stdout != site.cli(*command, "--detach").stdout
    site.cli(*command)
    assert [job.status for job in site.queue.list()] == ["complete", "pending", "pending", "cancelled"]
