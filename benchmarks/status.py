"""The time of `status` and `probe`, against that of `status` in a checkout of another release.

python -m benchmarks.status CHECKOUT
"""

import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from benchmarks.rig import installation
from tests.servers import Redis

ROUNDS = 5
ROOT = Path(__file__).parents[1]


def seconds(checkout, command):
    began = time.perf_counter()
    done = subprocess.run([sys.executable, "-m", "semiont_jobs", command], cwd=checkout, capture_output=True)
    assert done.returncode in (0, 1), done.stderr
    return time.perf_counter() - began


def compare(label, other, pending, **settings):
    with installation(**settings) as site:
        for number in range(pending):
            job = {
                "metadata": {"tenant": f"tenant {number % 100}"},
                "params": {"resourceId": str(number), "entityTypes": ["Person"]},
            }
            site.task().apply_async([job], queue="idle")
        if settings:
            site.worker()
        times = []
        for _ in range(ROUNDS + 1):
            # An older release cannot open this one's library.
            site.configure(kb=f"sqlite:///{site.folder}/other.db")
            theirs = seconds(other, "status")
            site.configure(kb=None)
            times.append((theirs, seconds(ROOT, "status"), seconds(ROOT, "probe")))
        theirs, ours, probe = map(statistics.median, zip(*times[1:], strict=True))
        print(f"{label}: {ours:.2f} s / {theirs:.2f} s = {ours / theirs:.2f}; probe {probe:.2f} s")


if __name__ == "__main__":
    compare("files, empty", sys.argv[1], 0)
    compare("files, 3,000 pending", sys.argv[1], 3000)
    with tempfile.TemporaryDirectory() as folder:
        redis = Redis(folder).start()
        try:
            compare("Redis, a worker, empty", sys.argv[1], 0, broker_url=redis.url)
            redis.client.flushall()
            compare("Redis, a worker, 3,000 pending", sys.argv[1], 3000, broker_url=redis.url)
        finally:
            redis.kill()
