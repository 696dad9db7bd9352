"""What a processor is given. It knows neither Celery nor where content comes from."""

from collections.abc import Awaitable, Callable, Sequence
from datetime import datetime
from typing import Any, Protocol, TypeVar

from semiont_jobs.detection.keeper import Attempt
from semiont_jobs.inference.bounded import Model
from semiont_jobs.inference.client import SpanFinder
from semiont_jobs.jobs.states import Progress
from semiont_jobs.jobs.stores.answers import Payer
from semiont_jobs.jobs.types.common import Result
from semiont_jobs.knowledge.port import Memory
from semiont_jobs.model_name import ModelName
from semiont_jobs.readers.document import Document
from semiont_jobs.settings import Settings
from semiont_jobs.wire import JobWarning, JsonObject

Port = TypeVar("Port")


class Setup(Protocol):
    """What a job is planned with."""

    settings: Settings
    model_name: ModelName
    reasoning: str
    payer: Payer
    is_fresh: bool
    """Whether the model is to be asked even where there is a kept answer."""

    @property
    def memory(self) -> Memory | None: ...


class Work(Setup, Attempt, Protocol):
    job_id: str
    created: datetime
    creator: JsonObject | None
    """The agent who asked for the job."""
    progress: Progress

    async def document(self) -> Document:
        """The job's resource, to which the checkpoint is then tied. Declines one with no text."""

    def knowledge_base(self, port: type[Port]) -> Port:
        """The knowledge base, for a job that needs the further methods of this protocol."""

    async def model(self) -> Model: ...

    async def finder(self) -> SpanFinder:
        """The finder that takes the place of the model, if `model_name.finds_spans`."""

    async def commit(
        self, resource_id: str, annotations: Sequence[JsonObject], first: Callable[[], None] = ...
    ) -> None:
        """Return once the knowledge base has acknowledged the annotations.

        What `first` writes to `memory` is in the same transaction, if the knowledge base has any.
        """


Processor = Callable[[Any, Work], Awaitable[Result]]
"""Does a job, given the params of its own job type."""


def warn(work: Work, code: str, message: str) -> None:
    """Add a warning to the job's result."""
    work.checkpoint = work.checkpoint.warn(JobWarning(code=code, message=message))
