import json

from semiont_jobs.exports.formats import FORMATS
from tests.served import Served
from tests.w3c import check_annotation


def annotated(site):
    for name in "docs/a.txt", "docs/old/a.txt":
        site.file(name, f"Ada met Bob in {name}.")
    site.file("person.toml", '[Person]\nterms = ["Ada", "Bob"]')
    site.cli("annotate", "docs", "--entities", "@person.toml")


def lines(site):
    return [*map(json.loads, site.cli("export", "--format", "jsonl").stdout.splitlines())]


def test_no_export_has_a_folder_or_a_login_name(site, monkeypatch):
    monkeypatch.setenv("LOGNAME", "qwzxv")
    annotated(site)
    first, second = lines(site)
    first["entities"][0]["type"] = "Poet"
    site.cli("import", site.file("first.jsonl", json.dumps(first)))
    site.cli("import", site.file("second.jsonl", json.dumps(second)), "--by", "Ann Lee")
    client = Served(site).client()
    for form in FORMATS.keys() - {"html", "table-xlsx"}:
        text = site.cli("export", "--format", form).stdout
        text += client.get("/v1/export", params={"format": form}).raise_for_status().text
        assert (str(site.folder) in text, "qwzxv" in text) == (False, False), form
    assert [first["id"], second["id"]] == ["a.txt", "old/a.txt"]
    exported = json.loads(site.cli("export").stdout)
    for one in exported:
        check_annotation(one, "id")
    assert {one["review"].get("by") for one in exported} == {None, "Ann Lee"}


def test_import_finds_a_document_by_its_relative_or_its_whole_name(site):
    annotated(site)
    for folder, left in ("", 1), (f"{site.folder}/docs/", 0):
        given = [
            {"id": folder + one["id"], "text": one["text"], "entities": one["entities"][:left]}
            for one in lines(site)
        ]
        site.cli("import", site.file("marks.jsonl", "\n".join(map(json.dumps, given))))
        assert [len(one["entities"]) for one in lines(site)] == [left, left]
