"""Fair shares: a small tenant behind a backlog, ten tenants side by side, and a claim among many jobs.

The model is simulated, and answers at once.
"""

import argparse
import os
import statistics
import time
from collections import Counter
from contextlib import ExitStack, contextmanager

from benchmarks.rig import installation, processor_seconds
from benchmarks.throughput import slowdown
from semiont_jobs.jobs import transitions
from semiont_jobs.jobs.submission import read_submission
from semiont_jobs.model_name import DEFAULT_MODEL
from semiont_jobs.worker.claiming import next_job
from tests.servers import RabbitMQ, Redis, wait_for

BACKLOG = 10_000
WORKERS, SLOTS = 2, 4
MEASURED = 500
TYPE = "reference-annotation"


@contextmanager
def fleet(name):
    with ExitStack() as stack:
        site = stack.enter_context(installation(lease_seconds=3600))
        if name != "files":
            stack.callback((broker := (redis := Redis(site.folder).start())).kill)
            if name == "RabbitMQ":
                stack.callback((broker := RabbitMQ(site.folder).start()).kill)
            site.configure(broker_url=broker.url, result_backend=redis.url)
        yield site


def job(resource_id, tenant, number):
    params = {"resourceId": resource_id, "entityTypes": ["Person"], "model": DEFAULT_MODEL}
    return {"metadata": {"id": f"{tenant}-{number}", "tenant": tenant}, "params": params}


def submit(site, tenant, count):
    resource_id = site.library.add("Ada Lovelace", name=tenant)
    return [site.task().delay(job(resource_id, tenant, number)).id for number in range(count)]


def start(site, count=WORKERS):
    return [site.worker("--include", "benchmarks.instant", "--loglevel=INFO") for _ in range(count)]


def behind_a_backlog(name):
    with fleet(name) as site:
        ids = submit(site, "large", BACKLOG)
        workers = start(site)
        site.ended(ids[50])
        small = site.ended(submit(site, "small", 1)[0])
        for worker in workers:
            worker.kill()
        starts = [one.started_at for one in site.queue.list("complete", limit=None)]
        between = sum(small.metadata.created < one < small.started_at for one in starts)
        print(
            f"{name}: {between} of the other's jobs started first; the limit is {2 * WORKERS * SLOTS}",
            flush=True,
        )


def drained(name, backlogs):
    """Jobs a second, jobs a second of processor time, and each tenant's share, while all have work."""
    with fleet(name) as site:
        for number, count in enumerate(backlogs):
            submit(site, f"t{number}", count)
        backlog, [worker] = site.app.records.store.backlog, start(site, 1)

        def after(count):
            wait_for(lambda: backlog.sizes("")[1] <= sum(backlogs) - count, 600, 0.1)
            left = Counter({group.tenant: group.size for group in backlog.groups()})
            return time.monotonic(), processor_seconds(worker), left

        (began, used, before), (ended, now_used, left) = after(50), after(50 + MEASURED)
        done = before - left
        return done.total() / (ended - began), done.total() / (now_used - used), [*done.values()]


def ten_tenants(name):
    backlogs = [80, 80, 90, 100, 120, 150, 200, 300, 400, 800]
    runs = [(drained(name, backlogs), drained(name, [sum(backlogs)])) for _ in range(3)]
    rate, thrift = (statistics.median(ten[part] / one[part] for ten, one in runs) for part in (0, 1))
    off = max(abs(share / statistics.mean(ten[2]) - 1) for ten, _ in runs for share in ten[2])
    print(f"{name}: shares within {off:.0%}, at {rate:.0%} of one's rate, {thrift:.0%} by processor time")


def claiming(site, pending, tenants):
    store, now = site.app.records.store, site.app.records.now()
    for number in range(pending):
        submission = read_submission(job("any", f"t{number % tenants}", number), TYPE, check_params=False)
        store.swap(submission.job_id, None, transitions.create(submission.job_id, submission, now))
    return lambda: site.queue.claim(next_job(site.app.runtime, "semiont_jobs", [TYPE], None).id)


def among_many(name):
    with fleet(name) as small:
        few = claiming(small, 1000, 10)
        with fleet(name) as large:
            many = claiming(large, 100_000, 1000)
            os.sync()
            print(f"{name}: a claim among 100,000 takes {slowdown(few, many):.2f} x as long as among 1,000")


if __name__ == "__main__":
    measures = {"backlog": behind_a_backlog, "tenants": ten_tenants, "claim": among_many}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("measure", choices=measures)
    parser.add_argument("broker", choices=["files", "Redis", "RabbitMQ"], nargs="+")
    given = parser.parse_args()
    for one in given.broker:
        measures[given.measure](one)
