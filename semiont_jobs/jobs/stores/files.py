"""Job records as `STATUS/ID.json` files, for one machine.

A write replaces the file where it lies and then moves it to its new folder. A crash between the two
leaves it in the wrong folder, so the status inside the file is the one that counts.
"""

import fcntl
import os
import time
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from datetime import UTC, datetime
from functools import partial
from pathlib import Path

from pydantic import ValidationError

from semiont_jobs.atomic import write_atomically
from semiont_jobs.coordination.file_store import SharedFiles
from semiont_jobs.errors import StoreUnavailableError
from semiont_jobs.jobs.encoding import Heading, encode
from semiont_jobs.jobs.states import STATUSES, Job, Status
from semiont_jobs.jobs.stores.answers import Answers
from semiont_jobs.jobs.stores.backlog import Backlog
from semiont_jobs.jobs.stores.contract import Due, next_duty, readable
from semiont_jobs.jobs.stores.file_answers import FileAnswers
from semiont_jobs.jobs.stores.file_backlog import FileBacklog
from semiont_jobs.jobs.stores.file_subjects import FileSubjects
from semiont_jobs.jobs.stores.subjects import Subjects
from semiont_jobs.private import make_file

FOLDERS: dict[Due, tuple[Status, ...]] = {
    Due.PUBLISH: ("pending",),
    Due.RESCUE: ("running",),
    Due.SEND_EVENTS: (),
    Due.EXPIRE: ("complete", "failed", "cancelled"),
}
"""Where a job without a marker may be due for each duty."""


