"""What a provider's batch interface takes and gives, in terms that are the same for every provider."""

import importlib
from collections.abc import Iterator, Mapping
from typing import Protocol

from semiont_jobs.errors import JobError, TransientError
from semiont_jobs.inference.client import StopReason
from semiont_jobs.model_name import ModelName
from semiont_jobs.money.tokens import Tokens
from semiont_jobs.money.usage import Usage
from semiont_jobs.wire import JsonObject, WireModel

MOST_CALLS = 50_000
MOST_BYTES = 100_000_000
"""The limits of one batch. OpenAI takes 50,000 calls and 200 MB, and Anthropic 100,000 and 256 MB."""
MOST_FAILURES = 2
"""After so many failures in batches a call is made directly, which also shows why it is refused."""
REQUEST_SECONDS = 240
"""The time limit of one request to the interface, which may carry a whole batch."""
CLOCK_SECONDS = 600
"""By how much a provider's clock may differ from the store's."""


class BatchCall(WireModel):
    body: JsonObject | None
    """The request as it is sent. It is dropped once the provider has it."""
    digest: str
    """A digest of the body."""
    size: int
    piece: int
    output_limit: int
    if_lost: Usage
    """What it counts for if its answer reports no usage. Its cost is the call's ceiling."""


class Answered(WireModel):
    text: str
    has_thought: bool = False
    stop: StopReason
    tokens: Tokens | None = None
    output_limit: int = 0


class Unanswered(WireModel):
    """A call that failed, expired or was cancelled. It is not billed."""

    is_refused: bool = False
    """Whether the fault is the request's own, so that another batch would not take it either."""


Results = dict[str, Answered | Unanswered]


class UncertainError(TransientError):
    """A batch that may be ours has not ended, and only its results can tell."""


class NotTakenError(Exception):
    """The provider has looked at a batch, and answers none of it."""

    def __init__(self, cause: JobError, *, is_too_large: bool) -> None:
        self.cause = cause
        self.is_too_large = is_too_large
        """Whether the account may not have so much waiting in batches."""


class Batches(Protocol):
    """A provider's batches. The methods block, and raise `JobError`s. A call's id starts with the `tag`."""

    def create(self, tag: str, bodies: Mapping[str, JsonObject]) -> str:
        """Return the provider's id, or raise `NotTakenError`. Each call of this pays for another batch."""

    def find(self, tag: str, calls: int, since: float) -> str | None:
        """Return the batch's id, if a `create` at that time made one. It may raise `UncertainError`."""

    def has_ended(self, batch_id: str) -> bool:
        """Ask the provider. Raises `NotTakenError`, or `NotFoundError` if the batch is gone."""

    def results(self, batch_id: str) -> Iterator[tuple[str, Answered | Unanswered]]: ...

    def cancel(self, batch_id: str) -> None: ...

    def delete(self, tag: str, batch_id: str | None) -> None:
        """Delete all that the provider holds of the batch. Repeating is harmless."""

    def close(self) -> None: ...


def open_batches(model: ModelName) -> Batches:
    batches: Batches = importlib.import_module(f".{model.provider}", __package__).Batches(model)
    return batches
