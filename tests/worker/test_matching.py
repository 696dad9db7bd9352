"""A job that is submitted again gives the result of today's model on today's text."""

import json
import shutil
import signal

from semiont_jobs.coordination.workers import live_workers
from semiont_jobs.testing import Status, mentions
from tests.servers import wait_for
from tests.texts import diary, failing, perfect, right_spans

TEXT = "Ada Lovelace met Charles Babbage."
NOTES = """
import json, pathlib
class Notes:
    def content(self, resource_id):
        return pathlib.Path("note.txt").read_text()
    def commit(self, resource_id, annotations, *, job_id):
        self.write("marks", [one["target"]["selector"][-1]["exact"] for one in annotations])
    def record_events(self, events):
        self.write("events", [one["id"] for one in events if one["name"] == "job:complete"])
    def write(self, name, items):
        with open(name, "a") as file:
            file.writelines(json.dumps(item) + "\\n" for item in items)
"""
NOTE = {"params": {"resourceId": "note", "entityTypes": ["Person"]}}


def lines(site, name):
    return [*map(json.loads, (site.folder / name).read_text().splitlines())]


def quotes(site, job):
    return [
        one["target"]["selector"][-1]["exact"] for one in site.library.reviewed(job["params"]["resourceId"])
    ]


def serving(site, **settings):
    """Start a worker with these settings, which the caller does not get."""
    caller = site.app
    site.configure(**settings)
    worker = site.worker()
    vars(site)["app"] = caller
    wait_for(lambda: live_workers(caller.records.store))
    return worker


def stop(worker):
    worker.send_signal(signal.SIGTERM)
    worker.wait(30)


def test_an_edited_text_is_annotated_and_an_unchanged_one_is_not(site, model):
    site.file("notes.py", NOTES)
    site.file("note.txt", "Ada Lovelace wrote.")
    site.configure(kb="python:notes:Notes")
    site.worker()
    first = site.task().delay(NOTE)
    result, named = first.get(30), NOTE | {"metadata": {"id": "named"}}
    again = site.task().delay(NOTE)
    assert (again.id, again.get(30), site.queue.get(first.id).attempts) == (first.id, result, 1)
    wait_for(lambda: not site.queue.get(first.id).unsent_events)
    assert (len(model.calls), len({*lines(site, "events")})) == (2, 1)

    site.task().delay(named).get(30)
    site.file("note.txt", "Charles Babbage met Charles Babbage.")
    assert site.task().delay(named).get(30) == result
    assert site.task().delay(NOTE).get(30)["totalEmitted"] == 2
    assert lines(site, "marks")[-2:] == ["Charles Babbage"] * 2
    assert site.queue.get(first.id).usage.calls == 2


def test_the_workers_new_model_gets_a_new_job_and_the_old_one_keeps_its_own(site, model):
    job, worker = site.job(TEXT), serving(site)
    (first := site.task().delay(job)).get(30)
    stop(worker)
    model.script, worker = mentions({"Person": ["Ada"]}), serving(site, model="ollama:other")
    (second := site.task().delay(job)).get(30)
    assert second.id != first.id
    assert site.task().delay(job).id == second.id
    wait_for(lambda: quotes(site, job) == ["Ada"])
    stop(worker)
    serving(site, model="ollama:scripted")
    assert site.task().delay(job).id == first.id
    assert (quotes(site, job), len(model.calls)) == (["Ada Lovelace", "Charles Babbage"], 4)


def test_a_model_that_only_the_worker_knows_starts_the_job_again(site, model):
    first = site.run(job := site.job(TEXT))
    site.configure(model="ollama:other")
    model.script = lambda call: Status(400)
    assert site.run(job).status == "failed"
    assert quotes(site, job) == ["Ada Lovelace", "Charles Babbage"]
    model.script = mentions({"Person": ["Ada"]})
    second = site.run(job)
    assert (second.id, second.result["totalEmitted"], site.spans(second)) == (first.id, 1, [(0, 3)])
    assert quotes(site, job) == ["Ada"]


def test_a_result_that_outlasts_its_record_is_not_another_models(site, model):
    first = site.run(job := site.job(TEXT))
    site.queue.purge(first.id)
    site.configure(model="ollama:other")
    model.script = mentions({"Person": ["Ada"]})
    assert site.spans(site.run(job)) == [(0, 3)]


def test_a_half_done_job_of_another_model_is_not_mixed_with_this_ones(site, model):
    site.configure(max_output_tokens=400, max_concurrency=1)
    model.script = failing(Status(400), lambda number, _: number > 4)
    job = site.job(diary(40))
    assert site.annotations(site.run(job))
    site.configure(model="ollama:other")
    model.script = perfect
    ended = site.run(job)
    assert site.spans(ended) == right_spans(diary(40))
    assert {one["generator"]["model"] for one in site.annotations(ended)} == {"other"}


def test_a_half_done_job_whose_marks_a_restore_has_lost_makes_them_again(site, model):
    site.configure(max_output_tokens=400, max_concurrency=1)
    job, library = site.job(diary(40)), site.folder / "home" / "library.db"
    site.library.close()
    saved = shutil.copy(library, site.folder / "saved.db")
    model.script = failing(Status(400), lambda number, _: number > 4)
    failed = site.run(job)
    assert failed.checkpoint.pieces_done
    site.app.runtime.library.close()
    shutil.copy(saved, library)
    model.script = perfect
    site.queue.retry(failed.id)
    site.task().apply([failed.id])
    assert site.spans(site.queue.get(failed.id)) == right_spans(diary(40))
