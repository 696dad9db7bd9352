"""A job's progress as server-sent events. One loop reads the records for all streams of the process."""

import asyncio
import json
import time
from collections.abc import AsyncIterator, Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field

from fastapi.concurrency import run_in_threadpool

from semiont_jobs.errors import JobError
from semiont_jobs.jobs.polling import Found, poll
from semiont_jobs.jobs.records import Records
from semiont_jobs.jobs.states import EndedJob, Job
from semiont_jobs.wire import JsonObject
from semiont_jobs.workflows.access import with_end_logged

POLL_SECONDS = 0.2
REST_FACTOR = 20
"""The loop rests so many times as long as it has read, so that many streams do not slow the requests."""
KEEP_ALIVE_SECONDS = 15
"""Proxies close a connection that is silent for a minute. The token is checked as often."""

_SHOWN = {"status", "progress", "usage", "waiting", "result", "error", "failure_class", "reason"}


@dataclass(eq=False)
class _Stream:
    job_id: str
    job: Job | None
    """The latest record, or None once it is purged."""
    changed: asyncio.Event = field(default_factory=asyncio.Event)


class Watcher:
    def __init__(self, records: Records) -> None:
        self._records = records
        self._streams: set[_Stream] = set()
        self._loop: asyncio.Task[None] | None = None
        self.is_closing = False
        """Set at a shutdown, which ends the streams. Their clients connect again, to any server."""

    @contextmanager
    def watching(self, job: Job) -> Iterator[_Stream]:
        self._streams.add(own := _Stream(job.id, job))
        if self._loop is None or self._loop.done():
            self._loop = asyncio.create_task(self._feed_streams())
        try:
            yield own
        finally:
            self._streams.remove(own)

    async def _feed_streams(self) -> None:
        polls = poll(self._records.store, lambda: (one.job_id for one in streams), skips_unreadable=True)
        # A stream that opens during a read waits for the next, which cannot be older than what it has.
        while streams := [*self._streams]:
            began = time.monotonic()
            found = await asyncio.to_thread(_next_logged, polls)
            for one in streams:
                if (job := found.get(one.job_id, one.job)) is not one.job or self.is_closing:
                    one.job = job
                    one.changed.set()
            await asyncio.sleep(min(2, max(POLL_SECONDS, REST_FACTOR * (time.monotonic() - began))))


def _next_logged(polls: Iterator[Found]) -> Found:
    """Poll once. A job's end is left out while the library is down, and so cannot hear of it."""
    found = {}
    with suppress(JobError):
        for job_id, job in next(polls).items():
            found[job_id] = job and with_end_logged(job)
    return found


async def stream(watcher: Watcher, job: Job, is_allowed: Callable[[], bool]) -> AsyncIterator[str]:
    yield _event(sent := _state(job.id, job))
    if isinstance(job, EndedJob):
        return
    with watcher.watching(job) as own:
        check_at = time.monotonic() + KEEP_ALIVE_SECONDS
        while not watcher.is_closing:
            with suppress(TimeoutError):
                await asyncio.wait_for(own.changed.wait(), check_at - time.monotonic())
            own.changed.clear()
            latest = own.job
            if (state := _state(job.id, latest)) != sent:
                yield _event(sent := state)
            if latest is None or isinstance(latest, EndedJob):
                return
            if time.monotonic() >= check_at:
                check_at = time.monotonic() + KEEP_ALIVE_SECONDS
                with suppress(JobError):
                    if not await run_in_threadpool(is_allowed):
                        return
                yield ": waiting\n\n"


def _state(job_id: str, job: Job | None) -> JsonObject:
    if job is None:
        return {"id": job_id, "status": "purged", "percentage": 0}
    shown = job.model_dump(mode="json", include=_SHOWN, exclude_none=True)
    return {"id": job_id, "percentage": job.percentage, **shown}


def _event(state: JsonObject) -> str:
    return f"data: {json.dumps(state)}\n\n"
