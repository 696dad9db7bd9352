"""Small records that all workers share, such as a model's limits. They change by compare-and-swap too."""

import threading
import time
from collections.abc import Callable
from contextlib import suppress
from typing import Protocol, TypeVar

from pydantic import ValidationError

from semiont_jobs.coordination.file_store import SharedFiles
from semiont_jobs.errors import StoreUnavailableError
from semiont_jobs.settings import REDIS_SCHEMES, Settings
from semiont_jobs.wire import WireModel

M = TypeVar("M", bound=WireModel)


class SharedStore(Protocol):
    def read_shared(self, name: str) -> tuple[bytes | None, float]:
        """The record, and the seconds on the store's clock."""

    def swap_shared(self, name: str, old: bytes | None, new: bytes) -> bool: ...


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


def update_shared(
    store: SharedStore, name: str, kind: type[M], change: Callable[[M, float], M]
) -> tuple[M, float]:
    """The record after the change, and the time. A name ends in its format's version."""
    while True:
        stored, now = store.read_shared(name)
        old = kind()
        with suppress(ValidationError):
            old = kind.model_validate_json(stored) if stored else old
        new = change(old, now)
        if new is old or store.swap_shared(name, stored, new.model_dump_json().encode()):
            return new, now


class InProcess:
    """A store in memory, for what only the threads of one process share."""

    def __init__(self) -> None:
        self._records: dict[str, bytes] = {}
        self._lock = threading.Lock()

    def read_shared(self, name: str) -> tuple[bytes | None, float]:
        return self._records.get(name), time.time()

    def swap_shared(self, name: str, old: bytes | None, new: bytes) -> bool:
        with self._lock:
            if unchanged := self._records.get(name) == old:
                self._records[name] = new
            return unchanged
