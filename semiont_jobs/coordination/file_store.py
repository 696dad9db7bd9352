"""Shared records as files under locks, for one machine."""

import fcntl
import hashlib
import time
import zlib
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from semiont_jobs.atomic import write_atomically
from semiont_jobs.errors import StoreUnavailableError

LOCKS = 256


class SharedFiles:
    subfolders: tuple[str, ...] = ("locks", "shared")

    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._laid_out = False

    def read_shared(self, name: str) -> tuple[bytes | None, float]:
        with self._reachable(), suppress(FileNotFoundError):
            return self._shared(name).read_bytes(), time.time()
        return None, time.time()

    def swap_shared(self, name: str, old: bytes | None, new: bytes) -> bool:
        with self._reachable(), self._locked(name):
            if unchanged := self.read_shared(name)[0] == old:
                write_atomically(self._shared(name), new)
            return unchanged

    def _shared(self, name: str) -> Path:
        return self._folder / "shared" / f"{hashlib.sha256(name.encode()).hexdigest()[:32]}.json"

    @contextmanager
    def _locked(self, name: str) -> Iterator[None]:
        # In lower case, because ids that differ only in case are one file on macOS.
        with (self._folder / "locks" / str(zlib.crc32(name.lower().encode()) % LOCKS)).open("ab") as lock:
            fcntl.flock(lock, fcntl.LOCK_EX)
            yield

    @contextmanager
    def _reachable(self) -> Iterator[None]:
        try:
            if not self._laid_out:
                for name in self.subfolders:
                    (self._folder / name).mkdir(parents=True, exist_ok=True)
                self._laid_out = True
            yield
        except OSError as error:
            self._laid_out = False
            message = f"the job records in {self._folder} cannot be used: {error.strerror}"
            raise StoreUnavailableError(message) from None
