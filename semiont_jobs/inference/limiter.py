"""An attempt's turns at a model, under the limits that all workers share."""

import asyncio
import math
import secrets
import threading
import time
from collections import deque
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager, suppress
from dataclasses import dataclass
from functools import partial, reduce
from typing import TypeVar

from semiont_jobs.coordination.processes import this_process
from semiont_jobs.coordination.rate_limits import MINUTE, Allowance, Limits, Share
from semiont_jobs.coordination.store import InProcess, Shared, SharedStore
from semiont_jobs.errors import StoreUnavailableError, WaitError
from semiont_jobs.inference.errors import ThrottledError
from semiont_jobs.model_name import ModelName
from semiont_jobs.settings import Settings
from semiont_jobs.threads import abandonable, in_background

LONGEST_WAIT_IN_PLACE = 60
"""The seconds of Retry-After past which a job is handed back, so that it holds no worker's slot."""
LONGEST_WAIT_AMONG_KEYS = 0.5
"""The same for a job that gets no answers, where tenants with other keys could use its slot."""
THROTTLED = "the provider's rate limit"
POLL_SECONDS = (0.005, 0.1)

T = TypeVar("T")
Change = Callable[[Limits, float], Limits]
_this_process = InProcess()


@dataclass(eq=False)
class Turn:
    tokens: int
    """The call's most tokens, which are charged when it starts. Set it to what it really used."""
    second: int | None = None
    """When it was admitted. None while it waits."""


def wait_for_account(model: ModelName, store: SharedStore, settings: Settings) -> WaitError | None:
    """Return the wait of a job whose key is throttled, if tenants with other keys could use its slot."""
    if not settings.credentials or model.is_local:
        return None
    limits, now = Shared(store, _record_name(model), Limits).read_with_time()
    seconds = limits.throttled_for(now)
    return WaitError(THROTTLED, seconds) if seconds > LONGEST_WAIT_AMONG_KEYS else None


def _record_name(model: ModelName) -> str:
    return f"limits:{model.at_account}:1"


class Limiter:
    """Admits an attempt's calls. It writes from threads, so that a slow store holds up no call's deadline."""

    def __init__(self, model: ModelName, store: SharedStore, settings: Settings) -> None:
        self.allowance = Allowance(1)
        self._name = _record_name(model)
        self._store = _this_process if model.is_local else store
        self._settings = settings
        self._id = secrets.token_hex(8)
        self._turns: tuple[Turn, ...] = ()
        self._releases: deque[Change] = deque()
        self._queue = asyncio.Lock()
        self._freed = asyncio.Event()
        self._writing = threading.RLock()
        self._answered_at = -math.inf

    @asynccontextmanager
    async def turn(self, tokens: int) -> AsyncIterator[Turn]:
        turn, error = Turn(tokens), None

        def release(limits: Limits, now: float) -> Limits:
            if turn.second is not None and turn.second in limits.sent and now - turn.second < MINUTE:
                limits = limits.charged(turn.second, 0, turn.tokens - tokens)
            if isinstance(error, ThrottledError):
                wait = error.retry_after and min(error.retry_after, self._settings.throttle_wait)
                return limits.throttled(wait, self._settings.retry_backoff, self.allowance, now)
            return limits if error else limits.answered(self.allowance, now)

        self._turns += (turn,)
        try:
            await self._acquire(turn)
            yield turn
            self._answered_at = time.monotonic() if tokens else self._answered_at
        except BaseException as raised:
            error = raised
            raise
        finally:
            self._turns = tuple(other for other in self._turns if other is not turn)
            # An answer does not wait for this write. The next admission does, and so sees a throttling.
            self._releases.append(release)
            self._freed.set()
            if self._store is _this_process:
                self._flush()
            else:
                in_background(self._flush)

    async def is_past_waiting(self) -> bool:
        """Whether the model has throttled every call for as long as we wait."""
        with suppress(StoreUnavailableError):
            limits, now = await self._reach(self._update)
            return bool(limits.throttling and now - limits.throttling.since >= self._settings.throttle_wait)
        return False

    def renew(self) -> None:
        """Write this attempt's share, which also keeps it from lapsing. It blocks."""
        with suppress(StoreUnavailableError):
            self._update()

    async def close(self) -> None:
        """Return once the store has heard that the calls have ended."""
        await self._reach(self._flush)

    async def _reach(self, write: Callable[[], T]) -> T:
        return write() if self._store is _this_process else await abandonable(write)

    def _flush(self) -> None:
        with self._writing:
            if self._releases:
                self.renew()

    async def _acquire(self, turn: Turn) -> None:
        async with self._queue:
            pause = POLL_SECONDS[0]
            while True:
                self._freed.clear()
                is_full = self._running() >= self.allowance.calls
                if not is_full and await self._reach(partial(self._try, turn)):
                    return
                with suppress(TimeoutError):
                    async with asyncio.timeout(None if is_full else pause):
                        await self._freed.wait()
                pause = min(2 * pause, POLL_SECONDS[1])

    def _try(self, turn: Turn) -> bool:
        """Ask once for the call to be admitted, and return whether it was."""
        allowance, admitted = self.allowance, False

        def admit(limits: Limits, now: float) -> Limits:
            nonlocal admitted
            admitted = turn in self._turns and limits.admits(self._id, turn.tokens, allowance, now)
            if not admitted:
                return limits
            limits = limits.with_share(self._id, self._share(now, starting=1), now)
            is_rated = allowance.requests_per_minute or allowance.tokens_per_minute
            return limits.charged(int(now), 1, turn.tokens) if is_rated else limits

        try:
            with self._writing:
                limits, now = self._update(admit)
                turn.second = int(now) if admitted else None
        except StoreUnavailableError:
            return False
        if not admitted and (seconds := limits.throttled_for(now)) > self._longest_wait():
            raise WaitError(THROTTLED, seconds)
        return admitted

    def _longest_wait(self) -> float:
        is_served = self._running() or time.monotonic() - self._answered_at < LONGEST_WAIT_IN_PLACE
        return (
            LONGEST_WAIT_AMONG_KEYS if self._settings.credentials and not is_served else LONGEST_WAIT_IN_PLACE
        )

    def _update(self, last: Change = lambda limits, now: limits) -> tuple[Limits, float]:
        """Change the limits. Each write states our whole share, so the next makes good a lost one."""
        with self._writing:
            changes = [*(self._releases.popleft() for _ in range(len(self._releases))), last]

            def change(limits: Limits, now: float) -> Limits:
                limits = limits.with_share(self._id, self._share(now), now)
                return reduce(lambda limits, one: one(limits, now), changes, limits)

            return Shared(self._store, self._name, Limits).update(change)

    def _running(self) -> int:
        return sum(turn.second is not None for turn in self._turns)

    def _share(self, now: float, starting: int = 0) -> Share:
        calls = self._running() + starting
        expires = now + self._settings.lease_seconds
        return Share(holder=this_process(), calls=calls, wants_more=len(self._turns) > calls, expires=expires)
