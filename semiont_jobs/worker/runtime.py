"""What the attempts of one process share."""

import functools
import logging
from collections.abc import Callable, Collection
from contextlib import AbstractContextManager, nullcontext
from typing import TYPE_CHECKING, Protocol, TypeVar, cast

from semiont_jobs.batches.rounds import forget_round
from semiont_jobs.coordination.pauses import Pauses
from semiont_jobs.errors import OutageError, classify
from semiont_jobs.jobs.operations import JobOperations
from semiont_jobs.jobs.records import Records
from semiont_jobs.jobs.states import FailedJob, Follower, Job
from semiont_jobs.jobs.stores.answers import name_digest
from semiont_jobs.knowledge.custom import Bounded
from semiont_jobs.knowledge.port import KnowledgeBase, Memory, Pingable, Remembering
from semiont_jobs.knowledge.store_memory import StoreMemory
from semiont_jobs.model_name import ModelName
from semiont_jobs.settings import Settings
from semiont_jobs.threads import Flag
from semiont_jobs.wire import JsonObject
from semiont_jobs.worker.knowledge_base import names_job_source, open_knowledge_base, without_library

if TYPE_CHECKING:
    from semiont_jobs.library import Library

P = TypeVar("P")

log = logging.getLogger(__name__)


class Transport(Protocol):
    """What a worker needs of the broker and the result backend."""

    def publish(self, job: Job) -> bool:
        """Wake a worker for the job, and return whether the broker took the message."""

    def notify(self, job: Job, follower: Follower) -> None:
        """Give a follower the outcome of an ended job, and start its links."""

    def send_failure_notice(self, job: FailedJob) -> bool:
        """Return whether the broker is one that takes notices."""

    def forget(self, job: Job) -> None:
        """Drop the copies of the result of a job whose record is deleted."""

    def discard(
        self,
        resource_ids: Collection[str],
        job_ids: Collection[str],
        is_erased: Callable[[JsonObject], bool] | None = None,
    ) -> None:
        """Drop the messages about these deleted resources and jobs, if the broker is one that can.

        `is_erased` picks more of them, by the metadata of the job that they hold.
        """

    def queues(self) -> tuple[str, ...]:
        """Return the queues that this process consumes."""

    def runs(self, job_type: str) -> bool: ...


class Runtime:
    def __init__(self, settings: Settings, records: Records, transport: Transport) -> None:
        self.settings = settings
        self.records = records
        self.transport = transport
        self.jobs = JobOperations(settings, records, transport.publish, self.forget)
        self.pauses = Pauses(records.store, settings.probe_seconds, by_key=bool(settings.credentials))
        self.stopping = Flag()
        """Set at SIGTERM or Ctrl-C: attempts hand their jobs back, and none starts."""
        self.outage: str | None = None
        """Why the knowledge base could last not be used."""
        self.given_model: ModelName | None = None
        """The trained model of a runtime that has one job, and no library to find it in."""
        # Checking a protocol is slow, and every job checks several.
        self._implements = functools.cache(lambda protocol: isinstance(self.knowledge_base, protocol))

    @functools.cached_property
    def knowledge_base(self) -> KnowledgeBase:
        return open_knowledge_base(self.settings, self.records)

    @functools.cached_property
    def bounded(self) -> KnowledgeBase:
        """The knowledge base, for our calls to it. The library and Semiont have time limits of their own."""
        knowledge_base = self.knowledge_base
        return Bounded(knowledge_base, self.settings) if self.settings.has_own_kb else knowledge_base

    def port(self, protocol: Callable[..., P]) -> P | None:
        """Return `bounded`, if the knowledge base implements this optional protocol."""
        return cast(P, self.bounded) if self._implements(protocol) else None

    @property
    def memory(self) -> Memory:
        remembering = self.port(Remembering)
        return remembering.memory if remembering else StoreMemory(self.records.store.answers)

    def forget_answers(self, *, tenant: str | None = None, user: str | None = None) -> int:
        """Delete the kept answers that this tenant's or this user's jobs paid for, and return how many."""
        digests = name_digest(tenant) or None, name_digest(user) or None
        # The store may have some from a time when the settings named another knowledge base.
        count = self.records.store.answers.forget(*digests)
        remembering = None if names_job_source(self.settings) else self.port(Remembering)
        return count + (remembering.memory.forget(*digests) if remembering else 0)

    @property
    def library(self) -> "Library | None":
        """The knowledge base, if it is the built-in one."""
        is_library = not (self.settings.has_own_kb or names_job_source(self.settings))
        return cast("Library", self.knowledge_base) if is_library else None

    def pinned(self, model: ModelName, resource_id: str | None) -> ModelName:
        """Return the model of a job on this resource: a trained one with its version and its weights."""
        if not model.is_trained:
            return model
        if self.given_model:
            return self.given_model
        if not (library := self.library):
            raise without_library(model)
        return library.trained.pin(model, library.resource(resource_id).project if resource_id else "default")

    def transaction(self) -> AbstractContextManager[object]:
        """Make this thread's writes to the library one. Calls to a user's own run in other threads."""
        return self.library.transaction() if self.library else nullcontext()

    def forget(self, job: Job) -> None:
        """Delete what is stored beside the record of a job, once that is deleted."""
        self.transport.forget(job)
        forget_round(self.records.store, job)

    def ping(self) -> None:
        if pingable := self.port(Pingable):
            pingable.ping()

    def lasting_outage(self) -> str | None:
        """Say why the knowledge base is still down, if it is. Jobs then wait, and do not start in vain."""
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
