"""Batches where an account is shared with other programs, or is reached through a gateway."""

import pytest

from semiont_jobs.batches.polling import FULL_SECONDS, LIMIT_SECONDS
from semiont_jobs.batches.records import batch_list, note_queue
from semiont_jobs.testing import ScriptedModel
from tests.batches.test_batches import annotate, assert_right, left_at
from tests.servers import wait_for
from tests.texts import perfect


@pytest.fixture(autouse=True)
def _in_small_pieces(site):
    site.configure(model="openai:scripted", price="1,5", max_output_tokens=400, batch_seconds=0.1)


@pytest.fixture(params=["openai", "azure"])
def queue(request, model):
    model.batches.refuses_at_once = request.param == "azure"
    return model.batches


def full_queue(site):
    return next(iter(batch_list(site.app.records.store).read().full.items()), None)


def test_a_batch_that_is_refused_at_creation_is_halved(site, model):
    model.batches.most_waiting, model.batches.refuses_at_once = 6, True
    site.cli(*annotate(site, documents=2))
    assert len(model.batches.made) > 1
    assert all(call.batch for call in model.calls)
    assert_right(site, model)


def test_a_job_waits_for_room_with_growing_pauses_and_then_goes_in_one_batch(site, model, queue):
    queue.most_waiting = 1
    command = site.start("semiont-jobs", *annotate(site))
    wait_for(lambda: "queue of batches is full" in command.output())
    _, first = full_queue(site)
    wait_for(lambda: full_queue(site)[1] != first)
    queue.most_waiting = None
    _, second = full_queue(site)
    assert (second.since, second.until - first.until > first.until - first.since) == (first.since, True)
    assert command.wait(60) == 0
    assert_right(site, model)
    [batch] = {call.batch for call in model.calls}
    assert (bool(batch), full_queue(site), site.queue.list()[0].metadata.retry_count) == (True, None, 0)


def test_a_queue_that_stays_full_fails_the_job_with_the_reason(site, model, queue):
    queue.most_waiting = 1
    command = site.start("semiont-jobs", *annotate(site))
    wait_for(lambda: full_queue(site))
    account, full = full_queue(site)
    note_queue(site.app.records.store, account, full.model_copy(update={"since": full.since - FULL_SECONDS}))
    assert (command.wait(60), "token_limit_exceeded" in command.output()) == (1, True)
    assert (model.calls, left_at(model)) == ([], [])

    long_ago = {"since": 0, "until": full.until - LIMIT_SECONDS - 60}
    note_queue(site.app.records.store, account, full.model_copy(update=long_ago))
    again = site.start("semiont-jobs", *annotate(site))
    wait_for(lambda: "queue of batches is full" in again.output())


def test_anthropics_results_are_fetched_from_the_base_address(site, model):
    site.configure(model="anthropic:scripted")
    with ScriptedModel(perfect) as elsewhere:
        model.batches.results_address = elsewhere.environ["ANTHROPIC_BASE_URL"]
        site.cli(*annotate(site))
    assert_right(site, model)
