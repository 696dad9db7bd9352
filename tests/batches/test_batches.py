import os
import signal
import threading
from collections import Counter

import pytest

from semiont_jobs import InputError
from semiont_jobs.batches.records import all_batches
from semiont_jobs.batches.status import overdue
from semiont_jobs.money.tokens import Tokens
from semiont_jobs.testing import Answer, Fault, Status, fields
from tests.servers import wait_for
from tests.texts import chatty, diary, failing, held, perfect, right_spans

TEXT = diary(40)


@pytest.fixture(params=["openai", "anthropic"])
def provider(request, site):
    site.configure(model=f"{request.param}:scripted")
    return request.param


@pytest.fixture(autouse=True)
def _in_small_pieces(site):
    site.configure(model="openai:scripted", price="1,5", max_output_tokens=400, batch_seconds=0.1)


def annotate(site, *options, documents=1):
    for number in range(documents):
        site.file(f"in/{number}.txt", TEXT.replace("Entry", "Entry" + "s" * number))
    return ["annotate", "in", "--entities", "Person", "--batch", *options]


def in_batches(job):
    return job | {"params": job["params"] | {"batch": True}}


def billed_twice(model):
    answered = Counter((call.instructions, call.text) for call in model.calls if call.tokens)
    return sum(answered.values()) - len(answered)


def left_at(model):
    kept = [one for one in model.batches.made if one.provider == "anthropic" and not one.is_deleted]
    return [*model.batches.files, *kept]


def assert_right(site, model):
    jobs = site.queue.list(limit=None)
    for job in jobs:
        text = site.library.content(job.params["resourceId"]).text
        assert (job.status, site.spans(job)) == ("complete", right_spans(text))
    assert sum(job.usage.cost for job in jobs) == pytest.approx(model.bill)
    assert (billed_twice(model), left_at(model)) == (0, [])


def test_a_folder_shares_one_batch_with_its_counts_at_half_the_price(site, model, provider):
    site.configure(batch_seconds=2)
    command = annotate(site, documents=20)
    estimate = site.cli_json(*command, "--estimate")
    done = site.cli(*command)
    assert_right(site, model)
    assert "waiting: its calls go in a batch" in done.stderr
    [batch] = model.batches.made
    assert {(call.batch, call.is_count) for call in model.calls} == {(batch.id, True), (batch.id, False)}
    half, calls = model.bill, len(model.calls)

    direct = [word for word in command if word != "--batch"]
    assert site.cli_json(*direct, "--fresh", "--estimate")["cost"] == pytest.approx(2 * estimate["cost"])
    site.cli(*direct)
    assert len(model.calls) == calls, "a batch's answers are kept like any other"
    site.cli(*direct, "--fresh")
    assert (len(model.calls), model.bill) == (2 * calls, pytest.approx(3 * half))


def test_a_waiting_job_holds_no_worker_and_outlives_it(fleet, model, gate):
    model.script = held(gate, lambda number, call: call.batch)
    worker = fleet.worker("--concurrency=1")
    handle = fleet.task().delay(in_batches(fleet.job(TEXT)))
    wait_for(lambda: model.calls)
    assert fleet.task().delay(fleet.job("Ada Lovelace")).get(60)["totalFound"] == 1
    job = fleet.queue.get(handle.id)
    assert (job.status, "in a batch" in job.waiting.reason) == ("pending", True)
    worker.kill()
    gate.set()
    fleet.worker()
    assert handle.get(60)["totalFound"] == len(right_spans(TEXT))
    wait_for(lambda: not left_at(model))
    assert_right(fleet, model)
    assert (len(model.batches.made), fleet.queue.get(handle.id).metadata.retry_count) == (1, 0)


