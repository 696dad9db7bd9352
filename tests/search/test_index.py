"""One contract for SQLite and PostgreSQL."""

from pathlib import Path

import pytest

from semiont_jobs.errors import InputError
from semiont_jobs.local_models.embedder import embedder
from semiont_jobs.testing import Fault, Status
from tests.pdfs import column, pdf
from tests.servers import wait_for
from tests.texts import chatty, diary, failing, held, perfect

INDEX = (
    "SELECT own_start, span_start, span_end, text, vector FROM chunks JOIN chunk_texts t ON t.chunk_id = "
    "id JOIN chunk_vectors v ON v.chunk_id = id WHERE resource_id = '{}' ORDER BY 1"
)


def test_a_hit_has_its_document_page_and_exact_span_within_one_project(shelf):
    shelf.ingest(diary(40), "diary")
    shelf.ingest("Zyxwell is here too.", "other", project="other")
    paper = shelf.ingest(
        pdf(
            column(*["A line of filler on the first page."] * 40),
            column(*["More filler, on page two."] * 40, "Then came Zyxwell."),
        ),
        media_type="application/pdf",
    )
    shelf.ingest("明早从杭州出发去成都。 Café\0Lune", "scripts")
    hits = shelf.library.search("zyxwell", limit=50)
    assert (hits[0].resource_id, hits[0].page, "Zyxwell" in hits[0].text) == (paper, 2, True)
    assert all(hit.text == shelf.library.content(hit.resource_id).text[hit.start : hit.end] for hit in hits)
    assert "other" not in {hit.name for hit in hits}
    for query in ("杭州", "CAFE", '"lune" AND (NOT -x*: \' | & ! NEAR(', "lune\0\ud800"):
        assert shelf.library.search(query)[0].name == "scripts"
    assert shelf.library.search("?!")


def test_search_shows_the_old_version_until_the_new_one_is_whole(shelf, model):
    old = shelf.ingest("The old text.")
    model.script = failing(Status(400), lambda number, call: number == 3)
    new = shelf.ingest(diary(300))
    model.script = perfect
    assert (shelf.library.resource(new).status, "HTTP 400" in shelf.library.resource(new).last_error) == (
        "Failed",
        True,
    )
    assert {hit.resource_id for hit in shelf.library.search("entry text")} == {old}
    assert shelf.ingest(diary(300)) == new
    assert (shelf.library.resource(new).status, shelf.library.resource(new).last_error) == ("Ready", None)
    assert {hit.resource_id for hit in shelf.library.search("old text")} == {new}
    batches = [call.text for call in model.calls if "Entry" in call.text]
    assert len(batches) - len(set(batches)) == 1
    shelf.ingest("The old text.")
    assert {hit.resource_id for hit in shelf.library.search("entry")} == {old}


def test_a_worker_killed_in_mid_ingest_leaves_the_index_of_a_calm_run(shelf, model, gate):
    calm = shelf.ingest(diary(300), "calm")
    calls, model.script = len(model.calls), held(gate, lambda number, call: number == 3)
    shelf.configure(lease_seconds=2)
    doomed = shelf.worker()
    handle = shelf.task("parse-document").delay(job := shelf.parsing(diary(300), "stormy"))
    wait_for(lambda: len(model.calls) == calls + 3)
    stormy = job["params"]["resourceId"]
    wait_for(lambda: shelf.library.resource(stormy).status == "Extracting")
    doomed.kill()
    shelf.worker()
    assert handle.get(timeout=60)["chunks"] == len(shelf.rows(INDEX.format(calm))) > 64
    assert (shelf.rows(INDEX.format(stormy)), len(model.calls)) == (
        shelf.rows(INDEX.format(calm)),
        2 * calls + 1,
    )


