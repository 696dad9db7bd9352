import csv
import json
import shutil
from contextlib import suppress
from pathlib import Path

import httpx
import pytest

from semiont_jobs.testing import KnowledgeBaseContract, Status
from tests.servers import free_port, get, wait_for
from tests.texts import diary, extractions, held, nth_extraction

FILES = """
from pathlib import Path
class Files:
    def content(self, resource_id): return Path(resource_id).read_text()
    def commit(self, resource_id, annotations, *, job_id): Path("committed").touch()
def broken():
    return 1 / 0
import json
class Listing(Files):
    def commit(self, resource_id, annotations, *, job_id): Path("kept").write_text(json.dumps(annotations))
    def annotations(self, resource_id): return json.loads(Path("kept").read_text())
"""


def start_django_example(site, monkeypatch):
    """Return the example's own worker, and a function that posts texts and gives their address."""
    shutil.copytree(Path(__file__).parents[2] / "examples/django_app", site.folder, dirs_exist_ok=True)
    monkeypatch.setenv("CELERY_BROKER_URL", site.app.settings.broker_url)
    site.configure(kb="python:notes.knowledge:Notes", max_output_tokens=1000, lease_seconds=2)
    assert site.start("python", "manage.py", "migrate", "--run-syncdb").wait(60) == 0
    site.start("python", "manage.py", "runserver", "--noreload", address := f"127.0.0.1:{free_port()}")

    def upload(text, path="notes/"):
        with suppress(httpx.ConnectError):
            made = httpx.post(f"http://{address}/{path}", data={"text": text}, timeout=60).json()
            return f"http://{address}/{path.partition('/')[0]}/{made['id']}/"

    return site.start("celery", "-A", "notes", "worker", "--pool=solo", "--loglevel=INFO"), upload


def test_the_django_example_ends_a_chord_and_a_chain_though_our_worker_is_killed(
    fleet, model, gate, monkeypatch
):
    fleet.configure(model="openai:scripted")
    host, upload = start_django_example(fleet, monkeypatch)
    doomed, model.script = fleet.worker(), held(gate, lambda _, call: "Babbage" in call.text)
    folder = wait_for(lambda: upload(["Ada Lovelace", "Ada Lovelace met Charles Babbage"], "folders/"))
    note = upload("Charles   Babbage wrote", "notes/untidy/")
    wait_for(lambda: (counts := fleet.queue.stats())["complete"] == 1 and counts["running"] == 2)
    doomed.kill()
    doomed.wait()
    gate.set()
    fleet.worker()
    assert wait_for(lambda: get(folder).json()["mentions"]) == 3
    wait_for(lambda: get(note).json()["outcome"])
    assert get(note).json() == {"percentage": 100, "outcome": "annotated", "mentions": ["Charles Babbage"]}
    assert sum(call.text == "Ada Lovelace" for call in extractions(model)) == 1

    upload("Ada Lovelace wrote", f"notes/{note.split('/')[-2]}/edit/")
    assert wait_for(lambda: get(note).json()["mentions"]) == ["Ada Lovelace"]
    assert host.output().count("notes.tasks.counted[") == 2  # it was received, and it succeeded


def test_the_django_example_has_progress_its_own_tables_and_callbacks_after_a_rescue(
    site, model, gate, redis_url, monkeypatch
):
    site.configure(broker_url=redis_url)
    host, upload = start_django_example(site, monkeypatch)
    site.configure(broker_url=None)
    contract = site.start("python", "-m", "pytest", "-p", "no:celery", "check_contract.py")
    assert (contract.wait(120), "6 passed" in contract.output()) == (0, True)
    doomed, model.script = site.worker(), held(gate, nth_extraction(4))
    note = wait_for(lambda: upload(diary(30)))
    wait_for(lambda: len(extractions(model)) == 4 and 0 < get(note).json()["percentage"] < 100)
    doomed.kill()
    site.worker()
    wait_for(lambda: get(note).json()["outcome"])
    shown = get(note).json()
    assert (shown["percentage"], shown["outcome"], len(shown["mentions"])) == (100, "annotated", 90)

    model.script = lambda call: Status(400)
    note = upload("Ada Lovelace")
    assert wait_for(lambda: get(note).json()["outcome"]) == "failed"
    assert "semiont_jobs" not in host.output()

    exported = site.cli("export", "--format", "jsonl")
    # The contract's notes come first.
    *_, line = map(json.loads, exported.stdout.splitlines())
    assert (line["text"], len(line["entities"])) == (diary(30), 90)
    assert "no annotation" in exported.stderr
    assert "there is no note 999" in site.cli("export", "999", status=1).stderr
    assert "could not give the resource 'x' (ValueError)" in site.cli("export", "x", status=1).stderr


