"""Jobs run in this process, against the scripted model, the file store and the library."""

import sqlite3
import threading
from contextlib import closing

import pytest

from semiont_jobs.testing import Answer, Status
from tests.texts import diary, entries_in, extractions, failing, nth_extraction, perfect, repeats, right_spans

BOTH = ("Person", "Location")


def test_every_mention_in_a_long_text_is_marked_once(site, model, provider):
    site.configure(max_output_tokens=1000)
    text = diary(60)
    job = site.run(site.job(text, BOTH, userId="did:web:example.com:users:1"))
    assert job.result == {"kind": "reference-annotation", "totalFound": 180, "totalEmitted": 180, "errors": 0}
    assert site.spans(job) == right_spans(text, BOTH)
    assert job.metadata.completed_units == BOTH
    assert len(model.calls) / 2 == len(extractions(model)) == job.checkpoint.pieces_done > 10
    assert {tuple(call.units) for call in model.calls} == {BOTH}

    first = site.annotations(job)[0]
    assert first["creator"]["@id"] == "did:web:example.com:users:1"
    assert (first["generator"]["provider"], first["body"][0]["value"]) == (provider, "Person")
    names = [event["name"] for event in site.library.events(job.id)]
    assert (names[:2], names[-1]) == (["job:queued", "job:start"], "job:complete")


def test_a_name_across_a_seam_is_one_annotation(site):
    site.configure(max_output_tokens=200)
    text = "and Ada Lovelace or Charles Babbage " * 150
    assert site.spans(site.run(site.job(text))) == right_spans(text)


def test_absent_and_malformed_quotes_are_counted_and_repeats_are_merged(site, model):
    model.script = failing(
        {"Person": ["Ada Lovelace", "Ada Lovelace", "Mary Somerville", None]}, nth_extraction(1)
    )
    job = site.run(site.job("Dock\0 notes by Ada Lovelace."))
    assert (job.result["totalFound"], job.result["totalEmitted"], job.result["errors"]) == (3, 1, 2)
    assert site.spans(job) == [(15, 27)]


def test_the_params_reach_the_prompt_and_the_body(site, model):
    job = site.job("Ada Lovelace")
    job["params"] |= {
        "includeDescriptiveReferences": True,
        "sourceLanguage": "de",
        "language": "fr",
        "model": "ollama:other",
    }
    [annotation] = site.annotations(site.run(job))
    call, count = model.calls
    assert (call.model, count.model, annotation["body"][0]["language"]) == ("other", "other", "fr")
    assert "German" in call.instructions
    assert "noun phrases" in call.instructions


def test_calls_run_side_by_side_up_to_the_capacity(site, model):
    site.configure(max_concurrency=5, max_output_tokens=400)
    full = threading.Event()

    def script(call):
        if model.peak_concurrency == 5:
            full.set()
        assert full.wait(30)
        return perfect(call)

    model.script = script
    assert site.run(site.job(diary(60))).status == "complete"
    assert model.peak_concurrency == 5


@pytest.mark.parametrize("text", ["", " \r\n\t"])
def test_a_blank_document_is_declined_without_a_call(site, model, text):
    job = site.run(site.job(text))
    assert (job.status, job.result, job.attempts) == ("complete", {"declined": True, "reason": "empty"}, 1)
    assert model.calls == []


@pytest.mark.parametrize(
    ("fault", "failure_class", "attempts"),
    [
        (Status(500), "transient", 3),
        (Status(408), "transient", 3),
        ("no JSON here", "unknown", 3),
        (Answer("", reasoning='{"Person": []}'), "unknown", 3),
        (Status(400), "deterministic", 1),
        (Status(401), "deterministic", 1),
        (Answer('{"Person": ["Ada', stop="length"), "deterministic", 1),
    ],
)
def test_only_deterministic_failures_skip_the_retries(site, model, fault, failure_class, attempts):
    model.script = lambda call: fault
    job = site.run(site.job("Ada Lovelace", maxRetries=2))
    assert (job.status, job.failure_class, job.attempts) == ("failed", failure_class, attempts)
    assert [event.data["willRetry"] for event in job.history if event.name == "job:fail"] == [True] * (
        attempts - 1
    ) + [False]


