"""An attempt's turns at a model, under the limits that all workers share."""

import asyncio
import secrets
import threading
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager, suppress
from dataclasses import dataclass

from semiont_jobs.coordination.processes import this_process
from semiont_jobs.coordination.rate_limits import MINUTE, Allowance, Limits, Share
from semiont_jobs.coordination.store import InProcess, SharedStore, update_shared
from semiont_jobs.errors import StoreUnavailableError, WaitError
from semiont_jobs.inference.errors import ThrottledError
from semiont_jobs.model_name import ModelName
from semiont_jobs.settings import Settings

LONGEST_WAIT_IN_PLACE = 60
"""For a longer Retry-After the job is handed back, so that it does not hold a worker's slot."""
POLL_SECONDS = (0.005, 0.1)

_this_process = InProcess()


@dataclass
class Turn:
    tokens: int
    """Charged when the call starts, as its worst case. Set it to what the call really used."""


class Limiter:
    def __init__(self, model: ModelName, store: SharedStore, settings: Settings) -> None:
        self.allowance = Allowance(1)
        self._name = f"limits:{model}:1"
        self._store = _this_process if model.is_local else store
        self._settings = settings
        self._id = secrets.token_hex(8)
        self._calls = self._waiting = 0
        self._queue = asyncio.Lock()
        self._freed = asyncio.Event()
        self._writing = threading.Lock()

    @asynccontextmanager
    async def turn(self, tokens: int) -> AsyncIterator[Turn]:
        second, turn, error = await self._acquire(tokens), Turn(tokens), None

        def release(limits: Limits, now: float) -> Limits:
            if second in limits.sent and now - second < MINUTE:
                limits = limits.charged(second, 0, turn.tokens - tokens)
            if isinstance(error, ThrottledError):
                wait = error.retry_after and min(error.retry_after, self._settings.throttle_wait)
                return limits.throttled(wait, self._settings.retry_backoff, self.allowance, now)
            return limits if error else limits.answered(self.allowance, now)

        try:
            yield turn
        except BaseException as raised:
            error = raised
            raise
        finally:
            self._calls -= 1
            self._freed.set()
            with suppress(StoreUnavailableError):
                self._update(release)

    def is_past_waiting(self) -> bool:
        """Whether the model has throttled every call for as long as we wait."""
        with suppress(StoreUnavailableError):
            limits, now = self._update()
            return bool(limits.throttling and now - limits.throttling.since >= self._settings.throttle_wait)
        return False

    def renew(self) -> None:
        """Keep this attempt's share from lapsing. Any thread may call this."""
        with suppress(StoreUnavailableError):
            self._update()

    async def _acquire(self, tokens: int) -> int:
        self._waiting += 1
        try:
            async with self._queue:
                pause = POLL_SECONDS[0]
                while (second := self._try(tokens)) is None:
                    self._freed.clear()
                    with suppress(TimeoutError):
                        async with asyncio.timeout(None if self._calls >= self.allowance.calls else pause):
                            await self._freed.wait()
                    pause = min(2 * pause, POLL_SECONDS[1])
                return second
        except BaseException:
            self._waiting -= 1
            self.renew()
            raise

    def _try(self, tokens: int) -> int | None:
        """The second in which the call was admitted, if it was."""
        allowance, admitted = self.allowance, False
        if self._calls >= allowance.calls:
            return None

        def admit(limits: Limits, now: float) -> Limits:
            nonlocal admitted
            if not (admitted := limits.admits(self._id, tokens, allowance, now)):
                return limits
            limits = limits.with_share(self._id, self._share(now, starting=1), now)
            is_rated = allowance.requests_per_minute or allowance.tokens_per_minute
            return limits.charged(int(now), 1, tokens) if is_rated else limits

        try:
            limits, now = self._update(admit)
        except StoreUnavailableError:
            return None
        if admitted:
            self._calls, self._waiting = self._calls + 1, self._waiting - 1
            return int(now)
        if (seconds := limits.throttled_for(now)) > LONGEST_WAIT_IN_PLACE:
            raise WaitError("the provider's rate limit", seconds)
        return None

    def _update(
        self, change: Callable[[Limits, float], Limits] = lambda limits, now: limits
    ) -> tuple[Limits, float]:
        """Change the limits. Each write states our whole share, so the next makes good a lost one."""
        with self._writing:
            return update_shared(
                self._store,
                self._name,
                Limits,
                lambda limits, now: change(limits.with_share(self._id, self._share(now), now), now),
            )

    def _share(self, now: float, starting: int = 0) -> Share:
        return Share(
            holder=this_process(),
            calls=self._calls + starting,
            wants_more=self._waiting > starting,
            expires=now + self._settings.lease_seconds,
        )
