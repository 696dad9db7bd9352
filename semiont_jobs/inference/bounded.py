"""A model as an attempt uses it. Every call of every job type is bounded, limited and counted here."""

import asyncio
import dataclasses
import random
import time
from collections.abc import Awaitable, Callable, Iterable, Sequence
from contextlib import suppress
from typing import TypeVar

from semiont_jobs import telemetry
from semiont_jobs.coordination.rate_limits import Allowance
from semiont_jobs.errors import DeterministicError, JobError, UnknownError, WithheldError
from semiont_jobs.inference.client import ModelClient, Profile, Reply, Request, most_tokens, with_room
from semiont_jobs.inference.errors import (
    CallError,
    InferenceTimeoutError,
    PromptTooLongError,
    QuotaError,
    RejectedError,
    ThrottledError,
    UnavailableError,
)
from semiont_jobs.inference.limiter import Limiter
from semiont_jobs.model_name import ModelName
from semiont_jobs.money.meter import CostCapError, Meter
from semiont_jobs.money.prices import Price
from semiont_jobs.money.tokens import Tokens, estimate_tokens
from semiont_jobs.money.usage import NOTHING, Usage
from semiont_jobs.money.worst_case import FACTOR, OUTPUT_WEIGHT, SpendingBound, WorstCaseError
from semiont_jobs.settings import Settings

TRIES_IN_PLACE = 3
HEAD_START_SECONDS = 0.5
"""How long an attempt's first call runs alone, so that a request that is rejected is sent only once."""
PROFILE_SECONDS = 600
CUT_OFF_TOKENS_PER_SECOND = 100
"""The rate at which a call that reports no usage is taken to have written."""

MORE_THINKING_TOKENS = 8192
"""The room to think in, once a call has run out of it."""

DEARER_TIERS = ("priority", "fast")
"""An account can have one as its default. Once a call has been served in it, calls reserve its price."""

T = TypeVar("T")
Wanted = Callable[[], bool]

_profiles: dict[tuple[ModelName, str, str], tuple[float, Profile]] = {}
_proven: set[ModelName] = set()
"""Models that have answered this process. Their SDK is warm, so a rejection comes sooner."""


class StoppedError(Exception):
    """The call was not sent, because the attempt is ending."""


