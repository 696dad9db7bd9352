"""A job's calls in a batch, and their answers. They are too large for its record, and lie beside it."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from typing import Literal

from semiont_jobs.batches.interface import MOST_FAILURES, Answered, BatchCall, Results, Unanswered
from semiont_jobs.coordination.store import update_shared
from semiont_jobs.errors import JobError
from semiont_jobs.inference.errors import QuotaError, RejectedError, UnauthorizedError
from semiont_jobs.jobs.states import JobRecord
from semiont_jobs.jobs.stores.contract import JobStore
from semiont_jobs.money.prices import Price
from semiont_jobs.money.tokens import BATCH_TIER
from semiont_jobs.money.usage import NOTHING, Usage
from semiont_jobs.wire import WireModel


class Refusal(WireModel):
    """Of a whole batch. Its jobs take it as they would that of a call."""

    kind: Literal["quota", "key", "other"]
    message: str
    detail: str

    @classmethod
    def of(cls, error: JobError) -> "Refusal":
        is_quota, is_key = isinstance(error, QuotaError), isinstance(error, UnauthorizedError)
        return cls(
            kind="quota" if is_quota else "key" if is_key else "other",
            message=str(error),
            detail=error.detail,
        )

    def error(self) -> JobError:
        kind = {"quota": QuotaError, "key": UnauthorizedError, "other": RejectedError}[self.kind]
        return kind(self.message, detail=self.detail)


class Round(WireModel):
    """The calls that a job sends in one batch."""

    id: str = ""
    model: str = ""
    address: str = ""
    """A digest of its server's."""
    batch: str | None = None
    """The one that it has joined, or is about to."""
    calls: dict[str, BatchCall] = {}
    usage: Usage | None = None
    """Set once the batch has ended."""
    refusal: Refusal | None = None
    answers: dict[str, Answered] = {}
    """Of this round and earlier ones, until an attempt has saved what it made of them."""
    failures: dict[str, int] = {}
    """How often a body has gone unanswered, by its digest."""

    @property
    def size(self) -> int:
        return sum(call.size for call in self.calls.values())

    def ended(self, results: Results, price: Price | None, *, counts_failures: bool) -> "Round":
        """With its batch's results. A call that has none was never taken, and simply goes again."""
        usage, answers, failures = NOTHING, dict(self.answers), dict(self.failures)
        for key, call in self.calls.items():
            match results.get(key):
                case Answered(stop="broken") as answer:
                    failures[call.digest] = failures.get(call.digest, 0) + 1
                    usage += _usage(answer, call, price)
                case Answered() as answer:
                    answers[key] = answer.model_copy(update={"output_limit": call.output_limit})
                    usage += _usage(answer, call, price)
                case Unanswered(is_refused=is_refused) if counts_failures:
                    failures[call.digest] = failures.get(call.digest, 0) + (
                        MOST_FAILURES if is_refused else 1
                    )
        return self.model_copy(update={"calls": {}, "usage": usage, "answers": answers, "failures": failures})


def _usage(answer: Answered, call: BatchCall, price: Price | None) -> Usage:
    if answer.tokens and (answer.tokens.input > 0 or answer.tokens.output > 0):
        with suppress(ValueError, LookupError, ArithmeticError):
            return Usage.of(answer.tokens, price(replace(answer.tokens, tier=BATCH_TIER)) if price else None)
    return call.if_lost if price else call.if_lost.model_copy(update={"cost": None})


def read_round(store: JobStore, job_id: str) -> Round:
    return update_round(store, job_id, lambda old: old)


def update_round(store: JobStore, job_id: str, change: Callable[[Round], Round]) -> Round:
    return update_shared(store, _name(job_id), Round, lambda old, now: change(old))[0]


def change_round(store: JobStore, job_id: str, round_id: str, **changes: object) -> Round:
    """Unless it has been deleted, or another has taken its place."""
    return update_round(
        store, job_id, lambda old: old.model_copy(update=changes) if old.id == round_id else old
    )


def forget_round(store: JobStore, job: JobRecord) -> None:
    if job.params.get("batch") and (stored := store.read_shared(_name(job.id))[0]):
        store.delete_shared(store.shared_key(_name(job.id)), stored)


def _name(job_id: str) -> str:
    return f"round:{job_id}:1"
