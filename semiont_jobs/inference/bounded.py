"""A model as an attempt uses it. Every call of every job type takes the way in `Model._call_once`."""

import asyncio
import random
import time
from collections.abc import AsyncIterator, Awaitable, Callable, Iterable, Sequence
from contextlib import asynccontextmanager
from dataclasses import replace
from typing import TypeVar

from semiont_jobs import telemetry
from semiont_jobs.coordination.rate_limits import Allowance
from semiont_jobs.coordination.store import SharedStore
from semiont_jobs.errors import DeterministicError, UnknownError, WithheldError
from semiont_jobs.inference.client import Profile, Reply, Request
from semiont_jobs.inference.errors import (
    InferenceTimeoutError,
    PromptTooLongError,
    QuotaError,
    RejectedError,
    StoppedError,
    ThrottledError,
    UnavailableError,
    may_be_billed,
)
from semiont_jobs.inference.limiter import Limiter
from semiont_jobs.inference.registry import open_client
from semiont_jobs.model_name import ModelName
from semiont_jobs.money.meter import CostCapError, Meter
from semiont_jobs.money.spending import Spending
from semiont_jobs.money.tokens import estimate_tokens
from semiont_jobs.money.worst_case import Checkpointed, WorstCaseError
from semiont_jobs.settings import Settings

TRIES_IN_PLACE = 3
HEAD_START_SECONDS = 0.5
"""How long an attempt's first call runs alone, so that a request that is rejected is sent only once."""
PROFILE_SECONDS = 600
MORE_THINKING_TOKENS = 8192
"""The room to think in, once a call has run out of it."""

T = TypeVar("T")
Wanted = Callable[[], bool]

_profiles: dict[tuple[str, str, str], tuple[float, Profile]] = {}
_proven: set[ModelName] = set()
"""Models that have answered this process. Their SDK is warm, so a rejection comes sooner."""