@pytest.mark.parametrize("moment", ["before it is made", "before the reply", "while it runs"])
def test_a_killed_command_finds_its_batch_again(site, model, provider, gate, moment):
    reached = threading.Event()

    def on_create(is_made):
        if moment != "while it runs" and is_made == (moment == "before the reply") and not reached.is_set():
            reached.set()
            gate.wait()
            return Status(500)
        return None

    model.batches.on_create, model.script = on_create, held(gate)
    first = site.start("semiont-jobs", *(command := annotate(site, documents=2)))
    wait_for(lambda: model.calls if moment == "while it runs" else reached.is_set())
    first.send_signal(signal.SIGKILL)
    first.wait()
    second = site.start("semiont-jobs", *command)
    wait_for(lambda: "waiting" in second.output())
    gate.set()
    assert second.wait(60) == 0
    assert_right(site, model)


def test_a_creation_whose_reply_is_lost_is_not_repeated_nor_taken_for_another(site, model, provider):
    site.configure(batch_seconds=0.2)
    site.cli(*(command := annotate(site)))
    [other] = model.batches.made
    other.is_deleted, replies = False, iter([Status(500)])
    model.batches.on_create = lambda is_made: next(replies, None) if is_made else None
    site.file("in/0.txt", TEXT.replace("Entry", "Extra"))
    site.cli(*command)
    other.is_deleted = True
    assert [len(batch.requests) for batch in model.batches.made] == 2 * [len(other.requests)]
    assert_right(site, model)


@pytest.mark.parametrize("fault", [Status(500), Fault.SILENCE], ids=["failed", "expired"])
@pytest.mark.parametrize("is_count", [False, True])
def test_an_unanswered_call_goes_again_alone(site, model, provider, fault, is_count):
    faults = iter([fault])
    model.script = lambda call: (call.is_count == is_count and next(faults, None)) or perfect(call)
    site.cli(*annotate(site))
    assert [len(batch.requests) for batch in model.batches.made][1:] == [1]
    assert all(call.batch for call in model.calls)
    assert_right(site, model)


def test_a_call_that_no_batch_answers_is_made_directly_and_the_result_says_so(site, model):
    model.script = failing(Status(500), lambda number, call: call.batch and "Entry 0." in call.text)
    assert "full price" in site.cli(*annotate(site)).stderr
    assert [one["code"] for one in site.queue.list()[0].result["warnings"]] == ["full-price"]
    assert_right(site, model)


def test_an_option_that_the_model_refuses_costs_one_direct_call(site, model):
    model.thinking = "always"
    site.configure(max_output_tokens=None, output_tokens_per_second=4)
    site.cli(*annotate(site))
    assert model.refused
    assert sum(not call.batch for call in model.calls) == 1
    assert_right(site, model)


@pytest.mark.parametrize("answer", [Answer("{", "length"), {"Person": []}], ids=["cut off", "under-reported"])
def test_a_piece_is_subdivided_in_a_later_batch(site, model, provider, answer):
    site.configure(max_output_tokens=None)
    answers = iter([answer])
    model.script = lambda call: (not call.is_count and next(answers, None)) or perfect(call)
    site.cli(*annotate(site))
    assert [len(batch.requests) for batch in model.batches.made[:1]] == [2]
    assert len(model.batches.made) == 2
    assert all(call.batch for call in model.calls)
    assert_right(site, model)


def test_an_unreadable_answer_is_asked_for_again(site, model):
    answers = iter(["no JSON"])
    model.script = lambda call: (not call.is_count and next(answers, None)) or perfect(call)
    site.cli(*annotate(site))
    [job] = site.queue.list()
    assert (site.spans(job), billed_twice(model)) == (right_spans(TEXT), 1)
    assert job.usage.cost == pytest.approx(model.bill)


def test_cancelling_stops_the_batch_and_keeps_what_was_paid_for(site, model, provider, gate):
    model.script = held(gate, lambda number, call: number == 4)
    process = site.start("semiont-jobs", *(command := annotate(site)))
    wait_for(lambda: len(model.calls) > 3)
    process.send_signal(signal.SIGINT)
    process.wait()
    site.cli("jobs", "cancel", "--all")
    [batch] = model.batches.made
    assert batch.is_cancelled
    gate.set()
    wait_for(lambda: batch.has_ended)
    assert len(model.calls) < len(batch.requests)
    site.cli(*command)
    assert_right(site, model)


