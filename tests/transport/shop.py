"""A host's own Celery app, with its own queue, and the habits of its developers.

`test_habits.py` copies this file beside real workers of both apps, and calls `try_all`.
A text with "Slow" in it is never answered, and one with "Broken" is refused.
"""

import json
import os
import time
import traceback
import uuid
from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime, timedelta
from pathlib import Path

import pytest
from celery import Celery, chord, group
from celery.exceptions import ChordError, TaskRevokedError

from semiont_jobs import JobError, JobQueue, JobRequest, Library, ReferenceParams
from semiont_jobs.tasks import reference_annotation as ra

app = Celery("shop", broker=os.environ["SEMIONT_JOBS_BROKER_URL"], backend=os.environ["SHOP_BACKEND"])
app.conf.update(task_default_queue="shop", task_routes={"shop.mail": {"queue": "mail"}})
app.set_default()
NAME, HABITS = ra.name, []


def write(tag, value):
    with Path(f"note-{tag}").open("a") as file:
        file.write(json.dumps(value) + "\n")
    return value


@app.task(name="shop.same")
def same(value):
    return value


@app.task(name="shop.note")
def note(value, tag):
    return write(tag, value)


@app.task(name="shop.mail", bind=True)
def mail(self, value):
    return self.request.delivery_info["routing_key"]


@app.task(name="shop.mourn")
def mourn(request, exc, trace, tag):
    write(tag, [request.id, type(exc).__name__, str(exc)])


@app.task(name="shop.fail")
def fail():
    raise ValueError("no stock")


@app.task(name="shop.delegate", bind=True)
def delegate(self, jobs):
    return self.replace(group(ra.s(one) for one in jobs) if isinstance(jobs, list) else ra.s(jobs))


def job(text="Ada Lovelace"):
    resource_id = Library().add(f"{text} {uuid.uuid4().int}", name=uuid.uuid4().hex)
    return {"params": {"resourceId": resource_id, "entityTypes": ["Person"]}}


def until(condition):
    deadline = time.monotonic() + 90
    while not (found := condition()):
        assert time.monotonic() < deadline, "it did not happen"
        time.sleep(0.1)
    return found


def noted(tag):
    [line] = until(lambda: (path := Path(f"note-{tag}")).exists() and path.read_text().splitlines())
    return json.loads(line)


def status(any_id):
    return (found := JobQueue().get(any_id)) and found.status


def got(result):
    # A host's own results may be waited for in only one thread at a time.
    until(result.ready)
    return result.get(timeout=90)


def counts(results):
    return [result["totalEmitted"] for result in results]


def two():
    return [ra.s(job()), ra.s(job("Ada Lovelace met Charles Babbage"))]


def habit(function):
    HABITS.append(function)
    return function


@habit
def chord_into_the_host():
    assert counts(got(chord(two())(note.s("chord")))) == counts(noted("chord")) == [1, 2]


@habit
def group_into_a_chain_of_the_host():
    assert counts(got((group(two()) | same.s() | note.s("piped")).delay())) == [1, 2]


@habit
def chord_into_a_job():
    assert got(chord([same.s(1), same.s(2)])(ra.si(job())))["totalEmitted"] == 1


@habit
def chord_of_both_kinds():
    assert got(chord([ra.s(job()), same.s(7)])(same.s()))[1] == 7
    assert got(chord([same.s(7), same.s(job()) | ra.s()])(same.s()))[1]["totalEmitted"] == 1


@habit
def chord_with_a_failed_job():
    result = chord([ra.s(job()), ra.s(job("Broken"))])(same.s().on_error(mourn.s("chord-failed")))
    until(result.ready)
    assert isinstance(result.result, ChordError)
    assert noted("chord-failed")[:2] == [result.id, "ChordError"]


@habit
def chain_through_a_job():
    assert got((same.s(job()) | ra.s()).delay())["totalEmitted"] == 1
    assert got((same.s(job()) | ra.s() | mail.s()).delay()) == "mail"
    assert got((same.s(job()) | ra.s().set(queue="semiont_jobs") | note.s("3c")).delay()) == noted("3c")


@habit
def chain_with_a_job_as_a_model():
    request = JobRequest(params=ReferenceParams.model_validate(job()["params"]))
    assert got((same.s(1) | ra.si(request)).delay())["totalEmitted"] == 1


@habit
def chain_from_a_job_into_a_chord():
    assert counts(got((ra.s(job()) | group(same.s(), same.s()) | same.s()).delay())) == [1, 1]


