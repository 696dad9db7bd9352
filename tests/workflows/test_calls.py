"""`--keep-calls` and `jobs calls`."""

import re

import pytest

from semiont_jobs import InputError
from semiont_jobs.errors import SkippedError
from semiont_jobs.testing import Answer, Status
from tests.servers import wait_for
from tests.texts import chatty, diary, extractions, held, nth_extraction, right_spans, with_counts
from tests.worker.test_own_knowledge_base import job as own_job
from tests.worker.test_own_knowledge_base import own  # noqa: F401

TEXT = "Ada Lovelace wrote from Turin."
ANNOTATE = "annotate", "note.txt", "--entities", "Person"


def keeping(job):
    return job | {"params": job["params"] | {"keepCalls": True}}


def generation(**params):
    return keeping(
        {"metadata": {"type": "generation", "maxRetries": 0}, "params": {"title": "Note", **params}}
    )


def named_in(done):
    return re.search(r"jobs calls (job-\w+)", done.stderr)[1]


def test_a_user_sees_what_was_sent_what_came_back_and_each_quotes_fate(site, model):
    site.configure(model="openai:scripted", answer_shape="compact")
    site.file("note.txt", TEXT)
    model.script = lambda call: {"Person": 1 if call.is_count else ["Ada Lovelace", "Napoleon"]}
    job_id = named_in(site.cli(*ANNOTATE, "--keep-calls"))
    kept = {one["purpose"]: one for one in site.cli_json("jobs", "calls", job_id)}
    for call in model.calls:
        one = kept["count" if call.is_count else "extraction"]
        assert (one["instructions"], one["text"], one["answerSchema"], one["stop"], one["version"]) == (
            (call.instructions, call.text, call.schema, "end", 1)
        )
    assert kept["extraction"]["answer"] == '{"Person":["Ada Lovelace","Napoleon"]}'
    shown = site.cli("jobs", "calls", job_id)
    assert re.search(r"Person +Ada Lovelace +marked +0-12\nPerson +Napoleon +not-in-text", shown.stdout)
    assert (f"  | {TEXT}" in shown.stdout, shown.stderr) == (True, "")

    assert site.queue.purge(job_id)
    assert site.cli("jobs", "calls", job_id).stdout == shown.stdout
    assert "there is no job" in site.cli("jobs", "calls", "job-other", status=2).stderr


def test_asking_for_calls_pays_for_nothing_again_and_says_how_to_get_them(site, model):
    site.configure(price="1,5")
    site.file("note.txt", TEXT)
    site.cli(*ANNOTATE)
    [first] = site.queue.list()
    assert named_in(site.cli(*ANNOTATE, "--keep-calls")) == first.id
    said = site.cli("jobs", "calls", first.id, "--json")
    assert (said.stdout, bool(re.search("finished without.*--fresh", said.stderr))) == ("[]\n", True)

    served = site.run(keeping(site.job(TEXT, userId="another")))
    assert re.search("kept answers.*--fresh", site.cli("jobs", "calls", served.id).stderr)
    assert len(model.calls) == 2
    assert len(site.library.calls(named_in(site.cli(*ANNOTATE, "--keep-calls", "--fresh")))) == 2


def test_it_changes_neither_a_commands_cap_nor_a_result_that_outlasts_its_record(site, model):
    site.configure(price="1,5", answer_cache_mb=0)
    site.file("note.txt", TEXT)
    site.cli(*ANNOTATE, "--max-cost", "1", "--keep-calls")
    [first] = site.queue.list()
    site.queue.purge(first.id)
    site.cli(*ANNOTATE, "--max-cost", "1")
    assert site.queue.list() == []
    site.cli(*ANNOTATE, "--max-cost", "1", "--detach")
    [again] = site.queue.list()
    assert site.task().apply([again.id]).get() == first.result
    assert (again.id, again.metadata.shared_cap, len(model.calls)) == (first.id, first.metadata.shared_cap, 2)


def test_a_failed_job_that_is_submitted_again_does_as_it_is_now_asked(site, model):
    model.script, job = lambda call: Status(400), site.job(TEXT, id="chosen")
    for submitted, kept in ((job, 0), (keeping(job), 1), (job, 1)):
        assert (site.run(submitted).status, len(site.library.calls("chosen"))) == ("failed", kept)
    [call] = site.library.calls("chosen")
    assert ("400" in call["outcome"], "answer" in call) == (True, False)


