"""Shared records in Redis, for a fleet."""

import hashlib
import os
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from typing import Any

import redis
from redis.backoff import NoBackoff
from redis.retry import Retry

from semiont_jobs.coordination.redis_connections import TIMEOUT_SECONDS, Connection, TlsConnection
from semiont_jobs.errors import InputError, StoreUnavailableError
from semiont_jobs.settings import ONE_REDIS, certificate_trouble

PREFIX = "semiont_jobs:"
NOTHING = f"{PREFIX}nothing"
"""A key that never exists."""

READ = "return {redis.call('TIME'), redis.call('GET', KEYS[1])}"
SWAP_SHARED = """
local stored = redis.call('GET', KEYS[1])
if (stored and redis.sha1hex(stored) or '') ~= ARGV[1] then return 0 end
redis.call('DEL', KEYS[1])
if ARGV[2] ~= '' then redis.call('SET', KEYS[1], ARGV[2]) end
"""
"""ARGV: the old record's hash, and the new record. An empty string means "none".

Past `maxmemory`, Redis lets a script go on once it has deleted something. So the jobs on record can always
end, and it is `shortage` that keeps new ones out. The flag `allow-oom` would say the same, but needs Redis 7.
"""

USABLE = 0.9
"""The part of `maxmemory` that jobs may fill. The rest is for connections, and for unusual growth."""

_REFUSALS = {
    "OOM": "it has reached its maxmemory. Raise that",
    "READONLY": "it refuses writes, since it is a replica. Give the primary's address",
    "MISCONF": "it refuses writes, since it cannot save to its disk, which may be full. See its log",
    "NOREPLICAS": "it refuses writes, since it has fewer replicas than its min-replicas-to-write",
}
_CLASSES: dict[type, str] = {redis.OutOfMemoryError: "OOM", redis.ReadOnlyError: "READONLY"}
"""redis-py takes the code off these errors' messages."""

Script = Callable[[Sequence[str], Sequence[str | bytes]], Any]
"""A script, which is called with its KEYS and ARGV."""


class RedisModeError(InputError):
    """The address is that of a Redis Cluster or Sentinel."""


class Scripts:
    """Runs Lua scripts, which every job does several times.

    A call through redis-py's client and pool takes three times the processor time of one on its connection.
    """

    def __init__(self, pool: redis.ConnectionPool) -> None:
        self._pool = pool
        self._idle: list[Any] = []

    def register(self, source: str) -> Script:
        name = redis_digest(source.encode())

        def run(keys: Sequence[str], arguments: Sequence[str | bytes]) -> Any:
            try:
                return self._call("EVALSHA", name, len(keys), *keys, *arguments)
            except redis.exceptions.NoScriptError:
                return self._call("EVAL", source, len(keys), *keys, *arguments)

        return run

    def _call(self, *command: object) -> Any:
        connection = self._connection()

        def exchange() -> Any:
            # Either method disconnects if it is interrupted, so no answer is left for the next call.
            connection.send_command(*command)
            return connection.read_response()

        try:
            return connection.retry.call_with_retry(exchange, lambda *_: connection.disconnect())
        finally:
            self._idle.append(connection)

    def _connection(self) -> Any:
        while True:
            try:
                connection = self._idle.pop()
            except IndexError:
                return self._pool.connection_class(**self._pool.connection_kwargs)
            if connection.pid == os.getpid():
                return connection


class SharedRedis:
    def __init__(self, url: str) -> None:
        # The one retry replaces a pooled connection that a restart of Redis has closed, or that is silent.
        self._redis: Any = redis.Redis.from_url(
            url,
            connection_class=TlsConnection if url.startswith("rediss://") else Connection,
            socket_timeout=TIMEOUT_SECONDS,
            socket_connect_timeout=TIMEOUT_SECONDS,
            retry=Retry(NoBackoff(), 1),
        )
        self._scripts = Scripts(self._redis.connection_pool)
        self._read_with_time = self._scripts.register(READ)
        self._swap_shared = self._scripts.register(f"{SWAP_SHARED} return 1")
        self._is_checked = False

    def check_mode(self) -> None:
        """Refuse a cluster's node or a sentinel, before either fails in the middle of a script."""
        if self._is_checked:
            return
        facts = self._info("server") or {}
        if (mode := facts.get("redis_mode") or facts.get("server_mode")) in ("cluster", "sentinel"):
            raise RedisModeError(f"the Redis server is in {mode} mode. {ONE_REDIS}")
        self._is_checked = True

    def _info(self, section: str | None = None) -> dict[str, Any] | None:
        """Return what the server says of itself. A hosted Redis may not say."""
        with reaching_redis(), suppress(redis.ResponseError):
            return dict(self._redis.info(section))
        return None

    def read_shared(self, name: str) -> tuple[bytes | None, float]:
        return self._read(self.shared_key(name))

    def _read(self, key: str) -> tuple[bytes | None, float]:
        self.check_mode()
        with reaching_redis():
            now, stored = self._read_with_time([key], [])
        return stored or None, in_seconds(now)

    def swap_shared(self, name: str, old: bytes | None, new: bytes) -> bool:
        with reaching_redis():
            return bool(self._swap_shared([self.shared_key(name)], [redis_digest(old), new]))

    def shortage(self, promised: int) -> str | None:
        advice = "Redis is nearly at its maxmemory. Raise that"
        if (memory := self._memory()) is None:
            # A Redis that does not say still refuses this empty write when it is full.
            with reaching_redis():
                try:
                    self._redis.setrange(NOTHING, 0, "")
                except redis.OutOfMemoryError:
                    return advice
            return None
        used, most = memory
        return advice if 0 < most * USABLE < used + promised else None

    def _memory(self) -> tuple[int, int] | None:
        """Return the bytes in use and `maxmemory`, if the server says."""
        if (facts := self._info("memory")) is None:
            return None
        return facts.get("used_memory", 0) - facts.get("mem_not_counted_for_evict", 0), facts.get(
            "maxmemory", 0
        )

    def shared_key(self, name: str) -> str:
        return f"{PREFIX}shared:{name}"

    def stored_shared(self, prefix: str) -> Iterator[tuple[str, bytes]]:
        with reaching_redis():
            for key in self._redis.scan_iter(f"{self.shared_key(prefix)}*", count=1000):
                if stored := self._redis.get(key):
                    yield key.decode(), stored

    def delete_shared(self, key: str, old: bytes) -> None:
        with reaching_redis():
            self._swap_shared([key], [redis_digest(old), b""])

    def prove_write(self) -> None:
        self.check_mode()
        with reaching_redis():
            self._redis.set(f"{PREFIX}write-check", bytes(4096), ex=1)


def redis_digest(stored: bytes | None) -> str:
    return "" if stored is None else hashlib.sha1(stored, usedforsecurity=False).hexdigest()


def in_seconds(time: tuple[int, int]) -> float:
    return int(time[0]) + int(time[1]) / 1e6


@contextmanager
def reaching_redis() -> Iterator[None]:
    try:
        yield
    except redis.RedisError as error:
        message = "the job store in Redis cannot be used"
        if refusal := _REFUSALS.get(_CLASSES.get(type(error)) or str(error).partition(" ")[0]):
            raise StoreUnavailableError(f"{message}: {refusal}") from None
        advice = certificate_trouble(error) or "see SEMIONT_JOBS_RESULT_BACKEND"
        raise StoreUnavailableError(
            f"{message} ({type(error).__name__}); {advice}", detail=str(error)
        ) from None
