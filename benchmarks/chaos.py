"""Comment jobs on three workers, while workers and servers are killed, frozen and restarted.

The model is simulated, and words every answer differently, so that work done twice shows as a second comment.
"""

import argparse
import contextlib
import json
import random
import re
import signal
import sys
import threading
import time
from collections import Counter

from benchmarks.rig import installation
from semiont_jobs.errors import JobError
from semiont_jobs.testing import ScriptedModel
from tests.servers import RabbitMQ, Redis
from tests.texts import chatty, diary

ENTRIES = 12
FROZEN_SECONDS = 12
FAULTS = ("kill worker", "freeze worker", "duplicate messages", "kill Redis", "stop worker", "restart broker")


def text_of(number):
    return diary(ENTRIES).replace("read the notes", f"read job-{number} notes")


class Chaos:
    def __init__(self, site, model, redis, broker, seed):
        self.site, self.redis, self.broker = site, redis, broker
        self.chance = random.Random(seed)
        self.faults, self.asked_again, self.frozen = Counter(), 0, None
        self.workers = [site.worker() for _ in range(3)]
        model.script = self.answer

    def answer(self, call):
        """Also looks whether the record already holds an answer about the middle of this piece."""
        number = re.search(r"job-(\d+)", call.text)
        with contextlib.suppress(JobError):
            if number and (job := self.site.queue.get(number[0])):
                middle = text_of(number[1]).find(call.text) + len(call.text) // 2
                saved = [(one.start, one.end) for one in job.checkpoint.saved]
                ranges = [*saved, *job.checkpoint.finished.get("commenting", ())]
                self.asked_again += (
                    any(start <= middle < end for start, end in ranges) and not call.closed.is_set()
                )
        time.sleep(0.3)
        return chatty(call)

    def strike(self, fault, job_ids):
        self.faults[fault] += 1
        at = self.chance.choice([at for at, worker in enumerate(self.workers) if worker is not self.frozen])
        if fault == "freeze worker":
            self.freeze(self.workers[at])
        elif fault.endswith("worker"):
            self.workers[at].send_signal(signal.SIGKILL if fault == "kill worker" else signal.SIGTERM)
            self.workers[at].wait()
            self.workers[at] = self.site.worker()
        elif fault == "duplicate messages":
            for job_id in self.chance.sample(job_ids, len(job_ids) // 5):
                self.site.app.sender.publish(self.site.queue.get(job_id))
        else:
            server = self.redis if fault == "kill Redis" else self.broker
            server.kill()
            time.sleep(self.chance.uniform(0, 2))
            server.start()

    def freeze(self, worker):
        """One at a time. A timer thaws it, since it may hold SQLite's lock, which this thread needs too."""
        self.thaw()
        worker.send_signal(signal.SIGSTOP)
        self.frozen = worker
        self.timer = threading.Timer(FROZEN_SECONDS, self.thaw)
        self.timer.start()

    def thaw(self):
        if worker := self.frozen:
            self.timer.cancel()
            worker.send_signal(signal.SIGCONT)
            self.frozen = None


def run(broker_name, jobs, seed):
    with contextlib.ExitStack() as stack:
        model = stack.enter_context(ScriptedModel(chatty))
        site = stack.enter_context(
            installation(model, forks=True, lease_seconds=4, max_output_tokens=400, max_concurrency=12)
        )
        redis = broker = Redis(site.folder, "--appendonly", "yes").start()
        stack.callback(redis.kill)
        if broker_name == "rabbitmq":
            stack.callback((broker := RabbitMQ(site.folder).start()).kill)
        site.configure(broker_url=broker.url, result_backend=redis.url)
        chaos, handles = Chaos(site, model, redis, broker, seed), []

        rounds = max(1, jobs // 125)
        faults = [fault for _ in range(rounds) for fault in chaos.chance.sample(FAULTS, len(FAULTS))]
        for turn, fault in enumerate(faults, 1):
            while len(handles) < jobs * turn // len(faults):
                name = f"job-{len(handles)}"
                params = {
                    "resourceId": site.library.add(text_of(len(handles)), name=name),
                    "instructions": "All.",
                }
                handles.append(
                    site.task("comment-annotation").delay({"metadata": {"id": name}, "params": params})
                )
            time.sleep(chaos.chance.uniform(0.3, 2))
            chaos.strike(fault, [handle.id for handle in handles])
        chaos.thaw()

        answered = missing = doubled = 0
        deadline = time.monotonic() + 120 + jobs
        for handle in handles:
            with contextlib.suppress(Exception):
                answered += (
                    handle.get(timeout=max(1, deadline - time.monotonic()))["commentsCreated"] == ENTRIES
                )
            spans = site.spans(site.queue.get(handle.id))
            missing, doubled = missing + ENTRIES - len(set(spans)), doubled + len(spans) - len(set(spans))
        records = site.queue.list(limit=None)
        dead = [worker for worker in chaos.workers if worker.poll() is not None]
        for worker in dead:
            print(worker.output()[-8000:], file=sys.stderr)
        return {
            "broker": broker_name,
            "jobs": jobs,
            "faults": dict(chaos.faults),
            "rescues": sum(event.name == "job:rescue" for job in records for event in job.history),
            "calls": len(model.calls),
            "pieces": sum(job.checkpoint.pieces_done for job in records),
            "wrong": {
                "jobs lost": jobs - sum(job.status == "complete" for job in records),
                "get() unanswered": jobs - answered,
                "annotations missing": missing,
                "annotations doubled": doubled,
                "saved answers asked again": chaos.asked_again,
                "workers that died by themselves": len(dead),
            },
        }


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--broker", choices=["redis", "rabbitmq"], action="append")
    parser.add_argument("--jobs", type=int, default=500)
    parser.add_argument("--seed", type=int, default=1)
    options = parser.parse_args()
    reports = [run(name, options.jobs, options.seed) for name in options.broker or ["redis", "rabbitmq"]]
    print(json.dumps(reports, indent=2))
    sys.exit(any(any(report["wrong"].values()) for report in reports))
