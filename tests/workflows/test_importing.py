import csv
import io
import json

import pytest

from semiont_jobs.errors import InputError
from semiont_jobs.reviews.importing import import_file
from semiont_jobs.testing import mentions
from semiont_jobs.workflows.export import Export
from tests.marks import finish, shown
from tests.prescriptions import EXAMPLES
from tests.servers import wait_for

TEXT = "🙂 Ada Lovelace left Turin. The Engine ran.\nBabbage wrote to Charles\nDarwin."


def span(quote, label):
    return {"start": TEXT.index(quote), "end": TEXT.index(quote) + len(quote), "type": label}


RIGHT = [span("Ada Lovelace", "Person"), span("Turin", "Location"), span("Babbage", "Person")]


def exported(library, form="jsonl", **options):
    return json.loads("".join(Export(library, library.resources()[-1:], **options).parts(form)))


@pytest.fixture
def take(library, tmp_path):
    def take(*lines, encoding="utf-8", by=None, **options):
        text = "\r\n".join(json.dumps(one, indent=2 if isinstance(one, list) else None) for one in lines)
        (path := tmp_path / "file").write_bytes(text.encode(encoding))
        adder = library.adder("default")
        return import_file(library.reviews, adder, path, form=None, by=by, user="login", **options)

    return take


@pytest.fixture
def note(library):
    resource_id = library.add(TEXT, name="note")
    finish(library, resource_id, Person=["Lovelace", "Engine", "Turin"])
    return resource_id


def test_the_loop_closes_and_another_model_undoes_no_correction(site, model):
    site.file("note.txt", TEXT)
    model.script = mentions({"Person": ["Lovelace", "Engine", "Turin", "Darwin"], "Location": []})
    site.cli("annotate", "note.txt", "--entities", "Person,Location")
    assert "imported or marked as done" in site.cli("export", "--reviewed", status=2).stderr
    line = json.loads(site.cli("export", "--format", "jsonl").stdout)
    assert [one["entity"] for one in line["entities"]] == ["Lovelace", "Turin", "Engine", "Darwin"]
    right = [*RIGHT, span("Darwin", "Person")]
    site.file("fixed.jsonl", json.dumps(line | {"entities": right}))
    said = site.cli("import", "fixed.jsonl", "--by", "checker").stdout
    assert said == "1 document: 1 accepted, 1 rejected, 2 changed, 1 added\n"
    assert site.cli("import", "fixed.jsonl", "--by", "checker").stdout == "1 document: no change\n"

    model.script = mentions({"Person": ["Ada", "Engine", "Turin"], "Location": ["Turin"]})
    rerun = site.cli("annotate", "note.txt", "--entities", "Person,Location", "--model", "openai:scripted")
    assert "Engine" not in rerun.stdout
    site.cli("export", "--reviewed", "--format", "jsonl", "-o", "gold.jsonl")
    gold = json.loads((site.folder / "gold.jsonl").read_text())["entities"]
    assert [{name: one[name] for name in right[0]} for one in gold] == right
    assert site.cli_json("eval", "gold.jsonl", "--entities", "Location")["documents"] == 1
    rows = [*csv.DictReader(io.StringIO(site.cli("export", "--format", "csv").stdout))]
    assert [*rows[0]][-11:-5] == ["model", "entity", "review", "annotation_id", "resource_id", "job_id"]
    assert [(row["review"], bool(row["job_id"])) for row in rows] == [
        ("changed", True),
        ("changed", True),
        ("added", False),
        ("accepted", True),
    ]

    site.file("note.txt", "A title.\n\n" + TEXT.replace("The Engine ran", "No Engine stood"))
    edited = site.cli("annotate", "note.txt", "--entities", "Person")
    [rejection] = [one for one in site.cli_json("reviews", "list") if one["action"] == "reject"]
    assert (rejection["by"], rejection["old"]["quote"]) == ("checker", "Engine")
    assert (rejection["id"] in edited.stderr, "Babbage" in edited.stdout) == (True, True)
    site.cli("reviews", "undo", rejection["id"])
    assert "reject (undone)" in site.cli("reviews", "list", "note.txt").stdout
    site.cli("reviews", "done", "note.txt")
    assert site.cli("export", "--reviewed").stderr == ""


