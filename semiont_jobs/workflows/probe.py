"""Whether this machine's worker is taking jobs. It runs every few seconds, so it loads no Celery."""

import time

from semiont_jobs.coordination.store import open_shared_store
from semiont_jobs.coordination.workers import SILENCE_SECONDS, local_workers
from semiont_jobs.settings import load_settings

RECHECK_SECONDS = 1.5
"""A worker says how it is once a second, so what it last said may be out of date."""


def why_no_jobs_are_taken() -> str | None:
    store, deadline = open_shared_store(load_settings()), time.monotonic() + RECHECK_SECONDS
    while workers := local_workers(store):
        if not all(one.trouble for one in workers):
            return None
        if time.monotonic() > deadline:
            return f"this machine's worker takes no jobs: {workers[0].trouble}"
        time.sleep(0.1)
    return (
        f"no worker on this machine has checked in for {SILENCE_SECONDS} s: there is none, it is frozen, or "
        "it cannot write to the store. See `semiont-jobs status`"
    )
