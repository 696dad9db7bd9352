"""Economy: all types in one call, larger pieces, and a count of only some."""

import json
from collections import Counter

import pytest

from semiont_jobs.testing import Answer
from tests.batches.test_batches import in_batches
from tests.servers import wait_for
from tests.texts import diary, entries_in, extractions, held, perfect, right_spans
from tests.worker.test_calls import lazy
from tests.worker.test_shared_counts import counts

TEXT = diary(600)
RIGHT = right_spans(TEXT)


@pytest.fixture(autouse=True)
def _small_pieces(site):
    site.configure(max_output_tokens=400, max_concurrency=4)


def thrifty(site, text=TEXT, types=("Person",), **metadata):
    job = site.job(text, types, **metadata)
    return job | {"params": job["params"] | {"economy": True}}


def calm_run(site, model):
    """The pieces of the text that a perfect model is asked about, and those of them that are not counted."""
    site.run(thrifty(site, fresh=True))
    pieces = sorted({call.text for call in model.calls}, key=TEXT.index)
    spared = [one for one in pieces if one not in {call.text for call in counts(model)}]
    model.calls.clear()
    return pieces, spared


def test_all_types_share_a_call_and_the_result_says_how_many_pieces_were_checked(site, model):
    types = ["Person", "Location", *"ABCDEF"]
    job = site.run(thrifty(site, types=types))
    pieces, checked = len(extractions(model)), len(counts(model))
    assert (site.spans(job), job.checkpoint.open) == (right_spans(TEXT, types[:2]), ())
    assert all(call.units == types for call in model.calls)
    assert 2 <= checked < pieces / 3
    assert {0, 30} <= entries_in(counts(model))
    assert (job.result["checkedPieces"], job.result["uncheckedPieces"]) == (checked, pieces - checked)
    assert [one["code"] for one in job.result["warnings"]] == ["unchecked-pieces"]


def test_a_call_holds_no_more_types_than_a_schema_may(site, model):
    site.configure(model="anthropic:scripted", max_output_tokens=None)
    site.run(thrifty(site, "Ada Lovelace", [f"Type{number}" for number in range(22)]))
    assert sorted(len(call.units) for call in extractions(model)) == [6, 16]


def test_a_model_that_under_reports_only_in_the_longest_piece_has_all_checked(site, model):
    pieces, _ = calm_run(site, model)
    model.script = lambda call: lazy(call, above=max(map(len, pieces)) - 1)
    job = site.run(thrifty(site, fresh=True))
    assert (site.spans(job), job.result["totalEmitted"]) == (RIGHT, len(RIGHT))
    assert (job.result["uncheckedPieces"], "warnings" in job.result) == (0, False)
    assert {*pieces} < {call.text for call in counts(model)}
    assert set(Counter((call.is_count, call.text) for call in model.calls).values()) == {1}


def test_a_piece_that_lacks_known_names_is_checked_and_its_answer_is_not_committed(site, model):
    pieces, spared = calm_run(site, model)
    # As many mentions as its neighbours have, but the wrong ones.
    wrong = [["the", "notes", "from"], ["a", "table", "of"]] * 20
    model.script = lambda call: (
        {"Person": 1000 if call.is_count else wrong} if call.text == spared[-1] else perfect(call)
    )
    job = site.run(thrifty(site, fresh=True))
    assert (site.spans(job), job.result["uncheckedPieces"]) == (RIGHT, 0)
    assert {*pieces} < {call.text for call in counts(model)}


@pytest.mark.parametrize("stage", ["asking", "checking all"])
def test_a_kill_repeats_only_the_calls_in_flight(site, model, gate, stage):
    site.configure(lease_seconds=3, max_concurrency=1)
    pieces, spared = calm_run(site, model)
    hanging = (stage == "checking all", spared[-2])

    def script(call):
        return lazy(call) if call.text == spared[-1] else perfect(call)

    model.script = held(gate, lambda _, call: (call.is_count, call.text) == hanging, script)
    doomed = site.worker()
    handle = site.task().delay(thrifty(site, fresh=True))
    wait_for(lambda: hanging in [(call.is_count, call.text) for call in model.calls])
    doomed.kill()
    doomed.wait()
    model.script = script
    site.worker()
    job = site.ended(handle.id)
    asked = Counter((call.is_count, call.text) for call in model.calls)
    assert (site.spans(job), job.result["uncheckedPieces"]) == (RIGHT, 0)
    assert [*(asked - Counter(set(asked))).elements()] == [hanging]
    assert job.result["checkedPieces"] == len(pieces) + 1