class Model:
    profile: Profile
    tier: str | None = None
    """That its calls are planned in."""

    def __init__(
        self,
        name: ModelName,
        client: ModelClient,
        settings: Settings,
        price: Price | None,
        meter: Meter,
        limiter: Limiter,
        bound: Callable[[float], SpendingBound] | None = None,
    ) -> None:
        """`bound` takes the worst case of the planned calls."""
        self.name = name
        self.bound_seconds = settings.inference_timeout
        self.answers = 0
        self._client = client
        self._settings = settings
        self._price = price
        self._meter = meter
        self._limiter = limiter
        self._make_bound = bound
        self._bound: SpendingBound | None = None
        self._first_call: asyncio.Event | None = None
        self._stopped: Exception | None = None
        self._dearer_tier: str | None = None

    async def open(self) -> None:
        key = (self.name, self.name.address, self._settings.reasoning)
        if key not in _profiles or _profiles[key][0] < time.monotonic():
            _profiles[key] = (time.monotonic() + PROFILE_SECONDS, await self._insist(self._read_profile))
        settings = self._settings
        self.profile = overridden(_profiles[key][1], settings)
        self._thinking_tokens = self.profile.thinking_tokens
        if self._meter.cap is not None and self._price:
            self._meter.price_unknown(self._price)
        rates = () if self.name.is_local else (settings.requests_per_minute, settings.tokens_per_minute)
        self._limiter.allowance = Allowance(self.profile.max_concurrency, *rates)

    def expect(self, requests: Iterable[Request]) -> None:
        """Bound the job by its planned calls. Under a shared cap, their money is set aside first."""
        most = (most_tokens(with_room(one, self.profile)) for one in requests)
        worst = sum(self._weight(dataclasses.replace(one, tier=self.tier)) for one in most)
        self._meter.expected = worst
        if self._make_bound and worst:
            self._bound = self._make_bound(FACTOR * worst)

    def stop(self) -> None:
        """Send nothing more. Calls in flight are paid for, so they go on."""
        self._stopped = self._stopped or StoppedError()

    async def ask(self, request: Request, *, only_if: Wanted | None = None) -> Reply:
        """Make one call. An optional one is sent `only_if` that holds, and its failure stops no other."""
        reply = await self._send(sent := self._with_room(request), only_if)
        if reply.stop == "thinking":
            self._thinking_tokens = max(self._thinking_tokens, MORE_THINKING_TOKENS)
            again = self._with_room(request)
            if again.max_output_tokens >= 2 * sent.max_output_tokens:
                reply = await self._send(sent := again, only_if)
        if reply.stop == "thinking":
            raise DeterministicError(
                f"{self.name} used all {sent.max_output_tokens:,} tokens on thinking, and wrote nothing. "
                "Lower SEMIONT_JOBS_REASONING, raise SEMIONT_JOBS_MAX_OUTPUT_TOKENS (or a generation's "
                "maxTokens), or name another model"
            )
        if reply.stop == "refusal":
            raise WithheldError(f"{self.name} refused to answer")
        if reply.stop == "filter":
            raise WithheldError(f"the content filter of {self.name} stopped the answer")
        return reply

    async def embed(self, texts: Sequence[str]) -> Sequence[Sequence[float]]:
        vectors = (await self.ask(Request("", "", 0, texts=texts))).vectors
        if len(vectors) != len(texts) or len({len(vector) for vector in vectors}) != 1 or not len(vectors[0]):
            raise UnknownError(f"{self.name} did not answer with one vector for each text")
        return vectors

    def _with_room(self, request: Request) -> Request:
        """Room to think that was not planned may take half of what is left: a piece has two calls."""
        room, planned = self._thinking_tokens, self.profile.thinking_tokens
        while True:
            roomy = with_room(request, self.profile, max(room, planned))
            if room <= planned or not self._bound or self._weight(most_tokens(roomy)) <= self._bound.left / 2:
                return roomy
            room = room * 3 // 4

    async def _send(self, request: Request, only_if: Wanted | None) -> Reply:
        is_first = self._first_call is None
        first_call = self._first_call = self._first_call or asyncio.Event()
        if is_first:
            asyncio.get_running_loop().call_later(
                HEAD_START_SECONDS / (3 if self.name in _proven else 1), first_call.set
            )
        elif not self.name.is_local:
            await first_call.wait()
        try:
            return await self._insist(lambda: self._within_bound(request, only_if))
        except (RejectedError, QuotaError, CostCapError, WorstCaseError) as error:
            if not only_if and not isinstance(error, PromptTooLongError):
                self._stopped = self._stopped or error
            raise
        finally:
            if is_first:
                first_call.set()

    async def _insist(self, call: Callable[[], Awaitable[T]]) -> T:
        """Call, and retry after throttling or an outage. The limiter does a throttled call's waiting."""
        failures = 0
        while True:
            try:
                return await call()
            except ThrottledError as error:
                if await self._limiter.is_past_waiting():
                    waited = f"{self._settings.throttle_wait:g} s"
                    raise ThrottledError(f"{error}, and has been for {waited}", detail=error.detail) from None
            except UnavailableError:
                if (failures := failures + 1) == TRIES_IN_PLACE:
                    raise
                await asyncio.sleep(self._settings.retry_backoff * 2**failures * random.uniform(1, 2) / 8)

    async def _within_bound(self, request: Request, only_if: Wanted | None) -> Reply:
        if self._bound is None:
            return await self._metered(request, only_if)
        reservation, cost = await self._bound.reserve(self._weight(most_tokens(request))), 0.0
        try:
            reply = await self._metered(request, only_if)
            cost = self._weight(tokens_of(reply, request))
            return reply
        finally:
            self._bound.settle(reservation, cost)

    async def _metered(self, request: Request, only_if: Wanted | None) -> Reply:
        likely = Tokens(estimate_tokens(request.prompt), request.max_output_tokens)
        ceiling = 0 if self._meter.cap is None else self._weight(most_tokens(request))
        # Before the turn, which a job that waits for money would keep from the one that it waits for.
        await self._meter.afford(ceiling)
        async with self._limiter.turn(likely.input + likely.output) as turn:
            turn.tokens, used = 0, NOTHING
            self._check_running(only_if)
            reservation = await self._meter.reserve(ceiling, self._if_lost(likely, ceiling))
            try:
                self._check_running(only_if)
                with telemetry.model_call(self.name.provider, self.name.name, likely.output) as report:
                    try:
                        reply = _credible(await self._bounded(lambda: self._client.complete(request)))
                    except BaseException as error:
                        used = self._failed(error, likely, ceiling, time.monotonic() - reservation.since)
                        raise
                    used = self._usage(tokens_of(reply, request), estimated=reply.tokens is None)
                    if ceiling and (used.cost is None or reply.tokens is None):
                        used = self._if_lost(likely, ceiling)
                    report(reply.stop, used.input_tokens, used.output_tokens)
            finally:
                turn.tokens = used.input_tokens + used.output_tokens
                self._meter.settle(reservation, used)
                if used.cost:
                    telemetry.count("semiont.cost.usd", {"model": str(self.name)}, used.cost)
        if reply.tokens and reply.tokens.tier in DEARER_TIERS:
            self._dearer_tier = reply.tokens.tier
        self.answers += 1
        _proven.add(self.name)
        return reply

    def _weight(self, tokens: Tokens) -> float:
        """The cost, or a stand-in for it where that is unknown."""
        cost = self._cost(dataclasses.replace(tokens, tier=tokens.tier or self._dearer_tier))
        return (tokens.input + OUTPUT_WEIGHT * tokens.output) / 1e6 if cost is None else cost

    def _check_running(self, only_if: Wanted | None) -> None:
        """Raise if the attempt is ending. Only a refusal stops an optional call, which checks an answer."""
        if not only_if:
            if self._stopped:
                raise self._stopped
        elif not (only_if() and isinstance(self._stopped, StoppedError | None)):
            raise StoppedError

    def _failed(self, error: BaseException, likely: Tokens, ceiling: float, seconds: float) -> Usage:
        if isinstance(error, JobError) and not (isinstance(error, CallError) and error.cut_off):
            return Usage(calls=1, cost=0)
        written = min(likely.output, int(seconds * CUT_OFF_TOKENS_PER_SECOND) + 1)
        return self._if_lost(Tokens(likely.input, written), ceiling)

    def _if_lost(self, tokens: Tokens, ceiling: float) -> Usage:
        """The usage of a call that reports none. A cap must hold even if its whole answer was billed."""
        return Usage.of(tokens, ceiling or self._cost(tokens), estimated=True)

    async def _bounded(self, call: Callable[[], Awaitable[T]]) -> T:
        with suppress(TimeoutError):
            async with asyncio.timeout(self.bound_seconds):
                return await call()
        raise InferenceTimeoutError(f"{self.name} did not answer within {self.bound_seconds:g} s")

    async def _read_profile(self) -> Profile:
        self._limiter.allowance = Allowance(self._settings.max_concurrency or 1000)
        async with self._limiter.turn(0):
            return await self._bounded(self._client.profile)

    def _usage(self, tokens: Tokens, *, estimated: bool) -> Usage:
        return Usage.of(tokens, self._cost(tokens), estimated=estimated)

    def _cost(self, tokens: Tokens) -> float | None:
        """None also for a report that cannot be priced, such as one with more cached input than input."""
        with suppress(ValueError, LookupError, ArithmeticError):
            if self._price and (cost := self._price(tokens)) >= 0:
                return cost
        return None


def _credible(reply: Reply) -> Reply:
    """A report of no tokens at all, or of negative ones, is no report."""
    one = reply.tokens or Tokens(0, 0)
    counts = one.input, one.output, one.cache_read, one.cache_write
    return reply if min(counts) >= 0 and any(counts) else dataclasses.replace(reply, tokens=None)


def tokens_of(reply: Reply, request: Request) -> Tokens:
    written = min(request.max_output_tokens, estimate_tokens(reply.text))
    return reply.tokens or Tokens(estimate_tokens(request.prompt), written)


def overridden(profile: Profile, settings: Settings) -> Profile:
    overrides = {
        "context_tokens": settings.context_tokens,
        "max_output_tokens": settings.max_output_tokens,
        "max_concurrency": settings.max_concurrency,
        "output_tokens_per_second": settings.output_tokens_per_second,
        "verify_detection_yield": settings.verify_yield,
        "answer_shape": settings.answer_shape,
    }
    return dataclasses.replace(profile, **{k: v for k, v in overrides.items() if v is not None})  # type: ignore[arg-type]
