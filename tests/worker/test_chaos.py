import pytest

from benchmarks.chaos import FAULTS, run


@pytest.mark.timeout(400)
@pytest.mark.parametrize("broker", ["redis", "amqp"])
def test_a_short_run_of_chaos_loses_and_doubles_nothing(broker):
    report = run("rabbitmq" if broker == "amqp" else broker, jobs=30, seed=1)
    assert set(report["faults"]) == set(FAULTS)
    assert not any(report["wrong"].values()), report
