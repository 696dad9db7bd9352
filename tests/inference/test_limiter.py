import asyncio
import threading
from contextlib import suppress

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from semiont_jobs.coordination.rate_limits import Allowance, Limits
from semiont_jobs.coordination.store import InProcess
from semiont_jobs.errors import WaitError
from semiont_jobs.inference.errors import ThrottledError
from semiont_jobs.inference.limiter import Limiter
from semiont_jobs.model_name import ModelName
from semiont_jobs.settings import Settings

MODEL = ModelName("openai", "any")


def attempt(store, allowance):
    limiter = Limiter(MODEL, store, Settings())
    limiter.allowance = allowance
    return limiter


def limits(store):
    return Limits.model_validate_json(store.read_shared(f"limits:{MODEL}:1")[0])


@settings(derandomize=True, max_examples=25, deadline=None)
@given(
    st.integers(1, 4),
    st.lists(st.tuples(st.integers(0, 2), st.integers(0, 4), st.booleans()), min_size=1, max_size=12),
)
def test_attempts_together_stay_within_the_allowance_and_leave_nothing_held(most, calls):
    store, running, peaks = InProcess(), set(), []

    async def call(number, limiter, turns, fails):
        with suppress(LookupError):
            async with limiter.turn(1):
                running.add(number)
                peaks.append(len(running))
                for _ in range(turns):
                    await asyncio.sleep(0)
                running.remove(number)
                if fails:
                    raise LookupError

    async def run():
        attempts = [attempt(store, Allowance(most)) for _ in range(3)]
        await asyncio.gather(*(call(at, attempts[whose], *rest) for at, (whose, *rest) in enumerate(calls)))
        await asyncio.gather(*(limiter.close() for limiter in attempts))

    asyncio.run(run())
    assert (len(peaks), max(peaks) <= most, limits(store).shares) == (len(calls), True, {})


def test_a_call_is_charged_its_worst_case_and_then_what_it_used():
    store = InProcess()

    def charged():
        return sum(tokens for _, tokens in limits(store).sent.values())

    async def run():
        limiter = attempt(store, Allowance(1, tokens_per_minute=1000))
        async with limiter.turn(900) as turn:
            during, turn.tokens = charged(), 50
        await limiter.close()
        return during, charged()

    assert asyncio.run(run()) == (900, 50)


def test_a_long_retry_after_hands_every_attempt_back():
    async def run(store):
        with suppress(ThrottledError):
            async with (first := attempt(store, Allowance(4))).turn(1):
                raise ThrottledError("slow down", retry_after=120)
        await first.close()
        async with attempt(store, Allowance(4)).turn(1):
            pass

    with pytest.raises(WaitError) as raised:
        asyncio.run(run(InProcess()))
    assert 60 < raised.value.seconds <= 120


def test_a_slow_store_holds_up_neither_the_loop_nor_an_answer(gate):
    class Slow(InProcess):
        is_slow, stuck = False, threading.Event()

        def read_shared(self, name):
            if self.is_slow:
                self.stuck.set()
                assert gate.wait(30)
            return super().read_shared(name)

    async def wait_for_a_turn(limiter):
        async with limiter.turn(1):
            return gate.is_set()

    async def run(store):
        limiter = attempt(store, Allowance(4))
        async with limiter.turn(1):
            store.is_slow = True
            second = asyncio.create_task(wait_for_a_turn(limiter))
            await asyncio.to_thread(store.stuck.wait, 30)
        # Only a loop that runs, and a call that has ended, get here while the store is stuck.
        gate.set()
        assert await second
        await limiter.close()
        assert limits(store).shares == {}

    asyncio.run(run(Slow()))
