"""Tending the batches: sending each once, asking whether it has ended, and giving its jobs their answers.

Any worker may do any step, and so may a command that runs its own jobs. Each step can be repeated, except the
creation, so that one is noted first, and a batch whose creation has no known outcome is looked for.
"""

import logging
import secrets
from collections import defaultdict
from collections.abc import Iterator
from contextlib import closing, suppress
from functools import cached_property, lru_cache

from semiont_jobs.batches.interface import REQUEST_SECONDS, Batches, NotTakenError, Results, open_batches
from semiont_jobs.batches.records import (
    Batch,
    FullQueue,
    SizeLimit,
    account_of,
    learned_limit,
    most_bytes,
    note_queue,
    read_batch,
    remove,
    update_batch,
    update_list,
)
from semiont_jobs.batches.rounds import Refusal, Round, change_round, read_round, update_round
from semiont_jobs.batches.waiting import address_digest, settle
from semiont_jobs.coordination.processes import has_died, this_process
from semiont_jobs.errors import InputError, NotFoundError, StoreUnavailableError, classify
from semiont_jobs.inference.errors import QuotaError, RejectedError, ThrottledError
from semiont_jobs.inference.registry import api_key
from semiont_jobs.jobs import transitions
from semiont_jobs.jobs.states import PendingJob, RunningJob
from semiont_jobs.model_name import PROVIDERS, ModelName
from semiont_jobs.money.prices import price_of
from semiont_jobs.wire import JsonObject
from semiont_jobs.worker.runtime import Runtime

HOLD_SECONDS = 4 * REQUEST_SECONDS
"""How long a step is left to a silent process on another machine."""
LONGEST_GATHERING = 60
DOUBT = 12
"""For a batch that was sent to show in the provider's list. Both are in units of `batch_seconds`."""
LONGEST_POLL_SECONDS = 60
LOST_SECONDS = 48 * 3600
"""Until then, a provider that does not know a batch is taken to have been asked with the wrong key."""
LIMIT_SECONDS = 24 * 3600
"""For which a refusal says something about the account."""
LONGEST_PAUSE_SECONDS = 3600
FULL_SECONDS = 48 * 3600
"""How long jobs wait for room in a full queue: twice the time that the batches in it may take."""

log = logging.getLogger(__name__)


class _TakenOverError(Exception):
    """Another process is tending the batch."""


def tend_batches(runtime: Runtime, *, at_once: bool = False, publishes: bool = True) -> None:
    """Take the next step with each batch that is due for one."""
    for name in update_list(runtime.records.store).names:
        if not runtime.stopping.is_set() and (batch := _take(runtime, name, at_once=at_once)):
            with suppress(_TakenOverError), closing(_Tending(runtime, name, batch, publishes)) as tending:
                tending.run()


def _take(runtime: Runtime, name: str, *, at_once: bool) -> Batch | None:
    seconds, is_taken = runtime.settings.batch_seconds, False

    def take(old: Batch, now: float) -> Batch:
        nonlocal is_taken
        is_free = old.look_at <= now or (has_died(old.holder) if old.holder else at_once)
        closes = min(old.since + seconds, old.began + LONGEST_GATHERING * seconds)
        is_taken = is_free and (old.state != "gathering" or closes <= now) and _can_reach(name, old)
        if not is_taken:
            return old
        state = "sealed" if old.state == "gathering" else old.state
        return old.model_copy(
            update={"state": state, "holder": this_process(), "look_at": now + HOLD_SECONDS}
        )

    batch, _ = update_batch(runtime.records.store, name, take)
    return batch if is_taken else None


def why_out_of_reach(batch: Batch) -> str | None:
    """Why this process cannot ask the provider about it. Another one may."""
    try:
        api_key(model := ModelName.parse(batch.model))
    except InputError as error:
        return str(error)
    if address_digest(model) != batch.address:
        return f"{PROVIDERS[model.provider].address_variable} is not what it was when the batch began"
    return None


def _can_reach(name: str, batch: Batch) -> bool:
    if cause := batch.model and why_out_of_reach(batch):
        _warn_once(name, cause)
    return not cause


