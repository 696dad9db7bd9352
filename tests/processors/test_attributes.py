import json

import pytest

from semiont_jobs.detection.answers import answer_schema
from semiont_jobs.detection.attributes import REACH
from semiont_jobs.errors import InputError
from semiont_jobs.testing import Answer, Status, mentions
from tests.prescriptions import MEDICATION, as_labels, labelled, notes
from tests.texts import extractions, with_counts

NOTES = notes(40)


def answered(site, model, text, *items):
    model.script = with_counts(lambda call: {"Medication": [*items]})
    job = site.run(site.job(text, [MEDICATION]))
    return job.result, [one["attributes"] for one in as_labels(site.annotations(job))]


def test_a_perfect_answer_gives_every_span_across_seams(site, model, provider):
    site.configure(max_output_tokens=1000)
    model.script = labelled([NOTES])
    job = site.run(site.job(NOTES["text"], [MEDICATION]))
    assert as_labels(site.annotations(job)) == NOTES["entities"]
    assert (len(model.calls) > 10, "warnings" in job.result) == (True, False)


def test_a_value_is_found_in_the_next_piece(site, model):
    site.configure(max_output_tokens=400)
    text = "".join(
        f"Day {day}: aspirin.\n\n{'So it went on. ' * 17}Then {day} mg.\n\n" for day in range(1, 9)
    )
    starts = [text.index(f"Day {day}") + 7 for day in range(1, 9)]
    entities = [
        {"start": at, "end": at + 7, "type": "Medication"}
        | {"attributes": {"dose": {"value": text[at + 270 : at + 274], "start": at + 270, "end": at + 274}}}
        for at in starts
    ]
    model.script = labelled([{"text": text, "entities": entities}])
    assert as_labels(site.annotations(site.run(site.job(text, [MEDICATION])))) == entities


def test_values_survive_subdivision_a_retry_and_being_kept(site, model):
    site.configure(max_output_tokens=2000, max_concurrency=1)
    perfect = labelled([NOTES])

    def cut_off(call):
        return Answer("{", "length") if len(call.text) > 1900 and not call.is_count else perfect(call)

    model.script = lambda call: Status(500) if len(model.calls) == 9 else cut_off(call)
    job = site.run(site.job(NOTES["text"], [MEDICATION]))
    assert as_labels(site.annotations(job)) == NOTES["entities"]
    assert any(len(call.text) > 1900 for call in model.calls)
    site.queue.purge(job.id)
    model.calls.clear()
    again = site.run(site.job(NOTES["text"], [MEDICATION]))
    assert (as_labels(site.annotations(again)), model.calls) == (NOTES["entities"], [])


def test_kept_values_move_with_their_piece(site, model):
    site.configure(max_output_tokens=1000)
    model.script = mentions({"Medication": {"aspirin": {"dose": "75 mg"}}})
    text = "".join(f"On day {day} she took 75 mg of aspirin.\n\n" for day in range(240))
    site.run(site.job(text, [MEDICATION]))
    first = len(model.calls)
    labels = as_labels(site.annotations(site.run(site.job("A title. " + text, [MEDICATION]))))
    assert [one["start"] - one["attributes"]["dose"]["start"] for one in labels] == [9] * 240
    assert len(model.calls) - first < first / 2


def test_a_job_that_stopped_resumes_with_the_values_in_its_checkpoint(site, model):
    site.configure(max_output_tokens=1000, max_concurrency=1, answer_cache_mb=0)
    perfect = labelled([NOTES])
    model.script = lambda call: Status(500) if call.is_count or len(model.calls) > 1 else perfect(call)
    stopped = site.run(job := site.job(NOTES["text"], [MEDICATION]))
    waiting = stopped.checkpoint.open[0].history.answer
    assert (stopped.status, bool(waiting.marks[0].attributes)) == ("failed", True)
    first, model.script = model.calls[0].text, perfect
    model.calls.clear()
    assert as_labels(site.annotations(site.run(job))) == NOTES["entities"]
    assert [call.is_count for call in model.calls if call.text == first] == [True]


def test_the_stored_form(site, model):
    model.script = mentions({"Medication": {"aspirin": {"negated": " N O", "dose": "75 MG"}}})
    [one] = site.annotations(site.run(site.job("🙂 aspirin 75\nmg", [MEDICATION])))
    shared = {"type": "TextualBody", "purpose": "describing", "format": "text/plain"}
    assert one["body"][1:] == [
        shared | {"attribute": "dose", "value": "75\nmg", "start": 10, "end": 15},
        shared | {"attribute": "negated", "value": "no"},
    ]


