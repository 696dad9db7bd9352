"""A folder of small PDFs, one in twenty broken, annotated under a cap, killed halfway and resumed.

The model is simulated, and keeps its own bill. The cap pays for about two thirds of the folder.
"""

import json
import time

from benchmarks.rig import installation, peak_megabytes, peak_so_far
from semiont_jobs.inference.tokens import estimate_tokens
from semiont_jobs.testing import ScriptedModel
from tests.pdfs import column, pdf
from tests.servers import wait_for
from tests.texts import perfect

INPUT_PRICE, OUTPUT_PRICE = 1, 5
DOLLARS_A_DOCUMENT = 0.001


def run(count):
    bill = []

    def script(call):
        answer = json.dumps(perfect(call))
        bill.append(
            (
                INPUT_PRICE * estimate_tokens(call.instructions + call.text)
                + OUTPUT_PRICE * estimate_tokens(answer)
            )
            / 1e6
        )
        return answer

    settings = {
        "price": f"{INPUT_PRICE},{OUTPUT_PRICE}",
        "model": "openai:scripted",
        "verify_yield": True,
        "max_output_tokens": 1000,
    }
    with ScriptedModel(script) as model, installation(model, **settings) as site:
        for number in range(count):
            whole = pdf(
                column(*(f"Report {number}.{line}: Ada Lovelace wrote from Turin." for line in range(8)))
            )
            site.file(f"papers/{number:04}.pdf", whole[:300] if number % 20 == 7 else whole)
        cap, began = 0.8 * count * DOLLARS_A_DOCUMENT, time.monotonic()
        command = ["annotate", "papers", "--entities", "Person,Location", "--max-cost", cap]
        first = site.start("semiont-jobs", *command)
        wait_for(lambda: sum(bill) > cap / 2, 1800)
        before = peak_so_far(first)
        first.kill()
        first.wait()
        peaks = [before, peak_megabytes(site.start("semiont-jobs", *command))[1]]
        jobs = site.queue.list(limit=None)
        declined = sum(job.status == "complete" and "declined" in job.result for job in jobs)
        return {
            "documents": count,
            "cap": cap,
            "billed": round(sum(bill), 4),
            "complete": sum(job.status == "complete" for job in jobs) - declined,
            "declined": declined,
            "stopped at the cap": sum(job.status == "failed" for job in jobs),
            "calls made twice": len(model.calls)
            - len({(call.instructions, call.text) for call in model.calls}),
            "megabytes": round(max(peaks)),
            "seconds": round(time.monotonic() - began),
        }


if __name__ == "__main__":
    few, many = run(200), run(2000)
    print(json.dumps([few, many], indent=2))
    print(f"Memory for 2,000 against 200: {many['megabytes'] / few['megabytes']:.2f}")
