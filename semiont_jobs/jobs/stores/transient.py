"""One job's record in memory, for a job that runs where it was asked for and leaves nothing behind."""

import threading
from collections.abc import Iterator
from datetime import UTC, datetime

from semiont_jobs.coordination.store import SharedStore
from semiont_jobs.jobs.encoding import encode
from semiont_jobs.jobs.states import Job


class TransientStore:
    """The part of a `JobStore` that an attempt uses. It has no indexes, since nothing looks for its job."""

    def __init__(self, shared: SharedStore) -> None:
        self.read_shared, self.swap_shared = shared.read_shared, shared.swap_shared
        self._record: bytes | None = None
        self._lock = threading.Lock()

    def read(self, job_id: str) -> tuple[bytes | None, datetime]:
        return self._record, datetime.now(UTC)

    def swap(self, job_id: str, old: bytes | None, new: Job | None) -> bytes | None:
        with self._lock:
            if self._record != old:
                return None
            self._record = encode(new) if new else None
            return self._record or b""

    def stored_jobs(self) -> Iterator[bytes]:
        return filter(None, [self._record])