def test_export_gives_every_type_or_those_that_are_named(site, model):
    site.file("note.txt", "Ada Lovelace left Turin.")
    site.cli("annotate", "note.txt", "--entities", "Person")
    site.cli("annotate", "note.txt", "--entities", "Location")

    def export(*options):
        done = site.cli("export", "--format", "jsonl", *options)
        return [one["type"] for one in json.loads(done.stdout)["entities"]], done.stderr

    assert export() == (["Person", "Location"], "")
    assert export("--entities", "Location") == (["Location"], "")
    assert export("--entities", "person, Location") == (["Person", "Location"], "")
    assert "no job has looked for Ship" in export("--entities", "Person,Ship")[1]
    model.script = mentions({"Person": []})
    site.cli("annotate", "note.txt", "--entities", "Person", "--model", "openai:scripted")
    assert export("--entities", "Person,Location")[0] == ["Location"]


@pytest.mark.parametrize("keeps_export", [True, False])
def test_only_what_the_export_held_is_rejected(library, note, take, keeps_export):
    line = exported(library)
    finish(library, note, Person=["Lovelace", "Engine", "Turin", "Darwin"], Thing=["Engine"])
    exported(library)
    take(
        {name: line[name] for name in ["id", "text", *["export"] * keeps_export]}
        | {"entities": line["entities"][:1]}
    )
    assert shown(library, note) == [
        ("Lovelace", "Person", "accepted"),
        ("Engine", "Thing", "unreviewed"),
        ("Darwin", "Person", "unreviewed"),
    ]


def test_a_file_that_no_export_wrote_rejects_nothing(library, note, take):
    report = take({"id": "note", "text": TEXT, "entities": [span("Babbage", "person")]})
    assert (len(shown(library, note)), shown(library, note)[-1]) == (4, ("Babbage", "Person", "added"))
    assert report.notes[0].endswith("no export held them: 3")


def test_a_file_can_be_changed_back_and_overrules_no_later_review(library, note, take):
    line = exported(library)
    library.review(note, "reject", by="other", annotation_id=library.annotations(note)[2]["id"])
    assert take(line | {"entities": [*line["entities"][1:], RIGHT[2]]}).warnings[0].count("stands: 1.")
    assert [quote for quote, *_ in shown(library, note)] == ["Turin", "Babbage"]
    take(line, encoding="utf-16")
    assert [quote for quote, *_ in shown(library, note)] == ["Lovelace", "Turin"]


def test_new_documents_are_added_and_a_changed_attribute_is_found_again(library, take):
    take(json.loads((EXAMPLES / "medications.jsonl").read_text()) | {"id": 7})
    line = exported(library, only_reviewed=True)
    line["entities"][0]["attributes"] = {"dose": {"value": "20", "start": 22, "end": 27}, "negated": "yes"}
    assert (line["id"], take(line).actions) == ("7", {"done": 1, "change": 1})
    assert exported(library)["entities"][0]["attributes"] == {
        "dose": {"value": "20", "start": 22, "end": 24},
        "negated": {"value": "yes"},
    }


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"entities": [{"start": 70, "end": 900, "type": "Person"}]}, "does not fit"),
        ({"text": TEXT + "!"}, "not that of the project's document"),
        ({"id": "new", "text": "New.", "entities": []}, "line 1 has the same document"),
        ({"id": " "}, "id must have"),
    ],
)
def test_a_bad_line_refuses_the_whole_file(library, note, take, change, cause):
    good = {"id": "new", "text": "New.", "entities": [{"start": 0, "end": 3, "type": "Word"}]}
    with pytest.raises(InputError, match=f"line 2: .*{cause}"):
        take(good, {"id": "note", "text": TEXT, "entities": RIGHT} | change)
    assert (library.reviews.all(), len(library.resources())) == ([], 1)


def test_a_misspelt_type_is_named(library, note, take):
    line = exported(library) | {"entities": [span("Lovelace", "Person."), span("Babbage", "person")]}
    assert take(line).notes == ["types that no job looked for, so check their spelling: 'Person.'"]


def test_jsonl_in_a_list_is_told_the_way_out(library, note, take):
    with pytest.raises(InputError, match="with no list around them"):
        take([exported(library)])


def test_a_damaged_file_is_told_of_no_flag_that_import_lacks(library, tmp_path):
    (path := tmp_path / "file").write_bytes(b'{"id": "a", "text": "Z\xc3\xbcrich\xff", "entities": []}')
    with pytest.raises(InputError, match=r"line 1 is not valid UTF-8.* If it is text, save it as UTF-8"):
        import_file(library.reviews, library.adder("default"), path, form=None, by=None, user="login")


