"""What is current, as the commands tell it."""

import csv
import io
import re
import shutil
from email.message import EmailMessage

import pytest

from semiont_jobs.testing import Status, mentions
from tests.servers import wait_for
from tests.texts import failing

TEXT = "Ada Lovelace met Charles Babbage in Turin."
DROP = ("results", "drop", "--entities")
PEOPLE = ["Ada Lovelace", "Charles Babbage"]


def exported(site, *options):
    rows = csv.DictReader(
        io.StringIO(site.cli("export", "--format", "csv", *options).stdout.lstrip("\ufeff"))
    )
    return [row["quote"] for row in rows]


def states(site, *targets):
    rows = site.cli_json("results", "list", *targets)
    return {(row["name"].rpartition("/")[2], row["type"]): row["state"] for row in rows}


def words_of(page):
    return " ".join(re.sub(r"(?s)<style.*?</style>|<[^>]+>", " ", page.read_text()).split())


def test_each_type_has_the_result_that_was_asked_for_last(site, model):
    site.file("a.txt", TEXT)
    site.file("first.toml", '[Person]\nterms = ["Ada"]')
    site.file("second.toml", '[person]\nterms = ["Babbage"]')
    expected = [["Ada"], ["Ada", "Turin"], ["Babbage", "Turin"], ["Ada", "Turin"]]
    for types, quotes in zip(
        ("@first.toml", "Location", "@second.toml", "@first.toml"), expected, strict=True
    ):
        site.cli("annotate", "a.txt", "--entities", types)
        assert exported(site) == quotes
        assert sorted(one["name"] for one in site.cli_json("entities", "list")) == quotes
    assert exported(site, "--entities", "location") == ["Turin"]
    assert exported(site, "--all") == ["Ada", "Babbage", "Turin"]
    assert len(model.calls) == 2


def test_a_row_says_what_was_asked_and_what_came_of_it(site):
    path = site.file("a.txt", TEXT)
    [job_id] = site.cli("annotate", "a.txt", "--entities", "Person", "--detach").stdout.split()
    assert states(site) == {("a.txt", "Person"): "pending"}
    site.cli("annotate", "a.txt", "--entities", "Person")
    assert site.cli_json("results", "list", "a.txt") == [
        {
            "name": str(path),
            "resourceId": site.library.resources()[0].id,
            "type": "Person",
            "jobType": "reference-annotation",
            "state": "complete",
            "model": "ollama:scripted",
            "jobId": job_id,
            "currentJobId": job_id,
            "warnings": [],
        }
    ]


def test_a_job_that_no_worker_has_begun_is_pending(site):
    site.task().delay(site.job(TEXT, ("Person", "Location")))
    assert states(site) == {("document", "Person"): "pending", ("document", "Location"): "pending"}


def test_a_failure_leaves_the_earlier_result_current_and_says_so(site, model):
    site.file("a.txt", TEXT)
    site.cli("annotate", "a.txt", "--entities", "Person")
    script, model.script = model.script, lambda call: Status(400)
    site.cli("annotate", "a.txt", "--entities", "Person", "--model", "ollama:other", status=1)
    [row] = site.cli_json("results", "list")
    assert (row["state"], row["model"]) == ("failed", "ollama:other")
    assert exported(site) == PEOPLE
    assert "a.txt: only an earlier result for Person: " in site.cli("export").stderr
    model.script, calls = script, len(model.calls)
    site.cli("annotate", "a.txt", "--entities", "Person")
    assert (states(site), len(model.calls)) == ({("a.txt", "Person"): "complete"}, calls)


def test_the_later_of_two_jobs_is_current_although_it_ends_first(site, model):
    slow, fast = (site.job(TEXT) for _ in range(2))
    fast["params"]["model"] = "ollama:other"
    first = site.queue.create(slow)
    model.script = mentions({"Person": ["Ada"]})
    assert site.run(fast).status == "complete"
    model.script = mentions({"Person": ["Babbage"]})
    site.task().apply([first.id])
    assert (site.queue.get(first.id).status, exported(site)) == ("complete", ["Ada"])


