"""A rerun and `results list` on 10,000 documents against 1,000, and a small project's jobs beside them.

python -m benchmarks.rerun [FEW]

The documents are one line each and a rule finds their names, so there is no model.
"""

import os
import statistics
import sys
import time

from benchmarks.rig import installation
from tests.served import Served

ROUNDS = 3
REQUESTS = 200
SMALL = 10
ENTITIES = ("--entities", "@person.toml")
COMMANDS = {
    "a rerun with nothing changed": ("annotate", "big", *ENTITIES, "--project", "big"),
    "results list": ("results", "list", "--project", "big"),
    f"jobs list, of a project with {SMALL}": ("jobs", "list", "--project", "small"),
}


def run(site, *arguments):
    process = site.start("semiont-jobs", *arguments)
    assert process.wait() == 0, process.output()[-2000:]


def seconds(rounds, work, *arguments):
    times = []
    for _ in range(rounds):
        began = time.perf_counter()
        work(*arguments)
        times.append(time.perf_counter() - began)
    return statistics.median(times)


def measure(documents):
    with installation() as site:
        site.file("person.toml", '[Person]\nterms = ["Ada", "Bob"]')
        for project, count in ("small", SMALL), ("big", documents):
            for number in range(count):
                site.file(f"{project}/{number}.txt", f"Ada met Bob on day {number}.")
            first = seconds(1, run, site, "annotate", project, *ENTITIES, "--project", project)
        os.sync()  # or the disk would still be busy with the first run
        times = {"the first run": first}
        times |= {label: seconds(ROUNDS, run, site, *command) for label, command in COMMANDS.items()}
        # A request has no start-up, which would hide a listing that slows.
        with Served(site).client("small") as client:
            assert len(client.get("/v1/jobs").json()) == SMALL
            return times | {"GET /v1/jobs, of the same": seconds(REQUESTS, client.get, "/v1/jobs")}


if __name__ == "__main__":
    size = int(sys.argv[1]) if sys.argv[1:] else 1000
    few, many = measure(size), measure(10 * size)
    print(f"{10 * size:,} documents over {size:,}")
    for label, base in few.items():
        print(f"{label}: {many[label]:.3g} s / {base:.3g} s = {many[label] / base:.2f}")
