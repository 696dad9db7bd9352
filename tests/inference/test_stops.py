"""What a job does about the reason that an answer ends with, in a stream and in a batch."""

import pytest

from semiont_jobs.testing import Answer
from tests.texts import extractions, failing, nth_extraction, repeats

FILTERED = ["content_filter: RECITATION", "SAFETY", "RECITATION", "PROHIBITED_CONTENT", "BLOCKLIST", "SPII"]
BROKEN = ["insufficient_system_resource", "aborted", "error", None]
GENERATION = {"metadata": {"type": "generation"}, "params": {"title": "Notes"}}
TEXT = "Ada Lovelace wrote."


@pytest.fixture(autouse=True)
def _hosted(site):
    site.configure(model="openai:scripted", price="1,5", batch_seconds=0.1)


def in_a_batch(site, status=0):
    site.file("in.txt", TEXT)
    site.cli("annotate", "in.txt", "--entities", "Person", "--batch", status=status)
    [job] = site.queue.list()
    return job


@pytest.mark.parametrize("stop", FILTERED)
def test_a_filtered_answer_is_withheld_and_paid_for_once(site, model, stop):
    model.script = lambda call: Answer("" if call.schema else "It was the best of", stop=stop)
    jobs = [site.run(GENERATION), site.run(site.job(TEXT, maxRetries=3))]
    assert [(job.status, job.last_failure.failure_class) for job in jobs] == [("failed", "withheld")] * 2
    # The piece's count may have begun beside its extraction.
    assert (len(extractions(model)), repeats(model)) == (2, 0)


def test_a_filtered_answer_in_a_batch_is_withheld(site, model):
    model.script = lambda call: Answer("", stop=FILTERED[0])
    assert (in_a_batch(site, status=1).last_failure.failure_class, len(model.calls)) == ("withheld", 2)
    assert repeats(model) == 0


@pytest.mark.parametrize("stop", BROKEN)
def test_a_generation_that_the_server_broke_off_is_written_again(site, model, stop):
    model.script = failing(Answer("Half a", stop=stop), lambda number, call: number == 1, lambda call: "All.")
    result = site.run(GENERATION).wire()["result"]
    assert (site.library.content(result["resourceId"]).text.strip(), result["truncated"]) == ("All.", False)


@pytest.mark.parametrize(("stop", "times", "direct"), [(BROKEN[0], 1, 0), (None, 1, 0), (BROKEN[1], 2, 1)])
def test_an_answer_that_broke_off_in_a_batch_is_paid_for_and_asked_again(site, model, stop, times, direct):
    model.script = failing(Answer('{"Person": []}', stop=stop), nth_extraction(*range(1, times + 1)))
    job = in_a_batch(site)
    assert (site.spans(job), job.usage.cost) == ([(0, 12)], pytest.approx(model.bill))
    assert (len(model.batches.made), sum(not call.batch for call in model.calls)) == (2, direct)


def test_a_generation_with_an_unknown_stop_reason_is_not_whole(site, model, provider):
    model.script = lambda call: Answer("Half a", stop="tired")
    result = site.run(GENERATION).wire()["result"]
    assert (result["truncated"], "unknown-stop" in [one["code"] for one in result["warnings"]]) == (
        True,
        True,
    )
