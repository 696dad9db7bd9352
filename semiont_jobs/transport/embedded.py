"""The embedded broker's folder of messages, which needs no server.

kombu's own exposes a file before it is written, so a reader can lose a message. The layout is the same as
there, so a program with plain kombu can still publish into it.
"""

import base64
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

from kombu.utils.json import dumps, loads

from semiont_jobs.atomic import remove_drafts, write_atomically
from semiont_jobs.private import make_folder
from semiont_jobs.wire import JsonObject

STALE_SECONDS = 60
"""Events and control messages older than this were meant for a Flower or a worker that is gone."""

log = logging.getLogger(__name__)


class MessageFolder:
    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._listed: defaultdict[str, deque[str]] = defaultdict(deque)
        make_folder(folder)

    def put(self, queue: str, message: JsonObject) -> None:
        write_atomically(
            self._folder / f"{time.time_ns()}_{uuid.uuid4()}.{queue}.msg", dumps(message).encode()
        )

    @contextmanager
    def take(self, queue: str) -> Iterator[JsonObject]:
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

    def discard(self, is_unwanted: Callable[[str, JsonObject, str], bool]) -> None:
        """Remove the messages that a function picks by their queue, headers and body."""
        for path in self._folder.glob("*.msg"):
            with suppress(FileNotFoundError, ValueError, TypeError):
                if message := _message(path.read_bytes()):
                    body = base64.b64decode(message["body"]).decode(errors="replace")
                    if is_unwanted(path.stem.partition(".")[2], message.get("headers") or {}, body):
                        path.unlink()
        remove_drafts(self._folder)

    def _list(self, queue: str) -> list[str]:
        names = []
        for name in os.listdir(self._folder):  # noqa: PTH208 (this runs at every poll, and Path is slow)
            if (".pidbox" in name or ".celeryev." in name) and _is_stale(self._folder / name):
                (self._folder / name).unlink(missing_ok=True)
            elif name.partition(".")[2] == f"{queue}.msg":
                names.append(name)
        return sorted(names)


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
