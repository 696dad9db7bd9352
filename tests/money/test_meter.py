import asyncio

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from semiont_jobs.money.meter import CostCapError, Meter
from semiont_jobs.money.usage import NOTHING, Usage

CALLS = st.lists(st.tuples(st.integers(1, 20), st.floats(0, 1), st.integers(0, 5)), max_size=25)


async def allowed():
    pass


@settings(derandomize=True, max_examples=60, deadline=None)
@given(st.integers(0, 100), CALLS)
def test_calls_side_by_side_never_pass_the_cap_and_each_is_counted(cap, calls):
    billed = []

    async def call(meter, ceiling, share, turns):
        try:
            reservation = await meter.reserve(ceiling, NOTHING)
        except CostCapError:
            assert sum(billed) + ceiling > cap - 1e-6
            return
        assert sum(billed) + sum(one.ceiling for one in meter.state[1]) <= cap + 1e-6
        for _ in range(turns):
            await asyncio.sleep(0)
        billed.append(ceiling * share)
        meter.record_cost(reservation, Usage(calls=1, cost=billed[-1]))

    async def run():
        meter = Meter(NOTHING, cap, allowed)
        await asyncio.gather(*(call(meter, *one) for one in calls))
        return meter.state

    usage, in_flight = asyncio.run(run())
    assert (usage.calls, usage.cost, in_flight) == (len(billed), pytest.approx(sum(billed), abs=1e-6), ())


def test_what_earlier_attempts_spent_counts():
    with pytest.raises(CostCapError, match=r"\$9\.00 is spent"):
        asyncio.run(Meter(Usage(cost=9), 10, allowed).reserve(2, NOTHING))


def test_a_call_that_is_not_confirmed_holds_no_money():
    async def refused():
        raise LookupError

    meter = Meter(NOTHING, 10, refused)
    with pytest.raises(LookupError):
        asyncio.run(meter.reserve(10, NOTHING))
    assert meter.state == (NOTHING, ())


def test_under_a_shared_cap_it_asks_for_the_whole_plan_and_spends_only_the_grant():
    asked = []

    async def grant(cost, wanted):
        asked.append(wanted)
        return 3 - cost

    async def run():
        meter = Meter(NOTHING, 10, allowed)
        meter.share(grant)
        meter.expected = 8
        meter.record_cost(await meter.reserve(2, NOTHING), Usage(cost=2))
        await meter.reserve(2, NOTHING)

    with pytest.raises(CostCapError, match="too little"):
        asyncio.run(run())
    assert asked == [8, 8]
