import signal

import pytest

from semiont_jobs.money.tokens import Tokens
from semiont_jobs.testing import Answer
from tests.servers import wait_for
from tests.texts import diary, held, perfect, repeats, right_spans

EMPTY, ZERO = '{"Person": []}', '{"Person": 0}'


def test_usage_is_summed_over_attempts_and_priced_from_the_catalogue(site, model):
    site.configure(model="anthropic:claude-haiku-4-5")
    answers, tokens = iter(["no JSON here", EMPTY]), Tokens(1000, 100, cache_read=500, reasoning=40)
    model.script = lambda call: Answer(ZERO if call.is_count else next(answers), tokens=tokens)
    job = site.run(site.job("text"))
    assert job.wire()["usage"] == {
        "calls": 3,
        "inputTokens": 3000,
        "outputTokens": 300,
        "cachedTokens": 1500,
        "reasoningTokens": 120,
        "estimatedCalls": 0,
        "cost": pytest.approx(3 * (500 * 1 + 500 * 0.1 + 100 * 5) / 1e6),
    }


def test_an_unknown_price_is_shown_as_unknown_and_cannot_be_capped(site, model):
    job = site.run(site.job("text"))
    assert job.usage.cost is None
    assert "cost unknown" in site.cli("jobs", "show", job.id).stdout
    assert "SEMIONT_JOBS_PRICE" in site.run(site.job("other", maxCost=1)).error
    done = site.cli(
        "annotate", site.file("a.txt", "text"), "--entities", "Person", "--max-cost", "1", status=2
    )
    assert ("price" in done.stderr, len(model.calls)) == (True, 2)


def test_calls_side_by_side_cannot_pass_the_cap_even_at_their_worst(site, model):
    site.configure(price="1000,5000", max_concurrency=8, max_output_tokens=400)
    model.script = lambda call: Answer(
        ZERO if call.is_count else EMPTY, tokens=Tokens(len(call.text), call.max_output_tokens)
    )
    job = site.run(site.job(diary(100), maxCost=20, maxRetries=3))
    assert (job.status, job.attempts, "cost cap" in job.error) == ("failed", 1, True)
    assert 15 < job.usage.cost <= 20
    half_done = [one for one in job.checkpoint.open if one.history.answer or one.history.counts]
    assert 2 * job.checkpoint.pieces_done + len(half_done) == len(model.calls)


def test_a_higher_cap_resumes_and_failed_attempts_count_toward_it(site, model):
    site.configure(price="1000,5000", max_output_tokens=400)
    command = ["annotate", site.file("diary.txt", text := diary(40)), "--entities", "Person", "--max-cost"]
    assert "a higher cap resumes it" in site.cli(*command, "6", status=1).stderr
    calls = len(model.calls)
    site.cli(*command, "6", status=1)
    assert len(model.calls) == calls > 0
    assert len(site.cli_json(*command, "100")) == len(right_spans(text))
    assert repeats(model) == 0


def test_a_call_that_its_worker_did_not_survive_is_counted_by_estimate(site, model, gate):
    site.configure(price="1,5")
    command = ["annotate", site.file("a.txt", "Ada Lovelace"), "--entities", "Person", "--max-cost", "1"]
    model.script = held(gate)
    process = site.start("semiont-jobs", *command)
    wait_for(lambda: model.calls)
    process.send_signal(signal.SIGKILL)
    process.wait()
    model.script = perfect
    site.cli(*command)
    [job] = site.queue.list()
    assert (job.usage.calls, job.usage.estimated_calls) == (3, 1)


def test_an_estimate_calls_nothing_and_is_close(site, model):
    site.configure(price="1,5", max_output_tokens=1000)
    command = ["annotate", site.file("diary.txt", diary(60)), "--entities", "Person"]
    estimate = site.cli_json(*command, "--estimate")
    assert (model.calls, site.queue.list()) == ([], [])
    site.cli(*command)
    [job] = site.queue.list()
    assert estimate["calls"] == job.usage.calls
    assert estimate["inputTokens"] == pytest.approx(job.usage.input_tokens, rel=0.2)
    assert estimate["cost"] / 3 < job.usage.cost < estimate["worstCost"]
    assert "Estimate: 0 calls" in site.cli(*command, "--estimate").stdout
