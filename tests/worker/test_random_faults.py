"""Whatever a model does, a job ends within a bounded number of calls, and never wrong without a word."""

import random

import pytest

from semiont_jobs.testing import Answer, Fault, Status
from tests.texts import diary, own_chances, perfect, right_spans

FAULTS = [
    Status(500),
    Status(429),
    Status(400),
    Fault.OVERLOADED,
    Fault.PROMPT_TOO_LONG,
    Fault.DROPPED,
    Fault.ERROR_IN_STREAM,
    Fault.SILENCE,
    Answer('{"Person": ["Ada', stop="length"),
    Answer('{"Person": []}', stop=None),
    Answer("?", stop="other"),
    Answer("", stop="refusal"),
    "no JSON here",
    "omit",
]
ATTEMPTS, TRIES, ASKINGS_OF_A_PIECE, CALLS_OF_AN_ASKING = 3, 3, 2, 2


@pytest.mark.parametrize("seed", range(30))
def test_a_job_is_whole_or_says_why_not(site, model, seed):
    chance = random.Random(seed)
    faults, rate = chance.sample(FAULTS, 3), chance.choice([0.1, 0.3, 0.6])
    site.configure(
        model=f"{chance.choice(['anthropic', 'openai', 'ollama'])}:scripted",
        inference_timeout=0.4,
        output_tokens_per_second=10_000,
        max_concurrency=4,
    )
    omitted, chance_of = [], own_chances(seed)

    def script(call):
        own = chance_of(call)
        fault = own.choice(faults) if own.random() < rate else None
        if fault == "omit" and not call.is_count and len(perfect(call)["Person"]) >= 4:
            omitted.append(call)
            return {"Person": perfect(call)["Person"][:1]}
        return perfect(call) if fault in (None, "omit") else fault

    model.script = script
    text = diary(40)
    job = site.run(site.job(text, maxRetries=ATTEMPTS - 1))

    pieces = 2 * len(text) // 400
    assert len(model.calls) <= ATTEMPTS * TRIES * ASKINGS_OF_A_PIECE * CALLS_OF_AN_ASKING * pieces
    assert set(site.spans(job)) <= set(right_spans(text))
    if job.status == "failed":
        assert "scripted" in job.error or "model's answer" in job.error
    elif site.spans(job) != right_spans(text):
        assert omitted
        assert job.result.keys() & {"underReportedPieces", "unverifiedPieces"}
