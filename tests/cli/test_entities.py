import csv
import json

from semiont_jobs.testing import mentions
from tests.mentions import annotated

NAMES = ["Sherlock Holmes", "Holmes", "Irene Adler", "the woman", "=Bond\x1b"]


def test_from_a_folder_to_corrected_entities_and_their_table(site, model):
    site.file("cases/a.txt", "Sherlock Holmes rose. Then Holmes met Irene Adler.")
    site.file("cases/b.txt", "Mr. Holmes spoke of the woman to =Bond\x1b there.")
    assert "has no entities" in site.cli("entities", "list").stderr
    model.script = mentions({"Person": NAMES})
    site.cli("annotate", "cases", "--entities", "Person")
    holmes = site.cli_json("entities", "list", "--type", "person")[0]
    assert holmes == {
        "id": holmes["id"],
        "name": "Sherlock Holmes",
        "type": "Person",
        "aliases": ["Holmes", "Mr. Holmes", "Sherlock Holmes"],
        "mentions": 3,
        "documents": 2,
    }
    shown = site.cli("entities", "show", "holmes").stdout
    assert "27-33  Then Holmes met Irene Adler." in shown
    assert "=Bond" in shown
    assert "\x1b" not in shown
    assert site.cli_json("entities", "show", holmes["id"])["occursWith"][0]["name"] == "Irene Adler"
    assert "has no entity" in site.cli("entities", "show", "Moriarty", status=2).stderr

    assert "reviews undo" in site.cli("entities", "merge", "Irene Adler", "the woman").stderr
    assert len(site.cli_json("entities", "split", "Mr. Holmes", "--by", "ada")["entities"]) == 2
    _, merged, split = site.cli("reviews", "list").stdout.splitlines()
    assert (merged.endswith("Irene Adler; the woman"), "Mr. Holmes" in split) == (True, True)
    site.cli("annotate", "cases", "--entities", "Person", "--model", "openai:other")
    assert [one["mentions"] for one in site.cli_json("entities", "list")] == [2, 2, 1, 1]

    site.cli("annotate", "cases", "--entities", "Location")
    rows = [
        *csv.reader(site.cli("export", "--format", "entities").stdout.removeprefix("\ufeff").splitlines())
    ]
    assert [row[0] for row in rows] == ["id", *(one["id"] for one in site.cli_json("entities", "list"))]
    assert rows[2][1:] == ["Sherlock Holmes", "Person", "Holmes; Sherlock Holmes", "2", "1"]
    assert rows[3][1].startswith("'=Bond")
    assert site.cli("export", "cases/a.txt", "--format", "entities").stdout.count("\n") == 3


def test_a_name_is_retyped_and_rejected_in_every_export(site):
    annotated(site.library, "a", "[Paris] met [Ada Lovelace]. [Lovelace] left [Rome|Location].")
    site.library.review(annotated(site.library, "b", "[Lovelace] wrote."), "done", by="bo")
    assert site.cli_json("entities", "retype", "Paris", "Location")["mentions"] == 1
    said = site.cli("entities", "reject", "Lovelace", "--type", "Person").stdout
    assert said.splitlines() == [
        "Ada Lovelace (Person) is rejected: 2 mentions in 1 document, and any that come later",
        "it covers: Ada Lovelace; Lovelace",
        "mentions that stay, because somebody accepted, added or changed them: 1",
    ]
    assert "Paris (Person → Location)" in site.cli("reviews", "list").stdout
    for only in ("--entities", "Location"), ():
        exported = site.cli("export", "--format", "jsonl", *only).stdout
        assert [one["type"] for one in json.loads(exported.splitlines()[0])["entities"]] == ["Location"] * 2
    # An import of an unchanged export brings nothing back.
    site.cli("import", site.file("marks.jsonl", exported), "--by", "cy")
    assert {one.name: one.mentions for one in site.library.entities.all()} == {
        "Paris": 1,
        "Rome": 1,
        "Lovelace": 1,
    }
