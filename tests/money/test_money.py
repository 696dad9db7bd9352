import re
import signal
from pathlib import Path

import pytest

from semiont_jobs.errors import InputError
from semiont_jobs.money.tokens import Tokens
from semiont_jobs.settings import load_settings
from semiont_jobs.testing import Answer, mentions
from tests.money.test_spending import Till
from tests.servers import wait_for
from tests.texts import diary, held, perfect, repeats, right_spans

EMPTY, ZERO = '{"Person": []}', '{"Person": 0}'
HERSCHEL = (Path(__file__).parents[2] / "examples" / "herschel.md").read_text()
NOTES = [f"{diary(1)} {HERSCHEL.replace('.', f' ({number}).')}\n\n" for number in range(40)]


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


def test_a_price_is_for_one_model(site, model, monkeypatch):
    site.configure(model="openai:my-own", price="0,0", max_output_tokens=1000)
    command = ["annotate", site.file("a.txt", diary(600)), "--entities", "Person", "--max-cost", "0.02"]
    assert "cost cap" in site.cli(*command, "--model", "openai:gpt-4o", status=1).stderr
    assert 0 < site.queue.list()[0].usage.cost <= 0.02
    assert "[prices]" in site.cli(*command, "--model", "openai:other", status=2).stderr

    prices = '[prices]\n"openai:other" = "$2, 0"\n"openai:gpt-4o" = [3, 0]\n"openai:my-own" = "4,0"'
    monkeypatch.setenv("SEMIONT_JOBS_CONFIG", str(site.file("config.toml", prices)))
    for name, rate in ("other", 2), ("gpt-4o", 3), ("my-own", 0):
        estimate = site.cli_json(*command, "--model", f"openai:{name}", "--estimate")
        assert estimate["cost"] == pytest.approx(rate * estimate["inputTokens"] / 1e6)


@pytest.mark.parametrize("prices", ['prices = "1,5"', '[prices]\ngpt = "1,5"', '[prices]\n"openai:a" = "1"'])
def test_a_wrong_table_of_prices_is_named(tmp_path, prices):
    (file := tmp_path / "config.toml").write_text(prices)
    with pytest.raises(InputError, match=r'^\[prices\] .* such as "PROVIDER:NAME" = '):
        load_settings({"SEMIONT_JOBS_CONFIG": str(file)})


@pytest.mark.parametrize("cap", [[], ["--max-cost", "5"]])
def test_cancelled_calls_cost_about_their_bill_and_count_at_their_ceiling(site, model, gate, cap):
    site.configure(model="openai:scripted", price="1,5", max_concurrency=4, max_output_tokens=1000)
    command = ["annotate", site.file("a.txt", diary(60)), "--entities", "Person", *cap]
    model.script = held(gate)
    process = site.start("semiont-jobs", *command)
    wait_for(lambda: len(model.calls) == 4 and site.queue.list()[0].in_flight.calls == 4)
    site.cli("jobs", "cancel", "--all")
    process.wait(60)
    [job] = site.queue.list()
    gate.set()
    wait_for(lambda: all(call.tokens for call in model.calls))
    assert model.bill / 2 < job.usage.cost < 2 * model.bill
    assert job.wire()["usage"]["costCeiling"] > 4 * job.usage.cost
    assert "at most)" in site.cli("jobs", "show", job.id).stdout
    between = (job.usage.cost + job.usage.cost_ceiling) / 2
    assert "cost cap" in site.cli(*command[:4], "--max-cost", between, status=1).stderr
    assert len(model.calls) == 4


@pytest.mark.parametrize("texts", [[HERSCHEL], [diary(1)], ["".join(NOTES)], NOTES[:12]], ids=len)
def test_a_cap_at_the_upper_figure_is_near_the_cost_and_lets_the_work_finish(site, model, texts):
    site.configure(model="anthropic:claude-haiku-4-5")
    for number, text in enumerate(texts):
        site.file(f"in/{number}.txt", text)
    command = ["annotate", "in", "--entities", "Person,Location,Organization,Date"]
    estimate = site.cli_json(*command, "--estimate")
    cost, upper = re.findall(r"\$([\d.]+)", site.cli(*command, "--estimate").stdout)
    assert (cost, float(upper)) == (f"{estimate['cost']:.4f}", estimate["upperCost"])
    assert 2 * estimate["cost"] < estimate["upperCost"] < 6 * estimate["cost"] < estimate["worstCost"]
    site.cli(*command, "--max-cost", upper)
    assert (len(model.calls), model.bill <= float(upper)) == (estimate["calls"], True)


def test_a_batch_finishes_under_its_upper_figure(site, model):
    site.configure(model="openai:scripted", price="1,5", batch_seconds=0.1)
    command = ["annotate", site.file("a.txt", "".join(NOTES[:8])), "--entities", "Person,Location", "--batch"]
    upper = site.cli_json(*command, "--estimate")["upperCost"]
    site.cli(*command, "--max-cost", upper)
    assert 0 < model.bill <= upper


def test_an_answer_that_the_cap_cuts_off_stops_the_job_and_is_asked_again_whole(site, model):
    site.configure(price="1,5")
    text = "\n".join(f"Bo {row}" for row in range(300))
    command = ["annotate", site.file("a.txt", text), "--entities", "Person"]
    model.script = till = Till(mentions({"Person": ["Bo"]}))
    upper = site.cli_json(*command, "--estimate")["upperCost"]
    assert "a higher cap resumes it" in site.cli(*command, "--max-cost", upper, status=1).stderr
    assert till.bill / 100 <= upper
    assert len(site.cli_json(*command, "--max-cost", 1)) == 300
    assert {call.text for call in model.calls} == {text}
