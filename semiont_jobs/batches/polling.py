"""Polling the batches: sending each once, asking whether it has ended, and giving its jobs their answers.

Any process that may run a batch's jobs may do any step. Each step can be repeated, except the creation, so
that one is noted first, and a batch whose creation has no known outcome is looked for.
"""

import itertools
import logging
import secrets
from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Iterator
from contextlib import closing, suppress
from functools import cached_property, lru_cache

from semiont_jobs.batches import records
from semiont_jobs.batches.interface import REQUEST_SECONDS, Batches, NotTakenError, Results, open_batches
from semiont_jobs.batches.records import Batch, FullQueue, SizeLimit, account_of, batch_list, batch_named
from semiont_jobs.batches.rounds import Refusal, Round, address_digest, round_of
from semiont_jobs.batches.waiting import Host, record_cost
from semiont_jobs.coordination.processes import has_died, this_process
from semiont_jobs.coordination.store import retry_until_stored
from semiont_jobs.detection.bcc import body_without_bcc
from semiont_jobs.errors import InputError, NotFoundError, StoreUnavailableError, classify
from semiont_jobs.inference.errors import QuotaError, RejectedError, ThrottledError
from semiont_jobs.inference.keys import BRIEF_SECONDS, SETTING, with_key
from semiont_jobs.inference.registry import api_key
from semiont_jobs.jobs import transitions
from semiont_jobs.jobs.states import Job, PendingJob, RunningJob
from semiont_jobs.model_name import PROVIDERS, ModelName
from semiont_jobs.money.prices import price_of
from semiont_jobs.money.spending import report_cost
from semiont_jobs.wire import JsonObject

HOLD_SECONDS = 4 * REQUEST_SECONDS
"""How long a step is left to a silent process on another machine."""
LONGEST_GATHERING = 60
LONGEST_DELAY = 12
"""How late a step may be, or a sent batch show at its provider. Both are in units of `batch_seconds`."""
LONGEST_POLL_SECONDS = 60
LOST_SECONDS = 48 * 3600
"""Until then, a provider that does not know a batch is taken to have been asked with the wrong key."""
LIMIT_SECONDS = 24 * 3600
"""For so long a refusal says something about the account."""
LONGEST_PAUSE_SECONDS = 3600
FULL_SECONDS = 48 * 3600
"""How long jobs wait for room in a full queue: twice the time that the batches in it may take."""

Publish = Callable[[Job], object]

log = logging.getLogger(__name__)
_tenants: dict[str, str] = {}
"""Whose key each batch needs. Only its jobs' records say that, and they may be deleted before it is."""


class _TakenOverError(Exception):
    """Another process has taken the batch over."""


class _KeyGoneError(NotFoundError):
    """The batch is a tenant's, and there is no key of theirs to ask about it with."""


def poll_batches(host: Host, publish: Publish | None = None, *, at_once: bool = False) -> None:
    """Take the next step with each batch that is due for one. `publish` wakes a worker for a job."""
    names = batch_list(host.records.store).read().names
    for gone in _tenants.copy().keys() - names:
        _tenants.pop(gone, None)
    _step(host, names, publish, at_once=at_once)


def poll_tenants_batches(host: Host, job_ids: Collection[str]) -> None:
    """Cancel the batches that these ended jobs leave, while their records still say whose key that takes."""
    store = host.records.store
    batches = ((name, batch_named(store, name).read()) for name in batch_list(store).read().names)
    _step(host, [name for name, one in batches if one.owner and one.members.keys() & job_ids], at_once=True)


def _step(host: Host, names: Iterable[str], publish: Publish | None = None, *, at_once: bool) -> None:
    for name in names:
        if not host.stopping.is_set() and (batch := _take(host, name, at_once=at_once)):
            with suppress(_TakenOverError), closing(_Steps(host, name, batch, publish)) as steps:
                steps.run()


def _take(host: Host, name: str, *, at_once: bool) -> Batch | None:
    """Become the batch's holder and return it, if it is due and nobody else holds it."""
    seconds = host.settings.batch_seconds
    for batch, now in batch_named(host.records.store, name).editing():
        if (
            batch.owner
            and name not in _tenants
            and (job := next(filter(None, map(host.records.get, batch.members)), None))
        ):
            _tenants[name] = job.metadata.share
        is_free = batch.look_at <= now or (has_died(batch.holder) if batch.holder else at_once)
        closes = min(batch.since + seconds, batch.began + LONGEST_GATHERING * seconds)
        if not is_free or (batch.state == "gathering" and now < closes):
            return None
        if cause := batch.model and why_out_of_reach(host, batch):
            _warn_once(name, cause)
            return None
        if is_anothers(host, batch):
            return None
        if batch.state == "gathering":
            batch.state = "sealed"
        batch.holder, batch.look_at = this_process(), now + HOLD_SECONDS
    return batch


