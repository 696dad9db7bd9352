"""A folder of small PDFs, one in twenty broken, annotated under a cap, killed halfway and resumed.

The model is simulated, and keeps its own bill. The cap pays for about two thirds of the folder. With --batch
there is no cap, and the command is killed before, during and after the creation of a batch.
"""

import argparse
import json
import sys
import threading
import time
from contextlib import contextmanager

from benchmarks.rig import installation, peak_megabytes, peak_so_far
from semiont_jobs.batches.records import batch_list
from semiont_jobs.testing import ScriptedModel, Status
from tests.pdfs import column, pdf
from tests.servers import wait_for
from tests.texts import perfect

DOLLARS_A_DOCUMENT = 0.001
LINES = 8
COMMAND = ["semiont-jobs", "annotate", "papers", "--entities", "Person,Location"]


@contextmanager
def folder(count, provider="openai"):
    settings = {
        "price": "1,5",
        "model": f"{provider}:scripted",
        "verify_yield": True,
        "max_output_tokens": 1000,
    }
    with ScriptedModel(perfect) as model, installation(model, **settings) as site:
        for number in range(count):
            lines = (f"Report {number}.{line}: Ada Lovelace wrote from Turin." for line in range(LINES))
            whole = pdf(column(*lines))
            site.file(f"papers/{number:04}.pdf", whole[:300] if number % 20 == 7 else whole)
        yield site, model


def outcome(site, model):
    jobs = site.queue.list(limit=None)
    declined = sum(job.status == "complete" and "declined" in job.result for job in jobs)
    return {
        "billed": round(model.bill, 4),
        "complete": sum(job.status == "complete" for job in jobs) - declined,
        "declined": declined,
        "failed": sum(job.status == "failed" for job in jobs),
        "annotations": sum(len(site.annotations(job)) for job in jobs),
        "calls made twice": len(model.calls) - len({(call.instructions, call.text) for call in model.calls}),
    }


def killed(site, command, when):
    """Its peak memory."""
    process = site.start(*command)
    wait_for(when, 1800, 0.1)
    peak = peak_so_far(process)
    process.kill()
    process.wait()
    return peak


def under_a_cap(count):
    with folder(count) as (site, model):
        cap, began = 0.8 * count * DOLLARS_A_DOCUMENT, time.monotonic()
        command = [*COMMAND, "--max-cost", cap]
        peaks = [killed(site, command, lambda: model.bill > cap / 2), peak_megabytes(site.start(*command))[1]]
        measures = {"megabytes": round(max(peaks)), "seconds": round(time.monotonic() - began)}
        return {"documents": count, "cap": cap} | outcome(site, model) | measures


def in_batches(count, provider):
    with folder(count, provider) as (site, model):
        site.start(*COMMAND).wait()
        direct = outcome(site, model)
    with folder(count, provider) as (site, model):
        command, began = [*COMMAND, "--batch"], time.monotonic()
        peaks = [killed(site, command, lambda: waiting(site))]
        for is_made in (False, True):
            reached, gone = threading.Event(), threading.Event()
            model.batches.on_create = hanging(is_made, reached, gone)
            peaks.append(killed(site, command, reached.is_set))
            gone.set()
        model.batches.on_create = lambda is_made: None
        peaks.append(
            killed(site, command, lambda: any(map(was_answered, site.queue.list("complete", limit=20))))
        )
        peaks.append(peak_megabytes(site.start(*command))[1])
        undeleted = [one for one in model.batches.made if provider == "anthropic" and not one.is_deleted]
        batched = outcome(site, model) | {
            "usage": round(sum(job.usage.cost or 0 for job in site.queue.list(limit=None)), 4),
            "batches": [len(one.requests) for one in model.batches.made],
            "calls made directly": sum(not call.batch for call in model.calls),
            "left at the provider": len(model.batches.files) + len(undeleted),
            "megabytes": round(max(peaks)),
            "seconds": round(time.monotonic() - began),
        }
    return {"provider": provider, "documents": count, "direct": direct, "batched": batched}


def waiting(site):
    return bool(batch_list(site.app.records.store).read().names)


def was_answered(job):
    return job.usage.calls > 0


def hanging(when_made, reached, gone):
    """A creation that gets no reply, either before or after the provider has made the batch."""

    def on_create(is_made):
        if is_made != when_made:
            return None
        reached.set()
        gone.wait()
        return Status(500)

    return on_create


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--batch", choices=["openai", "anthropic"])
    parser.add_argument("--documents", type=int, default=2000)
    options = parser.parse_args()
    if options.batch:
        print(json.dumps(report := in_batches(options.documents, options.batch), indent=2))
        batched = report["batched"]
        is_same = batched["annotations"] == report["direct"]["annotations"]
        sys.exit(not is_same or batched["calls made twice"] > 0 or batched["left at the provider"] > 0)
    few, many = under_a_cap(options.documents // 10), under_a_cap(options.documents)
    print(json.dumps([few, many], indent=2))
    print(f"Memory for ten times the documents: {many['megabytes'] / few['megabytes']:.2f}")