@lru_cache
def _warn_once(name: str, cause: str) -> None:
    log.warning("Batch %s is left to another worker: %s", name, cause)


class _Tending:
    def __init__(self, runtime: Runtime, name: str, batch: Batch, publishes: bool) -> None:
        self._runtime = runtime
        self._store = runtime.records.store
        self._name = name
        self._batch = batch
        self._publishes = publishes

    @cached_property
    def _provider(self) -> Batches:
        return open_batches(ModelName.parse(self._batch.model))

    def close(self) -> None:
        if "_provider" in vars(self):
            self._provider.close()

    def run(self) -> None:
        trouble, is_over = None, False
        try:
            for state, step in ("creating", self._find), ("sealed", self._create), ("running", self._look):
                if self._batch.state == state:
                    step()
            is_over = self._batch.state == "collected" and self._finish()
        except _TakenOverError:
            raise
        except Exception as error:
            if (trouble := str(classify(error))) != self._batch.trouble:
                log.warning("Batch %s is held up: %s", self._name, trouble)
        finally:
            if not is_over:
                self._let_go(trouble)

    def _let_go(self, trouble: str | None) -> None:
        seconds, is_news = self._runtime.settings.batch_seconds, trouble != self._batch.trouble
        while True:
            try:
                now = self._now()
                wait = min(max(seconds, (now - self._batch.since) / 10), LONGEST_POLL_SECONDS)
                self._note(holder=None, look_at=now + wait, trouble=trouble)
                break
            except StoreUnavailableError:
                if self._runtime.stopping.wait(1):
                    return
        if is_news:
            # Each job then says why it waits.
            for job_id in self._batch.members:
                self._wake(job_id)

    def _find(self) -> None:
        batch = self._batch
        if found := self._provider.find(batch.tag, batch.calls, batch.since):
            self._note(state="running", provider_id=found)
        elif self._now() - batch.since > DOUBT * self._runtime.settings.batch_seconds:
            log.warning("Batch %s is not listed at its provider, so it is sent again", self._name)
            self._note(state="sealed")

    def _create(self) -> None:
        limit = learned_limit(self._store, account_of(self._batch))
        if limit and (sent := self._sent_already()) and sent + self._batch.size > limit:
            return
        tag = self._batch.tag or secrets.token_hex(8)
        bodies: dict[str, JsonObject] = {}
        for number, job_id, own in self._rounds():
            if self._is_wanted(job_id):
                bodies |= {f"{tag}-{number}-{key}": call.body or {} for key, call in own.calls.items()}
        if not bodies:
            self._collect({})
            return
        full = update_list(self._store).full.get(account_of(self._batch))
        if full and full.until > self._now():
            raise ThrottledError("the account's queue of batches is full, so it waits for room")
        provider = self._provider
        self._note(state="creating", tag=tag, calls=len(bodies), since=self._now())
        try:
            provider_id = provider.create(tag, bodies)
        except NotTakenError as error:
            self._collect({}, self._refusal(error))
            return
        except (RejectedError, QuotaError) as error:
            self._collect({}, Refusal.of(error))
            return
        except ThrottledError:
            self._note(state="sealed")
            raise
        self._note(state="running", provider_id=provider_id)
        for _, job_id, own in self._rounds():
            calls = {key: call.model_copy(update={"body": None}) for key, call in own.calls.items()}
            change_round(self._store, job_id, own.id, calls=calls)

    def _look(self) -> None:
        batch_id = self._batch.provider_id or ""
        try:
            if self._provider.has_ended(batch_id):
                note_queue(self._store, account_of(self._batch), None)
                self._collect(dict(self._provider.results(batch_id)))
            elif not self._batch.is_cancelled and not any(map(self._is_wanted, self._batch.members)):
                self._provider.cancel(batch_id)
                self._note(is_cancelled=True)
        except NotTakenError as error:
            self._collect({}, self._refusal(error))
        except NotFoundError:
            if self._now() - self._batch.since < LOST_SECONDS:
                raise
            log.warning("Batch %s is gone from its provider, so its calls are made again", self._name)
            self._collect({})

    def _refusal(self, error: NotTakenError) -> Refusal | None:
        """None if its calls can go again, in smaller batches, fewer at once, or later."""
        account, size, sent = account_of(self._batch), self._batch.size, self._sent_already()
        pieces = {(number, call.piece) for number, _, own in self._rounds() for call in own.calls.values()}
        if not error.is_too_large:
            return Refusal.of(error.cause)
        if len(pieces) == 1 and not sent:
            return None if self._pause(account) else Refusal.of(error.cause)
        lower = min(max(sent, size // 2), most_bytes(self._store, account))
        limit = SizeLimit(size=lower, until=self._now() + LIMIT_SECONDS)
        update_list(self._store, lambda old: old.model_copy(update={"limits": old.limits | {account: limit}}))
        return None

    def _pause(self, account: str) -> bool:
        """Hold the account's batches for as long as its queue has been full. False if that is too long."""
        now, full = self._now(), update_list(self._store).full.get(account)
        since = full.since if full and now - full.until < LIMIT_SECONDS else now
        if now - since > FULL_SECONDS:
            return False
        pause = min(max(now - since, DOUBT * self._runtime.settings.batch_seconds), LONGEST_PAUSE_SECONDS)
        note_queue(self._store, account, FullQueue(since=since, until=now + pause))
        return True

    def _collect(self, results: Results, refusal: Refusal | None = None) -> None:
        by_job: defaultdict[str, Results] = defaultdict(dict)
        for name, result in results.items():
            member, _, key = name.removeprefix(f"{self._batch.tag}-").partition("-")
            by_job[member][key] = result
        for number, job_id, own in self._rounds():
            price = price_of(ModelName.parse(own.model), self._runtime.settings.price)
            ended = own.ended(by_job[str(number)], price, counts_failures=not self._batch.is_cancelled)
            self._replace(job_id, ended.model_copy(update={"refusal": refusal}))
        self._note(state="collected", since=self._now())

    def _replace(self, job_id: str, new: Round) -> None:
        update_round(self._store, job_id, lambda old: new if old.id == new.id and old.usage is None else old)

    def _finish(self) -> bool:
        """Whether every job has heard. One that is still handing itself back hears the next time."""
        have_heard = True
        for job_id, round_id in self._batch.members.items():
            job = settle(self._runtime, job_id, round_id)
            if job and job.checkpoint.awaited:
                have_heard &= job.checkpoint.awaited.round != round_id
            elif isinstance(job, PendingJob) and self._publishes:
                self._runtime.transport.publish(job)
        if self._batch.tag:
            self._provider.delete(self._batch.tag, self._batch.provider_id)
        if have_heard:
            remove(self._store, self._name)
        return have_heard

    def _wake(self, job_id: str) -> None:
        job = self._runtime.records.update(
            job_id, lambda job, now: transitions.postpone(job, None) if job.checkpoint.awaited else job
        )
        if isinstance(job, PendingJob) and job.checkpoint.awaited and self._publishes:
            self._runtime.transport.publish(job)

    def _rounds(self) -> Iterator[tuple[int, str, Round]]:
        """Those that are still in this batch, each with its number there."""
        for number, (job_id, round_id) in enumerate(self._batch.members.items()):
            own = read_round(self._store, job_id)
            if (own.id, own.batch, own.usage) == (round_id, self._name, None):
                yield number, job_id, own

    def _is_wanted(self, job_id: str) -> bool:
        return isinstance(self._runtime.records.get(job_id), PendingJob | RunningJob)

    def _sent_already(self) -> int:
        """The size of the account's other batches at the provider."""
        others = (
            read_batch(self._store, name) for name in update_list(self._store).names if name != self._name
        )
        own = account_of(self._batch)
        return sum(
            one.size for one in others if account_of(one) == own and one.state in ("creating", "running")
        )

    def _note(self, **changes: object) -> None:
        def change(old: Batch, now: float) -> Batch:
            if (old.holder, old.look_at) != (self._batch.holder, self._batch.look_at):
                raise _TakenOverError
            return old.model_copy(update={"look_at": now + HOLD_SECONDS} | changes)

        self._batch, _ = update_batch(self._store, self._name, change)

    def _now(self) -> float:
        return self._runtime.records.now().timestamp()
