"""Running Lua scripts in Redis, which every job does several times.

A call through redis-py's client and pool takes three times the processor time of one on its connection.
"""

import hashlib
import os
from collections.abc import Callable, Sequence
from typing import Any

import redis

Script = Callable[[Sequence[str], Sequence[str | bytes]], Any]
"""A script, which is called with its KEYS and ARGV."""


class Scripts:
    def __init__(self, pool: redis.ConnectionPool) -> None:
        self._pool = pool
        self._idle: list[Any] = []

    def register(self, source: str) -> Script:
        name = hashlib.sha1(source.encode(), usedforsecurity=False).hexdigest()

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
