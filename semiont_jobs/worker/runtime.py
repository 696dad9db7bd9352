"""What the attempts of one process share."""

import functools
import threading

from semiont_jobs.celery import JobsApp
from semiont_jobs.knowledge.port import KnowledgeBase


class Runtime:
    def __init__(self, app: JobsApp) -> None:
        self.app = app
        self.stopping = threading.Event()
        """Set at SIGTERM or Ctrl-C: attempts hand their jobs back, and none starts."""

    @functools.cached_property
    def knowledge_base(self) -> KnowledgeBase:
        from semiont_jobs.knowledge.library import Library

        return Library(self.app.settings.library_url)


@functools.cache
def runtime_of(app: JobsApp) -> Runtime:
    return Runtime(app)