def test_a_running_job_keeps_its_calls_from_when_it_is_asked_to(site, model, gate):
    site.configure(max_output_tokens=500, max_concurrency=1)
    model.script = held(gate, nth_extraction(2))
    site.worker()
    job_id = site.task().delay(job := site.job(diary(24))).id
    wait_for(lambda: len(extractions(model)) == 2)
    assert site.task().delay(keeping(job)).id == job_id
    gate.set()
    assert site.ended(job_id).status == "complete"
    assert site.library.calls(job_id)[-1]["text"] == model.calls[-1].text
    assert f"of the job's {len(model.calls)} calls" in site.cli("jobs", "calls", job_id).stderr


def test_a_batchs_calls_are_kept_once_they_are_answered(site, model):
    site.configure(model="openai:scripted", batch_seconds=0.1)
    site.file("note.txt", TEXT)
    model.script = chatty
    for command, calls in ((ANNOTATE, 2), (("generate", "Sum it up", "--from", "note.txt"), 1)):
        kept = site.library.calls(named_in(site.cli(*command, "--batch", "--keep-calls")))
        assert [(one["text"], one["stop"]) for one in kept] == [(model.calls[-1].text, "end")] * calls


def test_a_documents_and_a_models_words_steer_no_terminal_and_reach_no_log(site, model):
    words = "Secret\x1b[2J\x9b\u202e\x00\rCall 9: forged"
    absent = with_counts(lambda call: {"Person": [f"Absent {words}"]})
    model.script = lambda call: absent(call) if call.schema else words
    site.configure(answer_shape="compact")
    worker = site.worker()
    for job in keeping(site.job(f"{words} Ada")), generation():
        ended = site.ended(site.task(job["metadata"]["type"]).delay(job).id)
        for form in ((), ("--json",)):
            shown = site.cli("jobs", "calls", ended.id, *form).stdout
            assert ("Secret" in shown, re.search("[\x1b\x9b\u202e\x00]|\nCall 9", shown)) == (True, None)
        assert "Secret" not in f"{ended.wire().get('result')}{site.library.events(ended.id)}"
    assert "Secret" not in worker.output()


@pytest.mark.parametrize("answer", [Answer("Half a te", "length"), Answer(" "), Status(400)])
def test_a_generations_call_is_kept_however_it_ends(site, model, answer):
    model.script = lambda call: answer
    [call] = site.library.calls(site.run(generation()).id)
    assert (call["purpose"], call["model"]) == ("generation", "ollama:scripted")
    assert (call.get("answer"), call.get("stop")) == (
        getattr(answer, "text", None),
        getattr(answer, "stop", None),
    )


def test_calls_are_withheld_and_purged_with_their_document(site, model, library_url):
    site.configure(kb=library_url)
    model.script, library = chatty, site.library
    elsewhere = site.run(generation(project="other"))
    marked, written = site.run(keeping(site.job(f"{TEXT}\x00"))), site.run(generation())
    assert [len(library.calls(one.id)) for one in (marked, written, elsewhere)] == [2, 1, 1]
    library.quarantine(marked.params["resourceId"])
    with pytest.raises(SkippedError):
        library.calls(marked.id)
    site.cli("projects", "purge", "default")
    assert site.rows("SELECT job_id FROM kept_calls") == [(elsewhere.id,)]
    library.close()


def test_an_answer_is_used_even_if_its_call_cannot_be_kept(site, model):
    job = keeping(site.job(TEXT))
    with site.library._database.writing() as connection:
        connection.exec_driver_sql("DROP TABLE kept_calls")
    ended = site.run(job)
    assert (site.spans(ended), len(model.calls)) == (right_spans(TEXT), 2)
    assert [one["code"] for one in ended.result["warnings"]] == ["calls-not-kept"]
    assert "Lovelace" not in str(ended.result)


def test_a_knowledge_base_that_cannot_keep_calls_refuses_the_job(site, model, own):  # noqa: F811
    refused = site.run(keeping(own_job("one")))
    assert (refused.status, "only the library keeps calls" in refused.error, model.calls) == (
        "failed",
        True,
        [],
    )
    assert site.run(own_job("one")).status == "complete"


def test_a_job_that_has_no_language_model_refuses_it(site):
    site.configure(model=None)
    site.file("note.txt", TEXT)
    assert "only a language model" in site.cli(*ANNOTATE, "--keep-calls", status=2).stderr
    assert "only a language model" in site.run(keeping(site.job(TEXT))).error
    with pytest.raises(InputError, match="only a language model"):
        site.queue.create(keeping(site.parsing(TEXT)))
