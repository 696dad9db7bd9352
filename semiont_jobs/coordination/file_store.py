"""Shared records as files under locks, for one machine."""

import fcntl
import hashlib
import shutil
import time
import zlib
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, suppress
from pathlib import Path

from semiont_jobs.atomic import write_atomically
from semiont_jobs.errors import StoreUnavailableError
from semiont_jobs.private import make_folder, opener

SPARE_BYTES = 100_000_000
"""So much disk, or a twentieth of a small one, is kept for what the jobs on record add to the library."""
LOCKS = 256
DELETION_LOCK = "deletion"
"""Writers share this lock. A record's own goes by its name, which whoever deletes it does not know."""


class SharedFiles:
    subfolders: tuple[str, ...] = ("locks", "shared")

    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._laid_out = False

    def read_shared(self, name: str) -> tuple[bytes | None, float]:
        with self._reachable(lays_out=False), suppress(FileNotFoundError):
            return self._shared(name).read_bytes(), time.time()
        return None, time.time()

    def swap_shared(self, name: str, old: bytes | None, new: bytes) -> bool:
        with self._reachable(), self._locked(name), self._lock(DELETION_LOCK, fcntl.LOCK_SH):
            if unchanged := self.read_shared(name)[0] == old:
                write_atomically(self._shared(name), new)
            return unchanged

    def shortage(self, promised: int) -> str | None:
        with self._reachable():
            disk = shutil.disk_usage(self._folder)
        if disk.total and disk.free - promised < min(SPARE_BYTES, disk.total / 20):
            return f"the disk of {self._folder} is nearly full. Make room on it"
        return None

    def shared_key(self, name: str) -> str:
        return f"{hashlib.sha256(name.encode()).hexdigest()[:32]}.json"

    def stored_shared(self, prefix: str) -> Iterator[tuple[str, bytes]]:
        with self._reachable():
            for path in (self._folder / "shared").glob("*.json"):
                with suppress(FileNotFoundError):
                    yield path.name, path.read_bytes()

    def delete_shared(self, key: str, old: bytes) -> None:
        with self._reachable(), self._lock(DELETION_LOCK, fcntl.LOCK_EX), suppress(FileNotFoundError):
            if (path := self._folder / "shared" / key).read_bytes() == old:
                path.unlink()

    def prove_write(self) -> None:
        with self._reachable():
            write_atomically(trial := self._folder / "shared" / "write-check", bytes(4096), durable=True)
            trial.unlink(missing_ok=True)

    def _shared(self, name: str) -> Path:
        return self._folder / "shared" / self.shared_key(name)

    def _locked(self, name: str) -> AbstractContextManager[None]:
        return self._lock(self._lock_of(name).name, fcntl.LOCK_EX)

    def _lock_of(self, name: str) -> Path:
        # In lower case, because ids that differ only in case are one file on macOS.
        return self._folder / "locks" / str(zlib.crc32(name.lower().encode()) % LOCKS)

    @contextmanager
    def _lock(self, file: str, mode: int) -> Iterator[None]:
        with open(self._folder / "locks" / file, "ab", opener=opener) as lock:
            fcntl.flock(lock, mode)
            yield

    @contextmanager
    def _reachable(self, *, lays_out: bool = True) -> Iterator[None]:
        try:
            if lays_out and not self._laid_out:
                for name in self.subfolders:
                    make_folder(self._folder / name)
                self._laid_out = True
            yield
        except OSError as error:
            self._laid_out = False
            message = f"the job records in {self._folder} cannot be used: {error.strerror}"
            raise StoreUnavailableError(message) from None
