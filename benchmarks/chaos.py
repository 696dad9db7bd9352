"""Reference and comment jobs on three workers, while workers, servers and connections fail.

The model is simulated. It is slow, it thinks, it lists a fifth of the mentions in a large piece, and it words
every comment differently, so that work done twice shows as a second comment.
"""

import argparse
import contextlib
import itertools
import json
import random
import signal
import sys
import threading
import time
from collections import Counter, defaultdict
from typing import NamedTuple

from benchmarks.rig import installation
from semiont_jobs import QueueFullError
from semiont_jobs.coordination.redis_connections import TIMEOUT_SECONDS
from semiont_jobs.testing import ScriptedModel
from tests.servers import PostgreSQL, RabbitMQ, Redis, Relay, wait_for
from tests.texts import chatty, diary

ENTRIES = 20
LARGE_CHARACTERS = 1500
CALL_SECONDS = (0.2, 1)
FROZEN_SECONDS = 12
FULL_SECONDS = 3
GRACE_SECONDS = 0.5
"""An answer that is this old when a fault strikes must not be paid for again."""
SIGNALS = {"SIGKILL": signal.SIGKILL, "SIGTERM": signal.SIGTERM, "Ctrl-C": signal.SIGINT}
OF_SERVERS = ("kill Redis", "restart broker", "restart PostgreSQL", "full store")
FAULTS = (
    *SIGNALS,
    "freeze worker",
    "duplicate messages",
    "cut connections",
    "half-dead connections",
    *OF_SERVERS,
)
# The rate sets the size of a piece, 600 tokens, so that a job has pieces to subdivide.
SETTINGS = {"verify_yield": True, "output_tokens_per_second": 4, "max_concurrency": 24, "price": "1,5"}


class Period(NamedTuple):
    fault: str
    began: float
    ended: float


class Servers(NamedTuple):
    redis: Redis
    relay: Relay
    """Every connection to Redis goes through it."""
    broker: Redis | RabbitMQ
    postgresql: PostgreSQL


class Logged(NamedTuple):
    began: float
    answered: float | None
    """None if the caller hung up."""


def repeats(log, faults):
    """How many answered calls were made again, and how many of those were not in flight at any fault."""

    def was_in_flight(call):
        return any(
            fault.began - GRACE_SECONDS < call.answered and call.began < fault.ended + GRACE_SECONDS
            for fault in faults
        )

    again = [pair for calls in log for pair in itertools.pairwise(sorted(calls)) if pair[0].answered]
    unexcused = [pair for pair in again if not was_in_flight(pair[0])]
    if unexcused:
        print("Made again:", *unexcused, "Faults:", *faults, sep="\n", file=sys.stderr)
    return len(again), len(unexcused)


def forgetful(call):
    answer = chatty(call)
    is_lazy = call.units == ["Person"] and not call.is_count and len(call.text) > LARGE_CHARACTERS
    return {"Person": answer["Person"][::5]} if is_lazy else answer


def job_of(site, number):
    name = f"job-{number}"
    text = diary(ENTRIES).replace("read the notes", f"read {name} notes")
    job_type, params = [
        ("reference-annotation", {"entityTypes": ["Person"]}),
        ("comment-annotation", {"instructions": "All."}),
    ][number % 2]
    params["resourceId"] = site.library.add(text, name=name)
    return {"metadata": {"id": name, "type": job_type}, "params": params}


def outcome(site, job):
    """What a job marked, less the wording of its comments."""
    return Counter(
        json.dumps([one["target"]["selector"], one["motivation"] == "linking" and one["body"]])
        for one in site.annotations(job)
    )


def undisturbed(jobs):
    """Each job's outcome and result, and the calls and the bill for them all."""
    with ScriptedModel(forgetful, thinking="always") as model, installation(model, **SETTINGS) as site:
        records = [site.run(job_of(site, number)) for number in range(jobs)]
        return [(outcome(site, job), job.result) for job in records], len(model.calls), model.bill


