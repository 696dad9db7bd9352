"""Documents that move and go, as the commands show them."""

import json
import shutil
import signal

import pytest

from tests.served import Served
from tests.servers import wait_for
from tests.texts import diary, held

PEOPLE = ("--entities", "@person.toml")


@pytest.fixture(autouse=True)
def _files(site):
    site.file("person.toml", '[Person]\nterms = ["Ada", "Bob", "Cy"]\n')
    site.file("docs/a.txt", "Ada wrote.")
    site.file("docs/b.txt", "Bob read.")


def exported(site, *options):
    lines = map(json.loads, site.cli("export", "--format", "jsonl", *options).stdout.splitlines())
    return sorted(line["text"][one["start"] : one["end"]] for line in lines for one in line["entities"])


def entities(site):
    return sorted((one["name"], one["mentions"]) for one in site.cli_json("entities", "list"))


def without_bob(site, *dropped):
    """Export, and write the file that rejects Bob, less some fields as a labelling tool may leave it."""
    lines = [*map(json.loads, site.cli("export", "--format", "jsonl").stdout.splitlines())]
    for line in lines:
        line["entities"] = [
            one for one in line["entities"] if line["text"][one["start"] : one["end"]] != "Bob"
        ]
    kept = ({name: one for name, one in line.items() if name not in dropped} for line in lines)
    return site.file("fixed.jsonl", "\n".join(map(json.dumps, kept))).name


def test_a_deleted_file_leaves_every_result_and_comes_back(site):
    site.configure(embedder="openai:scripted")
    site.cli("annotate", "docs", *PEOPLE)
    site.cli("ingest", "docs")
    (site.folder / "docs/b.txt").unlink()
    assert (
        "missing, and so left out of all results: docs/b.txt" in site.cli("annotate", "docs", *PEOPLE).stderr
    )
    assert (exported(site), entities(site)) == (["Ada"], [("Ada", 1)])
    assert not site.library.search("Bob", exact=True)
    assert exported(site, "--missing") == exported(site, "docs", "--missing") == ["Ada", "Bob"]
    assert "export --missing" in site.cli("export", "docs/b.txt", status=2).stderr
    assert len(site.cli_json("resources", "list")) == 1
    assert [one["isMissing"] for one in site.cli_json("resources", "list", "--all")] == [False, True]

    site.file("docs/b.txt", "Bob read.")
    assert "no longer missing: docs/b.txt" in site.cli("add", "docs").stderr
    assert (exported(site), len(site.library.search("Bob", exact=True))) == (["Ada", "Bob"], 1)


def test_a_deleted_row_leaves_the_results(site):
    for rows in "7,Ada wrote.\n8,Bob read.", "7,Ada wrote.":
        site.file("t.csv", f"id,body\n{rows}\n")
        said = site.cli("annotate", "t.csv", "--text-field", "body", "--id-field", "id", *PEOPLE).stderr
    assert ("t.csv!/8" in said, exported(site)) == (True, ["Ada"])


def test_reviews_follow_rows_that_have_no_id(site):
    site.file("t.csv", "body\nAda wrote.\nBob read.\n")
    site.cli(*(command := ("annotate", "t.csv", "--text-field", "body", *PEOPLE)))
    site.cli("import", without_bob(site))
    site.file("t.csv", "body\nCy came.\nAda wrote.\nBob read.\n")
    assert "warning" not in site.cli(*command).stderr + site.cli("export").stderr
    assert exported(site) == ["Ada", "Cy"]


def test_a_renamed_folder_keeps_its_ids_and_reviews(site):
    site.cli("annotate", "docs", *PEOPLE)
    site.cli("import", without_bob(site))
    ids = [one.id for one in site.library.resources()]
    (site.folder / "docs").rename(site.folder / "papers")
    assert "docs to papers (2 documents)" in site.cli("annotate", "papers", *PEOPLE).stderr
    assert (exported(site), entities(site)) == (["Ada"], [("Ada", 1)])
    assert [one.id for one in site.library.resources()] == ids


