import csv
import json
import re
import shlex

import pytest

from semiont_jobs.testing import mentions
from tests.prescriptions import EXAMPLES

EXAMPLE = (EXAMPLES / "medications.jsonl").read_text()
TYPES = f"@{EXAMPLES}/medications.toml"
DRUGS = {
    "metformin": {"dose": "500 mg", "frequency": "twice daily", "negated": "no"},
    "lisinopril": {"dose": "10 mg", "frequency": "every morning", "negated": "no"},
    "ibuprofen": {"negated": "yes"},
}


def test_the_manual_goes_from_a_type_with_attributes_to_a_column_for_each(site, model):
    page = (EXAMPLES.parent / "docs/study.md").read_text()
    assert (EXAMPLES / "medications.toml").read_text() in page
    (site.folder / "examples").symlink_to(EXAMPLES)
    model.script = mentions({"Medication": DRUGS})
    for command in re.findall(r"(?m)^semiont-jobs (.*--project drugs.*)", page.replace("\\\n", "")):
        site.cli(*shlex.split(command))
    with (site.folder / "medications.csv").open(encoding="utf-8-sig") as stream:
        rows = [
            [row[name] for name in ("quote", "dose", "frequency", "negated")]
            for row in csv.DictReader(stream)
        ]
    assert rows == [
        [drug, one.get("dose", ""), one.get("frequency", ""), one["negated"]] for drug, one in DRUGS.items()
    ]
    assert all(f"| {' | '.join(row)} |" in page for row in rows)
    assert '"mention":"atorvastatin","dose":["20 mg"]' in model.calls[0].instructions


@pytest.mark.parametrize(
    ("lines", "line", "cause"),
    [
        ("attributes.a = {}\nattributes.b = { values = [] }", 6, "at least 1"),
        ("attributes.a = {}\nattributes.b = { value = ['x'] }", 6, "attributes.b.value"),
        ("attributes.a = {}\nattributes.mention = {}", 6, "choose another"),
        ("[Drug.attributes.a]\n[Drug.attributes.b]\n\nvalues = ['Yes', 'yes']", 8, "twice"),
        ("[Drug.attributes]\na = 'Fine.'\nb = 3", 7, "attributes.b"),
        ("attributes = ['dose']", 5, "attributes.NAME"),
        ("terms = ['a']\nattributes.a = {}", 4, "need a language model"),
    ],
)
def test_a_malformed_attribute_is_named_with_its_file_and_line(site, lines, line, cause):
    site.file("t.toml", f"[Person]\nattributes.b = {{}}\n\n[Drug]\n{lines}")
    [said] = site.cli("annotate", "t.toml", "--entities", "@t.toml", status=2).stderr.splitlines()
    assert (f"t.toml, line {line}:" in said, cause in said) == (True, True), said


@pytest.mark.parametrize(
    ("right", "wrong", "cause"),
    [
        ('"yes"', '"maybe"', "not one of yes, no"),
        ('"dose": "20 mg"', '"dose": "30 mg"', "not in the text"),
        ('"end": 21', '"end": 210', "does not fit"),
        ("}]}", "}]", "JSON"),
    ],
)
def test_a_malformed_example_is_named_with_its_file_and_line(site, right, wrong, cause):
    site.file("e.jsonl", f"{EXAMPLE}\n{EXAMPLE.replace(right, wrong)}".replace("\n", "\r\n").encode("utf-16"))
    done = site.cli("annotate", "e.jsonl", "--entities", TYPES, "--examples", "e.jsonl", status=2)
    assert ("e.jsonl, line 3:" in done.stderr, cause in done.stderr) == (True, True), done.stderr


def test_eval_takes_examples_and_a_label_that_is_not_asked_for_is_named_once(site, model):
    model.script = mentions({"Medication": ["zinc"]})
    site.file(
        "g.jsonl", json.dumps({"text": "zinc", "entities": [{"start": 0, "end": 4, "type": "Medication"}]})
    )
    site.file("e.jsonl", EXAMPLE * 2)
    site.cli("eval", "g.jsonl", "--examples", "e.jsonl")
    assert 'Answer: {"Medication":["atorvastatin","warfarin"]}' in model.calls[0].instructions
    said = site.cli("annotate", "g.jsonl", "--entities", "Medication", "--examples", "e.jsonl").stderr
    assert (said.count("Medication.dose"), "e.jsonl, line 1" in said) == (1, True)
    finder = "--model", "local:dslim/bert-base-NER"
    assert (
        "needs a language model"
        in site.cli("eval", "g.jsonl", "--examples", "e.jsonl", *finder, status=2).stderr
    )