@pytest.mark.parametrize(
    ("text", "dose", "start"),
    [
        ("5 mg was too little, so aspirin 5 mg", "5 mg", 32),
        ("Zinc 5 mg. aspirin was then set at 5 mg", ["5 mg"], 35),
        ("5 mg of aspirin, 5 mg of zinc", ["", "5 mg", "of aspirin"], 0),
        ("aspirin 2.5 mg, later 5 mg", "5 mg", 22),
        ("aspirin 2.5 mg", "5 mg", None),
        ("aspirin 15 mg", "5 mg", None),
        (f"aspirin{' ' * REACH}5 mg", "5 mg", REACH + 7),
        (f"aspirin{' ' * REACH} 5 mg", "5 mg", None),
        ("aspirin 5 mg or 6 mg", ["5 mg", "6 mg"], None),
        ("aspirin 5", 5, 8),
    ],
    ids=lambda given: str(given)[:20],
)
def test_a_quoted_value_is_its_nearest_whole_occurrence_or_is_dropped(site, model, text, dose, start):
    result, [values] = answered(site, model, text, {"mention": "aspirin", "dose": dose})
    assert values.get("dose", {}).get("start") == start
    assert result.get("attributesDropped") == (1 if start is None else None)


def test_what_is_invented_is_dropped_and_counted_and_what_is_absent_is_not(site, model):
    result, values = answered(
        site,
        model,
        "aspirin 5 mg or 6 mg, zinc, iron, salt",
        {"mention": "aspirin", "Dose": "5 mg", "negated": "perhaps", "route": "oral", "is_last": False},
        {"mention": "aspirin", "dose": "6 mg", "frequency": "daily"},
        {"mention": "zinc", "dose": [], "frequency": None, "negated": "unstated"},
        {"mention": "iron", "dose": [""], "negated": ""},
        "salt",
    )
    assert values == [{"dose": {"value": "5 mg", "start": 8, "end": 12}}, {}, {}, {}]
    assert (result["attributesDropped"], result["errors"]) == (4, 0)
    assert [one["code"] for one in result["warnings"]] == ["attributes-dropped"]


def test_a_plain_type_keeps_its_shape_its_ids_and_its_kept_answers(site, model):
    text = "Ada Lovelace took aspirin."
    model.script = mentions({"Person": ["Ada Lovelace"], "Place": [], "Medication": ["aspirin"]})
    [alone] = site.annotations(site.run(site.job(text, ["Person"])))
    beside = site.annotations(site.run(site.job(text, ["Person", "Place", MEDICATION])))
    first, second = extractions(model)
    assert (beside[0]["id"], second.units) == (alone["id"], ["Place", "Medication"])
    assert second.schema["properties"]["Place"] == first.schema["properties"]["Person"]


def test_only_a_described_type_is_told_of_phrases(site, model):
    site.run(site.job("Ada", ["Person"]))
    site.run(site.job("Ada", [{"name": "Person", "description": "A phrase about someone."}]))
    assert ["phrases" in call.instructions for call in model.calls] == [False, False, True, True]


def test_a_schema_is_strict_with_one_union_a_type_and_few_enumerated_values():
    own = {"dose": (), "size": ('5"', '8"'), "code": [*map(str, range(100))]}
    units = [f"Type {number}" for number in range(16)]
    schema = answer_schema(units, None, dict.fromkeys(units, own))
    items = [shape["items"] for shape in schema["properties"].values()]
    assert json.dumps(schema).count('"anyOf"') == 16
    assert all((one["required"], one["additionalProperties"]) == (["mention", *own], False) for one in items)
    assert [
        len(shape["enum"]) for one in items for shape in one["properties"].values() if "enum" in shape
    ] == [101, 101]


def test_a_finder_and_a_rule_refuse_attributes(site):
    job = site.job("aspirin", [MEDICATION | {"name": "Email"}])
    job["params"]["model"] = "local:dslim/bert-base-NER"
    assert "needs a language model" in site.run(job).error
    with pytest.raises(InputError, match="attributes need a language model"):
        site.queue.create(site.job("aspirin", [MEDICATION | {"terms": ["aspirin"]}]))