def test_a_rerun_asks_nothing_without_records_or_cache_and_keeps_a_fresh_result(site, model, monkeypatch):
    site.configure(answer_cache_mb=0)
    site.file("a.txt", TEXT)
    site.cli("annotate", "a.txt", "--entities", "Person")
    model.script = mentions({"Person": ["Ada"]})
    site.cli("annotate", "a.txt", "--entities", "Person", "--fresh")
    site.cli("jobs", "purge", "--all")
    monkeypatch.setenv("LOGNAME", "another")
    calls = len(model.calls)
    assert site.cli_json("annotate", "a.txt", "--entities", "Person", "--estimate")["calls"] == 0
    assert "a.txt: 1 annotation" in site.cli("annotate", "a.txt", "--entities", "Person").stdout
    assert (exported(site), len(model.calls)) == (["Ada"], calls)


def test_units_that_the_submitter_calls_complete_keep_their_results(site):
    site.run(site.job(TEXT))
    site.run(site.job(TEXT, ("Person", "Location"), completedUnits=["Person"]))
    assert exported(site) == [*PEOPLE, "Turin"]


def test_a_dropped_type_leaves_with_its_reviews_and_comes_back_with_them(site, model):
    site.file("a.txt", TEXT)
    site.cli("annotate", "a.txt", "--entities", "Person,Location")
    [resource] = site.library.resources()
    site.library.review(
        resource.id, "reject", by="x", annotation_id=site.library.reviewed(resource.id)[0]["id"]
    )
    site.cli("reviews", "done", "a.txt")
    assert "no document has a result for persons" in site.cli(*DROP, "Persons", status=2).stderr
    assert site.cli(*DROP, "person").stdout == "Dropped person from 1 document.\n"
    site.library.record_events(site.library.events(site.queue.list()[0].id))
    assert (exported(site), states(site)) == (["Turin"], {("a.txt", "Location"): "complete"})
    assert [one["name"] for one in site.cli_json("entities", "list")] == ["Turin"]
    calls = len(model.calls)
    site.cli("annotate", "a.txt", "--entities", "Person,Location")
    assert (exported(site), len(model.calls)) == (["Charles Babbage", "Turin"], calls)


def test_an_export_names_the_types_that_an_edit_has_left_behind(site):
    site.file("a.txt", TEXT)
    site.cli("annotate", "a.txt", "--entities", "Person,Location")
    site.file("a.txt", f"{TEXT} It rained.")
    site.cli("annotate", "a.txt", "--entities", "Person")
    assert "a.txt: it was edited, and not annotated again for Location" in site.cli("export").stderr
    site.cli("annotate", "a.txt", "--entities", "Location")
    assert site.cli("export").stderr == ""


def test_a_type_that_is_dropped_after_an_edit_stays_dropped_when_that_is_undone(site):
    site.file("a.txt", TEXT)
    site.cli("annotate", "a.txt", "--entities", "Person")
    site.file("a.txt", f"{TEXT} It rained.")
    site.cli("add", "a.txt")
    for said in site.cli("export", status=2).stderr, site.cli("results", "list").stderr:
        assert "a.txt: it was edited, and not annotated again for Person" in said
    site.cli(*DROP, "Person")
    assert site.cli("results", "list").stderr == ""
    site.file("a.txt", TEXT)
    site.cli("annotate", "a.txt", "--entities", "Location")
    assert exported(site) == ["Turin"]


def test_a_type_that_a_rule_finds_names_no_model(site):
    site.run(site.job(TEXT, ["Person", {"name": "Place", "terms": ["Turin"]}]))
    assert [row["model"] for row in site.cli_json("results", "list")] == ["ollama:scripted", "rule:terms"]


