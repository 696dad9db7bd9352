"""The broker and result backend that need no server: kombu's and Celery's own, made atomic.

As shipped, both expose a file before it is written, so a reader can lose a message or see half a result.
The layout is unchanged, so a program with plain kombu can still publish into it.
"""

import fcntl
import logging
import os
import time
import uuid
from collections import defaultdict, deque
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from queue import Empty
from typing import Any

from celery.backends.filesystem import FilesystemBackend
from kombu.transport import filesystem, virtual
from kombu.utils.encoding import ensure_bytes
from kombu.utils.json import dumps, loads

from semiont_jobs.atomic import write_atomically
from semiont_jobs.wire import JsonObject

STALE_SECONDS = 60
"""Events and control messages older than this were meant for a Flower or a worker that is gone."""

log = logging.getLogger(__name__)


class Channel(filesystem.Channel):  # type: ignore[misc]
    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self._folder = Path(self.data_folder_in)
        self._listed: defaultdict[str, deque[str]] = defaultdict(deque)
        for folder in (self._folder, self.control_folder):
            folder.mkdir(parents=True, exist_ok=True)

    def _put(self, queue: str, payload: JsonObject, **kwargs: Any) -> None:
        write_atomically(
            self._folder / f"{time.time_ns()}_{uuid.uuid4()}.{queue}.msg", dumps(payload).encode()
        )

    def _get(self, queue: str) -> JsonObject:
        with self._next(queue) as message:
            return message

    def _get_and_deliver(self, queue: str, callback: Callable[[JsonObject, str], None]) -> None:
        with self._next(queue) as message:
            callback(message, queue)

    @contextmanager
    def _next(self, queue: str) -> Iterator[JsonObject]:
        """Hold the oldest free message under a lock, so that it outlives a consumer that is killed."""
        listed = self._listed[queue]
        if not listed:
            listed.extend(self._list(queue))
        while listed:
            path = self._folder / listed.popleft()
            try:
                file = path.open("rb")
            except FileNotFoundError:
                continue
            with file:
                try:
                    fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
                except BlockingIOError:
                    continue
                stat = os.fstat(file.fileno())
                taken, being_written = stat.st_nlink == 0, stat.st_size == 0 and not _is_stale(path)
                if taken or being_written:
                    continue
                try:
                    if message := _message(file.read()):
                        yield message
                        return
                    log.warning("Dropped the unreadable message %s", path.name)
                finally:
                    path.unlink(missing_ok=True)
        raise Empty

    def _list(self, queue: str) -> list[str]:
        names = []
        for name in os.listdir(self._folder):  # noqa: PTH208 (this runs at every poll, and Path is slow)
            if (".pidbox" in name or ".celeryev." in name) and _is_stale(self._folder / name):
                (self._folder / name).unlink(missing_ok=True)
            elif name.partition(".")[2] == f"{queue}.msg":
                names.append(name)
        return sorted(names)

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


class Transport(filesystem.Transport):  # type: ignore[misc]
    Channel = Channel
    polling_interval = 0.05

    def __init__(self, client: Any, **kwargs: Any) -> None:
        super().__init__(client, **kwargs)
        # kombu remembers bindings for the whole process, and would skip them in a second folder.
        self.state = virtual.BrokerState()


class Backend(FilesystemBackend):  # type: ignore[misc]
    def __init__(self, url: str, **kwargs: Any) -> None:
        Path(self._find_path(url)).mkdir(parents=True, exist_ok=True)
        super().__init__(url, **kwargs)

    def set(self, key: bytes, value: str | bytes) -> None:
        write_atomically(Path(os.fsdecode(self._filename(key))), ensure_bytes(value))


def _message(stored: bytes) -> JsonObject | None:
    with suppress(ValueError, RecursionError):
        match message := loads(stored):
            case {"body": _, "properties": {"delivery_tag": _}}:
                return dict(message)
    return None


def _is_stale(path: Path) -> bool:
    try:
        return time.time() - path.stat().st_mtime > STALE_SECONDS
    except FileNotFoundError:
        return False