class Model:
    profile: Profile
    tier: str | None = None
    """The service tier that its calls are planned in."""

    def __init__(
        self,
        name: ModelName,
        settings: Settings,
        store: SharedStore,
        meter: Meter | None = None,
        job: Checkpointed | None = None,
        embeds: bool = False,
    ) -> None:
        """Assemble a model for the caller to open and close. This blocks while its SDK is imported."""
        self.name = name
        self.spending = Spending(name, settings, meter, job)
        self.client = open_client(name, embeds=embeds, reasoning=settings.reasoning, store=store)
        self.limiter = Limiter(name, store, settings)
        self.answers = 0
        self.settings = settings
        self._first_call: asyncio.Event | None = None
        self._stopped: Exception | None = None

    async def open(self) -> None:
        """Read the model's profile, unless this process has lately, and set its limits by it."""
        settings = self.settings
        key = (self.name.at_account, self.name.address, settings.reasoning)
        if key not in _profiles or _profiles[key][0] < time.monotonic():
            _profiles[key] = (time.monotonic() + PROFILE_SECONDS, await self._retry(self._read_profile))
        self.profile = _profiles[key][1].overridden(settings)
        self._thinking_tokens = self.profile.thinking_tokens
        self.spending.meter.price_earlier_calls(self.spending.price)
        rates = () if self.name.is_local else (settings.requests_per_minute, settings.tokens_per_minute)
        self.limiter.allowance = Allowance(self.profile.max_concurrency, *rates)

    async def close(self) -> None:
        try:
            await self.limiter.close()
        finally:
            await self.client.close()

    def expect(self, requests: Iterable[Request]) -> None:
        """Bound the job's spending by its planned calls."""
        sent = (one.with_room(self.profile, self.profile.thinking_tokens) for one in requests)
        self.spending.expect((one.most_tokens for one in sent), self.tier)

    def has_answer(self, request: Request) -> bool:
        """Whether the answer to this very request is paid for and at hand."""
        return False

    def stop(self) -> None:
        """Send nothing more. Calls in flight are paid for, so they go on."""
        self._stopped = self._stopped or StoppedError()

    async def ask(self, request: Request, *, only_if: Wanted | None = None) -> Reply:
        """Make one call. An optional one is sent `only_if` that holds, and its failure stops no other."""
        reply = await self._call(request, self._room_to_think(request), only_if)
        if reply.stop == "thinking":
            self._thinking_tokens = max(self._thinking_tokens, MORE_THINKING_TOKENS)
            room = self._room_to_think(request)
            if request.with_room(self.profile, room).max_output_tokens >= 2 * reply.output_limit:
                reply = await self._call(request, room, only_if)
        if reply.stop == "thinking":
            raise DeterministicError(
                f"{self.name} used all {reply.output_limit:,} tokens on thinking, and wrote nothing. "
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

    async def _call(self, request: Request, room: int, only_if: Wanted | None) -> Reply:
        """Call after the first call's head start, with retries. A failure that all would meet stops all."""
        is_first = self._first_call is None
        first_call = self._first_call = self._first_call or asyncio.Event()
        if is_first:
            head_start = HEAD_START_SECONDS / (3 if self.name in _proven else 1)
            asyncio.get_running_loop().call_later(head_start, first_call.set)
        elif not self.name.is_local:
            await first_call.wait()
        try:
            return await self._retry(lambda: self._call_once(request, room, only_if))
        except (RejectedError, QuotaError, CostCapError, WorstCaseError) as error:
            if not only_if and not isinstance(error, PromptTooLongError):
                self._stopped = self._stopped or error
            raise
        finally:
            if is_first:
                first_call.set()

    async def _call_once(self, request: Request, room: int, only_if: Wanted | None) -> Reply:
        """Set the output limit, wait for the cap and the rate limit, send, and account for the call."""
        forecast, request = request.forecast(self.profile, room), request.with_room(self.profile, room)
        # Money first: a job that waited for it in a turn would keep that from the job that it waits for.
        async with (
            self.spending.charge(forecast) as charge,
            self.limiter.turn(estimate_tokens(request.prompt) + request.max_output_tokens) as turn,
        ):
            turn.tokens = 0
            self._check_running(only_if)
            request = replace(request, max_output_tokens=await charge.reserve())
            self._check_running(only_if)
            with telemetry.model_call(
                self.name.provider, self.name.name, request.max_output_tokens
            ) as report:
                try:
                    async with self._deadline():
                        reply = _credible(await self.client.complete(request))
                    charge.record_answer(reply.tokens_for(request), estimated=reply.tokens is None)
                except BaseException as error:
                    charge.record_failure(may_be_billed=may_be_billed(error))
                    raise
                finally:
                    turn.tokens = charge.used.input_tokens + charge.used.output_tokens
                report(reply.stop, charge.used.input_tokens, charge.used.output_tokens)
        self.answers += 1
        _proven.add(self.name)
        if reply.stop in ("length", "thinking"):
            charge.check_limit()
        return reply

    async def _retry(self, call: Callable[[], Awaitable[T]]) -> T:
        """Call, and retry after throttling or an outage. The limiter does a throttled call's waiting."""
        failures = 0
        while True:
            try:
                return await call()
            except ThrottledError as error:
                if await self.limiter.is_past_waiting():
                    waited = f"{self.settings.throttle_wait:g} s"
                    raise ThrottledError(f"{error}, and has been for {waited}", detail=error.detail) from None
            except UnavailableError:
                if (failures := failures + 1) == TRIES_IN_PLACE:
                    raise
                await asyncio.sleep(self.settings.retry_backoff * 2**failures * random.uniform(1, 2) / 8)

    def _room_to_think(self, request: Request) -> int:
        """The planned room, or more if a call has run out of that and the job can spare the money."""
        room, planned = self._thinking_tokens, self.profile.thinking_tokens
        while room > planned:
            if self.spending.can_spare(request.with_room(self.profile, room).most_tokens):
                return room
            room = room * 3 // 4
        return planned

    def _check_running(self, only_if: Wanted | None) -> None:
        """Raise if the attempt is ending. Only a refusal stops an optional call, which checks an answer."""
        if not only_if:
            if self._stopped:
                raise self._stopped
        elif not (only_if() and isinstance(self._stopped, StoppedError | None)):
            raise StoppedError

    @asynccontextmanager
    async def _deadline(self) -> AsyncIterator[None]:
        try:
            async with asyncio.timeout(seconds := self.settings.inference_timeout):
                yield
        except TimeoutError:
            raise InferenceTimeoutError(f"{self.name} did not answer within {seconds:g} s") from None

    async def _read_profile(self) -> Profile:
        self.limiter.allowance = Allowance(self.settings.max_concurrency or 1000)
        async with self.limiter.turn(0), self._deadline():
            return await self.client.profile()


def _credible(reply: Reply) -> Reply:
    return reply if reply.tokens and reply.tokens.is_credible else replace(reply, tokens=None)
