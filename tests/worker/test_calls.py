"""What a job does about each way in which a call fails, through each provider's real client."""

import threading
import time

import pytest

from semiont_jobs.testing import Answer, Fault, Status
from tests.servers import wait_for
from tests.texts import diary, extractions, failing, held, nth_extraction, perfect, repeats, right_spans

CUT_OFF = Answer('{"Person": ["Ada', stop="length")
TWO = "Ada Lovelace and Charles Babbage"


def lazy(call, above=0):
    """Silently drops four in five of the mentions in a piece of more than `above` characters."""
    answer = perfect(call)
    is_lazy = not call.is_count and len(call.text) > above
    return {unit: found[::5] for unit, found in answer.items()} if is_lazy else answer


@pytest.mark.parametrize("fault", [Fault.SILENCE, Fault.ENDLESS_SPACE])
def test_at_the_bound_the_socket_is_closed(site, model, provider, fault):
    site.configure(inference_timeout=1, output_tokens_per_second=10_000)
    started = []
    model.script = lambda call: perfect(call) if call.is_count else started.append(time.monotonic()) or fault
    job = site.run(site.job(TWO, maxRetries=0))
    [call] = extractions(model)
    assert call.closed.wait(30)
    assert call.closed_at - started[0] < 1.1
    assert (job.failure_class, job.usage.estimated_calls) == ("transient", 1)
    assert "did not answer within 1 s" in job.error


def test_a_heartbeat_reports_a_long_call(site, model, gate):
    site.configure(heartbeat_seconds=0.2)
    model.script = held(gate)
    request = site.job(TWO, id="slow")
    (running := threading.Thread(target=site.run, args=[request])).start()
    wait_for(lambda: model.calls and site.queue.get("slow").progress.wire().get("elapsedSeconds"))
    gate.set()
    running.join()
    assert site.queue.get("slow").status == "complete"


@pytest.mark.parametrize(
    "fault", [Status(500), Fault.DROPPED, Fault.ERROR_IN_STREAM, Answer("{}", stop=None)], ids=str
)
@pytest.mark.parametrize(("failures", "status"), [(2, "complete"), (3, "failed")])
def test_a_call_is_tried_three_times_in_place(site, model, provider, fault, failures, status):
    model.script = failing(fault, nth_extraction(*range(1, failures + 1)))
    job = site.run(site.job(TWO, maxRetries=0))
    assert (job.status, len(extractions(model)), job.usage.calls) == (status, 3, len(model.calls))
    assert len(model.calls) <= 4


@pytest.mark.parametrize("fault", [CUT_OFF, Fault.PROMPT_TOO_LONG, Answer("?", stop="other")], ids=str)
def test_size_shaped_failures_descend_until_the_piece_fits(site, model, provider, fault):
    model.script = failing(fault, lambda _, call: len(call.text) > 1500)
    job = site.run(site.job(text := diary(40), maxRetries=0))
    assert site.spans(job) == right_spans(text)


@pytest.mark.parametrize(
    ("fault", "calls", "failure_class"),
    [
        (CUT_OFF, 2, "deterministic"),
        (Fault.PROMPT_TOO_LONG, 2, "deterministic"),
        (Answer("?", stop="other"), 1, "unknown"),
    ],
    ids=str,
)
def test_each_family_has_its_own_floor(site, model, provider, fault, calls, failure_class):
    model.script = failing(fault, lambda _, call: not call.is_count)
    job = site.run(site.job(TWO, maxRetries=0))
    assert (len(extractions(model)), job.failure_class) == (calls, failure_class)


def test_a_timeout_descends_two_levels(site, model, provider):
    site.configure(
        inference_timeout=0.7, output_tokens_per_second=100_000, max_concurrency=1, context_tokens=100_000
    )
    model.script = failing(Fault.SILENCE, lambda _, call: "Entry 0." in call.text)
    job = site.run(site.job(diary(80), maxRetries=0))
    sizes = [len(call.text) for call in extractions(model) if "Entry 0." in call.text]
    assert (len(sizes), sizes, job.failure_class) == (3, sorted(sizes, reverse=True), "transient")


def test_a_siblings_failure_keeps_the_answers_in_flight_and_the_finished_halves(site, model, gate):
    site.configure(max_concurrency=4)
    text = diary(40)

    def has_all_calls_of_the_halves():
        return sum(len(call.text) <= 5000 for call in model.calls) == 4

    def script(call):
        if len(call.text) > 5000:
            return perfect(call) if call.is_count else CUT_OFF
        wait_for(has_all_calls_of_the_halves)
        if "Entry 39." in call.text:
            return perfect(call) if call.is_count else Status(400)
        # Only the first half's extraction and its count are still in flight.
        wait_for(lambda: site.queue.get("job").usage.calls >= len(model.calls) - 2)
        return perfect(call)

    model.script = script
    failed = site.run(site.job(text, id="job"))
    [(start, end)] = failed.checkpoint.finished["Person"]
    assert (failed.status, start) == ("failed", 0)
    assert site.spans(failed) == right_spans(text[:end])


@pytest.mark.parametrize(
    ("provider", "stop", "cause"),
    [
        ("anthropic", "refusal", "refused"),
        ("openai", "refusal", "refused"),
        ("openai", "filter", "content filter"),
    ],
    indirect=["provider"],
)
def test_a_refusal_is_named_and_not_retried(site, model, provider, stop, cause):
    model.script = lambda call: Answer("", stop=stop)
    job = site.run(site.job(TWO, maxRetries=3))
    assert (job.failure_class, len(extractions(model)), cause in job.error) == ("withheld", 1, True)
    assert repeats(model) == 0


