"""The codes of waits and failures are stored, never shown, and derived for records of earlier releases."""

import json

import pytest

from semiont_jobs.errors import DeterministicError
from semiont_jobs.jobs.encoding import decode, encode
from semiont_jobs.money.meter import CostCapError


@pytest.fixture
def lease(site):
    return site.queue.claim(site.queue.create(site.job("Ada")).id).lease


def stored_and_read(job):
    assert '"code"' not in json.dumps(job.wire())
    return decode(encode(job), job.id)


def as_released(job):
    """A release that knows no codes writes what users are shown."""
    return decode(json.dumps(job.wire()).encode(), job.id)


def test_a_wait_keeps_its_code_whatever_its_words(site, lease):
    job = site.queue.hand_back(lease, "other words", 5, "cap-held")
    assert stored_and_read(job) == job
    assert job.waiting.code == "cap-held"


def test_a_failure_at_the_cap_keeps_its_code_whatever_its_words(site, lease):
    job = site.queue.fail(lease, CostCapError("other words"))
    assert stored_and_read(job).last_failure.code == "cost-cap"


@pytest.mark.parametrize(
    ("reason", "code"),
    [
        ("retry", "retry"),
        ("its cost cap is reserved for a batch that has not ended", "cap-held"),
        ("paused by hand", "paused"),
        ("paused until a probe succeeds: openai:scripted is down", "probe"),
        ("the quota or credit at openai is used up", "probe"),
        ("scheduled", None),
    ],
)
def test_a_released_wait_gets_its_code(site, lease, reason, code):
    assert as_released(site.queue.hand_back(lease, reason, 5)).waiting.code == code


@pytest.mark.parametrize(
    ("error", "code"), [("stopped at its cost cap of $1.00: $0.99 is spent", "cost-cap"), ("no", None)]
)
def test_a_released_failure_gets_its_code(site, lease, error, code):
    assert as_released(site.queue.fail(lease, DeterministicError(error))).last_failure.code == code
