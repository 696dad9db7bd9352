"""Job records in Redis, for a fleet. One script swaps a record and its index entries together."""

import hashlib
import json
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from datetime import UTC, datetime
from typing import Any

import redis
from redis.backoff import NoBackoff
from redis.retry import Retry

from semiont_jobs.jobs.states import STATUSES, Job, Status, encode
from semiont_jobs.jobs.stores.contract import DUTIES, Duty, StoreUnavailableError, next_duty, readable

PREFIX = "semiont_jobs:"
PAGE = 50
TIMEOUT_SECONDS = 5

SWAP_SHARED = """
local stored = redis.call('GET', KEYS[1])
if (stored and redis.sha1hex(stored) or '') ~= ARGV[1] then return 0 end
if ARGV[2] == '' then redis.call('DEL', KEYS[1]) else redis.call('SET', KEYS[1], ARGV[2]) end
"""
"""ARGV: the old record's hash, and the new record. An empty string means "none"."""

_INDEXES = ("all", *(f"status:{status}" for status in STATUSES), *(f"due:{duty}" for duty in DUTIES))
SWAP_JOB = f"""{SWAP_SHARED}
local scores = cjson.decode(ARGV[4])
for _, index in ipairs({{{", ".join(map(repr, _INDEXES))}}}) do
  if scores[index] then redis.call('ZADD', '{PREFIX}' .. index, scores[index], ARGV[3])
  else redis.call('ZREM', '{PREFIX}' .. index, ARGV[3]) end
end
"""
"""Further ARGV: the job's id, and its score in each index that it belongs in."""


class RedisStore:
    def __init__(self, url: str) -> None:
        # The one retry replaces a pooled connection that a restart of Redis has closed.
        self._redis: Any = redis.Redis.from_url(
            url,
            socket_timeout=TIMEOUT_SECONDS,
            socket_connect_timeout=TIMEOUT_SECONDS,
            retry=Retry(NoBackoff(), 1),
        )
        self._swap_shared, self._swap_job = (
            self._redis.register_script(f"{script} return 1") for script in (SWAP_SHARED, SWAP_JOB)
        )

    def read(self, job_id: str) -> tuple[bytes | None, datetime]:
        with _reachable():
            stored, now = self._redis.pipeline(transaction=False).get(_key(job_id)).time().execute()
        return stored, datetime.fromtimestamp(_seconds(now), UTC)

    def swap(self, job_id: str, old: bytes | None, new: Job | None) -> bytes | None:
        scores: dict[str, str] = {}
        if new:
            scores["all"] = scores[f"status:{new.status}"] = str(new.metadata.created.timestamp())
            duty, due = next_duty(new)
            scores[f"due:{duty}"] = str(due.timestamp())
        encoded = encode(new) if new else b""
        arguments: list[str | bytes] = [_digest(old), encoded, job_id, json.dumps(scores)]
        with _reachable():
            return encoded if self._swap_job([_key(job_id)], arguments) else None

    def jobs(self, status: Status | None, offset: int) -> Iterator[Job]:
        index = PREFIX + (f"status:{status}" if status else "all")
        for ids in _pages(lambda start: self._redis.zrevrange(index, start, start + PAGE - 1), offset):
            with _reachable():
                records = self._redis.mget([_key(job_id) for job_id in ids])
            yield from readable(zip(ids, records, strict=True))

    def due(self, duty: Duty, overdue: float = 0) -> Iterator[str]:
        index = f"{PREFIX}due:{duty}"
        with _reachable():
            now = _seconds(self._redis.time()) - overdue
        for ids in _pages(lambda start: self._redis.zrangebyscore(index, "-inf", now, start, PAGE), 0):
            yield from ids

    def counts(self) -> dict[Status, int]:
        pipeline = self._redis.pipeline()
        for status in STATUSES:
            pipeline.zcard(f"{PREFIX}status:{status}")
        with _reachable():
            return dict(zip(STATUSES, pipeline.execute(), strict=True))

    def risks(self) -> list[str]:
        with _reachable():
            try:
                facts = self._redis.info()
            except redis.ResponseError:  # a hosted Redis may not say
                return []
        risks = []
        if not facts.get("aof_enabled", True):
            risks.append(
                "Redis is not persisted write by write, so a restart loses jobs. Set `appendonly yes`"
            )
        # Records have no time to live, so the volatile policies leave them alone.
        if str(facts.get("maxmemory_policy")).startswith("allkeys"):
            risks.append("Redis may evict job records when it is full. Set `maxmemory-policy noeviction`")
        return risks

    def read_shared(self, name: str) -> tuple[bytes | None, float]:
        with _reachable():
            stored, now = (
                self._redis.pipeline(transaction=False).get(f"{PREFIX}shared:{name}").time().execute()
            )
        return stored, _seconds(now)

    def swap_shared(self, name: str, old: bytes | None, new: bytes) -> bool:
        with _reachable():
            return bool(self._swap_shared([f"{PREFIX}shared:{name}"], [_digest(old), new]))


def _pages(fetch: Callable[[int], list[bytes]], start: int) -> Iterator[list[str]]:
    while True:
        with _reachable():
            ids = [job_id.decode() for job_id in fetch(start)]
        if not ids:
            return
        yield ids
        start += PAGE


def _key(job_id: str) -> str:
    return f"{PREFIX}job:{job_id}"


def _digest(stored: bytes | None) -> str:
    return "" if stored is None else hashlib.sha1(stored, usedforsecurity=False).hexdigest()


def _seconds(time: tuple[int, int]) -> float:
    return time[0] + time[1] / 1e6


@contextmanager
def _reachable() -> Iterator[None]:
    try:
        yield
    except redis.RedisError as error:
        message = f"the job store in Redis cannot be used ({type(error).__name__})"
        raise StoreUnavailableError(
            f"{message}; see SEMIONT_JOBS_RESULT_BACKEND", detail=str(error)
        ) from None
