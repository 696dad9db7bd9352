"""How soon work goes on after a silent worker, a stall or half-dead connections, with default settings.

A frozen worker stands for one that died on another machine: its process exists, so its lease must lapse.
"""

import contextlib
import itertools
import json
import signal
import sys
import threading
import time

from benchmarks.rig import installation
from semiont_jobs.testing import ScriptedModel
from tests.servers import Redis, Relay, wait_for
from tests.texts import held, perfect

RESUMED_SECONDS = 12
STALL_SECONDS = 5
BACK_SECONDS = 15
PHASES = (0, 1.2, 2.4)
"""Seconds into a job at which the fault strikes: from just after a renewal of its lease to just before."""

numbers = itertools.count()


def submit(site):
    return site.task().delay(site.job(f"Ada Lovelace {next(numbers)}"))


@contextlib.contextmanager
def frozen(process):
    process.send_signal(signal.SIGSTOP)
    try:
        yield
    finally:
        process.send_signal(signal.SIGCONT)


@contextlib.contextmanager
def running_job(site, model, workers, phase):
    """A job that is in its one call, and the worker that holds it."""
    model.script, before = held(gate := threading.Event()), len(model.calls)
    handle = submit(site)
    wait_for(lambda: len(model.calls) > before)
    time.sleep(phase)
    yield handle, next(one for one in workers if one.pid == site.queue.get(handle.id).lease.holder.pid)
    gate.set()
    handle.get(timeout=60)


def seconds_until_next_call(model, then=lambda: None):
    began, before = time.monotonic(), len(model.calls)
    then()
    wait_for(lambda: len(model.calls) > before, 120)
    return round(time.monotonic() - began, 1)


def measure(site, model, redis):
    site.configure(broker_url=redis.url)
    workers, resumed, restarts, back = [site.worker(), site.worker()], [], 0, []
    for phase in PHASES:
        with running_job(site, model, workers, phase) as (_, holder), frozen(holder):
            resumed.append(seconds_until_next_call(model))
        for is_of_redis in (False, True):
            before = len(model.calls)
            with running_job(site, model, workers, phase) as (handle, holder):
                with frozen(redis.process if is_of_redis else holder):
                    time.sleep(STALL_SECONDS)
                time.sleep(RESUMED_SECONDS - STALL_SECONDS)
            restarts += max(site.queue.get(handle.id).attempts, len(model.calls) - before) - 1
    for worker in workers:
        worker.terminate()
        worker.wait()

    model.script = perfect
    with contextlib.closing(Relay(redis)) as relay:
        site.configure(broker_url=relay.url)
        site.worker()
        site.configure(broker_url=redis.url)
        for phase in PHASES:
            for handle in [submit(site) for _ in range(8)]:
                handle.get(timeout=60)
            time.sleep(1 + phase)
            relay.silence()
            back.append(seconds_until_next_call(model, lambda: submit(site)))
    return resumed, restarts, back


if __name__ == "__main__":
    with ScriptedModel(perfect) as model, installation(model, forks=True) as site:
        redis = Redis(site.folder).start()
        try:
            resumed, restarts, back = measure(site, model, redis)
        finally:
            redis.kill()
    report = {
        "seconds until a frozen worker's job goes on": resumed,
        f"restarts after {2 * len(PHASES)} stalls of {STALL_SECONDS} s, of a worker or Redis": restarts,
        "seconds until a worker with half-dead connections starts a new job": back,
    }
    print(json.dumps(report, indent=2))
    sys.exit(max(resumed) > RESUMED_SECONDS or restarts > 0 or max(back) > BACK_SECONDS)
