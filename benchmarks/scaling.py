"""What an edit costs, how time and memory grow with the text, the rate with more workers, and start-up."""

import argparse
import random
import re
import statistics
import subprocess
import sys
import time
from pathlib import Path

from benchmarks.capacity import SLOTS, fleet, prepare, run
from benchmarks.rig import installation, peak_so_far, processor_seconds
from semiont_jobs.testing import ScriptedModel, mentions
from tests.site import BIN

TYPES = ("Person", "Organization", "Location")
NAMES = {
    "Person": ["Elizabeth", "Darcy", "Bennet", "Bingley", "Jane", "Wickham", "Collins", "Lydia"],
    "Location": ["Longbourn", "London"],
}
OWN_KB = "python:benchmarks.scaling:OneDocument"
OWN_JOB = {
    "metadata": {"type": "reference-annotation"},
    "params": {"resourceId": "book", "entityTypes": TYPES},
}
EDITS = 20
CALL_SECONDS = 2
JOBS_A_SLOT = 5


class OneDocument:
    """A user's own knowledge base, whose text changes under its id."""

    text = ""

    def content(self, resource_id):
        return self.text

    def commit(self, resource_id, annotations, *, job_id):
        pass


def edits(model, text, economy, kb=None):
    def tokens(version):
        """As the model server counts them."""
        job = OWN_JOB if kb else site.job(version, TYPES)
        if kb:
            site.app.runtime.knowledge_base.text = version
        model.calls.clear()
        assert site.run(job | {"params": job["params"] | {"economy": economy}}).status == "complete"
        return sum(call.tokens.input + call.tokens.output for call in model.calls)

    with installation(model, model="openai:scripted", verify_yield=True, kb=kb) as site:
        first, shares = tokens(text), []
        for at in random.Random(1).sample([match.end() for match in re.finditer(r"\n\n", text)], EDITS):
            shares.append(
                tokens(f"{text[:at]}Elizabeth thought it over once more, and was none the wiser. {text[at:]}")
                / first
            )
    print(
        f"One paragraph edited, in {EDITS} places{', with economy' * economy}{', own KB' * bool(kb)}: "
        f"median {statistics.median(shares):.1%} of the first run's tokens, worst {max(shares):.1%}"
    )


def growth(model, text):
    measured = []
    for times in (1, 10):
        with installation(model, model="openai:scripted", verify_yield=True) as site:
            worker = site.worker()
            site.task().delay(site.job("Elizabeth", TYPES)).get()
            job, before = site.job(text * times, TYPES), processor_seconds(worker)
            site.task().delay(job).get()
            measured.append((processor_seconds(worker) - before, peak_so_far(worker)))
    (seconds, megabytes), (more_seconds, more_megabytes) = measured
    print(
        f"Ten times the text: {more_seconds / seconds:.1f} times the worker's {seconds:.1f} s, "
        f"{more_megabytes / megabytes:.2f} times its {megabytes:.0f} MB"
    )


def more_workers():
    """The rate is from the first job's start to the last one's end, on Redis and PostgreSQL."""
    answer, rates = mentions({"Person": ["Ada Lovelace"]}), {}

    def slowly(call):
        time.sleep(CALL_SECONDS)
        return answer(call)

    with fleet(slowly) as (site, *_):
        for count, more in ((1, 1), (2, 1), (4, 2)):
            for _ in range(more):
                site.worker()
            run(site, prepare(site, SLOTS * count))
            jobs = [*map(site.queue.get, run(site, prepare(site, JOBS_A_SLOT * SLOTS * count)))]
            period = max(job.completed_at for job in jobs) - min(job.started_at for job in jobs)
            rates[count] = len(jobs) / period.total_seconds()
            share = rates[count] / (count * rates[1])
            print(f"Workers: {count}, {rates[count]:.2f} jobs/s, {share:.0%} of linear", flush=True)


def start_up():
    commands = {
        "celery and pydantic": [
            sys.executable,
            "-c",
            "from celery import Celery; from pydantic import BaseModel",
        ],
        "--help": [BIN / "semiont-jobs", "--help"],
        "jobs list": [BIN / "semiont-jobs", "jobs", "list"],
        "importing the tasks": [sys.executable, "-c", "import semiont_jobs.tasks"],
    }
    times = {name: [] for name in commands}
    with installation():
        for _ in range(15):
            for name, command in commands.items():
                began = time.perf_counter()
                subprocess.run(command, check=True, capture_output=True)
                times[name].append(time.perf_counter() - began)
    (_, floor), *others = ((name, statistics.median(seconds)) for name, seconds in times.items())
    print(
        f"Against importing celery and pydantic ({floor:.2f} s):",
        ", ".join(f"{name} {seconds / floor:.2f}" for name, seconds in others),
    )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "book", type=Path, nargs="?", help="Pride and Prejudice. Without it, only the workers are measured"
    )
    path = parser.parse_args().book
    more_workers()
    if path:
        start_up()
        with ScriptedModel(mentions(NAMES)) as server:
            for economy in (False, True):
                edits(server, path.read_text(), economy)
            edits(server, path.read_text(), False, OWN_KB)
            growth(server, path.read_text())