@habit
def chain_that_breaks():
    with pytest.raises(ValueError, match="no stock"):
        got((fail.s() | ra.s()).delay())
    with pytest.raises(JobError, match="HTTP 400"):
        got((ra.s(job("Broken")) | same.s()).delay())
    with pytest.raises(JobError, match="argument"):
        got((ra.s(job()) | ra.s(job())).delay())


@habit
def links_of_every_shape():
    ra.apply_async([job()], link=[same.s() | note.s("chained"), group(note.s("left"), note.s("right"))])
    assert counts(map(noted, ["chained", "left", "right"])) == [1, 1, 1]
    same.apply_async([job()], link=ra.s().set(link=note.s("linked")))
    assert noted("linked")["totalEmitted"] == 1


@habit
def errbacks_of_both_shapes():
    handle = ra.apply_async([job("Broken")], link_error=[note.s("by-id"), mourn.s("by-request")])
    task_id, kind, message = noted("by-request")
    assert (noted("by-id"), task_id, kind) == (handle.id, handle.id, "DeterministicError")
    assert "HTTP 400" in message


@habit
def replace():
    assert got(delegate.delay(job()))["totalEmitted"] == 1
    assert counts(got(delegate.delay([job(), job()]))) == [1, 1]


def send(*args, **options):
    """Send as a program that has not imported us, whose messages we cannot route."""
    task_id = options.pop("task_id", None) or str(uuid.uuid4())
    message = app.amqp.as_task_v2(task_id, NAME, args, **options)
    with app.producer_or_acquire() as producer:
        producer.publish(message.body, headers=message.headers, routing_key="semiont_jobs")
    return app.AsyncResult(task_id)


@habit
def send_task_with_links_that_name_no_queue():
    send(job(), callbacks=[note.s("sent")])
    failed = send(job("Broken"), errbacks=[note.s("sent-failed")])
    assert (noted("sent")["totalEmitted"], noted("sent-failed")) == (1, failed.id)


@habit
def send_task_with_a_countdown():
    result = app.send_task(NAME, [job()], queue="semiont_jobs", countdown=600)
    waiting = until(lambda: JobQueue().get(result.id)).waiting
    assert timedelta(seconds=400) < waiting.until - datetime.now(UTC) <= timedelta(seconds=600)
    result.revoke()
    until(lambda: status(result.id) == "cancelled")


@habit
def revoke_by_the_host_while_it_runs():
    result = app.send_task(NAME, [job("Slow")], queue="semiont_jobs", link_error=note.s("revoked"))
    until(lambda: status(result.id) == "running")
    result.revoke(terminate=True)
    assert (noted("revoked"), status(result.id), result.state) == (result.id, "cancelled", "REVOKED")


@habit
def revoke_by_the_host_before_it_comes():
    app.control.revoke(task_id := str(uuid.uuid4()))
    until(lambda: task_id in str(ra.app.control.inspect(limit=1).revoked()))
    send(job("Never"), task_id=task_id)
    until(lambda: status(task_id) == "cancelled")


@habit
def revoke_of_a_group():
    result = group(ra.s(job("Slow")), ra.s(job("Slow")))()
    result.revoke()
    assert [status(part.id) for part in result.results] == ["cancelled"] * 2
    with pytest.raises(TaskRevokedError):
        result.get(timeout=90)


@habit
def revoke_by_stamp():
    (signature := ra.s(job("Slow"))).stamp(order="17")
    handle = signature.delay()
    until(lambda: status(handle.id) == "running")
    app.control.revoke_by_stamped_headers({"order": "17"}, terminate=True)
    until(lambda: status(handle.id) == "cancelled")


@habit
def time_limits():
    for result in (
        ra.apply_async([job("Slow")], time_limit=20, soft_time_limit=1),
        app.send_task(NAME, [job("Slow")], queue="semiont_jobs", time_limit=1),
    ):
        with pytest.raises(JobError, match="time limit of 1 s"):
            got(result)
        assert JobQueue().get(result.id).attempts == 1


def try_all():
    """Try the habits side by side, and print what went wrong with each."""

    def attempt(function):
        try:
            function()
        except BaseException:
            print(function.__name__, traceback.format_exc())

    Library().ping()
    app.finalize()
    with ThreadPoolExecutor(6) as threads:
        print(len([*threads.map(attempt, HABITS)]), "tried")