def test_an_outage_only_delays_ready_and_a_chunk_that_is_too_long_is_halved(site, model):
    site.configure(embedder="openai:scripted")
    fussy = failing(Fault.PROMPT_TOO_LONG, lambda number, call: max(map(len, call.body["input"])) > 400)
    model.script = failing(Status(503), lambda number, call: number <= 9, fussy)
    site.worker()
    job = site.parsing(diary(10)) | {"metadata": {"maxRetries": 0}}
    site.task("parse-document").delay(job).get(timeout=60)
    ranges = site.rows("SELECT own_start, own_end FROM chunks ORDER BY 1")
    assert [start for start, _ in ranges] + [len(diary(10))] == [0] + [end for _, end in ranges]


def test_vectors_of_two_embedders_are_never_compared(shelf, model):
    shelf.cli("ingest", shelf.file("a.txt", diary(3)))
    shelf.configure(embedder="openai:another")
    with pytest.raises(InputError, match="semiont-jobs reindex --project default"):
        shelf.library.search("entry")
    assert "reindex" in shelf.run(shelf.parsing("More text.")).error
    shelf.cli("reindex")
    assert {Path(hit.name).name for hit in shelf.library.search("entry")} == {"a.txt", "document"}


@pytest.mark.parametrize("verb", ["quarantine", "reject"])
def test_a_withheld_document_reaches_no_parser_model_or_search_until_it_is_released(shelf, model, verb):
    model.script = chatty
    indexed, broken = (
        shelf.ingest(diary(3)),
        shelf.parsing(b"Not a PDF", "broken", media_type="application/pdf"),
    )
    quoting = {
        "title": "T",
        "context": {"semanticContext": {"similar": [{"text": "Entry", "resourceId": indexed}]}},
    }
    jobs = [shelf.job(diary(3)), broken, {"metadata": {"type": "generation"}, "params": quoting}]
    for job in jobs:
        shelf.queue.create(job)
    shelf.cli("resources", verb, indexed, "broken")
    model.calls.clear()
    ended = [shelf.run(job) for job in jobs]
    assert ([(job.status, job.attempts) for job in ended], model.calls) == ([("skipped", 1)] * 3, [])
    assert shelf.library.audit(ended[0].id)[-1]["action"] == "job_skipped_security"
    assert shelf.library.search("entry") == []
    shelf.library.release(indexed)
    assert (shelf.library.resource(indexed).status, shelf.run(jobs[0]).status) == ("Ready", "complete")
    assert shelf.library.search("entry")


def test_a_quarantine_in_mid_job_stops_the_calls(site, model):
    site.configure(max_output_tokens=500)
    job = site.job(diary(30))
    model.script = lambda call: site.library.quarantine(job["params"]["resourceId"]) or {"Person": []}
    assert (site.run(job).status, len(model.calls)) == ("skipped", 1)


def test_with_no_key_a_folder_is_ingested_searched_and_written_from(site, model):
    site.file("in/herschel.md", (Path(__file__).parents[2] / "examples/herschel.md").read_text())
    site.file("in/dense.txt", "q7#x;" * 600)
    site.file("in/diary.html", f"<p>{diary(20)}")
    site.file("in/broken.docx", b"Not a zip")
    first = site.cli("ingest", "in", "--project", "sky", status=1)
    assert ("Indexed 3 documents" in first.stdout, "broken.docx is corrupt" in first.stderr) == (True, True)
    assert (
        "0 documents in 0 chunks; 3 unchanged"
        in site.cli("ingest", "in", "--project", "sky", status=1).stdout
    )
    assert (
        max(
            embedder("Xenova/all-MiniLM-L6-v2").count(text.decode())
            for (text,) in site.rows("SELECT text FROM chunk_texts")
        )
        <= 256
    )
    [paraphrase] = site.cli_json(
        "search", "a prize for a female scientist", "--project", "sky", "--limit", "1"
    )
    assert "gold medal" in paraphrase["text"]
    assert "Maskelyne" in site.library.search("Maskelyne", project="sky")[0].text

    model.script = lambda call: f"She won a medal. [[{paraphrase['resourceId']}]]"
    made = site.cli_json("generate", "Which prize did she get?", "--project", "sky")
    assert ("gold medal" in model.calls[0].text, made["annotations"][0]["body"]["source"]) == (
        True,
        paraphrase["resourceId"],
    )
