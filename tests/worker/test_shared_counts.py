"""A piece has one count, however many groups of types are asked about it."""

from collections import Counter

from semiont_jobs.testing import Fault
from tests.batches.test_batches import in_batches
from tests.servers import wait_for
from tests.texts import diary, extractions, failing, held, perfect, right_spans
from tests.worker.test_calls import lazy

TYPES = ("Person", "Ship", "Location", "Event")
FOUND = ("Person", "Location")


def counts(model):
    return [call for call in model.calls if call.is_count]


def test_groups_share_a_count_and_the_estimate_knows(site, model):
    site.configure(types_per_call=2, max_output_tokens=2000)
    command = "annotate", site.file("diary.txt", text := diary(60)), "--entities", ",".join(TYPES)
    estimate = site.cli_json(*command, "--estimate")
    site.cli(*command)
    assert Counter(call.text for call in extractions(model)) == Counter(
        2 * [one.text for one in counts(model)]
    )
    assert {tuple(call.units) for call in counts(model)} == {TYPES}
    assert (estimate["calls"], site.spans(site.queue.list()[0])) == (
        len(model.calls),
        right_spans(text, FOUND),
    )


def test_only_the_group_that_under_reports_is_asked_again(site, model):
    site.configure(types_per_call=2, max_concurrency=4)
    model.script = lambda call: lazy(call, above=2000) if "Location" in call.units else perfect(call)
    job = site.run(site.job(text := diary(20), TYPES))
    assert site.spans(job) == right_spans(text, FOUND)
    assert {tuple(call.units) for call in model.calls if call.text != text} == {TYPES[2:]}


def test_a_count_is_saved_for_the_group_that_has_not_been_answered(site, model, gate):
    site.configure(types_per_call=2, max_concurrency=1, lease_seconds=3)
    model.script = held(gate, lambda _, call: call.units == [*TYPES[2:]])
    doomed = site.worker()
    handle = site.task().delay(site.job(text := diary(10), TYPES))
    wait_for(lambda: len(model.calls) == 3)
    doomed.kill()
    doomed.wait()
    model.script = perfect
    site.worker()
    assert site.spans(site.ended(handle.id)) == right_spans(text, FOUND)
    assert [tuple(call.units) for call in model.calls[3:]] == [TYPES[2:]]


def test_a_count_holds_no_more_types_than_a_schema_may(site, model):
    site.configure(model="anthropic:scripted")
    site.run(site.job("Ada Lovelace", [f"Type{number}" for number in range(22)]))
    assert sorted(len(call.units) for call in counts(model)) == [6, 16]


def test_a_shared_count_that_expires_in_its_batch_goes_again_alone(site, model):
    site.configure(model="openai:scripted", types_per_call=2, batch_seconds=0.2)
    model.script = failing(Fault.SILENCE, lambda number, call: call.is_count and number <= 3)
    site.worker()
    job = site.ended(site.task().delay(in_batches(site.job(text := diary(10), TYPES))).id)
    assert (site.spans(job), "warnings" in job.result) == (right_spans(text, FOUND), False)
    assert [len(batch.requests) for batch in model.batches.made] == [3, 1]
    assert [tuple(call.units) for call in counts(model)] == [TYPES, TYPES]
