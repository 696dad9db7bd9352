"""Every use of Celery's and kombu's private parts. A test fails when a release of theirs changes one."""

import fcntl
import functools
import json
import logging
import os
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any, cast
from urllib.parse import quote

import kombu
from celery import Celery
from celery.app.amqp import AMQP
from celery.backends.filesystem import FilesystemBackend
from celery.exceptions import ChordError, TaskRevokedError
from celery.result import AsyncResult, allow_join_result
from kombu.connection import ConnectionPool
from kombu.transport import filesystem, virtual
from kombu.utils.encoding import ensure_bytes
from kombu.utils.json import dumps

from semiont_jobs.atomic import write_atomically
from semiont_jobs.errors import JobError
from semiont_jobs.private import make_folder, opener
from semiont_jobs.transport.embedded import MessageFolder
from semiont_jobs.wire import JsonObject

log = logging.getLogger(__name__)


def _create_transport(connection: Any) -> Any:
    # A transport class of our own would change the address's scheme, by which Flower knows the broker.
    transport = kombu.Connection.create_transport(connection)
    if transport.driver_type == "redis":
        transport.Channel = _redis_channel()
    return transport


class _Pool(ConnectionPool):  # type: ignore[misc]
    def new(self) -> Any:
        connection = super().new()
        connection.create_transport = functools.partial(_create_transport, connection)
        return connection


class _Connection(kombu.Connection):  # type: ignore[misc]
    create_transport = _create_transport

    def Pool(self, limit: int | None = None, **options: Any) -> Any:  # noqa: N802
        return _Pool(self, limit, **options)


class _Messaging(AMQP):  # type: ignore[misc]
    Connection = _Connection


def is_own_connection(connection: Any) -> bool:
    """Return whether our app opened the connection. Those in a pool are copies, of kombu's own class."""
    return isinstance(connection, _Connection) or "create_transport" in vars(connection)


@functools.cache
def _redis_channel() -> type:
    from kombu.transport import redis
    from redis import OutOfMemoryError

    from semiont_jobs.coordination import redis_connections
    from semiont_jobs.transport.full_redis import Client

    class RedisChannel(redis.Channel):  # type: ignore[misc]
        connection_class = redis_connections.Connection
        connection_class_ssl = redis_connections.TlsConnection
        _refused_at = 0.0

        def _get_client(self) -> Any:
            return super()._get_client() if self.global_keyprefix else Client

        def _receive(self) -> Any:
            try:
                return super()._receive()
            except OutOfMemoryError:
                # No script can subscribe. Jobs need no subscription, so the worker goes on without.
                if not self._refused_at and "pidbox" in str(self.active_fanout_queues):
                    log.warning("Redis is full. Jobs run, but `inspect` gets no answer until it has room")
                self._in_listen, self._refused_at = None, time.monotonic()
                return False

        def _subscribe(self) -> None:
            if time.monotonic() - self._refused_at > 1:
                super()._subscribe()

    return RedisChannel


def redis_backend(app: Celery, url: str) -> Any:
    from celery.backends.redis import RedisBackend

    from semiont_jobs.coordination.redis_connections import Connection, TlsConnection
    from semiont_jobs.transport.full_redis import Client

    backend = RedisBackend(app=app, url=url)
    backend.connparams["connection_class"] = TlsConnection if url.startswith("rediss://") else Connection
    backend._get_client = lambda: Client
    return backend


class SelfContainedApp(Celery):  # type: ignore[misc]
    """Celery lets the CELERY_* variables win over an app's own settings. Those may be a host's."""

    amqp_cls = _Messaging

    def connection_for_read(self, url: str | None = None, **options: Any) -> Any:
        return self._connection(
            self.settings.verified(url or self.settings.broker_url or "filesystem://localhost"), **options
        )

    connection_for_write = connection_for_read

    def _get_backend(self) -> Any:
        return self.open_backend()


class ResultWithOwnState(AsyncResult):  # type: ignore[misc]
    """A result whose state, wherever Celery reads it, comes from `read_state`."""

    def read_state(self) -> JsonObject:
        return dict(super()._get_task_meta())

    def _get_task_meta(self) -> JsonObject:
        return self.read_state()


def check_arguments(task: Any, args: Iterable[object], kwargs: JsonObject) -> None:
    task.__header__(*args, **kwargs)


def routing_options(task: Any) -> JsonObject:
    return dict(task._get_exec_options())


