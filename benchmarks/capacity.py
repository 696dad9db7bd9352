"""What workers, jobs and calls cost Redis and PostgreSQL, and how long a swap of a shared record takes.

Redis runs as config/redis.conf has it. The model is simulated, and is reached over HTTP.
"""

import os
import statistics
import time
from contextlib import ExitStack, contextmanager
from pathlib import Path

from benchmarks.rig import installation
from benchmarks.throughput import timed
from semiont_jobs.coordination.processes import Holder
from semiont_jobs.coordination.rate_limits import Limits, Share
from semiont_jobs.coordination.store import Shared
from semiont_jobs.coordination.workers import NAME, WorkerEntry, WorkerList, check_in
from semiont_jobs.testing import ScriptedModel, mentions
from tests.servers import PostgreSQL, Redis, wait_for

SLOTS = 4
IDLE_SECONDS = 5
SENTENCE = "Ada Lovelace wrote again. " + "The engine had not been built, and might never be. " * 8


@contextmanager
def fleet(script):
    """A site on Redis and PostgreSQL, whose model takes as many calls as come."""
    with ExitStack() as stack:
        model = stack.enter_context(ScriptedModel(script))
        stack.callback((postgresql := PostgreSQL().start()).remove)
        site = stack.enter_context(installation(model, max_concurrency=1000, context_tokens=8192))
        stack.callback((redis := Redis(site.folder, Path("config/redis.conf").resolve()).start()).kill)
        site.configure(broker_url=redis.url, kb=postgresql.new_database())
        site.library.migrate()
        yield site, model, redis, postgresql


def prepare(site, count, sentences=1):
    """No two sentences are alike, so that no answer is kept from another piece."""
    return [site.job("".join(f"{time.time_ns()} {SENTENCE}" for _ in range(sentences))) for _ in range(count)]


def run(site, jobs):
    handles = [site.task().delay(job) for job in jobs]
    wait_for(lambda: not ((counts := site.queue.stats())["pending"] or counts["running"]), 300, 0.5)
    assert not site.queue.stats()["failed"]
    return [handle.id for handle in handles]


def milliseconds(pid):
    """The processor time of a process, with that of its threads and its children, live or ended."""
    ended = Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()[13:15]
    total = 1000 * sum(map(int, ended)) / os.sysconf("SC_CLK_TCK")
    for task in Path(f"/proc/{pid}/task").iterdir():
        total += int((task / "schedstat").read_text().split()[0]) / 1e6
        total += sum(map(milliseconds, (task / "children").read_text().split()))
    return total


def costs(site, model, redis, postgresql):
    def totals():
        return {
            "Redis ms": milliseconds(redis.process.pid),
            "PostgreSQL ms": milliseconds(postgresql.process.pid),
            "Redis kB": redis.client.info("memory")["used_memory"] / 1000,
            "PostgreSQL kB": site.rows("SELECT pg_database_size(current_database())")[0][0] / 1000,
            "calls": len(model.calls),
        }

    def show(name, count, work):
        before = totals()
        work()
        print(
            f"{name}:", ", ".join(f"{(new - before[key]) / count:.2f} {key}" for key, new in totals().items())
        )

    def connections():
        [[backends]] = site.rows(
            "SELECT count(*) FROM pg_stat_activity WHERE backend_type = 'client backend'"
        )
        return redis.client.info("clients")["connected_clients"], backends

    show("A second with no worker", IDLE_SECONDS, lambda: time.sleep(IDLE_SECONDS))
    worker = site.worker()
    run(site, prepare(site, 2 * SLOTS))
    show("A second with an idle worker", IDLE_SECONDS, lambda: time.sleep(IDLE_SECONDS))
    for name, count, sentences in (("one piece", 200, 1), ("many pieces", 12, 400)):
        jobs = prepare(site, count, sentences)
        show(f"A job of {name}", count, lambda jobs=jobs: run(site, jobs))
    before = connections()
    worker.kill()
    worker.wait()
    time.sleep(1)
    held = [old - new for old, new in zip(before, connections(), strict=True)]
    print(f"A worker's connections: {held[0]} to Redis, {held[1]} to PostgreSQL")


def swaps(store, workers):
    """Milliseconds from reading to writing the list of so many workers, and the limits of their one model."""
    later = time.time() + 3600
    entry = WorkerEntry(slots=SLOTS, queues=("semiont_jobs",), signed=later)
    listed = WorkerList(workers={f"worker-{number}.example.org:1234": entry for number in range(workers)})
    Shared(store, NAME, WorkerList).update(lambda old, now: listed)
    holder = Holder(host="worker-1.example.org", pid=1234, pid_space="0123456789abcdef")
    share = Share(holder=holder, calls=1, wants_more=False, expires=later)
    limits = Limits(shares={f"{number:016}": share for number in range(SLOTS * workers)})
    Shared(store, "measured", Limits).update(lambda old, now: limits)
    duties = (
        lambda: check_in(store, "this", entry),
        lambda: Shared(store, "measured", Limits).update(lambda old, now: old.with_share("this", share, now)),
    )
    return [1000 * statistics.median(timed(duty) for _ in range(200)) for duty in duties]


if __name__ == "__main__":
    with fleet(mentions({"Person": ["Ada Lovelace"]})) as parts:
        for size in (1, 10, 30, 100, 300):
            listing, limiting = swaps(parts[0].app.records.store, size)
            print(f"A swap, {size} workers: their list {listing:.1f} ms, a model's limits {limiting:.1f} ms")
        parts[2].client.flushall()
        costs(*parts)
