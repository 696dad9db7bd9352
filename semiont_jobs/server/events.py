"""A job's progress as server-sent events. One loop reads the records for all streams of the process."""

import asyncio
import json
import time
from collections.abc import AsyncIterator, Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from typing import NamedTuple

from fastapi.concurrency import run_in_threadpool

from semiont_jobs.errors import JobError
from semiont_jobs.jobs.encoding import decode
from semiont_jobs.jobs.records import Records
from semiont_jobs.jobs.states import EndedJob, Job, UnreadableRecordError
from semiont_jobs.wire import JsonObject
from semiont_jobs.workflows.access import settled

POLL_SECONDS = 0.2
REST_FACTOR = 20
"""The loop rests so many times as long as it has read, so that many streams do not slow the requests."""
KEEP_ALIVE_SECONDS = 15
"""Proxies close a connection that is silent for a minute. The token is checked as often."""

_SHOWN = {"status", "progress", "usage", "waiting", "result", "error", "failure_class", "reason"}


class _Read(NamedTuple):
    stored: bytes | None
    state: JsonObject
    has_ended: bool


@dataclass(eq=False)
class _Stream:
    job_id: str
    latest: _Read | None = None
    changed: asyncio.Event = field(default_factory=asyncio.Event)


class Watcher:
    def __init__(self, records: Records) -> None:
        self._records = records
        self._streams: set[_Stream] = set()
        self._loop: asyncio.Task[None] | None = None
        self.is_closing = False
        """Set at a shutdown, which ends the streams. Their clients connect again, to any server."""

    @contextmanager
    def watching(self, job_id: str) -> Iterator[_Stream]:
        self._streams.add(own := _Stream(job_id))
        if self._loop is None or self._loop.done():
            self._loop = asyncio.create_task(self._poll())
        try:
            yield own
        finally:
            self._streams.remove(own)

    async def _poll(self) -> None:
        known: dict[str, _Read] = {}
        # A stream that opens during a read waits for the next, which cannot be older than what it has.
        while streams := [*self._streams]:
            began = time.monotonic()
            known = await asyncio.to_thread(self._read, [*{one.job_id for one in streams}], known)
            for one in streams:
                if (read := known.get(one.job_id, one.latest)) is not one.latest or self.is_closing:
                    one.latest = read
                    one.changed.set()
            await asyncio.sleep(min(2, max(POLL_SECONDS, REST_FACTOR * (time.monotonic() - began))))

    def _read(self, job_ids: list[str], known: dict[str, _Read]) -> dict[str, _Read]:
        """Nothing is learned while the store or the library is down."""
        found = {}
        with suppress(JobError):
            for job_id, stored in zip(job_ids, self._records.store.read_many(job_ids), strict=True):
                if job_id in known and known[job_id].stored == stored:
                    found[job_id] = known[job_id]
                elif stored is None:
                    found[job_id] = _Read(None, {"id": job_id, "status": "purged", "percentage": 0}, True)
                else:
                    with suppress(UnreadableRecordError):
                        job = settled(decode(stored, job_id))
                        found[job_id] = _Read(stored, state_of(job), isinstance(job, EndedJob))
        return found


def state_of(job: Job) -> JsonObject:
    shown = job.model_dump(mode="json", include=_SHOWN, exclude_none=True)
    return {"id": job.id, "percentage": job.percentage, **shown}


async def stream(watcher: Watcher, job: Job, is_allowed: Callable[[], bool]) -> AsyncIterator[str]:
    yield _event(sent := state_of(job))
    if isinstance(job, EndedJob):
        return
    with watcher.watching(job.id) as own:
        check_at = time.monotonic() + KEEP_ALIVE_SECONDS
        while not watcher.is_closing:
            with suppress(TimeoutError):
                await asyncio.wait_for(own.changed.wait(), check_at - time.monotonic())
            own.changed.clear()
            if read := own.latest:
                if read.state != sent:
                    yield _event(sent := read.state)
                if read.has_ended:
                    return
            if time.monotonic() >= check_at:
                check_at = time.monotonic() + KEEP_ALIVE_SECONDS
                with suppress(JobError):
                    if not await run_in_threadpool(is_allowed):
                        return
                yield ": waiting\n\n"


def _event(state: JsonObject) -> str:
    return f"data: {json.dumps(state)}\n\n"
