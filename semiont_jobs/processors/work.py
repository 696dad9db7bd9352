"""What a processor is given. It knows neither Celery nor where content comes from."""

from collections.abc import Awaitable, Callable, Sequence
from typing import Any, Protocol

from semiont_jobs.checkpoint import Checkpoint
from semiont_jobs.inference.bounded import Model
from semiont_jobs.inference.client import SpanFinder
from semiont_jobs.inference.kept_call import KeptCall
from semiont_jobs.jobs.states import Progress
from semiont_jobs.jobs.types.common import Result
from semiont_jobs.knowledge.port import Memory
from semiont_jobs.model_name import ModelName
from semiont_jobs.readers.document import Document
from semiont_jobs.settings import Settings
from semiont_jobs.wire import JsonObject


class Setup(Protocol):
    """What a job is planned with."""

    settings: Settings
    model_name: ModelName
    reasoning: str
    is_fresh: bool
    """Whether the model is to be asked even where there is a kept answer."""

    @property
    def memory(self) -> Memory | None: ...


class Work(Setup, Protocol):
    job_id: str
    creator: JsonObject | None
    """The agent who asked for the job."""
    checkpoint: Checkpoint
    progress: Progress

    async def document(self) -> Document:
        """The job's resource, to which the checkpoint is then tied. Declines one with no text."""

    def knowledge_base(self, port: Any) -> Any:
        """The knowledge base, for a job that needs the further methods of this protocol."""

    async def model(self) -> Model: ...

    async def finder(self) -> SpanFinder:
        """In place of the model, if `model_name.finds_spans`."""

    async def keep_call(self, call: KeptCall) -> None:
        """Store a call for `jobs calls`, if the job asked for that."""

    async def save(self) -> None:
        """Return once `checkpoint` and `progress`, as they are now, would survive a crash."""

    async def commit(
        self, resource_id: str, annotations: Sequence[JsonObject], first: Callable[[], None] = ...
    ) -> None:
        """Return once the knowledge base has acknowledged the annotations.

        What `first` writes to `memory` is in the same transaction, if the knowledge base has any.
        """


Processor = Callable[[Any, Work], Awaitable[Result]]
"""Takes the job type's params."""