def test_a_folder_that_was_added_under_two_names_counts_once_and_keeps_its_reviews(site):
    site.cli("annotate", "docs", *PEOPLE)
    site.cli("import", without_bob(site))
    shutil.copytree(site.folder / "docs", site.folder / "papers")
    site.cli("annotate", "papers", *PEOPLE)
    shutil.rmtree(site.folder / "docs")
    assert "joined as earlier versions" in site.cli("annotate", "papers", *PEOPLE).stderr
    assert (exported(site), entities(site)) == (["Ada"], [("Ada", 1)])


@pytest.mark.parametrize("dropped", [(), ("export",)])
def test_an_export_is_imported_after_a_move_and_a_shift(site, dropped):
    site.file("docs/t.csv", "body\nBob sang.\nBob sang.\n")
    site.cli("annotate", "docs", "--text-field", "body", *PEOPLE)
    fixed = without_bob(site, *dropped)
    site.file("docs/t.csv", "body\nCy came.\nBob sang.\nBob sang.\n")
    (site.folder / "docs/b.txt").rename(site.folder / "docs/c.txt")
    (site.folder / "docs").rename(site.folder / "papers")
    site.cli("annotate", "papers", "--text-field", "body", *PEOPLE)
    site.cli("import", fixed)
    assert (exported(site), len(site.library.resources())) == (["Ada", "Cy"], 5)


def test_a_batch_that_was_sent_before_a_move_is_used(site, model, gate):
    site.configure(model="openai:scripted", price="1,5", batch_seconds=0.1)
    site.file("long/a.txt", diary(3))
    model.script = held(gate)
    process = site.start(
        "semiont-jobs", "annotate", "long", *(options := ("--entities", "Person", "--batch"))
    )
    wait_for(lambda: model.calls)
    process.send_signal(signal.SIGINT)
    process.wait()
    (site.folder / "long").rename(site.folder / "papers")
    gate.set()
    site.cli("annotate", "papers", *options)
    assert (len(model.batches.made), len(site.queue.list())) == (1, 1)
    assert exported(site)


def test_a_copy_and_an_edit_of_a_quarantined_file_wait_for_its_release(site, model):
    original = site.cli("add", "docs/a.txt").stdout.strip()
    said = site.cli("resources", "quarantine", "docs/a.txt").stdout
    assert said == f"{original} is Quarantined: {site.folder}/docs/a.txt\n"
    site.file("copy.txt", "Ada wrote.")
    site.file("docs/a.txt", "Ada wrote.\n")
    command = "annotate", "copy.txt", "docs/a.txt", "--entities", "Person"
    assert "withheld until `resources release`" in site.cli(*command, status=1).stderr
    assert not model.calls
    said = site.cli("resources", "release", original).stdout.splitlines()
    assert [line.partition(f": {site.folder}/")[2] for line in said] == [
        "docs/a.txt",
        "copy.txt (a copy or a version)",
        "docs/a.txt (a copy or a version)",
    ]
    site.cli(*command)
    assert model.calls


def test_a_row_that_an_upload_lacks_leaves_the_lists_and_the_export(site):
    client, options = Served(site).client(), {"name": "t.csv", "textField": "body", "idField": "id"}
    uploaded = client.post(
        "/v1/resources", params=options, content="id,body\n7,Ada Lovelace\n8,Bob read.\n"
    ).json()
    gone = uploaded["resources"][0]["id"]
    client.annotate(gone)
    [warning] = client.post("/v1/resources", params=options, content="id,body\n8,Bob read.\n").json()[
        "warnings"
    ]
    assert warning.startswith("missing, and so left out of all results: t.csv!/7")
    assert [one["name"] for one in client.get("/v1/resources").json()] == ["t.csv!/8"]
    assert gone not in client.get("/v1/export").text
    assert gone in client.get("/v1/export", params={"missing": True}).text
