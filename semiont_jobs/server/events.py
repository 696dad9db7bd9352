"""A job's progress as server-sent events. One loop reads the records for all streams of the process."""

import asyncio
import json
import time
from collections.abc import AsyncIterator, Collection, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field

from semiont_jobs.documents.tokens import Tokens
from semiont_jobs.errors import JobError
from semiont_jobs.jobs.polling import Found, poll
from semiont_jobs.jobs.records import Records
from semiont_jobs.jobs.states import EndedJob, Job
from semiont_jobs.server.access import Credential
from semiont_jobs.wire import JsonObject
from semiont_jobs.workflows.access import with_end_logged

POLL_SECONDS = 0.2
REST_FACTOR = 20
"""The loop rests so many times as long as it has read, so that many streams do not slow the requests."""
KEEP_ALIVE_SECONDS = 15
"""Proxies close a connection that is silent for a minute."""

_SHOWN = {"status", "progress", "usage", "waiting", "result", "error", "failure_class", "reason"}


@dataclass(eq=False)
class _Stream:
    job_id: str
    job: Job | None
    """The latest record, or None once it is purged."""
    credential: Credential
    is_refused: bool = False
    changed: asyncio.Event = field(default_factory=asyncio.Event)


class Watcher:
    def __init__(self, records: Records, tokens: Tokens) -> None:
        self._records, self._tokens = records, tokens
        self._streams: set[_Stream] = set()
        self._loop: asyncio.Task[None] | None = None
        self.is_closing = False
        """Set at a shutdown, which ends the streams. Their clients connect again, to any server."""

    @contextmanager
    def watching(self, job: Job, credential: Credential) -> Iterator[_Stream]:
        self._streams.add(own := _Stream(job.id, job, credential))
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
            # After the read, so that nothing is sent that happened after a revocation.
            refused = await asyncio.to_thread(self._refused, {one.credential for one in streams})
            for one in streams:
                if one.credential in refused:
                    one.is_refused = True
                    one.changed.set()
                elif (job := found.get(one.job_id, one.job)) is not one.job or self.is_closing:
                    one.job = job
                    one.changed.set()
            await asyncio.sleep(min(2, max(POLL_SECONDS, REST_FACTOR * (time.monotonic() - began))))

    def _refused(self, credentials: Collection[Credential]) -> set[Credential]:
        with suppress(JobError):
            return {one for one in credentials if not one.token(self._tokens)}
        return set()


def _next_logged(polls: Iterator[Found]) -> Found:
    """Poll once. A job's end is left out while the library is down, and so cannot hear of it."""
    found = {}
    with suppress(JobError):
        for job_id, job in next(polls).items():
            found[job_id] = job and with_end_logged(job)
    return found


async def stream(watcher: Watcher, job: Job, credential: Credential) -> AsyncIterator[str]:
    yield _event(sent := _state(job.id, job))
    if isinstance(job, EndedJob):
        return
    with watcher.watching(job, credential) as own:
        check_at = time.monotonic() + KEEP_ALIVE_SECONDS
        while not watcher.is_closing:
            with suppress(TimeoutError):
                await asyncio.wait_for(own.changed.wait(), check_at - time.monotonic())
            own.changed.clear()
            if own.is_refused:
                return
            latest = own.job
            if (state := _state(job.id, latest)) != sent:
                yield _event(sent := state)
            if latest is None or isinstance(latest, EndedJob):
                return
            if time.monotonic() >= check_at:
                check_at = time.monotonic() + KEEP_ALIVE_SECONDS
                yield ": waiting\n\n"


def _state(job_id: str, job: Job | None) -> JsonObject:
    if job is None:
        return {"id": job_id, "status": "purged", "percentage": 0}
    shown = job.model_dump(mode="json", include=_SHOWN, exclude_none=True)
    return {"id": job_id, "percentage": job.percentage, **shown}


def _event(state: JsonObject) -> str:
    return f"data: {json.dumps(state)}\n\n"