def test_an_export_gives_the_account_that_the_command_gave(site, model):
    mail = EmailMessage()
    mail.set_content(TEXT)
    mail.add_attachment(b"\0\1", maintype="image", subtype="vnd.dwg", filename="plan.dwg")
    site.file("docs/mail.eml", mail.as_bytes())
    site.file("docs/empty.txt", "")
    site.file("docs/refused.txt", "Refuse Ada Lovelace.")
    site.file("docs/drawing.dwg", b"\0\1")
    model.script = failing(Status(400), lambda _, call: "Refuse" in call.text)
    site.cli("annotate", "docs", "--entities", "Person", "--html", "first/", status=1)
    site.cli("jobs", "purge", "--all")
    said = site.cli("export", "--format", "html", "-o", "second/").stderr
    for folder in "first", "second":
        index = words_of(site.folder / folder / "index.html")
        assert re.search(r"mail.eml .*Read in part: [^:]*: .?plan.dwg", index), index
        assert re.search(r"empty.txt Not read: \S+ is empty", index)
        assert re.search(r"refused.txt .{,120}HTTP 400", index)
        assert "drawing.dwg has an unsupported format" in index
    assert "plan.dwg" in said
    assert "plan.dwg" in site.cli("export", "--format", "csv").stderr
    assert states(site, "docs") == {
        ("mail.eml", "Person"): "partial",
        ("empty.txt", "Person"): "not-read",
        ("refused.txt", "Person"): "failed",
        ("drawing.dwg", None): "not-read",
    }
    assert states(site, "docs/drawing.dwg") == {("drawing.dwg", None): "not-read"}


@pytest.mark.parametrize("options", [(), ("--batch",), ("--fresh",), ("--detach",)])
def test_copies_in_one_run_are_paid_for_once(site, model, options):
    site.configure(model="openai:scripted", batch_seconds=0.1)
    for number in range(20):
        site.file(f"docs/{number}.txt", TEXT)
    site.cli("annotate", "docs", "--entities", "Person", *options)
    if "--detach" in options:
        site.worker()
        wait_for(lambda: site.queue.stats()["complete"] == 20)
    assert (exported(site), len(model.calls)) == (PEOPLE * 20, 2)


def test_a_copy_asks_for_itself_when_the_first_job_fails(site, model):
    for number in range(3):
        site.file(f"docs/{number}.txt", TEXT)
    model.script = failing(Status(400), lambda number, _: number == 1)
    site.cli("annotate", "docs", "--entities", "Person", status=1)
    assert sorted(states(site).values()) == ["complete", "complete", "failed"]
    assert exported(site) == PEOPLE * 2


def restore(site, saved, name):
    site.library.close()
    for path in site.folder.glob(f"home/{name}*"):
        shutil.rmtree(path) if path.is_dir() else path.unlink()
    (shutil.copytree if (saved / name).is_dir() else shutil.copy)(saved / name, site.folder / "home" / name)


def snapshot(site):
    site.library.close()
    return shutil.copytree(site.folder / "home", site.folder / "saved")


def test_a_library_that_is_older_than_the_records_gets_its_marks_again(site):
    site.file("a.txt", TEXT)
    site.cli("add", "a.txt")
    saved = snapshot(site)
    site.cli("annotate", "a.txt", "--entities", "Person")
    restore(site, saved, "library.db")
    assert "a.txt: 2 annotations" in site.cli("annotate", "a.txt", "--entities", "Person").stdout
    assert exported(site) == PEOPLE


def test_records_that_are_older_than_the_library_cost_nothing(site, model):
    site.configure(answer_cache_mb=0)
    site.file("a.txt", TEXT)
    [job_id] = site.cli("annotate", "a.txt", "--entities", "Person", "--detach").stdout.split()
    saved = snapshot(site)
    site.cli("annotate", "a.txt", "--entities", "Person")
    restore(site, saved, "jobs")
    site.worker()
    assert (site.ended(job_id).status, len(model.calls)) == ("complete", 2)
    assert exported(site) == PEOPLE


def test_a_pending_result_whose_record_is_gone_has_failed(site):
    site.file("a.txt", TEXT)
    site.cli("annotate", "a.txt", "--entities", "Person", "--detach")
    shutil.rmtree(site.folder / "home" / "jobs")
    [row] = site.cli_json("results", "list")
    assert (row["state"], row["warnings"][0]["code"]) == ("failed", "record-lost")
    site.cli("annotate", "a.txt", "--entities", "Person")
    assert states(site) == {("a.txt", "Person"): "complete"}
