"""Small records that all workers share, such as a model's limits. They change by compare-and-swap too."""

import logging
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from typing import Generic, Protocol, TypeVar

from pydantic import ConfigDict, ValidationError

from semiont_jobs.coordination.file_store import SharedFiles
from semiont_jobs.errors import StoreUnavailableError
from semiont_jobs.settings import REDIS_SCHEMES, Settings
from semiont_jobs.threads import Flag
from semiont_jobs.wire import WireModel

M = TypeVar("M", bound=WireModel)
T = TypeVar("T")

log = logging.getLogger(__name__)


class SharedStore(Protocol):
    def read_shared(self, name: str) -> tuple[bytes | None, float]:
        """Return the record, and the seconds on the store's clock."""

    def swap_shared(self, name: str, old: bytes | None, new: bytes) -> bool: ...


class DurableStore(SharedStore, Protocol):
    """A store on files or in Redis, whose records stay until they are deleted."""

    def shared_key(self, name: str) -> str:
        """Return what a shared record is stored under."""

    def stored_shared(self, prefix: str) -> Iterator[tuple[str, bytes]]:
        """Yield the keys and records whose names start so. Files keep no names, so they give all."""

    def delete_shared(self, key: str, old: bytes) -> None:
        """Delete a shared record, provided that it is still `old`."""


class Editable(WireModel):
    """A shared record that is changed in place, within `Shared.editing`."""

    model_config = ConfigDict(frozen=False)


@dataclass(frozen=True)
class Shared(Generic[M]):
    """One shared record. Its name ends in its format's version. If it is missing or damaged, it is empty."""

    store: SharedStore
    name: str
    kind: type[M]

    def read(self) -> M:
        return self.read_with_time()[0]

    def read_with_time(self) -> tuple[M, float]:
        stored, now = self.store.read_shared(self.name)
        return _parsed(stored, self.kind), now

    def write(self, record: M) -> None:
        self.update(lambda old, now: record)

    def update(self, change: Callable[[M, float], M]) -> tuple[M, float]:
        """Apply a pure function to the record, and return the record after that, and the store's time."""
        while True:
            stored, now = self.store.read_shared(self.name)
            new = change(old := _parsed(stored, self.kind), now)
            if new is old or self.store.swap_shared(self.name, stored, _encoded(new)):
                return new, now

    def editing(self) -> Iterator[tuple[M, float]]:
        """Yield the record and the store's time, and then store what the loop's body has changed.

        If another process was faster, the body runs again. One that leaves the loop stores nothing.
        """
        while True:
            stored, now = self.store.read_shared(self.name)
            yield (record := _parsed(stored, self.kind)), now
            new = _encoded(record)
            if new == (stored or _encoded(self.kind())) or self.store.swap_shared(self.name, stored, new):
                return


def open_shared_store(settings: Settings) -> SharedStore:
    if folder := settings.store_folder:
        return SharedFiles(folder)
    from semiont_jobs.coordination.redis_store import SharedRedis

    return SharedRedis(settings.store_url)


def refuse_redis_mode(url: str | None, settings: Settings) -> None:
    """Raise if the address is that of a Redis Cluster or Sentinel. A server that is down passes."""
    if url and url.startswith(REDIS_SCHEMES) and ";" not in url:
        from semiont_jobs.coordination.redis_store import RedisModeError, SharedRedis

        try:
            SharedRedis(settings.verified(url)).check_mode()
        except RedisModeError:
            raise
        except (StoreUnavailableError, TypeError, ValueError):  # a broker's address may have kombu's options
            pass


def delete_shared(store: DurableStore, name: str) -> None:
    if stored := store.read_shared(name)[0]:
        store.delete_shared(store.shared_key(name), stored)


def retry_until_stored(write: Callable[[], T], stopping: Flag, writer: str) -> T:
    """Repeat a write through an outage of the store, and give up only when the process is stopping."""
    pause = 0.05
    while True:
        try:
            return write()
        except StoreUnavailableError as error:
            if pause == 0.05:
                log.warning("%s is waiting: %s", writer, error)
            if stopping.wait(pause):
                raise
            pause = min(2 * pause, 1)


def _parsed(stored: bytes | None, kind: type[M]) -> M:
    with suppress(ValidationError):
        if stored:
            return kind.model_validate_json(stored)
    return kind()


def _encoded(record: WireModel) -> bytes:
    return record.model_dump_json().encode()


class InProcess:
    """A store in memory, for what only the threads of one process share."""

    def __init__(self, over: SharedStore | None = None) -> None:
        """It begins with the records of `over`, which it never changes."""
        self._over = over
        self._records: dict[str, bytes] = {}
        self._lock = threading.Lock()

    def read_shared(self, name: str) -> tuple[bytes | None, float]:
        if self._over and name not in self._records:
            return self._over.read_shared(name)
        return self._records.get(name), time.time()

    def swap_shared(self, name: str, old: bytes | None, new: bytes) -> bool:
        with self._lock:
            if unchanged := self.read_shared(name)[0] == old:
                self._records[name] = new
            return unchanged