def test_an_export_from_an_own_knowledge_base_has_only_marks_that_are_still_on_their_words(site):
    site.file("own.py", FILES)
    site.file("note", "Ada Lovelace met Charles Babbage")
    site.configure(kb="python:own:Listing")
    job = {"params": {"resourceId": "note", "entityTypes": ["Person"]}}
    site.python(f"from semiont_jobs import tasks; tasks.reference_annotation.apply([{job}]).get()")
    assert len(json.loads(site.cli("export", "note").stdout)) == 2
    for form in ("html", "label-studio"):
        assert "Babbage" in site.cli("export", "note", "--format", form).stdout
    site.file("note", "Ada Lovelace met Mary Somerville")
    done = site.cli("export", "note", "--format", "csv")
    assert [row["quote"] for row in csv.DictReader(done.stdout.splitlines())] == ["Ada Lovelace"]
    assert "changed under 1" in done.stderr
    assert "resource_ids()" in site.cli("export", status=2).stderr
    assert "need the library" in site.cli("export", "note", "--reviewed", status=2).stderr
    site.configure(kb="python:own:Files")
    assert "annotations(resource_id)" in site.cli("export", "note", status=2).stderr


class TestLibrary(KnowledgeBaseContract):
    @pytest.fixture(autouse=True)
    def _library(self, site):
        self.library = site.library

    def knowledge_base(self):
        return self.library

    def add(self, text):
        return self.library.add(text, name=str(len(text)))

    def annotations(self, resource_id):
        return self.library.annotations(resource_id)


def test_a_text_that_changes_under_a_job_fails_it_before_any_commit(site, model, gate):
    site.file("own.py", FILES)
    site.file("note", "Ada Lovelace")
    site.configure(kb="python:own:Files", heartbeat_seconds=1)
    model.script = held(gate)
    site.worker()
    handle = site.task().delay({"params": {"resourceId": "note", "entityTypes": ["Person"]}})
    wait_for(lambda: model.calls and getattr(site.queue.get(handle.id).progress, "elapsedSeconds", 0))
    site.file("note", "Not Ada Lovelace")
    gate.set()
    assert ("text has changed" in site.ended(handle.id).error, (site.folder / "committed").exists()) == (
        True,
        False,
    )


@pytest.mark.parametrize(
    ("path", "cause"),
    [
        ("own", "python:MODULE:FACTORY"),
        ("lost:Files", "no module 'lost'"),
        ("own:Lost", "own.py has no"),
        ("own:broken", "own.py, line 7"),
        ("own:Path", "'content'"),
    ],
)
def test_a_wrong_factory_stops_the_worker_with_the_cause(site, path, cause):
    site.file("own.py", FILES)
    site.configure(kb=f"python:{path}")
    assert cause in site.celery("worker", status=2).stderr.splitlines()[-1]


def test_importing_us_leaves_the_hosts_logging_signals_and_commands_alone(site):
    program = """
import logging, celery
from celery import signals
from celery.worker.control import Panel
def state():
    hooks = {name: len(getattr(one, "receivers", 0) or ()) for name, one in vars(signals).items()}
    logs = logging.root.handlers[:], logging.root.level
    return hooks, logs, Panel.data["revoke"], dict(host.conf), set(host.tasks)
host = celery.Celery("host")
host.finalize()
before = state()
from semiont_jobs.tasks import reference_annotation
reference_annotation.delay({"params": {"resourceId": "a", "entityTypes": ["Person"]}})
print(state() == before)
"""
    assert site.python(program) == "True\n"
