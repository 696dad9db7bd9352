"""A failure in Celery's result backend names its class's module, which may since have moved."""

import json
from pathlib import Path

import pytest
from celery.result import AsyncResult

from semiont_jobs import errors
from semiont_jobs.testing import Status

RELEASES = Path(__file__).parents[1] / "releases"
FAILED = "embedded/home/jobs/celery/celery-task-meta-job-7dcd2cf38092679e86124fb7ba5995b4"

each_reader = pytest.mark.parametrize(
    "read",
    [lambda app, task_id: app.AsyncResult(task_id), lambda app, task_id: AsyncResult(task_id, app=app)],
    ids=["our handle", "plain Celery"],
)


def store(site, stored):
    site.app.backend.set(site.app.backend.get_key_for_task("task"), stored)


@each_reader
@pytest.mark.parametrize(("release", "is_ours"), [("451544a", False), ("d8fbf51", True)])
def test_a_released_failure_opens(site, read, release, is_ours):
    """For a module that is gone, Celery makes a class of the same name, as it did in d8fbf51."""
    store(site, (RELEASES / release / FAILED).read_bytes())
    result = read(site.app, "task")
    with pytest.raises(Exception, match=r"^ollama:scripted rejected the call \(HTTP 400\)$") as raised:
        result.get(timeout=5)
    assert (result.state, raised.type.__name__) == ("FAILURE", "DeterministicError")
    assert (raised.type is errors.DeterministicError) == is_ours


@pytest.mark.parametrize(
    "metadata", [{}, {"maxCost": 0}], ids=["an error of inference/", "an error of money/"]
)
def test_a_failure_is_stored_as_a_class_that_never_moves(site, model, metadata):
    site.configure(price="1,5")
    model.script = lambda call: Status(400)
    job = site.run(site.job("Ada Lovelace", **metadata))
    assert ("cost cap" in job.error) == bool(metadata)
    stored = json.loads(site.app.backend.get(site.app.backend.get_key_for_task(job.id)))["result"]
    assert (stored["exc_module"], stored["exc_type"]) == ("semiont_jobs.errors", "DeterministicError")