def test_a_cut_off_answer_is_asked_again_in_halves(site, model):
    model.script = failing(
        Answer('{"Person": ["Ada Lovelace", "Cha', stop="length"), lambda _, call: len(call.text) > 3000
    )
    text = diary(60)
    job = site.run(site.job(text))
    assert (site.spans(job), job.attempts) == (right_spans(text), 1)


def test_a_retry_asks_nothing_about_a_completed_type(site, model):
    site.configure(types_per_call=1, max_output_tokens=1000)
    text = diary(40)
    calls_before_failure = []

    # The types share each piece's count, so Person is complete only at the last piece.
    def last_about_location(number, call):
        if call.units == ["Location"] and "Entry 39." in call.text and not calls_before_failure:
            calls_before_failure.append(number)
        return calls_before_failure == [number]

    model.script = failing("no JSON here", last_about_location)
    job = site.run(site.job(text, BOTH))
    assert job.last_failure.completed_units == ("Person",)
    assert {unit for call in model.calls[calls_before_failure[0] :] for unit in call.units} == {"Location"}
    assert (job.attempts, site.spans(job)) == (2, right_spans(text, BOTH))


def test_finished_ranges_are_not_asked_about_again_under_another_context_size(site, model):
    site.configure(context_tokens=2000, max_concurrency=4)
    text = diary(100)
    model.script = failing("no JSON here", lambda _, call: "Entry 50." in call.text)
    failed = site.run(site.job(text, BOTH, maxRetries=0))
    gaps = failed.checkpoint.gaps("Person")
    assert 0 < sum(end - start for start, end in gaps) < len(text) * 0.6

    site.configure(context_tokens=5000)
    model.script, asked = perfect, len(model.calls)
    job = site.run(site.job(text, BOTH))
    overlap = 128
    beside_gaps = [text[max(0, start - overlap) : end + overlap] for start, end in gaps]
    assert all(any(call.text in stretch for stretch in beside_gaps) for call in model.calls[asked:])
    assert (job.id, site.spans(job), job.result["totalEmitted"]) == (failed.id, right_spans(text, BOTH), 300)


def test_a_knowledge_base_that_is_down_loses_no_annotation_and_no_answer(site, model):
    site.configure(max_output_tokens=1000, max_concurrency=3)
    text = diary(60)
    request = site.job(text, maxRetries=1)

    def sql(statement):
        with closing(sqlite3.connect(site.folder / "home" / "library.db")) as database:
            database.execute(statement)

    sql("ALTER TABLE annotations RENAME TO away")
    failed = site.run(request)
    assert (failed.status, failed.attempts, failed.checkpoint.finished) == ("failed", 2, {})
    assert len(failed.checkpoint.saved) == len(extractions(model)) > 0

    sql("ALTER TABLE away RENAME TO annotations")
    job = site.run(request)
    assert site.spans(job) == right_spans(text)
    assert (repeats(model), len(model.calls)) == (0, 2 * job.checkpoint.pieces_done)
    assert entries_in(model.calls) == set(range(60))


def test_units_that_the_submitter_calls_complete_are_skipped(site, model):
    site.run(site.job(diary(1), BOTH, completedUnits=["Person"]))
    assert [call.units for call in model.calls] == [["Location"]] * 2


def test_an_unknown_resource_fails_at_once_and_names_the_settings(site, model):
    job = site.run(site.job("text") | {"params": {"resourceId": "nowhere", "entityTypes": ["Person"]}})
    assert (job.failure_class, job.attempts, model.calls) == ("deterministic", 1, [])
    assert "SEMIONT_JOBS_KB" in job.error