def replace_payload(message: Any, payload: object) -> None:
    message.body = json.dumps(payload, default=str).encode()
    message._decoded_cache = None


def control_commands() -> dict[str, Callable[..., Any]]:
    """Celery's table of remote-control commands, of which a process has one."""
    from celery.worker.control import Panel

    return cast(dict[str, Callable[..., Any]], Panel.data)


class Channel(filesystem.Channel):  # type: ignore[misc]
    """kombu's filesystem channel, on our folder of messages and with atomic bindings."""

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self._messages = MessageFolder(Path(self.data_folder_in))
        make_folder(self.control_folder)

    def get_table(self, exchange: str) -> list[tuple[str, str, str]]:
        try:
            bindings = json.loads(self._bindings_file(exchange).read_bytes())
        except FileNotFoundError:
            return []
        return [filesystem.exchange_queue_t(*binding) for binding in bindings]

    def _put(self, queue: str, payload: JsonObject, **kwargs: Any) -> None:
        self._messages.put(queue, payload)

    def _get(self, queue: str) -> JsonObject:
        with self._messages.take(queue) as message:
            return message

    def _get_and_deliver(self, queue: str, callback: Callable[[JsonObject, str], None]) -> None:
        with self._messages.take(queue) as message:
            callback(message, queue)

    def _queue_bind(self, exchange: str, routing_key: str, pattern: str, queue: str) -> None:
        with self._bindings(exchange) as bindings:
            bindings.add((routing_key or "", pattern or "", queue or ""))

    def _delete(self, queue: str, exchange: str, routing_key: str, pattern: str, *_: Any, **__: Any) -> None:
        virtual.Channel._delete(self, queue)
        with self._bindings(exchange) as bindings:
            bindings.discard((routing_key or "", pattern or "", queue or ""))

    @contextmanager
    def _bindings(self, exchange: str) -> Iterator[set[tuple[str, str, str]]]:
        with open(self.control_folder / "lock", "ab", opener=opener) as lock:
            fcntl.flock(lock, fcntl.LOCK_EX)
            bindings = set(self.get_table(exchange))
            yield bindings
            write_atomically(self._bindings_file(exchange), dumps(sorted(bindings)).encode())

    def _bindings_file(self, exchange: str) -> Path:
        return Path(self.control_folder, f"{quote(exchange, safe='')}.exchange")


class EmbeddedTransport(filesystem.Transport):  # type: ignore[misc]
    Channel = Channel
    polling_interval = 0.05

    def __init__(self, client: Any, **kwargs: Any) -> None:
        super().__init__(client, **kwargs)
        # kombu remembers bindings for the whole process, and would skip them in a second folder.
        self.state = virtual.BrokerState()


class EmbeddedBackend(FilesystemBackend):  # type: ignore[misc]
    """Celery's own lets a reader see half a result, and ends a chord by a message that a kill loses."""

    def __init__(self, url: str, **kwargs: Any) -> None:
        make_folder(Path(self._find_path(url)))
        super().__init__(url, **kwargs)

    def set(self, key: bytes, value: str | bytes) -> None:
        write_atomically(Path(os.fsdecode(self._filename(key))), ensure_bytes(value))

    def delete(self, key: bytes) -> None:
        Path(os.fsdecode(self._filename(key))).unlink(missing_ok=True)

    def apply_chord(self, header_result_args: Sequence[Any], body: Any, **_: Any) -> None:
        self.app.GroupResult(*header_result_args).save(backend=self)

    def on_chord_part_return(self, request: Any, *_: Any, **__: Any) -> None:
        """Start the chord's callback if every part has ended. A part may be reported twice."""
        with open(Path(os.fsdecode(self.path), "chords.lock"), "ab", opener=opener) as lock:
            fcntl.flock(lock, fcntl.LOCK_EX)
            stored = self.get_group_meta(request.group, cache=False)
            # The last parts are the likeliest to be unfinished.
            if not (stored and all(part.ready() for part in reversed(stored["result"].results))):
                return
            callback = self.app.signature(request.chord)
            try:
                with allow_join_result():
                    results = stored["result"].join(timeout=self.app.conf.result_chord_join_timeout)
            except (JobError, TaskRevokedError) as error:
                self.chord_error_from_stack(callback, ChordError(f"a part of the chord raised {error!r}"))
            else:
                callback.delay(results)
            self.delete_group(request.group)
