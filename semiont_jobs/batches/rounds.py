"""A job's calls in a batch, and their answers. They are too large for its record, and lie beside it."""

import hashlib
from typing import Literal

from semiont_jobs.batches.interface import MOST_FAILURES, Answered, BatchCall, Results, Unanswered
from semiont_jobs.coordination.store import Editable, Shared, delete_shared
from semiont_jobs.errors import JobError
from semiont_jobs.inference.errors import QuotaError, RejectedError, UnauthorizedError
from semiont_jobs.jobs.states import JobRecord
from semiont_jobs.jobs.stores.contract import JobStore
from semiont_jobs.model_name import ModelName
from semiont_jobs.money.prices import Price
from semiont_jobs.money.spending import batch_usage
from semiont_jobs.money.usage import NOTHING, Usage
from semiont_jobs.wire import WireModel

_Kind = Literal["quota", "key", "other"]
_REFUSALS: dict[_Kind, type[JobError]] = {
    "quota": QuotaError,
    "key": UnauthorizedError,
    "other": RejectedError,
}


class Refusal(WireModel):
    """A provider's refusal of a whole batch. Its jobs take it as they would the refusal of a call."""

    kind: _Kind
    message: str
    detail: str

    @classmethod
    def of(cls, error: JobError) -> "Refusal":
        kind = next((name for name, one in _REFUSALS.items() if isinstance(error, one)), "other")
        return cls(kind=kind, message=str(error), detail=error.detail)

    def error(self) -> JobError:
        return _REFUSALS[self.kind](self.message, detail=self.detail)


class Round(Editable):
    """The calls that a job sends in one batch."""

    id: str = ""
    model: str = ""
    address: str = ""
    """A digest of the server's address."""
    owner: str = ""
    """A digest of the tenant and their own key. Empty for the configured key."""
    batch: str | None = None
    """The batch that it has joined, or is about to."""
    calls: dict[str, BatchCall] = {}
    usage: Usage | None = None
    """Set once the batch has ended."""
    refusal: Refusal | None = None
    answers: dict[str, Answered] = {}
    """The answers of this round and earlier ones, until an attempt has saved what it made of them."""
    failures: dict[str, int] = {}
    """How often a body has gone unanswered, by its digest."""

    @property
    def size(self) -> int:
        return sum(call.size for call in self.calls.values())

    def end(self, results: Results, price: Price | None, *, counts_failures: bool) -> None:
        """Take in the batch's results. A call that has none was never taken, and simply goes again."""
        self.usage = NOTHING
        for key, call in self.calls.items():
            match results.get(key):
                case Answered(stop="broken") as answer:
                    self._count_failures(call, 1)
                    self.usage += batch_usage(answer.tokens, call.if_lost, price)
                case Answered() as answer:
                    self.answers[key] = answer.model_copy(update={"output_limit": call.output_limit})
                    self.usage += batch_usage(answer.tokens, call.if_lost, price)
                case Unanswered(is_refused=is_refused) if counts_failures:
                    self._count_failures(call, MOST_FAILURES if is_refused else 1)
        self.calls = {}

    def _count_failures(self, call: BatchCall, number: int) -> None:
        self.failures[call.digest] = self.failures.get(call.digest, 0) + number


def round_of(store: JobStore, job_id: str) -> Shared[Round]:
    return Shared(store, f"round:{job_id}:1", Round)


def forget_round(store: JobStore, job: JobRecord) -> None:
    if job.params.get("batch"):
        delete_shared(store, round_of(store, job.id).name)


def owner_digest(model: ModelName, tenant: str) -> str:
    return model.key and hashlib.sha256(repr((model.key, tenant)).encode()).hexdigest()[:24]


def address_digest(model: ModelName) -> str:
    """Return what stands for the model's address in the records, since an address may hold a password."""
    return hashlib.sha256(model.address.rstrip("/").encode()).hexdigest()[:12]
