import csv
import io
import json

from semiont_jobs.exports.writers import Contents, export
from semiont_jobs.knowledge.annotated import Annotated, Marked
from semiont_jobs.knowledge.annotations import textual_body
from semiont_jobs.knowledge.scoring import Score
from semiont_jobs.money.usage import NOTHING
from semiont_jobs.readers.document import Document
from semiont_jobs.readers.labelled import Labelled

TEXT = "She is well. She takes baby aspirin 5 mg, and no warfarin."
DOSE = {"value": "5 mg", "start": 36, "end": 40}


def mention(start, end, **attributes):
    described = [{"purpose": "describing", "attribute": name, **one} for name, one in attributes.items()]
    body = [textual_body("Drug", "tagging", "en"), *described]
    return Marked(start, end, {"id": f"m{start}", "motivation": "linking", "body": body})


MARKS = [mention(23, 27), mention(28, 35, dose=DOSE), mention(49, 57, type={"value": "<no>"})]


def exported(form):
    documents = [Annotated("res", "note", Document(TEXT), MARKS, [], bytes)]
    return "".join(export(form, Contents(documents, attributes=["dose", "type"])))


def test_overlap_counts_each_label_once_and_a_miss_is_shown_in_its_sentence():
    labels = [
        {"start": 23, "end": 35, "type": "drug"},
        {"start": 49, "end": 57, "type": "Drug", "attributes": {"type": "yes", "dose": None}},
    ]
    (score := Score(["Drug"])).add(Labelled(id="a", text=TEXT, entities=labels), MARKS)
    report = score.report(NOTHING, 0)
    assert (report["overall"]["f1"], report["overall"]["overlap"]["f1"]) == (0.4, 0.8)
    assert [(one["overlaps"], one["sentence"]) for one in report["missed"]] == [("baby", TEXT[13:])]
    assert [(row["labelled"], row["found"], row["f1"]) for row in report["attributes"].values()] == [
        (0, 1, 0),
        (1, 1, 0),
    ]


def test_attributes_are_in_every_export_and_score_as_their_own_labels():
    rows = [*csv.DictReader(io.StringIO(exported("csv")))]
    assert [(row["dose"], row["attribute type"]) for row in rows] == [("", ""), ("5 mg", ""), ("", "<no>")]
    results = json.loads(exported("label-studio"))[0]["predictions"][0]["result"]
    assert [(one["id"], one["type"]) for one in results[1:3]] == [("m28", "labels"), ("m28", "textarea")]
    assert ("dose: 5 mg" in exported("html"), "type: &lt;no&gt;" in exported("html")) == (True, True)
    (score := Score(["Drug"])).add(Labelled.model_validate_json(exported("jsonl")), MARKS)
    assert [row["f1"] for row in score.report(NOTHING, 0)["attributes"].values()] == [1, 1]
