"""The model server's own bill, against a job's cap and the worst case of its estimate."""

import json
import random

import pytest

from semiont_jobs.money.tokens import Tokens, estimate_tokens
from semiont_jobs.testing import Answer, Fault, Status, mentions
from tests.texts import diary, failing, nth_extraction, own_chances, perfect, right_spans
from tests.worker.test_calls import lazy

INPUT, OUTPUT = 100, 500
"""Dollars for a million tokens."""
CROWD = ["Bo", "Di", "Eve"]


class Till:
    """A script that keeps to each call's output limit, and bills what it reads and writes."""

    def __init__(self, script, thinks=0):
        self.script, self.thinks, self.charges = script, thinks, []

    def __call__(self, call):
        outcome, limit = self.script(call), call.max_output_tokens
        read = estimate_tokens(call.instructions + call.text)
        if isinstance(outcome, dict):
            text = json.dumps(outcome, separators=(",", ":"))
            needed = self.thinks + estimate_tokens(text)
            text = text[: 4 * max(0, limit - self.thinks)]
            tokens = Tokens(read, min(needed, limit), reasoning=min(self.thinks, limit))
            outcome = Answer(text, "end" if needed <= limit else "length", "Hm." * bool(self.thinks), tokens)
            self.charges.append(read * INPUT + tokens.output * OUTPUT)
        elif not isinstance(outcome, Status):
            self.charges.append(read * INPUT + limit * OUTPUT)
        return outcome

    @property
    def bill(self):
        return sum(self.charges) / 1e6


@pytest.fixture(autouse=True)
def _priced(site):
    site.configure(price=f"{INPUT},{OUTPUT}", max_concurrency=8)


def endless(call):
    return perfect(call) if call.is_count else {"Person": ["Ada Lovelace"] * call.max_output_tokens}


@pytest.mark.parametrize("entries", [1, 12, 150])
@pytest.mark.parametrize("thinks", [0, 10**6], ids=["writing", "thinking"])
def test_a_model_that_always_fills_its_limit_stops_within_the_estimate(site, model, entries, thinks):
    command = ["annotate", site.file("diary.txt", text := diary(entries)), "--entities", "Person"]
    worst = site.cli_json(*command, "--estimate")["worstCost"]
    model.script = till = Till(endless, thinks)
    job = site.run(site.job(text, maxRetries=3))
    assert (job.failure_class, job.attempts, 0 < till.bill <= worst) == ("deterministic", 1, True)
    assert job.usage.cost == pytest.approx(till.bill)
    assert any(cause in job.error for cause in ("cut off", "running to their limit", "think"))
    assert "SEMIONT_JOBS_REASONING" in job.error


@pytest.mark.parametrize("verify", [True, False])
@pytest.mark.parametrize("rows", [20, 200, 400, 1500])
def test_a_dense_text_completes(site, model, rows, verify):
    """Its answer is over twice its length, so a piece of the full size is cut off."""
    site.configure(verify_yield=verify, max_output_tokens=3000)
    model.script = Till(mentions({"Person": CROWD}))
    text = "\n".join(f"{CROWD[row % 3]} {row}" for row in range(rows))
    job = site.run(site.job(text, maxRetries=0))
    assert job.status == "complete", job.error
    assert len(site.spans(job)) == rows


def test_a_text_too_dense_for_its_worst_case_goes_on_when_it_is_submitted_again(site, model):
    # With the count check on, the worst case is large enough for this text.
    site.configure(verify_yield=False, max_output_tokens=3000)
    names = [*CROWD, "Ada Lovelace", "Cy Young"]
    model.script = Till(mentions({"Person": names}))
    request = site.job(", ".join(random.Random(1).choices(names, k=2000)))
    assert "worst case" in site.run(request).error
    job = [site.run(request) for _ in range(4)][-1]
    assert job.status == "complete", job.error
    assert len(model.calls) == len({(call.text, call.max_output_tokens) for call in model.calls})


@pytest.mark.parametrize("entries", [4, 10, 30, 120])
def test_a_model_that_under_reports_down_to_the_floor_completes(site, model, entries):
    model.script = Till(lazy)
    assert site.run(site.job(diary(entries), maxRetries=0)).result["underReportedPieces"]