class FileStore(SharedFiles):
    subfolders = (*SharedFiles.subfolders, *STATUSES, *(f"due/{duty}" for duty in Due))

    def __init__(self, folder: Path) -> None:
        super().__init__(folder)
        self.answers: Answers = FileAnswers(folder, partial(self._holding, "answers"), self.shortage)
        self.backlog: Backlog = FileBacklog(folder, partial(self._holding, "backlog"))
        self.subjects: Subjects = FileSubjects(folder, partial(self._holding, "subjects"), self.job_ids)

    def read(self, job_id: str) -> tuple[bytes | None, datetime]:
        with self._reachable(lays_out=False):
            found = self._find(job_id)
            if found is None and self._lock_of(job_id).exists():
                # It may have been moving between folders.
                with self._locked(job_id):
                    found = self._find(job_id)
        return found[1] if found else None, datetime.now(UTC)

    def read_many(self, job_ids: Sequence[str]) -> list[bytes | None]:
        return [self.read(job_id)[0] for job_id in job_ids]

    def swap(self, job_id: str, old: bytes | None, new: Job | None) -> bytes | None:
        with self._reachable(), self._locked(job_id):
            path, stored = self._find(job_id) or (None, None)
            if stored != old:
                return None
            duty, due = next_duty(new) if new else (None, None)
            # The new marker goes first and the old ones last: a crash may leave one too many, never too few.
            if duty and due:
                _mark(self._marker(duty, job_id), due.timestamp())
            encoded = encode(new) if new else b""
            if new:
                self._write(new, encoded, path)
            elif path:
                path.unlink()
            for other in Due:
                if other != duty:
                    self._marker(other, job_id).unlink(missing_ok=True)
            if "pending" in (new and new.status, path and path.parent.name):
                # The record is written, and whoever next reads it mends the index.
                with suppress(StoreUnavailableError):
                    self.backlog.put(job_id, new)
            if not (new and path) or not all(one.is_notified for one in new.delivery.followers):
                with suppress(StoreUnavailableError):
                    self.subjects.put([(job_id, new)])
            return encoded

    def jobs(self, status: Status | None, offset: int) -> Iterator[Job]:
        wanted = [
            (heading.metadata.created, job_id)
            for job_id, heading in self._headings(self._ids(STATUSES)).items()
            if status in (None, heading.status)
        ]
        return readable((job_id, self.read(job_id)[0]) for _, job_id in sorted(wanted, reverse=True)[offset:])

    def due(self, duty: Due, overdue: float = 0) -> Iterator[str]:
        times, now = self.due_times(duty), time.time() - overdue
        return (job_id for due, job_id in sorted(zip(times.values(), times, strict=True)) if due <= now)

    def due_times(self, duty: Due) -> dict[str, float]:
        times = {}
        with self._reachable(), os.scandir(self._folder / "due" / duty) as markers:
            for marker in markers:
                with suppress(FileNotFoundError):
                    times[marker.name] = marker.stat().st_mtime
        # A file that Semiont's classic queue put here has no marker. Whoever handles it writes one.
        return dict.fromkeys(self._ids(FOLDERS[duty]), 0.0) | times

    def stored_jobs(self) -> Iterator[bytes]:
        return filter(None, (self.read(job_id)[0] for job_id in self.job_ids()))

    def copy_records(self, folder: Path) -> int:
        """Copy the records byte for byte to a new store, which indexes them. Return how many they are."""
        copy, count = FileStore(folder), 0
        for job_id in self.job_ids():
            with self._reachable(), copy._reachable():
                with self._locked(job_id):
                    found = self._find(job_id)
                if found:
                    job = next(readable([(job_id, found[1])]), None)
                    status = job.status if job else found[0].parent.name
                    if not job or copy.swap(job_id, None, job) != found[1]:
                        write_atomically(folder / status / found[0].name, found[1])
                    count += 1
        return count

    def counts(self) -> dict[Status, int]:
        """Count the files. Only a record whose markers do not bear out its folder is read."""
        with self._reachable():
            marked = {duty: {*os.listdir(self._folder / "due" / duty)} for duty in Due}  # noqa: PTH208
        pending, running = marked[Due.PUBLISH], marked[Due.RESCUE]
        ended = marked[Due.SEND_EVENTS] | marked[Due.EXPIRE]
        borne_out = {"pending": pending - running - ended, "running": running - pending - ended}
        ended, counted, uncertain = ended - pending - running, Counter[str](), set[str]()
        for status in STATUSES:
            job_ids = self._ids([status])
            counted[status] = len(certain := job_ids & borne_out.get(status, ended))
            uncertain |= job_ids - certain
        counted.update(heading.status for heading in self._headings(uncertain).values())
        return {status: counted[status] for status in STATUSES}

    def risks(self) -> list[str]:
        return []

    @contextmanager
    def _holding(self, index: str) -> Iterator[None]:
        with self._reachable(), self._lock(index, fcntl.LOCK_EX):
            yield

    def _write(self, job: Job, encoded: bytes, path: Path | None) -> None:
        target = self._folder / job.status / f"{job.id}.json"
        write_atomically(path or target, encoded, durable=True)
        if path is None:
            folder = os.open(target.parent, os.O_RDONLY)
            try:
                os.fsync(folder)
            finally:
                os.close(folder)
        elif path != target:
            with self._lock("moving", fcntl.LOCK_SH):
                path.replace(target)

    def _find(self, job_id: str) -> tuple[Path, bytes] | None:
        for status in STATUSES:
            path = self._folder / status / f"{job_id}.json"
            with suppress(FileNotFoundError):
                return path, path.read_bytes()
        return None

    def job_ids(self) -> set[str]:
        """List the records while none moves, since one could go to a folder that has been listed already."""
        with self._holding("moving"):
            return self._ids(STATUSES)

    def _ids(self, statuses: Iterable[Status]) -> set[str]:
        with self._reachable():
            names = (name for status in statuses for name in os.listdir(self._folder / status))  # noqa: PTH208
            return {name.removesuffix(".json") for name in names if name.endswith(".json")}

    def _headings(self, job_ids: Iterable[str]) -> dict[str, Heading]:
        headings = {}
        for job_id in job_ids:
            with suppress(ValidationError):
                headings[job_id] = Heading.model_validate_json(self.read(job_id)[0] or b"")
        return headings

    def _marker(self, duty: Due, job_id: str) -> Path:
        """Return the path of an empty file whose modification time is when the duty falls due."""
        return self._folder / "due" / duty / job_id


def _mark(marker: Path, due: float) -> None:
    try:
        os.utime(marker, (due, due))
    except (FileNotFoundError, PermissionError):  # in a shared home, only its owner may set a file's time
        marker.unlink(missing_ok=True)
        make_file(marker)
        os.utime(marker, (due, due))
