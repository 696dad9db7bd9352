"""An estimate counts what is left to do, and writes nothing."""

import json
import shutil
import sqlite3
from contextlib import closing
from datetime import UTC, datetime
from pathlib import Path

import pytest

from tests.pdfs import column, pdf
from tests.served import Served
from tests.texts import diary, perfect

ANNOTATE = ["annotate", "in", "--entities", "Person"]
PDF = pdf(column("Ada Lovelace wrote this."))


@pytest.fixture(autouse=True)
def _files(site):
    site.configure(price="1,5", embedder="openai:scripted", max_output_tokens=1000)
    site.file("in/a.txt", diary(30))
    site.file("in/b.pdf", PDF)
    mention = {"start": 0, "end": 3, "type": "Person"}
    site.file("gold.jsonl", json.dumps({"id": "one", "text": "Ada wrote. " * 300, "entities": [mention]}))


def stored(site):
    home = site.folder / "home"
    with closing(sqlite3.connect(home / "library.db")) as library:
        rows = [*library.iterdump()]
    return rows, {one: one.is_file() and one.read_bytes() for one in home.rglob("*") if ".db" not in one.name}


def calls(site, *command):
    before = stored(site)
    estimate = site.cli_json(*command, "--estimate")
    assert stored(site) == before
    return estimate["calls"]


def test_in_a_new_home_it_makes_no_file(site, model):
    for command in (
        [*ANNOTATE, "--examples", "gold.jsonl", "--max-cost", 1, "--fresh"],
        ["ingest", "in"],
        ["generate", "Sum it up", "--from", "in/b.pdf", "--project", "new"],
        ["eval", "gold.jsonl"],
    ):
        assert site.cli_json(*command, "--estimate")["calls"] > 0
    site.cli("reindex", "--estimate", status=2)
    assert ((site.folder / "home").exists(), model.calls) == (False, [])


def test_it_counts_what_a_run_then_asks_through_a_folders_life(site, model):
    def estimated_and_run(*command):
        expected, before = calls(site, *command), len(model.calls)
        site.cli(*command)
        assert len(model.calls) - before == expected
        return expected

    site.cli("add", "in/b.pdf")
    first = estimated_and_run(*ANNOTATE)
    site.file("in/a.txt", diary(31))
    exported = site.cli("export", "--format", "csv").stdout
    assert calls(site, *ANNOTATE) > 0
    assert site.cli("export", "--format", "csv").stdout == exported
    assert 0 < estimated_and_run(*ANNOTATE) < first
    shutil.move(site.folder / "in", site.folder / "moved")
    site.configure(answer_cache_mb=0)
    assert calls(site, "annotate", "moved", *ANNOTATE[2:]) == 0


@pytest.mark.parametrize("command", [ANNOTATE, ["generate", "Sum it up", "--from", "in/a.txt"]])
def test_finished_work_is_free_after_its_records_are_gone(site, model, command):
    site.configure(answer_cache_mb=0)
    model.script = lambda call: perfect(call) if call.schema else "A summary."
    site.cli(*command)
    assert all(site.queue.purge(job.id) for job in site.queue.list())
    assert calls(site, *command) == 0 < calls(site, *command, "--fresh")


def test_copies_count_once(site):
    one = site.cli_json(*ANNOTATE, "--estimate")
    site.file("in/copy.txt", diary(30))
    assert site.cli_json(*ANNOTATE, "--estimate") == one


def test_it_counts_only_what_is_not_indexed(site):
    site.cli("ingest", "in/a.txt")
    assert [calls(site, *command) for command in (["ingest", "in"], ["reindex"])] == [1, 0]
    assert calls(site, "reindex", "--model", "openai:other") == 1


def test_over_http_it_stores_no_text_and_names_a_type_that_it_cannot_estimate(site):
    client = Served(site).client()
    params = {"resourceId": client.upload(PDF, "b.pdf")}
    job = {"metadata": {"type": "reference-annotation"}, "params": params | {"entityTypes": ["Person"]}}
    before = stored(site)[0]
    estimate = client.post("/v1/estimate", json={"jobs": [job]}).json()
    assert 0 < estimate["cost"] < estimate["upperCost"] < estimate["worstCost"]
    assert stored(site)[0] == before
    own = {"metadata": {"type": "deadline-annotation"}, "params": params}
    refusal = client.post("/v1/estimate", json={"jobs": [own]})
    assert (refusal.status_code, "cannot be estimated" in refusal.text) == (422, True)


def test_an_own_job_type_is_estimated_by_its_marking_and_never_at_nothing(site):
    program = f"""
import sys
sys.path.append({str(Path(__file__).parents[2] / "examples")!r})
import own_job_type
from semiont_jobs.workflows.submit import estimate_all
class Other(own_job_type.DocumentParams):
    job_type = "other"
params = {{"resourceId": {site.library.add("Pay by Friday.", name="a")!r}}}
for name in "deadline-annotation", "other":
    try:
        print(estimate_all([{{"metadata": {{"type": name}}, "params": params}}]).likely.cost)
    except ValueError as error:
        print(error)
"""
    cost, refusal = site.python(program).splitlines()
    assert (float(cost) > 0, "cannot be estimated" in refusal) == (True, True)


def test_an_estimate_purges_no_project(site):
    site.library.add("Ada Lovelace", name="old", project="past")
    site.library.projects.set_expiry("past", datetime(2020, 1, 1, tzinfo=UTC))
    site.cli("annotate", site.file("a.txt", "Ada Lovelace"), "--entities", "Person", "--estimate")
    assert len(site.library.resources("past")) == 1
