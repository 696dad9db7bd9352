"""Connections to Redis that go down together.

A failover or a firewall leaves all of a process's connections open and silent. Found one by one, each would
cost a timeout. So the first that times out hangs up the others, whether of the store or of the broker.
"""

import logging
import os
import socket
import threading
import time
from contextlib import suppress
from typing import Any
from weakref import WeakKeyDictionary

import redis

TIMEOUT_SECONDS = 5

log = logging.getLogger(__name__)

_opened: WeakKeyDictionary[socket.socket, tuple[str, float]] = WeakKeyDictionary()
"""Each socket's server, and when it was opened."""
# A child that hung up on the sockets that it has inherited would do so for its parent too.
os.register_at_fork(after_in_child=_opened.clear)
_hanging_up = threading.Lock()
os.register_at_fork(
    before=_hanging_up.acquire, after_in_parent=_hanging_up.release, after_in_child=_hanging_up.release
)


class Connection(redis.Connection):
    def _connect(self) -> socket.socket:
        opened: socket.socket = super()._connect()  # type: ignore[no-untyped-call]
        _opened[opened] = f"{self.host}:{self.port}", time.monotonic()
        return opened

    def read_response(self, *args: Any, **options: Any) -> Any:
        began = time.monotonic()
        try:
            return super().read_response(*args, **options)
        except redis.TimeoutError:
            with _hanging_up:
                _hang_up(f"{self.host}:{self.port}", began)
            raise


class TlsConnection(Connection, redis.SSLConnection):
    pass


def _hang_up(server: str, silent_since: float) -> None:
    has_hung_up = False
    for reference in _opened.keyrefs():
        with suppress(KeyError, OSError):
            if (one := reference()) and _opened[one][0] == server and _opened[one][1] < silent_since:
                del _opened[one]
                # Below TLS, and without closing: the thread that uses it wakes up, and does the rest.
                socket.socket.shutdown(one, socket.SHUT_RDWR)
                has_hung_up = True
    if has_hung_up:
        seconds = time.monotonic() - silent_since
        log.warning("Redis at %s has not answered for %.0f s; its connections are made anew", server, seconds)
