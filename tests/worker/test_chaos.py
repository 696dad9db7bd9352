import pytest

from benchmarks.chaos import ENTRIES, FAULTS, Logged, Period, repeats, run


@pytest.mark.timeout(400)
@pytest.mark.parametrize("broker", ["redis", "amqp"])
def test_a_short_run_of_chaos_loses_and_doubles_nothing(broker):
    report = run("rabbitmq" if broker == "amqp" else broker, jobs=14, seed=1)
    assert set(report["faults"]) == set(FAULTS)
    assert not any(report["wrong"].values()), report
    # Two mentions an entry in the reference jobs, despite under-reports, and one comment in the others.
    assert report["annotations"] == 7 * 3 * ENTRIES


@pytest.mark.parametrize(
    ("first", "counted"),
    [
        (Logged(8, 9.4), (1, 1)),
        (Logged(8, 9.6), (1, 0)),
        (Logged(9, None), (0, 0)),
        (Logged(12, 13), (1, 1)),
    ],
    ids=["answered well before", "answered just before", "cut off", "made well after"],
)
def test_a_repeat_is_excused_only_by_a_fault_at_the_time(first, counted):
    assert repeats([[Logged(20, None), first], [Logged(1, 2)]], [Period("SIGKILL", 10, 11)]) == counted