def test_a_cancelled_job_is_told_what_its_shared_batch_cost(any_site, model, gate):
    any_site.configure(batch_seconds=1)
    model.script = held(gate)
    ids = [any_site.task().delay(in_batches(any_site.job(text))).id for text in (TEXT, "Ada Lovelace")]
    any_site.worker()
    wait_for(lambda: model.calls)
    any_site.queue.cancel(ids[0])
    gate.set()
    any_site.ended(ids[1])
    wait_for(lambda: not left_at(model))
    assert sum(any_site.queue.get(one).usage.cost for one in ids) == pytest.approx(model.bill)
    any_site.queue.retry(ids[0])
    any_site.ended(ids[0])
    assert_right(any_site, model)
    assert len(model.batches.made) == 1


def test_a_cap_holds_across_waiting_jobs_even_if_every_call_costs_its_most(site, model):
    site.configure(price="1000,5000")
    model.price = (1000, 5000, 1000, 1000)
    model.script = lambda call: Answer(
        '{"Person": 0}' if call.is_count else '{"Person": []}',
        tokens=Tokens(len(call.text), call.max_output_tokens),
    )
    assert "cap" in site.cli(*annotate(site, "--max-cost", 20, documents=4), status=1).stderr
    assert 15 < model.bill <= 20
    assert sum(job.usage.cost or 0 for job in site.queue.list()) == pytest.approx(model.bill)


def test_a_tight_cap_forces_about_the_rounds_that_were_estimated(site, model):
    command = annotate(site, documents=3)
    cap = 2 * site.cli_json(*command, "--estimate")["cost"]
    estimate = site.cli_json(*command, "--estimate", "--max-cost", cap)
    assert "rounds of up to 24 hours" in site.cli(*command, "--estimate", "--max-cost", cap).stdout
    site.configure(batch_seconds=0.3)
    site.cli(*command, "--max-cost", cap)
    assert_right(site, model)
    assert estimate["fitsCap"]
    assert estimate["rounds"] / 2 <= len(model.batches.made) <= 2 * estimate["rounds"]
    assert estimate["rounds"] > 1


def test_an_account_that_may_queue_little_gets_smaller_batches(site, model):
    model.batches.most_waiting = 6
    site.cli(*annotate(site, documents=2))
    assert model.batches.made[0].is_too_large
    assert all(call.batch for call in model.calls)
    assert_right(site, model)


@pytest.mark.parametrize("command", [["annotate", "in", "--comments"], ["generate", "A note on Turin"]])
def test_other_job_types_go_in_batches_too(site, model, provider, command):
    model.script = chatty
    annotate(site)
    site.cli(*command, "--batch")
    [job] = site.queue.list()
    assert (job.status, job.usage.cost) == ("complete", pytest.approx(model.bill))
    assert all(call.batch for call in model.calls)


def test_a_model_without_the_interface_refuses_the_flag(site, model):
    for name in ("ollama:scripted", "local:multilingual"):
        assert "no batch interface" in site.cli(*annotate(site), "--model", name, status=2).stderr
    job = in_batches(site.job(TEXT))
    with pytest.raises(InputError, match="no batch interface"):
        site.task().delay(job | {"params": job["params"] | {"model": "ollama:scripted"}})
    model.server = "vllm"
    assert "no batch interface" in site.cli(*annotate(site), status=1).stderr
    assert not model.calls


def interrupted(site, command, when):
    process = site.start("semiont-jobs", *command)
    wait_for(lambda: when(process))
    process.send_signal(signal.SIGINT)
    process.wait()
    return process.output()


