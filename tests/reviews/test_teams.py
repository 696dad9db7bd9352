"""Several reviewers, stale views and changed definitions."""

import csv
import io
import json

import pytest

from semiont_jobs.errors import InputError
from semiont_jobs.jobs.types.entity_types import EntityType
from semiont_jobs.jobs.types.examples import Example
from semiont_jobs.readers.labelled import Labelled
from semiont_jobs.reviews import Decision, ReviewConflictError, decide, listed_stored
from semiont_jobs.reviews.agreement import agreements
from semiont_jobs.reviews.importing import import_file
from semiont_jobs.workflows.export import Export
from tests.marks import finish, shown

TEXT = "Ada Lovelace met Charles Babbage and Mary Somerville in London. Plana wrote to Faraday."


def span(quote, label="Person"):
    return {"start": TEXT.index(quote), "end": TEXT.index(quote) + len(quote), "type": label}


FILES = {
    "ann": [span("Ada Lovelace"), span("Babbage"), span("Mary Somerville"), span("London"), span("Plana")],
    "bob": [span("Ada Lovelace"), span("Charles Babbage"), span("London", "Location"), span("Faraday")],
}


@pytest.fixture
def note(library):
    resource_id = library.add(TEXT, name="note")
    finish(library, resource_id, Person=["Ada Lovelace", "Babbage", "Mary Somerville", "London"], Location=[])
    return resource_id


@pytest.fixture
def take(library, tmp_path):
    def take(content, by=None, **options):
        (path := tmp_path / "file").write_text(json.dumps(content))
        adder = library.adder("default")
        return import_file(library.reviews, adder, path, form=None, by=by, user="login", **options)

    return take


def exported(library, form="jsonl", **options):
    return json.loads("".join(Export(library, library.resources(), **options).parts(form)))


def standing(library, note):
    return [span(quote, label) for quote, label, _ in shown(library, note)]


def disputed(library, note):
    reviewed = library.reviews.apply(note)
    marks = sorted(one[:2] for one in (*reviewed.marks, *reviewed.rejected) if "disputed" in one.review_flags)
    assert library.reviews.progress("default")[note].disputed == len(marks)
    return [TEXT[start:end] for start, end in marks]


def scores(library):
    rows, warnings = agreements(library.reviews, "default")
    return {one.type: one.f1 for one in rows}, len(warnings)


def mark(library, note, quote):
    reviewed = library.reviews.apply(note)
    return next(one for one in (*reviewed.marks, *reviewed.rejected) if TEXT[one.start : one.end] == quote)


@pytest.mark.parametrize(("first", "second"), [("ann", "bob"), ("bob", "ann")])
def test_of_two_imports_the_first_stands_and_agreement_is_the_same(library, note, take, first, second):
    line = exported(library)
    files = {by: line | {"entities": entities} for by, entities in FILES.items()}
    # One Person matches, of five and three. Only one of them has a Location.
    by_hand = {"Location": 0, "Person": 2 * 1 / (5 + 3)}, 0
    assert take(files[first], first).warnings == []
    assert "first decision stands: 5." in take(files[second], second).warnings[0]
    assert (standing(library, note), scores(library)) == (FILES[first], by_hand)
    assert disputed(library, note)[1:] == ["Mary Somerville", "London", "Plana", "Faraday"]
    assert take(files[second], second).outcome == "no change"
    assert sum("disputed" in one for one in exported(library)["entities"]) == len(FILES[first]) - 1
    assert "login" not in json.dumps(exported(library, "w3c"))

    assert take(files[second], second, replace=True).warnings == []
    assert (standing(library, note), scores(library)) == (FILES[second], by_hand)
    assert take(files[second], second, replace=True).outcome == "no change"
    dones = [one.id for one in library.reviews.all() if one.action == "done"]
    library.reviews.undo(dones[2], by=second)
    assert (standing(library, note), len(disputed(library, note))) == (FILES[first], 5)

    take(files[first], second)
    assert (disputed(library, note), scores(library)[0]["Person"]) == ([], 1)
    take(files[second], first)
    assert (standing(library, note), len(disputed(library, note)) >= 5) == (FILES[second], True)
    for one in reversed(library.reviews.all()):
        if one.action == "done" and one.by == first:
            library.reviews.undo(one.id, by=first)
    assert (standing(library, note), disputed(library, note)) == (FILES[first], [])


