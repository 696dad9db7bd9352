"""Uploading a document, following its job and fetching the result, over HTTP."""

import os
import signal
import subprocess
from pathlib import Path

import psutil

from semiont_jobs.testing import Status
from tests.served import Client, Served, id_of
from tests.servers import find_program, wait_for
from tests.texts import diary, failing, held, nth_extraction, perfect, right_spans

EXAMPLES = Path(__file__).parents[2] / "examples"


def spans(annotations):
    return [
        (one["target"]["selector"][0]["start"], one["target"]["selector"][0]["end"]) for one in annotations
    ]


def test_one_command_is_the_whole_system(served):
    client, text = served.client("notes", user="Ada"), "\N{GRINNING FACE} " + diary(3)
    resource = client.upload(text, "diary.txt")
    assert client.upload(text, "diary.txt") == resource
    assert client.get(f"/v1/resources/{resource}/text").text == text
    assert [one["name"] for one in client.get("/v1/resources").json()] == ["diary.txt"]

    last = client.annotate(resource)
    assert (last["status"], last["percentage"]) == ("complete", 100)
    record = client.get(f"/v1/jobs/{last['id']}").json()
    assert record == served.site.cli_json("jobs", "show", last["id"])
    assert record["metadata"]["tenant"] == "notes"
    assert "Ada" in record["metadata"]["userId"]
    assert client.get("/v1/jobs").json() == [record]

    path = f"/v1/resources/{resource}/annotations"
    assert spans(client.get(path).json()) == right_spans(text)
    assert spans(client.get(path, params={"job": last["id"]}).json()) == right_spans(text)
    in_utf16 = spans(client.get(path, params={"offsets": "utf16"}).json())
    assert in_utf16 == [(start + 1, end + 1) for start, end in right_spans(text)]
    assert client.get("/v1/entities").json() == served.site.cli_json("entities", "list", "--project", "notes")
    exported = served.site.cli("export", "--project", "notes", "--format", "jsonl").stdout
    assert client.get("/v1/export?format=jsonl").text == exported
    assert client.token not in served.process.output()


def test_a_caller_can_ask_for_economy(served, model):
    client, types = served.client(), ["Person", *"ABCD"]
    params = {"resourceId": client.upload(diary(3)), "entityTypes": types, "economy": True}
    job_id = id_of(
        client.post("/v1/jobs", json={"metadata": {"type": "reference-annotation"}, "params": params})
    )
    assert [*client.events(job_id)][-1]["status"] == "complete"
    assert [call.units for call in model.calls] == [types] * 2


def test_a_late_or_returning_client_hears_the_present_state_and_the_end(site, redis_url, model, gate):
    site.configure(broker_url=redis_url, context_tokens=1500, max_concurrency=1)
    model.script = held(gate, nth_extraction(3))
    second, site.forks = Served(site), False
    first = Served(site)
    client = first.client()
    job_id = id_of(client.submit(client.upload(diary(100))))
    events = client.events(job_id)
    assert next(events)["status"] == "pending"
    # With a broker of its own, the server only submits.
    assert psutil.Process(first.process.pid).children() == []
    site.worker()
    assert next(one for one in events if one["percentage"])["status"] == "running"

    first.process.terminate()
    assert {one["status"] for one in events} <= {"running"}
    assert first.process.wait(30) == 0
    events = Client(second.url, client.token).events(job_id)
    assert 0 < next(events)["percentage"] < 100
    gate.set()
    assert [*events][-1]["status"] == "complete"
    [late] = Client(second.url, client.token).events(job_id)
    assert late["result"]["totalFound"] == 200


def test_cancel_and_retry(served, model, gate):
    model.script = held(gate)
    client = served.client()
    job_id = id_of(client.submit(client.upload(diary(1))))
    wait_for(lambda: model.calls)
    assert client.post(f"/v1/jobs/{job_id}/retry").status_code == 409
    assert client.post(f"/v1/jobs/{job_id}/cancel").json()["status"] == "cancelled"
    assert [one["status"] for one in client.events(job_id)] == ["cancelled"]

    model.script = failing(Status(400), lambda number, call: True)
    assert client.post(f"/v1/jobs/{job_id}/retry").status_code == 202
    assert [*client.events(job_id)][-1]["status"] == "failed"
    assert len(client.get("/v1/jobs?status=failed").json()) == 1

    model.script = perfect
    assert client.post(f"/v1/jobs/{job_id}/retry").status_code == 202
    assert [*client.events(job_id)][-1]["status"] == "complete"
    assert client.post(f"/v1/jobs/{job_id}/cancel").status_code == 409


def test_the_worker_is_replaced_if_it_dies_and_ends_with_a_killed_server(site, model, gate):
    site.forks = False
    served = Served(site)
    model.script = held(gate, lambda number, call: number == 1)
    client, server = served.client(), psutil.Process(served.process.pid)
    job_id = id_of(client.submit(client.upload(diary(1))))
    wait_for(lambda: model.calls)
    first = server.children(recursive=True)
    server.children()[0].kill()
    assert [*client.events(job_id)][-1]["status"] == "complete"

    started = first + server.children(recursive=True)
    os.kill(server.pid, signal.SIGKILL)
    wait_for(lambda: not any(map(is_alive, started)))


def is_alive(process):
    try:
        return process.status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False


def test_the_node_example_slices_the_text_by_our_offsets(served):
    file = served.site.file("a diary.txt", "\N{GRINNING FACE}\N{GOTHIC LETTER AHSA}\r\n".join([diary(1)] * 2))
    file.write_bytes(b"\xef\xbb\xbf" + file.read_bytes())
    done = subprocess.run(
        [find_program("node"), EXAMPLES / "client.mjs", file, served.url],
        env=os.environ | {"SEMIONT_JOBS_TOKEN": served.token()},
        capture_output=True,
        text=True,
        check=False,
    )
    assert done.stdout.splitlines() == ["Ada Lovelace", "Charles Babbage"] * 2, done.stderr
    assert done.stderr.endswith("complete 100%\n")


def test_a_generation_lands_in_the_tokens_project_and_can_be_searched(site, model):
    site.configure(embedder="openai:scripted")
    model.script = lambda call: "A lighthouse stands on the rock."
    client = Served(site).client("notes")
    job = client.post("/v1/jobs", json={"metadata": {"type": "generation"}, "params": {"title": "Lights"}})
    assert [*client.events(id_of(job))][-1]["status"] == "complete"
    [made] = client.get("/v1/resources").json()
    parsing = {"metadata": {"type": "parse-document"}, "params": {"resourceId": made["id"]}}
    assert [*client.events(id_of(client.post("/v1/jobs", json=parsing)))][-1]["status"] == "complete"
    hits = client.get("/v1/search?q=lighthouse").json()
    assert hits == site.cli_json("search", "lighthouse", "--project", "notes")
    assert hits[0]["resourceId"] == made["id"]
