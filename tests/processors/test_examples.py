import json

import pytest

from semiont_jobs.errors import InputError
from semiont_jobs.testing import mentions
from tests.prescriptions import EXAMPLES, MEDICATION, notes
from tests.texts import extractions

EXAMPLE = json.loads((EXAMPLES / "medications.jsonl").read_text())
SHOWN = (
    'Answer: {"Medication":[{"mention":"atorvastatin","dose":["20 mg"],"frequency":["at night"],'
    '"negated":"no"},{"mention":"warfarin","dose":[],"frequency":[],"negated":"yes"}]}'
)


def taught(site, examples, types=(MEDICATION,), text="She takes aspirin."):
    job = site.job(text, types)
    return job | {"params": job["params"] | {"examples": examples}}


def test_examples_are_shown_as_answers_are_in_the_identity_and_never_become_annotations(site, model):
    model.script = lambda call: {"Medication": 1 if call.is_count else ["atorvastatin", "aspirin"]}
    job = site.run(taught(site, [EXAMPLE]))
    finding, counting = sorted(model.calls, key=lambda call: call.is_count)
    assert finding.instructions.endswith(SHOWN)
    assert counting.instructions.endswith('Answer: {"Medication":2}')
    assert (finding.text, site.spans(job)) == ("She takes aspirin.", [(10, 17)])
    others = [site.run(taught(site, given)).id for given in ([EXAMPLE | {"id": "a"}], [], None)]
    assert (others[0] == job.id != others[1] == others[2], len(model.calls)) == (True, 4)


def test_a_type_that_no_example_labels_is_not_shown_as_empty_and_keeps_its_answers(site, model):
    model.script = mentions({})
    site.run(site.job("She takes aspirin.", ["Person"]))
    other = {"text": "Rome", "entities": [{"start": 0, "end": 4, "type": "City"}]}
    job = site.run(taught(site, [EXAMPLE, other], ["Person", "Place", MEDICATION]))
    _, second = extractions(model)
    assert (second.units, SHOWN in second.instructions) == (["Place", "Medication"], True)
    assert [(one["code"], "City" in one["message"]) for one in job.result["warnings"]] == [
        ("examples-unused", True)
    ]


def test_many_examples_are_stored_once_and_too_many_for_the_window_cost_nothing(site, model):
    model.script, examples = mentions({}), [notes(3, seed) for seed in range(20)]
    site.configure(context_tokens=16384)
    job = site.run(taught(site, examples))
    assert ([*job.params["examples"]], model.calls[0].instructions.count("\nText: ")) == (["listDigest"], 20)
    site.configure(context_tokens=4096)
    assert "too many for the model's window" in site.run(taught(site, examples, text="Other.")).error
    assert len(model.calls) == 2


@pytest.mark.parametrize(
    ("examples", "types", "cause"),
    [
        ([EXAMPLE], [{"name": "Medication", "terms": ["a"]}], "for a language model"),
        ([EXAMPLE], ["Person"], "no example has a type"),
        ([EXAMPLE, {"text": "a"}], [MEDICATION], "examples.1.entities"),
        ([EXAMPLE | {"text": "Short."}], [MEDICATION], "does not fit"),
        ([EXAMPLE | {"text": "x" * 99}], [MEDICATION], "examples.0: 'dose'"),
        ("a file", [MEDICATION], "must be a list"),
    ],
)
def test_examples_that_cannot_be_used_are_refused(site, examples, types, cause):
    with pytest.raises(InputError, match=cause):
        site.queue.create(taught(site, examples, types))
