"""What the attempts of one process share."""

import functools
import logging
import mmap
import time
from contextlib import AbstractContextManager, nullcontext
from typing import Any, Protocol

from semiont_jobs.coordination.pauses import Pauses
from semiont_jobs.errors import OutageError, classify
from semiont_jobs.jobs.operations import JobOperations
from semiont_jobs.jobs.records import Records
from semiont_jobs.jobs.states import FailedJob, Follower, Job
from semiont_jobs.knowledge.custom import Bounded
from semiont_jobs.knowledge.port import (
    EventLog,
    Gatekeeper,
    Immutable,
    JobSource,
    KnowledgeBase,
    Memory,
    Pingable,
    Remembering,
)
from semiont_jobs.settings import Settings
from semiont_jobs.worker.knowledge_base import open_knowledge_base

log = logging.getLogger(__name__)


class Flag:
    """An event that the children of a prefork pool see too, and that a killed one cannot leave locked."""

    def __init__(self) -> None:
        self._memory = mmap.mmap(-1, 1)

    def set(self) -> None:
        self._memory[0] = 1

    def is_set(self) -> bool:
        return self._memory[0] == 1

    def wait(self, seconds: float) -> bool:
        deadline = time.monotonic() + seconds
        while not self.is_set() and (left := deadline - time.monotonic()) > 0:
            time.sleep(min(left, 0.05))
        return self.is_set()


class Transport(Protocol):
    """What a worker needs of the broker and the result backend."""

    def publish(self, job: Job) -> bool:
        """Wake a worker for the job, and return whether the broker took the message."""

    def tell(self, job: Job, follower: Follower) -> None:
        """Give a follower the outcome of an ended job, and start its links."""

    def send_failure_notice(self, job: FailedJob) -> bool:
        """Return whether the broker is one that takes notices."""

    def forget(self, job: Job) -> None:
        """Drop the copies of the result of a job whose record is deleted."""

    def queues(self) -> tuple[str, ...]:
        """The queues that this process consumes."""

    def runs(self, job_type: str) -> bool: ...


class Runtime:
    def __init__(self, settings: Settings, records: Records, transport: Transport) -> None:
        self.settings = settings
        self.records = records
        self.transport = transport
        self.jobs = JobOperations(settings, records)
        self.pauses = Pauses(records.store, settings.probe_seconds)
        self.stopping = Flag()
        """Set at SIGTERM or Ctrl-C: attempts hand their jobs back, and none starts."""
        self.outage: str | None = None
        """Why the knowledge base could last not be used."""

    @functools.cached_property
    def knowledge_base(self) -> KnowledgeBase:
        return open_knowledge_base(self.settings, self.records)

    @functools.cached_property
    def bounded(self) -> Any:
        """The knowledge base, for our calls to it. The library and Semiont have time limits of their own."""
        knowledge_base = self.knowledge_base
        return Bounded(knowledge_base, self.settings) if self.settings.has_own_kb else knowledge_base

    @functools.cached_property
    def is_job_source(self) -> bool:
        return isinstance(self.knowledge_base, JobSource)

    @functools.cached_property
    def texts_may_change(self) -> bool:
        return not isinstance(self.knowledge_base, Immutable)

    @functools.cached_property
    def gatekeeper(self) -> Gatekeeper | None:
        return self.bounded if isinstance(self.knowledge_base, Gatekeeper) else None

    @functools.cached_property
    def event_log(self) -> EventLog | None:
        return self.bounded if isinstance(self.knowledge_base, EventLog) else None

    @functools.cached_property
    def memory(self) -> Memory | None:
        return self.bounded.memory if isinstance(self.knowledge_base, Remembering) else None

    def transaction(self) -> AbstractContextManager[object]:
        """Makes this thread's writes to the library one. Calls to a user's own run in other threads."""
        is_library = not (isinstance(self.bounded, Bounded) or self.is_job_source)
        return self.bounded.transaction() if is_library else nullcontext()

    def ping(self) -> None:
        if isinstance(self.knowledge_base, Pingable):
            self.bounded.ping()

    def lasting_outage(self) -> str | None:
        """Why the knowledge base is still down, if it is. Jobs then wait, and do not start in vain."""
        if self.outage:
            try:
                self.ping()
                self.outage = None
            except OutageError as error:
                self.outage = str(error)
            except Exception as error:
                # A broken ping says nothing about the outage, so the job's own calls must find out.
                log.warning("The knowledge base's ping failed: %s", classify(error))
                self.outage = None
        return self.outage
