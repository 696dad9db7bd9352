"""An estimate's figures against the simulated model's bill, under a cap at the estimate's budget."""

import argparse
from collections import Counter

from benchmarks.rig import installation
from benchmarks.simulated import Corpus, Simulated
from semiont_jobs.jobs.submission import read_submission
from semiont_jobs.testing import ScriptedModel
from semiont_jobs.workflows.estimate import Estimator

LENGTHS = (1000, 50_000)
"""In characters."""


def measure(path, length, economy):
    corpus = Corpus([path])
    types = [kind for kind, _ in Counter(kind for _, _, kind in corpus.mentions).most_common(4)]
    simulated = Simulated(corpus, types, timed=False)
    settings = {"model": "openai:scripted", "price": "1,5", "verify_yield": True}
    with ScriptedModel(simulated) as model, installation(model, **settings) as site:
        job = site.job(corpus.text[:length], types)
        job["params"]["economy"] = economy
        estimate = Estimator(site.app.runtime).estimate(read_submission(job))
        job["metadata"]["maxCost"] = estimate.upper_cost
        status, cost = site.run(job).status, estimate.likely.cost
    print(
        f"{path}, {length:,} characters{', economy' * economy}: ${cost:.4f} expected. Over that: bill "
        f"{simulated.bill.cost / 1e6 / cost:.2f}, budget {estimate.upper_cost / cost:.1f}, "
        f"worst case {estimate.most.cost / cost:.0f}. Capped at the budget: {status}",
        flush=True,
    )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("gold", nargs="+", metavar="GOLD.jsonl")
    for gold in parser.parse_args().gold:
        for length, economy in [*((one, False) for one in LENGTHS), (LENGTHS[-1], True)]:
            measure(gold, length, economy)