def test_a_dense_piece_is_subdivided_until_its_answer_fits(site, model):
    site.configure(max_output_tokens=900)
    model.script = lambda call: (
        Answer("{", "length") if len(call.text) > 1300 and not call.is_count else perfect(call)
    )
    job = site.run(thrifty(site, text := diary(70)))
    assert site.spans(job) == right_spans(text)


def test_kept_answers_serve_an_edit_and_can_still_be_checked_but_never_serve_a_default_run(site, model):
    first = site.run(thrifty(site))
    model.calls.clear()
    job = site.run(thrifty(site, text := TEXT.replace("Entry 300. ", "Entry 300. Later, ")))
    assert site.spans(job) == right_spans(text)
    assert 0 < len(extractions(model)) == len(counts(model)) <= 3
    assert job.result["uncheckedPieces"] >= first.result["uncheckedPieces"] - 3

    model.script = lambda call: lazy(call, above=2000)
    job = site.run(thrifty(site, text := TEXT.replace("Entry 100. ", "Entry 100. Then, ")))
    assert (site.spans(job), job.result["uncheckedPieces"]) == (right_spans(text), 0)

    model.calls.clear()
    model.script = perfect
    job = site.run(site.job(TEXT))
    assert (entries_in(extractions(model)), "checkedPieces" in job.result) == ({*range(600)}, False)


def test_the_command_estimates_it_says_what_was_checked_and_keeps_its_cap_and_ids(site, model):
    site.configure(price="1,5")
    command = "annotate", site.file("diary.txt", TEXT), "--entities", "Person", "--max-cost", "5"
    usual, estimate = (site.cli_json(*command, "--estimate", *flag) for flag in ([], ["--economy"]))
    said = site.cli(*command, "--economy").stderr
    assert (estimate["calls"], estimate["cost"] < usual["cost"] / 2) == (len(model.calls), True)
    assert f"checked for missing mentions: {len(counts(model))} of {len(extractions(model))}" in said
    site.configure(max_output_tokens=None)
    site.cli(*command)
    jobs = site.queue.list()
    assert sorted("economy" in job.params for job in jobs) == [False, True]
    assert len({job.metadata.shared_cap for job in jobs}) == 1


def test_eval_shows_both_ways(site, model):
    site.configure(max_output_tokens=None)
    model.script = lambda call: (
        {unit: [] for unit in call.units} if len(call.units) > 4 and not call.is_count else perfect(call)
    )
    line = {"text": "By Ada Lovelace.", "entities": [{"start": 3, "end": 15, "type": "Person"}]}
    command = "eval", site.file("gold.jsonl", json.dumps(line)), "--entities", "Person,A,B,C,D", "--economy"
    reports = site.cli_json(*command)["models"]
    assert [(one.get("economy"), one["overall"]["recall"]) for one in reports] == [(None, 1), (True, 0)]
    assert "ollama:scripted --economy" in site.cli(*command).stdout


@pytest.mark.parametrize("is_lazy", [False, True], ids=["perfect", "one thin piece"])
def test_batches_give_the_same_annotations_and_no_call_is_paid_twice(site, model, is_lazy):
    site.configure(model="openai:scripted", batch_seconds=0.2)
    _, spared = calm_run(site, model)
    model.script = lambda call: lazy(call) if is_lazy and call.text == spared[-1] else perfect(call)
    direct = site.run(thrifty(site, fresh=True))
    asked = Counter((call.is_count, call.text) for call in model.calls)
    model.calls.clear()
    site.worker()
    job = site.ended(site.task().delay(in_batches(thrifty(site, fresh=True))).id)
    assert (site.spans(job), job.result) == (RIGHT, direct.result)
    assert Counter((call.is_count, call.text) for call in model.calls if call.batch) == asked
    # The sample goes with the answers. Then come the thin piece's count, and all the others with its halves.
    assert len(model.batches.made) == (3 if is_lazy else 1)