def test_a_model_that_drops_most_of_large_pieces_is_caught(site, model, provider):
    model.script = lambda call: lazy(call, above=2000)
    job = site.run(site.job(text := diary(120), ("Person", "Location")))
    assert site.spans(job) == right_spans(text, ("Person", "Location"))
    assert "underReportedPieces" not in job.result


def test_an_under_report_at_the_floor_is_kept_and_flagged(site, model, provider, caplog):
    model.script = lazy
    job = site.run(site.job(text := diary(10)))
    assert job.result["underReportedPieces"] == 2
    assert set(right_spans(text)[::5]) <= set(site.spans(job)) < set(right_spans(text))
    assert job.result["totalEmitted"] == len(site.spans(job))
    assert "under-reported" in caplog.text


def test_the_command_warns_of_an_under_report(site, model):
    model.script = lazy
    done = site.cli("annotate", site.file("diary.txt", diary(4)), "--entities", "Person")
    assert "mentions may be missing" in done.stderr


@pytest.mark.parametrize(
    "fault", [Status(500), Status(400), "many", Answer("", stop="length"), Fault.OUT_OF_QUOTA], ids=str
)
def test_a_failed_count_does_not_fail_the_job(site, model, fault):
    model.script = failing(fault, lambda _, call: call.is_count)
    job = site.run(site.job(TWO, maxRetries=0))
    assert (job.result["totalEmitted"], job.result["unverifiedPieces"], len(extractions(model))) == (2, 1, 1)


@pytest.mark.parametrize(
    "fault", [Status(429), Status(429, 0), Fault.OVERLOADED, Fault.OVERLOADED_IN_STREAM], ids=str
)
def test_ten_throttled_calls_in_a_row_spend_no_attempt(site, model, provider, fault):
    model.script = failing(fault, lambda number, call: number <= 10)
    job = site.run(site.job(TWO, maxRetries=1))
    assert (job.status, job.attempts, len(model.calls)) == ("complete", 1, 12)


def test_retry_after_is_obeyed(site, model):
    times = []
    answer = failing(Status(429, 0.5), lambda number, call: number == 1)
    model.script = lambda call: times.append(time.monotonic()) or answer(call)
    site.run(site.job(TWO))
    assert times[1] - times[0] >= 0.5


def test_a_long_retry_after_frees_the_worker(site, model):
    model.script = lambda call: Status(429, 600)
    job = site.run(site.job(TWO))
    assert (job.status, job.metadata.retry_count, len(model.calls)) == ("pending", 0, 1)
    assert "rate limit" in job.waiting.reason


def test_endless_throttling_ends_at_the_stated_wait(site, model):
    site.configure(throttle_wait=0.3)
    model.script = lambda call: Status(429)
    job = site.run(site.job(TWO, maxRetries=0))
    assert (job.failure_class, "has been for 0.3 s" in job.error) == ("transient", True)


@pytest.mark.parametrize(
    ("fault", "status"), [(Status(400), "failed"), (Fault.OUT_OF_QUOTA, "pending")], ids=str
)
def test_a_permanent_refusal_takes_one_call(site, model, provider, fault, status):
    site.configure(max_concurrency=8, max_output_tokens=500)
    model.script = lambda call: fault
    assert (site.run(site.job(diary(40), maxRetries=3)).status, len(model.calls)) == (status, 1)


def test_a_used_up_quota_parks_that_providers_jobs_until_a_probe_succeeds(any_site, model):
    any_site.configure(probe_seconds=3600)
    model.script = failing(Fault.OUT_OF_QUOTA, lambda _, call: call.provider == "ollama")
    parked = [any_site.run(any_site.job(f"{TWO} {number}")) for number in range(5)]
    assert {(job.status, job.metadata.retry_count, "quota" in job.waiting.reason) for job in parked} == {
        ("pending", 0, True)
    }
    assert len(model.calls) == 1
    other = any_site.job(TWO)
    other["params"]["model"] = "openai:scripted"
    assert any_site.run(other).status == "complete"


def test_parked_jobs_run_once_the_quota_is_back(site, model):
    site.configure(probe_seconds=0.5)
    model.script = lambda call: Fault.OUT_OF_QUOTA
    site.worker()
    handles = [site.task().delay(site.job(f"{TWO} {number}", maxRetries=0)) for number in range(3)]
    wait_for(lambda: sum(bool(getattr(job, "waiting", None)) for job in site.queue.list("pending")) == 3)
    assert "quota" in site.cli("jobs", "list").stdout
    model.script = perfect
    assert [handle.get(timeout=60)["totalEmitted"] for handle in handles] == [2] * 3


def test_one_call_in_a_hundred_may_fail_in_a_job_of_a_thousand(site, model):
    site.configure(max_output_tokens=100, max_concurrency=8)
    model.script = failing(Status(500), nth_extraction(*range(100, 2000, 100)))
    job = site.run(site.job(text := diary(800), maxRetries=1))
    assert (job.attempts, len(extractions(model)) > 1000) == (1, True)
    assert site.spans(job) == right_spans(text)


def test_pieces_in_a_script_with_short_tokens_fit_the_window(site, model):
    model.context_tokens = 2000
    site.run(site.job("明早从杭州出发去成都。" * 600))
    sizes = [
        len(call.instructions) / 4 + 1.5 * len(call.text) + call.max_output_tokens for call in model.calls
    ]
    assert max(sizes) <= 2000
    assert all(2 * 1.5 * len(call.text) <= call.max_output_tokens for call in extractions(model))