def test_a_killed_import_leaves_whole_documents_and_the_next_one_finishes_it(site):
    count, library = 120, site.library
    lines = (json.dumps({"id": f"note {at}", "text": TEXT, "entities": RIGHT}) for at in range(count))
    site.file("all.jsonl", "\n".join(lines))
    importing = site.start("semiont-jobs", "import", "all.jsonl")
    wait_for(lambda: library.reviews.all(), interval=0.002)
    importing.kill()
    importing.wait()
    left = count - len(library.reviews.progress("default"))
    assert (left > 0, len(library.reviews.all())) == (True, (count - left) * 4)
    assert site.cli("import", "all.jsonl").stdout.endswith(f" 0 changed, {left * 3} added\n")
    assert (len(library.resources()), len(library.reviews.all())) == (count, count * 4)


def region(quote, label, shift=0):
    one = span(quote, label)
    value = {"start": one["start"] + shift, "end": one["end"] + shift, "text": quote.replace("\n", "\\n")}
    return {
        "id": quote,
        "from_name": "label",
        "to_name": "text",
        "type": "labels",
        "value": value | {"labels": [label]},
    }


def submitted(task, *results):
    """In the shape of "Label Studio JSON format of annotated tasks", in its guide."""
    annotations = [
        {"id": 1001, "result": result, "was_cancelled": not result, "ground_truth": False, "completed_by": 10}
        | {"created_at": "2026-03-09T22:16:08.728353Z", "updated_at": "2026-03-09T22:16:08.728378Z"}
        for result in results
    ]
    return {"id": 1, "project": 83, "data": task["data"], "annotations": annotations, "predictions": [4]}


def test_label_studios_export_counts_code_points_after_an_emoji(library, note, take):
    [task] = exported(library, "label-studio")
    with pytest.raises(InputError, match=r"no task in .* has an annotation"):
        take([task])
    with pytest.raises(InputError, match=r"line 2: .* other words"):
        take([submitted(task, [region("Turin", "Location", shift=1)])])
    kept = task["predictions"][0]["result"][0]
    results = [kept, region("Turin", "Location"), region("Charles\nDarwin", "Person"), {"type": "relation"}]
    report = take([submitted(task, results, []), submitted({"data": {"text": "Not yet."}})])
    assert shown(library, note) == [
        ("Lovelace", "Person", "accepted"),
        ("Turin", "Location", "changed"),
        ("Charles\nDarwin", "Person", "added"),
    ]
    assert {one.by for one in library.reviews.all()} == {"Label Studio user 10"}
    assert [one.rpartition(": ")[2] for one in report.notes] == ["1", "'Location'", "relation"]
    take([task["data"] | {"id": 1, "annotation_id": 1001, "annotator": 10, "label": [kept["value"]]}])
    assert shown(library, note) == [("Lovelace", "Person", "accepted")]


def row(task, number, **tags):
    """As Label Studio's converter writes JSON-MIN: for each annotation, or for a task that has none."""
    at = number and f"2026-03-0{number}T22:16:08.728353Z"
    made = {
        "annotator": number,
        "annotation_id": number,
        "created_at": at,
        "updated_at": at,
        "lead_time": None,
    }
    return task["data"] | {"id": 1} | tags | made


def test_a_json_min_row_that_nobody_submitted_rejects_nothing(library, note, take):
    [task] = exported(library, "label-studio")
    report = take([row(task, None), row({"data": {"text": "Nobody."}}, 1)])
    assert [state for *_, state in shown(library, note)] == ["unreviewed"] * 3
    assert report.notes == ["tasks that nobody has submitted, which are left out: 1"]


@pytest.mark.parametrize("tag", ["label", "ner"])
def test_json_min_gives_its_latest_annotation_and_names_what_is_left_out(library, note, take, tag):
    [task] = exported(library, "label-studio")
    values = [one["value"] for one in task["predictions"][0]["result"]]
    assert (values[0]["start"], values[0]["text"]) == (6, "Lovelace")
    report = take([row(task, 2, role="poet", **{tag: values[:1]}), row(task, 1, **{tag: values})], by="one")
    assert shown(library, note) == [("Lovelace", "Person", "accepted")]
    assert ("several annotations" in report.notes[0], "left out: role" in report.notes[1]) == (True, True)


def test_a_changed_text_under_a_files_relative_name_is_refused(library, take):
    library.add(TEXT, name="/papers/note.txt")
    with pytest.raises(InputError, match="other words"):
        take({"id": "note.txt", "text": f"So {TEXT}", "entities": []})
