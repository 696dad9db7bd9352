"""Small jobs against bare Celery tasks on the same broker, and upkeep with few and with many finished jobs.

Each worker has four threads, and drains a queue that was filled before it started. The model is simulated.
"""

import os
import statistics
import time
from contextlib import ExitStack
from datetime import timedelta

from benchmarks.rig import installation, processor_seconds
from semiont_jobs.jobs import transitions
from semiont_jobs.model_name import DEFAULT_MODEL
from semiont_jobs.worker.upkeep import Upkeep
from tests.servers import RabbitMQ, Redis, wait_for

JOBS = 1000
ROUNDS = 200


def rate(worker, count, total):
    """How many end in a second, and the milliseconds of the worker's processor time for each."""
    wait_for(lambda: count() >= total // 10, 300, 0.05)
    began, used, left = time.monotonic(), processor_seconds(worker), total - count()
    wait_for(lambda: count() >= total, 300, 0.05)
    return left / (time.monotonic() - began), 1000 * (processor_seconds(worker) - used) / left


def rates(site, redis):
    site.python(f"from benchmarks.instant import nothing\nfor n in range({3 * JOBS}): nothing.delay(n)")
    keys = redis.client.dbsize()
    worker = site.start("celery", "-A", "benchmarks.instant:bare", "worker", "-P", "threads", "-c", "4", "-E")
    bare = rate(worker, lambda: redis.client.dbsize() - keys, 3 * JOBS - 10)
    worker.kill()
    for number in range(JOBS):
        resource_id = site.library.add(f"Ada Lovelace, {number}", name=str(number))
        site.task().delay(
            {"params": {"resourceId": resource_id, "entityTypes": ["Person"], "model": DEFAULT_MODEL}}
        )
    worker = site.start("celery", "-A", "semiont_jobs", "worker", "--include", "benchmarks.instant")
    ours = rate(worker, lambda: redis.client.zcard("semiont_jobs:status:complete"), JOBS)
    worker.kill()
    return bare, ours


def upkeep_duties(site, finished):
    """A claim, a look for jobs to rescue and a page of the list, in a store with that many finished jobs."""
    store, template = site.app.records.store, site.queue.create(site.job("Ada", id="template"))
    done = transitions.mark_sent(site.queue.complete(site.queue.claim(template.id).lease, {}), 99, [])
    for number in range(finished):
        metadata = done.metadata.model_copy(
            update={"id": f"old-{number}", "created": done.metadata.created - timedelta(seconds=number)}
        )
        store.swap(metadata.id, None, done.model_copy(update={"metadata": metadata}))
    pending = iter([site.queue.create(site.job("Ada", id=f"new-{number}")).id for number in range(ROUNDS)])
    upkeep = Upkeep(site.app.runtime, 4, lambda: 0)
    duties = {
        "claim": lambda: site.queue.claim(next(pending)),
        "rescue": lambda: (upkeep.rescue(), [*store.due("rescue")]),
    }
    if not site.app.settings.store_folder:
        duties["list"] = lambda: site.queue.list("complete", limit=20)
    return duties


def slowdown(few, many):
    """They take turns, because a machine's speed drifts by more than the difference between them."""
    return statistics.median(timed(many) / timed(few) for _ in range(ROUNDS))


def timed(duty):
    began = time.perf_counter()
    duty()
    return time.perf_counter() - began


def throughput():
    for name in ("Redis", "RabbitMQ"):
        with ExitStack() as stack:
            site = stack.enter_context(installation())
            stack.callback((redis := Redis(site.folder).start()).kill)
            if (broker := redis) and name == "RabbitMQ":
                stack.callback((broker := RabbitMQ(site.folder).start()).kill)
            site.configure(broker_url=broker.url, result_backend=redis.url)
            (bare, bare_ms), (ours, our_ms) = rates(site, redis)
            print(
                f"{name}: {ours:.0f} jobs/s, {bare:.0f} bare tasks/s, ratio {ours / bare:.2f}; "
                f"{our_ms:.1f} and {bare_ms:.1f} ms of processor time",
                flush=True,
            )


def upkeep():
    for name in ("Redis", "files"):
        with ExitStack() as stack:
            duties = []
            for finished in (1000, 100_000):
                site = stack.enter_context(installation(lease_seconds=3600))
                if name == "Redis":
                    stack.callback((redis := Redis(site.folder).start()).kill)
                    site.configure(broker_url=redis.url)
                duties.append(upkeep_duties(site, finished))
            few, many = duties
            os.sync()  # or the disk would still be busy with the finished jobs
            print(
                f"{name}, 100,000 finished jobs against 1,000:",
                *(f"{duty} {slowdown(few[duty], many[duty]):.2f}" for duty in few),
            )


if __name__ == "__main__":
    throughput()
    upkeep()
