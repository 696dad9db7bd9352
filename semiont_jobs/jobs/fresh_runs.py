"""A run of a command with `--fresh`, which the same command resumes until it has ended."""

import uuid
from dataclasses import dataclass
from typing import Self

from semiont_jobs.coordination.store import Shared, delete_shared
from semiont_jobs.jobs.records import Records
from semiont_jobs.jobs.states import EndedJob, Job
from semiont_jobs.wire import WireModel


class _Begun(WireModel):
    run_id: str | None = None


@dataclass(frozen=True)
class FreshRun:
    id: str
    command: str | None
    """A digest of the command. None for a run that no command waits for."""
    is_resumed: bool = False

    @classmethod
    def of(cls, records: Records, command: str | None) -> Self:
        """Return the run that this command left unfinished, or else a new one. Nothing is written."""
        run_id = _note(records, command).read().run_id if command else None
        jobs = records.store.jobs(None, 0) if run_id else ()
        if run_id and any(job.metadata.run_id == run_id and _is_left(records, job) for job in jobs):
            return cls(run_id, command, is_resumed=True)
        return cls(f"run-{uuid.uuid4().hex}", command)

    def begin(self, records: Records) -> None:
        if self.command:
            _note(records, self.command).write(_Begun(run_id=self.id))

    def end(self, records: Records) -> None:
        if self.command and (note := _note(records, self.command)).read().run_id == self.id:
            delete_shared(records.store, note.name)


def _note(records: Records, command: str) -> Shared[_Begun]:
    return Shared(records.store, f"run:{command}:1", _Begun)


def _is_left(records: Records, job: Job) -> bool:
    """Return whether the job waits for its command to be repeated, if only with a higher cap."""
    if isinstance(job, EndedJob):
        return job.status == "failed" and job.last_failure is not None and job.last_failure.code == "cost-cap"
    return not job.is_commands or records.is_stopped(job)
