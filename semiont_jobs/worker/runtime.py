"""What the attempts of one process share."""

import functools
import mmap
import time

from semiont_jobs.celery import JobsApp
from semiont_jobs.jobs.failures import OutageError
from semiont_jobs.knowledge.port import EventLog, Gatekeeper, KnowledgeBase, Memory, Remembering
from semiont_jobs.worker.factories import make_knowledge_base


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


class Runtime:
    def __init__(self, app: JobsApp) -> None:
        self.app = app
        self.stopping = Flag()
        """Set at SIGTERM or Ctrl-C: attempts hand their jobs back, and none starts."""
        self.outage: str | None = None
        """Why the knowledge base could last not be used."""

    @functools.cached_property
    def knowledge_base(self) -> KnowledgeBase:
        if self.app.settings.is_semiont:
            from semiont_jobs.knowledge.semiont.adapter import Semiont

            return Semiont(self.app.settings, self.app.records)
        if self.app.settings.kb and not self.app.settings.is_library:
            return make_knowledge_base(self.app.settings.kb)
        from semiont_jobs.knowledge.library import Library

        return Library(self.app.settings.library_url)

    @functools.cached_property
    def gatekeeper(self) -> Gatekeeper | None:
        return self.knowledge_base if isinstance(self.knowledge_base, Gatekeeper) else None

    @functools.cached_property
    def event_log(self) -> EventLog | None:
        return self.knowledge_base if isinstance(self.knowledge_base, EventLog) else None

    @functools.cached_property
    def memory(self) -> Memory | None:
        return self.knowledge_base.memory if isinstance(self.knowledge_base, Remembering) else None

    def lasting_outage(self) -> str | None:
        """Asked before a claim, so that jobs wait out an outage without starting again and again."""
        if self.outage:
            try:
                getattr(self.knowledge_base, "ping", lambda: None)()
                self.outage = None
            except OutageError as error:
                self.outage = str(error)
        return self.outage


@functools.cache
def runtime_of(app: JobsApp) -> Runtime:
    return Runtime(app)
