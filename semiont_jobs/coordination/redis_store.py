"""Shared records in Redis, for a fleet."""

import hashlib
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import redis
from redis.backoff import NoBackoff
from redis.retry import Retry

from semiont_jobs.errors import StoreUnavailableError

PREFIX = "semiont_jobs:"

TIMEOUT_SECONDS = 5

SWAP_SHARED = """
local stored = redis.call('GET', KEYS[1])
if (stored and redis.sha1hex(stored) or '') ~= ARGV[1] then return 0 end
if ARGV[2] == '' then redis.call('DEL', KEYS[1]) else redis.call('SET', KEYS[1], ARGV[2]) end
"""
"""ARGV: the old record's hash, and the new record. An empty string means "none"."""


class SharedRedis:
    def __init__(self, url: str) -> None:
        # The one retry replaces a pooled connection that a restart of Redis has closed.
        self._redis: Any = redis.Redis.from_url(
            url,
            socket_timeout=TIMEOUT_SECONDS,
            socket_connect_timeout=TIMEOUT_SECONDS,
            retry=Retry(NoBackoff(), 1),
        )
        self._swap_shared = self._redis.register_script(f"{SWAP_SHARED} return 1")

    def read_shared(self, name: str) -> tuple[bytes | None, float]:
        with reaching_redis():
            stored, now = (
                self._redis.pipeline(transaction=False).get(f"{PREFIX}shared:{name}").time().execute()
            )
        return stored, in_seconds(now)

    def swap_shared(self, name: str, old: bytes | None, new: bytes) -> bool:
        with reaching_redis():
            return bool(self._swap_shared([f"{PREFIX}shared:{name}"], [swap_digest(old), new]))


def swap_digest(stored: bytes | None) -> str:
    return "" if stored is None else hashlib.sha1(stored, usedforsecurity=False).hexdigest()


def in_seconds(time: tuple[int, int]) -> float:
    return time[0] + time[1] / 1e6


@contextmanager
def reaching_redis() -> Iterator[None]:
    try:
        yield
    except redis.RedisError as error:
        message = f"the job store in Redis cannot be used ({type(error).__name__})"
        raise StoreUnavailableError(
            f"{message}; see SEMIONT_JOBS_RESULT_BACKEND", detail=str(error)
        ) from None