def was_sent(site):
    return any(batch.state == "running" for batch in all_batches(site.app.records.store))


def test_an_interrupted_command_says_whether_its_batch_was_sent(site, model, gate):
    model.script, command = held(gate), annotate(site)
    site.configure(batch_seconds=600)
    assert "has not been sent yet" in interrupted(site, command, lambda one: "waiting" in one.output())
    assert "until" not in site.cli("jobs", "list").stdout
    site.configure(batch_seconds=0.1)
    wait_for(lambda: [*overdue(site.app.runtime)])
    assert "is not being sent" in site.cli("status", status=1).stdout
    assert not model.batches.made
    assert "goes on at its provider, and is billed" in interrupted(site, command, lambda _: was_sent(site))


def test_a_batch_that_cannot_be_reached_is_named_with_the_cause(site, model, gate, monkeypatch):
    model.script, command = held(gate), annotate(site)
    interrupted(site, command, lambda _: was_sent(site))
    with monkeypatch.context() as changed:
        changed.setenv("OPENAI_BASE_URL", f"{os.environ['OPENAI_BASE_URL']}/other")
        interrupted(site, command, lambda one: "OPENAI_BASE_URL is not what it was" in one.output())
    monkeypatch.setenv("OPENAI_API_KEY", "")
    worker = site.worker()
    wait_for(lambda: "needs a key: set OPENAI_API_KEY" in worker.output())
    wait_for(lambda: [*overdue(site.app.runtime)])
    assert "is not being fetched" in site.cli("status", status=1).stdout
    assert "is billed (openai:scripted needs a key" in site.cli("jobs", "cancel", "--all").stderr
    assert not model.batches.made[0].is_cancelled


def test_purging_a_project_cancels_its_batch_and_says_what_is_left(site, model, gate):
    model.script = held(gate)
    interrupted(site, annotate(site, "--project", "z"), lambda _: was_sent(site))
    assert "still stored at its provider" in site.cli("projects", "purge", "z").stderr
    [batch] = model.batches.made
    assert batch.is_cancelled
    gate.set()
    wait_for(lambda: batch.has_ended)
    assert (site.cli("projects", "purge").stderr, left_at(model)) == ("", [])


def test_a_retry_on_a_model_without_the_interface_is_refused(site):
    job = site.queue.create(in_batches(site.job(TEXT)))
    site.queue.cancel(job.id)
    assert "no batch interface" in site.cli("jobs", "retry", job.id, "--model", "ollama:x", status=2).stderr
    assert site.queue.get(job.id).status == "cancelled"


def test_an_estimate_says_what_a_cap_would_do(site):
    command = annotate(site, "--estimate", "--max-cost")
    assert "fits under the cap in 1 round" in site.cli(*command, 10).stdout
    assert "before its first round" in site.cli(*command, 0.00001).stdout
    site.configure(price=None)
    unpriced = site.cli(*command, 10)
    assert ("round" in unpriced.stdout, "cap cannot be kept" in unpriced.stderr) == (False, True)


def test_fields_go_in_a_batch_within_their_estimate_and_a_refusal_leaves_cells_not_read(
    site, model, provider
):
    right = fields({"First": [("Entry 0.", "0")]})
    model.script = lambda call: Answer("No.", stop="refusal") if "Entry 199." in call.text else right(call)
    site.file("in/0.txt", diary(200))
    site.file("fields.toml", '[First]\nkind = "number"\n[Other]\n')
    command = "annotate", "in", "--fields", "@fields.toml", "--batch"
    estimate = site.cli_json(*command, "--estimate")
    site.cli(*command)
    assert all(call.batch for call in model.calls)
    assert (len(model.calls), billed_twice(model)) == (estimate["calls"], 0)
    assert model.bill <= estimate["upperCost"]
    row = site.cli("export", "--format", "table").stdout.splitlines()[1].split(",")
    assert (row[1:3], row[5:7]) == (["0", "found"], ["", "not-read"])