def test_calls_that_a_fault_cuts_off_do_not_count_toward_the_worst_case(site, model):
    command = ["annotate", site.file("diary.txt", text := diary(2)), "--entities", "Person"]
    worst = site.cli_json(*command, "--estimate")["worstCost"]
    model.script = failing(Fault.DROPPED, nth_extraction(*range(1, 9)))
    job = site.run(site.job(text, maxRetries=2, maxCost=1000))
    assert (site.spans(job), job.usage.cost_ceiling > worst) == (right_spans(text), True)


def test_retries_share_one_worst_case(site, model):
    command = ["annotate", site.file("diary.txt", text := diary(10)), "--entities", "Person"]
    worst = site.cli_json(*command, "--estimate")["worstCost"]
    model.script = till = Till(lambda call: {"Person": "no list " * (call.max_output_tokens // 3)})
    job = site.run(site.job(text, maxRetries=8))
    assert ("worst case" in job.error, job.attempts > 2) == (True, True)
    assert worst / 2 < till.bill <= worst


@pytest.mark.parametrize(
    "tokens",
    [Tokens(-5, 10), Tokens(0, 0), Tokens(10, 1, cache_read=10**6)],
    ids=["negative", "none", "cached"],
)
def test_a_cap_holds_through_calls_that_cannot_be_priced(site, model, tokens):
    site.configure(model="openai:scripted", price=f"{INPUT},{OUTPUT},1", max_output_tokens=400)
    model.script = till = Till(lambda call: Answer(json.dumps(perfect(call)), tokens=tokens))
    job = site.run(site.job(diary(200), maxCost=3))
    assert ("cost cap" in job.error, 1 < till.bill <= job.usage.cost_ceiling <= 3) == (True, True)


def test_a_cap_counts_an_earlier_attempt_that_had_no_price(site, model):
    site.configure(price=None, max_output_tokens=400, max_concurrency=1)
    model.script = till = Till(failing(Status(400), lambda number, call: number == 21))
    text = diary(200)
    assert site.run(site.job(text, id="job")).usage.cost is None
    site.configure(price=f"{INPUT},{OUTPUT}")
    earlier = till.bill
    job = site.run(site.job(text, id="job", maxCost=2 * earlier))
    assert ("cost cap" in job.error, earlier < till.bill <= 2 * earlier) == (True, True)


FAULTS = [
    Status(500),
    Status(429),
    Fault.DROPPED,
    Fault.ERROR_IN_STREAM,
    Answer("{", stop=None),
    "full",
    "omit",
]


@pytest.mark.parametrize("seed", range(10))
def test_the_bill_is_never_over_the_cap(site, model, seed):
    """A call that breaks off is billed to its limit."""
    chance, chance_of = random.Random(seed), own_chances(seed)
    cap, rate = chance.uniform(0.5, 4), chance.choice([0.1, 0.3, 0.6])
    site.configure(
        model=f"{chance.choice(['anthropic', 'openai', 'ollama'])}:scripted",
        max_output_tokens=chance.choice([400, 1000]),
        max_concurrency=chance.choice([1, 8]),
    )

    def script(call):
        own = chance_of(call)
        fault = own.choice(FAULTS) if own.random() < rate else None
        scripts = {None: perfect, "full": endless, "omit": lazy}
        return scripts[fault](call) if isinstance(fault, str | None) else fault

    model.script = till = Till(script, thinks=chance.choice([0, 100]))
    request = site.job(diary(400), maxCost=cap, maxRetries=2)
    for _ in range(3):
        job = site.run(request)
    assert job.status != "complete"
    assert till.bill <= job.usage.at_most + 1e-9
    assert job.usage.cost <= job.usage.at_most <= cap


@pytest.mark.parametrize("entries", [1, 120])
def test_a_model_that_was_not_known_to_think_is_given_room(site, model, entries):
    model.script = Till(perfect, thinks=600)
    job = site.run(site.job(text := diary(entries), maxRetries=0))
    assert (site.spans(job), "warnings" in job.result) == (right_spans(text), False)