def is_anothers(host: Host, batch: Batch) -> bool:
    """Return whether only other commands' jobs wait for the batch. Our key may be another account's."""
    jobs = (job for job in map(host.records.get, batch.members) if isinstance(job, PendingJob | RunningJob))
    first = next(jobs, None)
    return first is not None and not any(map(host.records.may_run, itertools.chain([first], jobs)))


def why_out_of_reach(host: Host, batch: Batch) -> str | None:
    """Say why this process cannot ask the provider about the batch. Another one may."""
    if batch.owner and not host.settings.credentials:
        return f"it needs its tenant's key, and {SETTING} is not set"
    try:
        model = ModelName.parse(batch.model)
        if not batch.owner:
            api_key(model)
    except InputError as error:
        return str(error)
    if address_digest(model) != batch.address:
        return f"{PROVIDERS[model.provider].address_variable} is not what it was when the batch began"
    return None


@lru_cache
def _warn_once(name: str, cause: str) -> None:
    log.warning("Batch %s is left to another worker: %s", name, cause)


class _Steps:
    """The steps that a batch's holder takes with it."""

    def __init__(self, host: Host, name: str, batch: Batch, publish: Publish | None) -> None:
        self._host = host
        self._store = host.records.store
        self._name = name
        self._batch = batch
        self._account = account_of(batch)
        self._publish = publish

    @cached_property
    def _provider(self) -> Batches:
        model = ModelName.parse(self._batch.model)
        if self._batch.owner:
            if (tenant := _tenants.get(self._name)) is None:
                raise _KeyGoneError("its jobs have been deleted, so whose key it needs is not known")
            if not (model := with_key(model, tenant, self._host.settings, BRIEF_SECONDS)).key:
                raise _KeyGoneError("its tenant no longer has a key of their own")
        return open_batches(model)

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
            if isinstance(error, _KeyGoneError):
                is_over = self._give_up()
            if (trouble := str(classify(error))) != self._batch.trouble:
                log.warning("Batch %s is held up: %s", self._name, trouble)
        finally:
            if not is_over:
                self._release(trouble)

    def _give_up(self) -> bool:
        """End a batch that has no key, if it is unsent or the key has had time to come back."""
        if not self._batch.is_unsent and self._now() - self._batch.since < LOST_SECONDS:
            return False
        if self._batch.state != "collected":
            self._collect({})
        self._note(tag="")
        return self._finish()

    def _release(self, trouble: str | None) -> None:
        is_news = trouble != self._batch.trouble

        def write() -> None:
            now, least = self._now(), self._host.settings.batch_seconds
            wait = min(max(least, (now - self._batch.since) / 10), LONGEST_POLL_SECONDS)
            self._note(holder=None, look_at=now + wait, trouble=trouble)

        with suppress(StoreUnavailableError):
            retry_until_stored(write, self._host.stopping, f"Batch {self._name}")
            # Each job then says why it waits.
            for job_id in self._batch.members if is_news else ():
                self._wake(job_id)

    def _find(self) -> None:
        batch = self._batch
        if found := self._provider.find(batch.tag, batch.calls, batch.since):
            self._note(state="running", provider_id=found)
        elif self._now() - batch.since > LONGEST_DELAY * self._host.settings.batch_seconds:
            log.warning("Batch %s is not listed at its provider, so it is sent again", self._name)
            self._note(state="sealed")

    def _create(self) -> None:
        limit = records.learned_limit(self._store, self._account)
        if limit and (sent := self._sent_already()) and sent + self._batch.size > limit:
            return
        tag = self._batch.tag or secrets.token_hex(8)
        bodies: dict[str, JsonObject] = {}
        for number, job_id, own in self._rounds():
            job = self._host.records.get(job_id)
            if isinstance(job, PendingJob | RunningJob) and self._host.records.may_run(job):
                bodies |= {f"{tag}-{number}-{key}": call.body or {} for key, call in own.calls.items()}
        if not (bodies := body_without_bcc(bodies)):
            self._collect({})
            return
        full = batch_list(self._store).read().full.get(self._account)
        if full and full.until > self._now():
            raise ThrottledError("the account's queue of batches is full, so it waits for room")
        provider = self._provider
        self._note(state="creating", tag=tag, calls=len(bodies), since=self._now())
        try:
            provider_id = provider.create(tag, bodies)
        except NotTakenError as error:
            self._collect({}, self._refusal(error))
        except (RejectedError, QuotaError) as error:
            self._collect({}, Refusal.of(error))
        except ThrottledError:
            self._note(state="sealed")
            raise
        else:
            self._note(state="running", provider_id=provider_id)
            for _, own in self._editing_rounds():
                own.calls = {key: call.model_copy(update={"body": None}) for key, call in own.calls.items()}

    def _look(self) -> None:
        batch_id = self._batch.provider_id or ""
        try:
            if self._provider.has_ended(batch_id):
                records.note_queue(self._store, self._account, None)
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
        """Return what the batch's jobs fail with. None if its calls can go again: fewer at once, or later."""
        if not error.is_too_large:
            return Refusal.of(error.cause)
        pieces = {(job_id, call.piece) for _, job_id, own in self._rounds() for call in own.calls.values()}
        sent = self._sent_already()
        if len(pieces) == 1 and not sent:
            return None if self._pause_account() else Refusal.of(error.cause)
        lower = min(max(sent, self._batch.size // 2), records.most_bytes(self._store, self._account))
        for listed, now in batch_list(self._store).editing():
            listed.limits[self._account] = SizeLimit(size=lower, until=now + LIMIT_SECONDS)
        return None

    def _pause_account(self) -> bool:
        """Hold the account's batches for as long as its queue has been full. False if that is too long."""
        listed, now = batch_list(self._store).read_with_time()
        full = listed.full.get(self._account)
        since = full.since if full and now - full.until < LIMIT_SECONDS else now
        if now - since > FULL_SECONDS:
            return False
        pause = min(
            max(now - since, LONGEST_DELAY * self._host.settings.batch_seconds), LONGEST_PAUSE_SECONDS
        )
        records.note_queue(self._store, self._account, FullQueue(since=since, until=now + pause))
        return True

    def _collect(self, results: Results, refusal: Refusal | None = None) -> None:
        by_job: defaultdict[str, Results] = defaultdict(dict)
        for name, result in results.items():
            member, _, key = name.removeprefix(f"{self._batch.tag}-").partition("-")
            by_job[member][key] = result
        ended = {}
        for number, own in self._editing_rounds():
            price = price_of(ModelName.parse(own.model), self._host.settings)
            own.end(by_job[str(number)], price, counts_failures=not self._batch.is_cancelled)
            own.refusal, ended[number] = refusal, own
        for own in ended.values():
            report_cost(own.model, own.usage)
        self._note(state="collected", since=self._now())

    def _finish(self) -> bool:
        """Give each job its cost, delete the batch, and return True. A job that still runs holds that up."""
        is_done = True
        for job_id, round_id in self._batch.members.items():
            job = record_cost(self._host.records, job_id, round_id)
            if job and job.checkpoint.awaited:
                is_done &= job.checkpoint.awaited.round != round_id
            elif isinstance(job, PendingJob) and self._publish:
                self._publish(job)
        if self._batch.tag:
            self._provider.delete(self._batch.tag, self._batch.provider_id)
        if is_done:
            records.remove(self._store, self._name)
        return is_done

    def _wake(self, job_id: str) -> None:
        job = self._host.records.update(
            job_id, lambda job, now: transitions.postpone(job, None) if job.checkpoint.awaited else job
        )
        if isinstance(job, PendingJob) and job.checkpoint.awaited and self._publish:
            self._publish(job)

    def _rounds(self) -> Iterator[tuple[int, str, Round]]:
        """Yield the rounds that are still in this batch, each with its number there and its job's id."""
        for number, job_id in enumerate(self._batch.members):
            if self._holds(job_id, own := round_of(self._store, job_id).read()):
                yield number, job_id, own

    def _editing_rounds(self) -> Iterator[tuple[int, Round]]:
        """Yield the same rounds with their numbers, and store what the loop's body changes in them."""
        for number, job_id in enumerate(self._batch.members):
            for own, _ in round_of(self._store, job_id).editing():
                if self._holds(job_id, own):
                    yield number, own

    def _holds(self, job_id: str, own: Round) -> bool:
        return (own.id, own.batch, own.usage) == (self._batch.members[job_id], self._name, None)

    def _is_wanted(self, job_id: str) -> bool:
        return isinstance(self._host.records.get(job_id), PendingJob | RunningJob)

    def _sent_already(self) -> int:
        """Return the size of the account's other batches at the provider."""
        sent = [one for one in records.all_batches(self._store) if one.state in ("creating", "running")]
        return sum(
            one.size for one in sent if account_of(one) == self._account and one.tag != self._batch.tag
        )

    def _note(self, **changes: object) -> None:
        """Store changes to the batch, and extend our hold on it."""
        for batch, now in batch_named(self._store, self._name).editing():
            if (batch.holder, batch.look_at) != (self._batch.holder, self._batch.look_at):
                raise _TakenOverError
            for field, value in ({"look_at": now + HOLD_SECONDS} | changes).items():
                setattr(batch, field, value)
        self._batch = batch

    def _now(self) -> float:
        return self._host.records.now().timestamp()
