from semiont_jobs.coordination.processes import this_process
from semiont_jobs.coordination.rate_limits import Allowance, Limits, Share

EIGHT = Allowance(8)


def holding(limits, now=0, **calls):
    for attempt, number in calls.items():
        share = Share(holder=this_process(), calls=number, wants_more=True, expires=now + 20)
        limits = limits.with_share(attempt, share, now)
    return limits


def test_throttling_halves_the_calls_once_for_a_burst_and_answers_raise_them_again():
    limits = Limits().throttled(5, 2, EIGHT, now=0).throttled(5, 2, EIGHT, now=1)
    assert not holding(limits, a=0).admits("a", 1, EIGHT, now=5.9)
    assert [holding(limits, a=calls).admits("a", 1, EIGHT, now=6) for calls in (3, 4)] == [True, False]
    for _ in range(30):
        limits = limits.answered(EIGHT, now=7)
    assert holding(limits, a=7).admits("a", 1, EIGHT, now=7)


def test_a_free_call_goes_to_the_attempt_that_has_less_than_its_share():
    limits = holding(Limits(), long=7, short=0)
    assert [limits.admits(attempt, 1, EIGHT, 0) for attempt in ("long", "short")] == [False, True]


def test_the_calls_of_a_silent_worker_lapse():
    limits = holding(Limits(), gone=8)
    assert [holding(limits, now, a=0).admits("a", 1, EIGHT, now) for now in (19, 21)] == [False, True]


def test_rates_hold_over_any_minute():
    limits = Limits().charged(0, 60, 900)
    for allowance in (Allowance(8, requests_per_minute=60), Allowance(8, tokens_per_minute=1000)):
        assert [holding(limits, now, a=0).admits("a", 200, allowance, now) for now in (60.5, 61)] == [
            False,
            True,
        ]
    assert holding(Limits(), a=0).admits("a", 5000, Allowance(8, tokens_per_minute=1000), 0)


def test_a_silent_attempt_holds_no_calls_for_the_time_that_the_clock_stepped_back():
    def share(now):
        return Share(holder=this_process(), calls=1, wants_more=False, expires=now + 10)

    limits = Limits().with_share("silent", share(5000), 5000)
    assert limits.with_share("next", share(5001), 5001).shares.keys() == {"silent", "next"}
    assert limits.with_share("next", share(1000), 1000).shares.keys() == {"next"}
