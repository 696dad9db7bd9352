"""An attempt of a batch job: it uses the answers that have come, and sends the other calls as a round."""

import secrets
from collections.abc import Awaitable
from functools import partial
from typing import Any, Protocol, TypeVar

from semiont_jobs.batches.interface import BatchCall
from semiont_jobs.batches.model import BatchedModel
from semiont_jobs.batches.records import account_of, most_bytes
from semiont_jobs.batches.rounds import Round, address_digest, owner_digest, round_of
from semiont_jobs.batches.waiting import Host, wait_for_round
from semiont_jobs.checkpoint import Awaited, Checkpoint
from semiont_jobs.errors import JobError, WaitError
from semiont_jobs.inference.errors import DeferredError
from semiont_jobs.inference.registry import check_batches
from semiont_jobs.model_name import ModelName
from semiont_jobs.threads import abandonable
from semiont_jobs.wire import JobWarning

FULL_PRICE = JobWarning(
    code="full-price", message="some calls failed in their batches, and were made directly at the full price"
)

T = TypeVar("T")


class _Work(Protocol):
    job_id: str
    model_name: ModelName
    checkpoint: Checkpoint

    async def save(self) -> None: ...


class BatchAttempt:
    def __init__(self, host: Host, work: _Work, tenant: str) -> None:
        self._tenant = tenant
        self._host = host
        self._work = work
        self._stored = round_of(host.records.store, work.job_id)
        self._round = Round(model=str(work.model_name))
        self._model: BatchedModel | None = None

    def check(self) -> None:
        """Raise if the job still waits for a round, or its model has no batches."""
        if awaited := self._work.checkpoint.awaited:
            # The attempt that sent it was killed before it could hand the job back.
            raise self._wait_for(awaited)
        check_batches(self._work.model_name)

    def make_model(self, name: ModelName, *parts: Any) -> BatchedModel:
        """Make a model from the arguments of `Model`, with what earlier rounds on it have left."""
        if (earlier := self._stored.read()).model == self._round.model:
            self._round = earlier
        else:
            self._round.address = address_digest(self._work.model_name)
        if self._round.owner != (owner := owner_digest(name, self._tenant)):
            # It was another key that was refused.
            self._round.owner, self._round.refusal = owner, None
        if self._round.refusal:
            raise self._round.refusal.error()
        self._model = BatchedModel(name, *parts, answers=self._round.answers, failures=self._round.failures)
        return self._model

    async def run(self, processing: Awaitable[T]) -> T:
        """Return the result, if every call has been answered. Else they go in a batch, and the job waits."""
        work = self._work
        try:
            return await processing
        except DeferredError:
            pass
        except JobError:
            # Its next attempt must ask again, and not read the same unusable answer.
            await self._drop_used_answers()
            raise
        finally:
            if self._model and self._model.direct_calls:
                work.checkpoint = work.checkpoint.warn(FULL_PRICE)
        assert self._model
        await self._drop_used_answers()
        room = await abandonable(partial(most_bytes, self._host.records.store, account_of(self._round)))
        awaited = await abandonable(partial(self._begin_round, await self._model.round(room)))
        work.checkpoint = work.checkpoint.model_copy(update={"awaited": awaited})
        await work.save()
        raise await abandonable(partial(self._wait_for, awaited))

    async def _drop_used_answers(self) -> None:
        """Drop the refusal and the answers that have been used, once what came of them is saved."""
        if self._round.id:
            await self._work.save()
            used = self._model.used if self._model else ()
            self._round.answers = {key: one for key, one in self._round.answers.items() if key not in used}
            self._round.refusal = None
            await abandonable(partial(self._stored.write, self._round))

    def _begin_round(self, calls: dict[str, BatchCall]) -> Awaited:
        """Store the calls as a new round. It is sent only once the job's checkpoint awaits it."""
        own = self._round
        own.id, own.address = secrets.token_hex(8), address_digest(self._work.model_name)
        own.calls, own.batch, own.usage = calls, None, None
        self._stored.write(own)
        return Awaited(round=own.id, reserved=sum(call.if_lost.at_most or 0 for call in calls.values()))

    def _wait_for(self, awaited: Awaited) -> WaitError:
        return wait_for_round(self._host, self._work.job_id, awaited) or WaitError(
            "its batch has just ended", 0
        )
