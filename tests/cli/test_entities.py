import csv

from semiont_jobs.testing import mentions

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
