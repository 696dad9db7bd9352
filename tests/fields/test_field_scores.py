import json

import pytest

from semiont_jobs.errors import InputError
from semiont_jobs.fields.scoring import FieldScore
from semiont_jobs.jobs.types.fields import Field
from semiont_jobs.knowledge.annotated import Cell, Marked
from semiont_jobs.readers.field_labels import read_field_labels

DATE, MONEY, NUMBER, BOOLEAN = ({"kind": kind} for kind in ("date", "money", "number", "boolean"))


def counts(tmp_path, definition, label, status="found", values=(), spans=(), language=None):
    """The counts that are not 0, for one label and one cell."""
    field = Field(name="A Field", **definition)
    (gold := tmp_path / "g.jsonl").write_text(
        "\n" + json.dumps({"text": "x" * 20, "fields": {"a field ": label}})
    )
    score = FieldScore([field])
    [document] = read_field_labels(gold, [field], language)
    score.add(document, [Cell(field.name, status, values, [Marked(*span, {}) for span in spans])])
    row = score.report()["fields"][field.name]
    assert len(score.report()["mistakes"]) == 1 - row["cellsRight"]
    return {
        name: count for name, count in row.items() if count and name not in ("cells", "labelled", "accuracy")
    }


@pytest.mark.parametrize(
    ("definition", "label", "value"),
    [
        (BOOLEAN, True, "true"),
        (BOOLEAN, {"value": " Yes"}, "true"),
        (BOOLEAN, {"value": False, "spans": None}, "false"),
        (BOOLEAN, 0, "false"),
        ({"values": ["Yes", "No"]}, False, "No"),
        ({"values": ["case report"]}, "Case  Report", "case report"),
        (DATE, "May 3rd, 2020", "2020-05-03"),
        (DATE, "2020-05-03 00:00:00", "2020-05-03"),
        (DATE, 2020, "2020"),
        (NUMBER, 1200.0, "1200"),
        (NUMBER, "1,200.50", "1200.5"),
        (MONEY, "£1,450.00", "1450 GBP"),
        (MONEY, 1450, "1450 GBP"),
        (MONEY, "1450", "1450 GBP"),
        ({}, " o'neil  LTD.", "O’Neil Ltd"),
    ],
)
def test_a_label_is_read_as_people_type_it(tmp_path, definition, label, value):
    assert counts(tmp_path, definition, label, values=[value]) == {"right": 1, "cellsRight": 1}


@pytest.mark.parametrize(
    ("definition", "label", "status", "values", "expected"),
    [
        ({}, "a", "found", ["b"], {"wrong": 1}),
        (DATE, "2020-05-03", "found", ["2020-05"], {"wrong": 1}),
        (MONEY, "5 EUR", "found", ["5 GBP"], {"wrong": 1}),
        ({}, None, "found", ["b"], {"spurious": 1}),
        ({}, "a", "unsupported", [], {"missed": 1}),
        ({}, "a", "conflict", ["a", "b"], {"conflicts": 1}),
        ({}, "", "not-stated", [], {"cellsRight": 1}),
        ({}, None, "not-read", [], {"notRead": 1}),
        ({"many": True}, ["a", "b", "A"], "found", ["a", "c"], {"right": 1, "wrong": 1, "missed": 1}),
        (
            {"many": True},
            [{"value": "a"}, {"value": "b"}],
            "found",
            ["b", "a"],
            {"right": 2, "cellsRight": 1},
        ),
    ],
)
def test_each_mistake_is_counted_once(tmp_path, definition, label, status, values, expected):
    assert counts(tmp_path, definition, label, status, values) == expected


def test_evidence_must_share_a_character_with_a_labelled_span(tmp_path):
    label = {"value": "a", "spans": [[0, 2], [5, 9]]}
    found = [counts(tmp_path, {}, label, values=["a"], spans=[span]) for span in ((2, 5), (8, 12))]
    assert [(one["evidence"], one.get("evidenceOverlaps")) for one in found] == [(1, None), (1, 1)]


@pytest.mark.parametrize(
    ("definition", "label", "cause"),
    [
        (DATE, "03/04/2020", "may be 2020-0.* or 2020-0"),
        (DATE, "2020-02-30", "Write a date"),
        (BOOLEAN, "maybe", "one of true, false"),
        (NUMBER, float("nan"), "no value"),
        ({}, ["a", "b"], "many = true"),
        ({}, {"value": "a", "spans": [[5, 50]]}, "does not fit"),
        ({}, {"valeu": "a"}, "value"),
    ],
)
def test_a_label_that_cannot_be_read_is_named_with_its_line(tmp_path, definition, label, cause):
    with pytest.raises(InputError, match=f"g.jsonl, line 2: .*{cause}"):
        counts(tmp_path, definition, label)
