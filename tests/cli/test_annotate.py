import re
import signal

import pytest

from tests.servers import wait_for
from tests.texts import diary, extractions, held, nth_extraction, perfect, repeats, right_spans, with_counts

NOTE = "Ada Lovelace wrote to Charles Babbage\r\nfrom Turin."


def spans(annotations):
    return [
        (one["target"]["selector"][0]["start"], one["target"]["selector"][0]["end"]) for one in annotations
    ]


def test_the_mentions_are_printed_as_a_table_and_a_second_run_costs_nothing(site, model):
    site.file("note.md", NOTE)
    first = site.cli("annotate", "note.md", "--entities", "Person, Location,")
    assert [line.split() for line in first.stdout.splitlines()[1:5]] == [
        ["Start", "End", "Type", "Text"],
        ["0", "12", "Person", "Ada", "Lovelace"],
        ["22", "37", "Person", "Charles", "Babbage"],
        ["44", "49", "Location", "Turin"],
    ]
    assert spans(site.cli_json("annotate", "note.md", "--entities", "Person,Location")) == [
        (0, 12),
        (22, 37),
        (44, 49),
    ]
    assert len(model.calls) == 2
    site.cli("annotate", "note.md", "--entities", "Person,Location", "--fresh")
    assert len(model.calls) == 4


def test_a_document_cannot_steer_the_terminal(site, model):
    model.script = with_counts(lambda call: {"Person": ["Ada \x1b[2J[bold]"]})
    site.file("note.txt", "Notes of Ada \x1b[2J[bold] and others")
    assert "Ada \ufffd[2J[bold]" in site.cli("annotate", "note.txt", "--entities", "Person").stdout


@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGKILL])
def test_the_same_command_resumes_after_an_interruption(site, model, gate, stop):
    site.configure(max_output_tokens=500, lease_seconds=3600)
    text = diary(60)
    command = ["annotate", site.file("diary.txt", text), "--entities", "Person"]
    model.script = held(gate, nth_extraction(6))
    process = site.start("semiont-jobs", *command)
    wait_for(lambda: len(extractions(model)) == 6)
    process.send_signal(stop)
    assert process.wait(30) == (130 if stop == signal.SIGINT else -stop)
    assert "Traceback" not in process.output()

    model.script = perfect
    assert spans(site.cli_json(*command)) == right_spans(text)
    assert repeats(model) == 1


def test_detach_queues_a_job_that_a_worker_runs_and_jobs_shows(site):
    site.file("note.txt", NOTE)
    job_id = site.cli("annotate", "note.txt", "--entities", "Person", "--detach").stdout.strip()
    [listed] = site.cli_json("jobs", "list")
    assert (listed["status"], listed["metadata"]["id"]) == ("pending", job_id)
    assert listed["params"]["model"] == "ollama:scripted"
    assert listed["params"]["resourceId"] == site.cli("add", "note.txt").stdout.strip()

    site.worker()
    site.ended(job_id)
    assert "totalEmitted=2" in site.cli("jobs", "list", "--status", "complete").stdout
    assert "job:start" in site.cli("jobs", "show", job_id).stdout
    assert "no job" in site.cli("jobs", "show", "../x", status=2).stderr


def test_on_a_server_broker_the_command_follows_and_says_when_no_worker_listens(site, redis_url):
    site.configure(broker_url=redis_url)
    command = site.start("semiont-jobs", "annotate", site.file("note.txt", NOTE), "--entities", "Person")
    wait_for(lambda: "no worker is listening" in command.output())
    site.worker()
    assert command.wait(60) == 0
    assert "Charles Babbage" in command.output()


def test_a_failed_job_exits_1_with_its_cause(site, model):
    model.script = lambda call: "no JSON here"
    site.file("note.txt", NOTE)
    done = site.cli("annotate", "note.txt", "--entities", "Person", "--max-retries", "0", status=1)
    assert done.stderr.startswith("error: note.txt: ")
    assert len(model.calls) == 1


@pytest.mark.parametrize(
    ("content", "options", "status", "cause"),
    [
        (None, [], 2, "does not exist"),
        (b"", [], 1, "is empty"),
        (bytes(range(32)) * 9, [], 2, "binary"),
        ("Café Lune".encode() + b"\xff", [], 2, "not valid UTF-8"),
        (51_000_000, [], 1, "limit of 50 MB"),
        (NOTE, ["--model", "gpt"], 2, "openai:NAME"),
        (NOTE, ["--model", "anthropic:any"], 2, "ANTHROPIC_API_KEY"),
        (NOTE, ["--model", "local:dslim/bert-base-NER", "--entities", "Disease"], 2, "Organization"),
        (NOTE, ["--entities", " , "], 2, "entityTypes"),
        (NOTE, ["--language", "not a tag"], 2, "language"),
        (NOTE, ["--max-retries", "many"], 2, "--max-retries"),
    ],
    ids=lambda value: value if isinstance(value, str) and value != NOTE else "",
)
def test_bad_input_gets_one_line_and_no_call(site, model, monkeypatch, content, options, status, cause):
    monkeypatch.delenv("ANTHROPIC_API_KEY")
    if content is not None:
        site.file("note.txt", b"x" * content if isinstance(content, int) else content)
    done = site.cli("annotate", "note.txt", "--entities", "Person", *options, status=status)
    [line] = done.stderr.splitlines()
    assert line.startswith("error: ")
    assert cause in line
    assert model.calls == []


def test_a_wrong_setting_stops_the_command_and_the_worker_in_one_line(site):
    site.configure(types_per_call="many")
    for done in (site.cli("jobs", "list", status=2), site.celery("worker", status=2)):
        [line] = done.stderr.splitlines()
        assert "SEMIONT_JOBS_TYPES_PER_CALL" in line


def test_with_no_worker_a_command_passes_on_the_events_of_earlier_jobs(site):
    earlier = site.queue.create(site.job("Ada Lovelace"))
    site.queue.complete(site.queue.claim(earlier.id).lease, {})
    wait_for(lambda: [*site.app.records.store.due("announce")])
    assert site.library.events(earlier.id) == []
    site.cli("annotate", site.file("note.txt", NOTE), "--entities", "Person")
    assert site.library.events(earlier.id)[-1]["name"] == "job:complete"


def test_a_terminal_shows_the_pieces_and_the_cost_so_far(site, model, gate, monkeypatch):
    monkeypatch.setenv("TTY_COMPATIBLE", "1")
    monkeypatch.setenv("TERM", "xterm")
    site.configure(price="1,5", max_output_tokens=500)
    model.script = held(gate, nth_extraction(3))
    command = site.start(
        "semiont-jobs", "annotate", site.file("diary.txt", diary(30)), "--entities", "Person"
    )
    wait_for(lambda: re.search(r"\D2/\d+ pieces.*\$0\.0*[1-9]", command.output()), 30)
    gate.set()
    assert command.wait(60) == 0