def test_an_export_that_shows_a_review_overturns_none_and_is_flagged(library, note, take):
    take(exported(library) | {"entities": FILES["ann"]}, "ann")
    take(exported(library) | {"entities": [*FILES["ann"][:-1], span("Faraday")]}, "bob")
    assert (standing(library, note), disputed(library, note)) == (FILES["ann"], ["Plana", "Faraday"])
    assert scores(library) == ({"Location": None, "Person": 0.8}, 1)


def test_an_export_of_one_type_says_nothing_of_the_others(library, note, take):
    line = exported(library, types={"person": "Person"})
    assert take(line, "bob").notes == ["documents that are not done yet, for Location: 1"]
    take(exported(library) | {"entities": [*line["entities"], span("Plana", "Location")]}, "ann")
    assert (disputed(library, note), scores(library)[0]) == ([], {"Person": 1})


def test_each_annotator_in_label_studio_is_a_reviewer(library, note, take):
    [task] = exported(library, "label-studio")
    annotations = [
        {"completed_by": by, "ground_truth": by == "bob"}
        | {"result": [{"value": one | {"labels": [one["type"]]}} for one in entities]}
        for by, entities in FILES.items()
    ]
    take([{"data": task["data"], "annotations": annotations}])
    assert (standing(library, note), scores(library)) == (FILES["bob"], ({"Location": 0, "Person": 0.25}, 0))
    assert "disputed" in json.dumps(exported(library, "label-studio"))


def test_single_decisions_open_and_end_a_dispute(library, note):
    def decide(by, action, quote="London", **fields):
        return library.review(note, action, by=by, annotation_id=mark(library, note, quote).id, **fields)[0]

    def review():
        return mark(library, note, "London").gist["review"]

    accepted, agreed = decide("ann", "accept"), decide("bob", "accept")
    assert (agreed["isNew"], decide("bob", "accept")["isNew"]) == (True, False)
    assert (review()["id"], review()["last"]) == (accepted["id"], agreed["id"])
    assert decide("bob", "change", type="Location")["disputed"]
    assert [(one["by"], one["type"]) for one in review()["disputed"]] == [("bob", "Location")]
    decide("bob", "accept")
    assert disputed(library, note) == []
    assert decide("ann", "reject")["disputed"]
    library.review(note, "done", by="cy")
    assert (review()["state"], disputed(library, note)) == ("rejected", ["London"])
    decided = decide("cy", "accept", after=review()["last"])
    assert (review()["by"], disputed(library, note)) == ("cy", [])
    library.reviews.undo(decided["id"], by="cy")
    assert disputed(library, note) == ["London"]
    with pytest.raises(ReviewConflictError):
        decide("cy", "accept", after=decided["id"])


def test_a_decision_on_what_is_no_longer_there_is_refused(library, note):
    seen, london = library.reviews.apply(note).state, mark(library, note, "London").id
    [own] = library.review(note, "accept", by="ann", annotation_id=london, after="")
    with pytest.raises(ReviewConflictError, match="ann has accepted"):
        library.review(note, "accept", by="ann", annotation_id=london, after="")
    with pytest.raises(ReviewConflictError):
        library.reviews.undo_as_seen(own["id"], note, seen, by="ann")
    assert (
        library.reviews.undo_as_seen(own["id"], note, library.reviews.apply(note).state, by="ann").state
        == seen
    )
    with pytest.raises(ReviewConflictError, match="undone"):
        library.review(note, "reject", by="ann", annotation_id=london, after=own["id"])
    finish(library, note, Location=["London"])
    with pytest.raises(ReviewConflictError, match="changed meanwhile"):
        library.review(note, "done", by="ann", seen=seen)
    library.add(f"{TEXT} More.", name="note")
    with pytest.raises(ReviewConflictError, match="newer version"):
        library.review(note, "accept", by="ann", annotation_id=london, after="")


