"""Every use of Celery's and kombu's private parts. A test fails when a release of theirs changes one."""

import fcntl
import json
import os
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, cast

from celery import Celery
from celery.backends.filesystem import FilesystemBackend
from celery.result import AsyncResult
from kombu.transport import filesystem, virtual
from kombu.utils.encoding import ensure_bytes
from kombu.utils.json import dumps

from semiont_jobs.atomic import write_atomically
from semiont_jobs.transport.embedded import MessageFolder
from semiont_jobs.wire import JsonObject


class SelfContainedApp(Celery):  # type: ignore[misc]
    """Celery lets the CELERY_* variables win over an app's own settings. Those may be a host's."""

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
        self.control_folder.mkdir(parents=True, exist_ok=True)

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
        with (self.control_folder / "lock").open("ab") as lock:
            fcntl.flock(lock, fcntl.LOCK_EX)
            bindings = set(self.get_table(exchange))
            yield bindings
            write_atomically(self._exchange_file(exchange), dumps(sorted(bindings)).encode())


class EmbeddedTransport(filesystem.Transport):  # type: ignore[misc]
    Channel = Channel
    polling_interval = 0.05

    def __init__(self, client: Any, **kwargs: Any) -> None:
        super().__init__(client, **kwargs)
        # kombu remembers bindings for the whole process, and would skip them in a second folder.
        self.state = virtual.BrokerState()


class EmbeddedBackend(FilesystemBackend):  # type: ignore[misc]
    """Celery's own lets a reader see half a result."""

    def __init__(self, url: str, **kwargs: Any) -> None:
        Path(self._find_path(url)).mkdir(parents=True, exist_ok=True)
        super().__init__(url, **kwargs)

    def set(self, key: bytes, value: str | bytes) -> None:
        write_atomically(Path(os.fsdecode(self._filename(key))), ensure_bytes(value))
