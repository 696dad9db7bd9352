"""One model's limits across all workers: concurrent calls, rates and throttling, as pure functions."""

import math
from dataclasses import dataclass
from typing import Self

from semiont_jobs.coordination.processes import Holder, has_died
from semiont_jobs.wire import WireModel

MINUTE = 60
CALM_SECONDS = 300
"""After this long without a throttled call, the next one starts a new wait."""


@dataclass(frozen=True)
class Allowance:
    calls: int
    requests_per_minute: int | None = None
    tokens_per_minute: int | None = None


class Share(WireModel):
    """One attempt's calls in flight. It lapses with the attempt's lease."""

    holder: Holder
    calls: int
    wants_more: bool
    expires: float


class Throttling(WireModel):
    """An unbroken run of throttled calls."""

    since: float
    until: float
    count: int


class Limits(WireModel):
    shares: dict[str, Share] = {}
    sent: dict[int, tuple[int, int]] = {}
    """For each second of the last minute, the requests and the tokens."""
    ceiling: float | None = None
    """The concurrent calls that throttling has lowered the allowance to."""
    throttling: Throttling | None = None
    written: float = 0
    """When a share was last written, which shows whether the clock has stepped back since."""

    def with_share(self, attempt: str, share: Share, now: float) -> Self:
        # The shares of live attempts come back at their next renewal.
        earlier = self.shares if now > self.written - 1 else {}
        shares = {
            name: one
            for name, one in (earlier | {attempt: share}).items()
            if (one.calls or one.wants_more) and one.expires > now and not has_died(one.holder)
        }
        sent = {second: amounts for second, amounts in self.sent.items() if second + 1 > now - MINUTE}
        return self.model_copy(update={"shares": shares, "sent": sent, "written": now})

    def admits(self, attempt: str, tokens: int, allowance: Allowance, now: float) -> bool:
        calls = min(allowance.calls, int(self.ceiling or allowance.calls))
        if self.throttled_for(now) or sum(share.calls for share in self.shares.values()) >= calls:
            return False
        # A long job must not take each call that comes free while a short one waits.
        fair = math.ceil(calls / len(self.shares))
        starved = any(share.wants_more and share.calls < fair for share in self.shares.values())
        if starved and self.shares[attempt].calls >= fair:
            return False
        requests, spent = (sum(amounts[part] for amounts in self.sent.values()) for part in (0, 1))
        # A call that is larger than a whole minute's tokens goes alone.
        return requests < (allowance.requests_per_minute or math.inf) and (
            not spent or spent + tokens <= (allowance.tokens_per_minute or math.inf)
        )

    def charged(self, second: int, requests: int, tokens: int) -> Self:
        before = self.sent.get(second, (0, 0))
        return self.model_copy(
            update={"sent": self.sent | {second: (before[0] + requests, before[1] + tokens)}}
        )

    def throttled_for(self, now: float) -> float:
        return max(0, self.throttling.until - now) if self.throttling else 0

    def throttled(self, retry_after: float | None, backoff: float, allowance: Allowance, now: float) -> Self:
        """Halve the concurrent calls, once for all the calls that are refused together."""
        run, ceiling = self.throttling, self.ceiling
        if run is None or now > run.until + CALM_SECONDS:
            run = Throttling(since=now, until=now, count=0)
        if is_new := now >= run.until:
            ceiling = max(1, min(ceiling or math.inf, allowance.calls) / 2)
        wait = (
            max(retry_after, backoff / 8) if retry_after is not None else backoff * 2 ** min(run.count - 3, 2)
        )
        run = Throttling(since=run.since, until=max(run.until, now + wait), count=run.count + is_new)
        return self.model_copy(update={"throttling": run, "ceiling": ceiling})

    def answered(self, allowance: Allowance, now: float) -> Self:
        """Allow one more call at once for each round of answers."""
        ceiling = self.ceiling and self.ceiling + 1 / self.ceiling
        run = self.throttling
        return self.model_copy(
            update={
                "ceiling": ceiling if ceiling and ceiling < allowance.calls else None,
                "throttling": Throttling(since=now, until=run.until, count=1)
                if run and run.until > now
                else None,
            }
        )