class Chaos:
    def __init__(self, site, model, servers, seed):
        self.site, self.servers = site, servers
        self.chance = random.Random(seed)
        self.faults, self.frozen = Counter(), None
        self.taken_when_full = 0
        self.disturbed, self.log = [], defaultdict(list)
        self.workers = [site.worker() for _ in range(3)]
        model.script = self.answer

    def answer(self, call):
        began = time.monotonic()
        call.closed.wait(random.Random(call.text + call.instructions).uniform(*CALL_SECONDS))
        answered = None if call.closed.is_set() else time.monotonic()
        self.log[call.instructions, call.text].append(Logged(began, answered))
        return forgetful(call)

    def strike(self, fault, job_ids):
        self.faults[fault] += 1
        at = self.chance.choice([at for at, worker in enumerate(self.workers) if worker is not self.frozen])
        if fault == "duplicate messages":
            for job_id in self.chance.sample(job_ids, len(job_ids) // 5):
                self.site.app.sender.publish(self.site.queue.get(job_id))
        elif fault == "freeze worker":
            self.thaw()
            with self.disturbing(fault):
                self.freeze(self.workers[at])
        elif fault in SIGNALS:
            with self.disturbing(fault):
                self.workers[at].send_signal(SIGNALS[fault])
                self.workers[at].wait()
            self.workers[at] = self.site.worker()
        else:
            with self.disturbing(fault):
                self.strike_server(fault)

    def strike_server(self, fault):
        redis, relay, broker, postgresql = self.servers
        if fault == "cut connections":
            relay.cut()
        elif fault == "half-dead connections":
            relay.silence()
            time.sleep(TIMEOUT_SECONDS)
        elif fault == "full store":
            redis.limit(0.5)
            with contextlib.suppress(QueueFullError):
                self.site.task().delay(self.site.job("One job too many.", fresh=True))
                self.taken_when_full += 1
            time.sleep(FULL_SECONDS)
            redis.limit(0)
        else:
            server = {"kill Redis": redis, "restart broker": broker}.get(fault, postgresql)
            server.stop() if server is postgresql else server.kill()
            time.sleep(self.chance.uniform(0, 2))
            server.start()

    @contextlib.contextmanager
    def disturbing(self, fault):
        began = time.monotonic()
        yield
        self.disturbed.append(Period(fault, began, time.monotonic()))

    def freeze(self, worker):
        """One at a time. A timer thaws it, since it may hold SQLite's lock, which this thread needs too."""
        worker.send_signal(signal.SIGSTOP)
        self.frozen = worker
        self.timer = threading.Timer(FROZEN_SECONDS, self.thaw)
        self.timer.start()

    def thaw(self):
        if worker := self.frozen:
            self.timer.cancel()
            worker.send_signal(signal.SIGCONT)
            self.frozen = None


def run(broker_name, jobs, seed, rounds=1):
    expected, calm_calls, calm_bill = undisturbed(jobs)
    with contextlib.ExitStack() as stack:
        model = stack.enter_context(ScriptedModel(forgetful, thinking="always"))
        site = stack.enter_context(installation(model, forks=True, lease_seconds=4, **SETTINGS))
        redis = broker = Redis(site.folder, "--appendonly", "yes").start()
        stack.callback(redis.kill)
        if broker_name == "rabbitmq":
            stack.callback((broker := RabbitMQ(site.folder).start()).kill)
        stack.callback((relay := Relay(redis)).close)
        stack.callback((postgresql := PostgreSQL().start()).remove)
        broker_url = relay.url if broker is redis else broker.url
        site.configure(broker_url=broker_url, result_backend=relay.url, kb=postgresql.new_database())
        chaos, handles = Chaos(site, model, Servers(redis, relay, broker, postgresql), seed), []

        faults = [fault for _ in range(rounds) for fault in chaos.chance.sample(FAULTS, len(FAULTS))]
        for turn, fault in enumerate(faults, 1):
            # So that the faults are spread over the whole run.
            wait_for(lambda: site.queue.stats()["pending"] <= max(20, jobs / len(faults)), 300, 0.2)
            while len(handles) < jobs * turn // len(faults):
                job = job_of(site, len(handles))
                handles.append(site.task(job["metadata"]["type"]).delay(job))
            time.sleep(chaos.chance.uniform(0.3, 2))
            chaos.strike(fault, [handle.id for handle in handles])
        chaos.thaw()

        answered = missing = extra = 0
        deadline = time.monotonic() + 120 + jobs
        for handle, (annotations, result) in zip(handles, expected, strict=True):
            with contextlib.suppress(Exception):
                answered += handle.get(timeout=max(1, deadline - time.monotonic())) == result
            made = outcome(site, site.queue.get(handle.id))
            missing, extra = missing + (annotations - made).total(), extra + (made - annotations).total()
        records = site.queue.list(limit=None)
        dead = [worker for worker in chaos.workers if worker.poll() is not None]
        for worker in dead:
            print(worker.output()[-8000:], file=sys.stderr)
        events = Counter(event.name for job in records for event in job.history)
        again, unexcused = repeats(chaos.log.values(), chaos.disturbed)
        return {
            "broker": broker_name,
            "jobs": jobs,
            "annotations": sum(annotations.total() for annotations, _ in expected),
            "faults": dict(chaos.faults),
            "rescues": events["job:rescue"],
            "hand-backs": events["job:hand-back"],
            "calls": len(model.calls),
            "calls undisturbed": calm_calls,
            "bill over undisturbed": round(model.bill / calm_bill, 3),
            "answered calls made again": again,
            "of those, not in flight at a fault": unexcused,
            "wrong": {
                "jobs lost": jobs - sum(job.status == "complete" for job in records),
                "get() unanswered or different": jobs - answered,
                "annotations missing": missing,
                "annotations extra or doubled": extra,
                "jobs taken by a full store": chaos.taken_when_full,
                "workers that died by themselves": len(dead),
            },
        }


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--broker", choices=["redis", "rabbitmq"], action="append")
    parser.add_argument("--jobs", type=int, default=100)
    parser.add_argument("--rounds", type=int, default=2, help="How often each fault strikes.")
    parser.add_argument("--seed", type=int, default=1)
    options = parser.parse_args()
    brokers = options.broker or ["redis", "rabbitmq"]
    reports = [run(name, options.jobs, options.seed, options.rounds) for name in brokers]
    print(json.dumps(reports, indent=2))
    late = "of those, not in flight at a fault"
    sys.exit(any(report[late] or any(report["wrong"].values()) for report in reports))
