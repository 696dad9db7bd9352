"""A mention's confidence, from the model to the exports, and the queue that it orders."""

import csv
import json
import sqlite3

import pytest

from semiont_jobs import annotate
from semiont_jobs.model_name import DEFAULT_MODEL
from semiont_jobs.reviews.importing import import_file
from semiont_jobs.workflows.export import Export
from semiont_jobs.workflows.review_queue import listed, review_queue
from tests.mentions import annotated


def queued(library):
    return [one.resource.name for one in review_queue(library, "default", library.resources()[::-1])]


def test_the_queue_ranks_by_the_current_results_share_of_doubt(library):
    annotated(library, "older, with none", "[Ada]")
    long = annotated(library, "long", "[Ada] " * 100, confidences=[0.9] * 100)
    hard = annotated(library, "hard", "[Ada] [Bo] [Cy] [Oslo|Location]", confidences=[0.6, 0.4, 0.7, 0.3])
    annotated(library, "one odd mark", "[Ada]", confidences=[0.3])
    annotated(library, "sure", "[Ada]", confidences=[1.0])
    annotated(library, "newer, with none", "[Ada]")
    library.add("Ada", name="not annotated")
    library.quarantine(annotated(library, "withheld", "[Zed]", confidences=[0.0]))
    assert queued(library) == ["hard", "long", "one odd mark", "sure", "newer, with none", "older, with none"]

    library.review(hard, "accept", by="ada", annotation_id=library.reviewed(hard)[1]["id"])
    first = listed(library, review_queue(library, "default", library.resources())[0])
    assert first["doubt"] == round(2 / 14, 3)
    assert [(one["quote"], one["confidence"]) for one in first["marks"]] == [
        ("Oslo", 0.3),
        ("Ada", 0.6),
        ("Cy", 0.7),
    ]

    library.results.drop([hard], ["location"])
    assert queued(library)[:2] == ["hard", "long"]
    annotated(library, "hard", "[Ada] [Bo] [Cy] Oslo")
    [done, *_] = library.review(long, "done", by="ada")
    assert queued(library) == ["one odd mark", "sure", "newer, with none", "hard", "older, with none"]
    library.reviews.undo(done["id"], by="ada")
    assert queued(library)[0] == "long"


def test_exports_have_the_confidence_of_what_nobody_changed_and_can_be_imported(library, tmp_path):
    note = annotated(library, "note", "[Ada] [Bo] [Cy] Di", confidences=[0.5, 0.0, 0.7])
    ids = [one["id"] for one in library.reviewed(note)]
    library.review(note, "accept", by="ada", annotation_id=ids[0])
    library.review(note, "change", by="ada", annotation_id=ids[2], type="Location")
    library.review(note, "add", by="ada", start=10, end=12, type="Person")
    forms = "jsonl", "csv", "w3c", "label-studio"
    files = {form: "".join(Export(library, library.resources()).parts(form)) for form in forms}
    expected = [0.5, 0.0, None, None]
    assert [one.get("confidence") for one in json.loads(files["jsonl"])["entities"]] == expected
    assert [one.get("confidence") for one in json.loads(files["w3c"])] == expected
    assert [row["confidence"] for row in csv.DictReader(files["csv"].splitlines())] == ["0.5", "0.0", "", ""]
    [prediction] = json.loads(files["label-studio"])[0]["predictions"]
    assert [one.get("score") for one in (prediction, *prediction["result"])] == [0.25, *expected]

    for form in "jsonl", "w3c":
        (path := tmp_path / form).write_text(files[form])
        import_file(library.reviews, library.adder("default"), path, form=None, by="ada", user="ada")
    assert [one.get("confidence") for one in library.reviewed(note)] == expected
    annotated(library, "note", "[Ada] [Bo] [Cy] Di")
    assert [one["id"] for one in library.annotations(note)] == ids


@pytest.mark.timeout(900)
def test_a_local_models_confidences_outlast_kept_answers_old_and_new(site):
    text = "Ada Lovelace wrote from Turin to Jordan."
    site.configure(model=DEFAULT_MODEL)
    expected = [one.confidence for one in annotate(text, ["Person", "Location"], DEFAULT_MODEL).mentions]
    assert len(expected) == 3
    assert all(0 < one <= 1 for one in expected)

    def confidences(name):
        site.file(name, text)
        found = site.cli_json("annotate", name, "--entities", "Person,Location")
        return [one["confidence"] for one in found]

    def change_answers(change):
        with sqlite3.connect(site.folder / "home" / "library.db") as connection:
            assert connection.execute(f"UPDATE answers SET answer = {change}").rowcount
        connection.close()

    assert confidences("first.txt") == expected
    change_answers("json_set(json_remove(answer, '$.confidences'), '$.version', 1)")
    assert confidences("earlier answer.txt") == expected
    change_answers("json_replace(answer, '$.confidences[0]', 0.125, '$.confidences[1]', 0.125)")
    assert confidences("kept.txt") == [0.125] * 3
    lines = site.cli("reviews", "queue", "--limit", "2").stdout.splitlines()
    assert len(lines) == 3
    assert lines[1].split()[:4] == ["kept.txt", "20%", "Ada", "Lovelace"]