def test_a_repeated_request_gets_what_it_stored(library, note):
    decision = Decision(action="done", seen=library.reviews.apply(note).state)
    first, again = (decide(library.reviews, note, decision, "ann", "rev-1") for _ in range(2))
    assert listed_stored(first) == listed_stored(again)
    assert (first[1:], len(library.reviews.all())) == (again[1:], 5)


def test_a_later_job_leaves_a_document_to_be_finished_again(library, note):
    library.review(note, "done", by="ann")
    finish(library, note, Ship=[])
    assert library.reviews.progress("default")[note].types_left == ("Ship",)
    with pytest.raises(InputError, match="note is left out: it is not done for Ship"):
        Export(library, library.resources(), only_reviewed=True).check_any("here")
    assert len(exported(library, only_reviewed=True, types={"person": "Person"})["entities"]) == 4
    library.review(note, "done", by="ann")
    finish(library, note, Person=["Plana"])
    assert library.reviews.apply(note).done is None
    library.review(note, "done", by="ann")
    finish(library, note, Person=["Faraday"])
    finish(library, note, Person=[])
    assert len(exported(library, only_reviewed=True, every=True)["entities"]) == 5


def test_decisions_know_their_definition(site, model):
    def annotate(terms, *options):
        site.file("types.toml", f"[Person]\n[Vessel]\nterms = {json.dumps(terms)}")
        site.cli("annotate", "log.txt", "--entities", "@types.toml", *options)

    site.file("log.txt", "The Halden Star passed the Nordlys.")
    annotate(["Halden Star", "Nordlys"])
    site.file("old.jsonl", site.cli("export", "--format", "jsonl").stdout)
    site.cli("reviews", "done", "log.txt", "--by", "ann")
    annotate(["Nordlys"], "--model", "openai:scripted")
    site.cli("import", "old.jsonl", "--by", "bob")
    assert "not done for Vessel, which" in site.cli("export", "--reviewed", status=2).stderr
    export = site.cli("export", "--format", "csv")
    reviews = {row["quote"]: row["review"] for row in csv.DictReader(io.StringIO(export.stdout))}
    assert (reviews["Halden Star"], "earlier definition of Vessel: 2" in export.stderr) == (
        "accepted, outdated",
        True,
    )
    assert "accept (old definition)" in site.cli("reviews", "list").stdout
    vessel = {"reviewers": ["ann", "bob"], "type": "Vessel", "documents": 1, "f1": 1}
    assert site.cli_json("reviews", "agreement")[1] == vessel

    library, [log] = site.library, site.library.resources()
    library.review(log.id, "done", by="ann")
    assert library.reviews.apply(log.id).done
    assert "outdated" not in json.dumps(library.reviewed(log.id))
    library.review(log.id, "reject", by="bob", annotation_id=library.reviewed(log.id)[0]["id"])
    assert [one["by"] for one in site.cli_json("reviews", "list", "--disputed")] == ["ann", "bob"]
    said = site.cli("reviews", "agreement")
    assert ("F1 = 2" in said.stdout, "different definitions: 1" in said.stderr) == (True, True)


def test_a_span_loses_the_white_space_at_its_ends(library, note):
    padded, exact = span(" London. ", "Place"), span("London.", "Place")
    wanted = exact["start"], exact["end"]
    [added] = decide(library.reviews, note, Decision(action="add", **padded), "ann").reviews
    [labelled] = Labelled(text=TEXT, entities=[padded]).entities
    [example], _ = Example(text=TEXT, entities=[padded]).marks([EntityType(name="Place")])
    assert [(one.start, one.end) for one in (added.new, labelled, example)] == [wanted] * 3
