import pytest

from semiont_jobs.model_name import DEFAULT_MODEL
from semiont_jobs.testing import Status, mentions
from semiont_jobs.workflows.check import NAMES, TEXTS


def knowing(names):
    return lambda call: mentions(names)(call) if call.schema else "A title"


def test_a_good_model_is_usable_after_one_call_of_each_kind(site, model):
    site.configure(price="1,5")
    model.script = knowing(NAMES)
    found = site.cli_json("check")
    assert [trial["kind"] for trial in found["trials"]] == ["entities", "count", "comments", "text"]
    assert (found["usable"], found["price"], len(model.calls)) == (
        True,
        {"input": 1, "output": 5},
        4 + len(TEXTS),
    )
    assert (found["accuracy"], "advice" in found) == ({"precision": 100, "recall": 100, "f1": 100}, False)
    assert "right: Person: Marie Curie" in site.cli("check").stdout


def test_a_model_that_finds_few_names_is_called_too_weak(site, model):
    model.script = knowing(
        {"Person": ["Marie Curie", "Henri Becquerel", "Geneva"], "Location": ["Warsaw", "Lisbon"]}
    )
    assert site.cli_json("check", status=1)["accuracy"] == {"precision": 50, "recall": 6.7, "f1": 11.8}
    assert (
        "too weak to find names. Try SEMIONT_JOBS_ANSWER_SHAPE=guided" in site.cli("check", status=1).stdout
    )


def test_a_model_that_misses_some_names_is_usable_with_advice(site, model):
    model.script = knowing(NAMES | {"Person": ["Marie Curie", "Cecilia Payne", "Harlow Shapley"]})
    found = site.cli_json("check")
    assert (found["trials"][0]["right"], found["usable"]) == (False, True)
    assert "weaker than the default" in found["advice"]


def test_the_default_models_score_is_the_one_that_others_are_shown(site):
    found = site.cli_json("check", "--model", DEFAULT_MODEL)
    assert found["accuracy"] == found["defaultAccuracy"]


def test_a_model_that_gets_the_sentence_wrong_is_not_usable(site, model):
    model.script = knowing({"Person": ["Warsaw"]})
    assert "wrong: Person: Warsaw" in site.cli("check", status=1).stdout


@pytest.mark.parametrize("limit", [{"max_output_tokens": 60}, {"context_tokens": 200}])
def test_limits_that_would_fail_every_job_are_named_before_any_call(site, model, limit):
    site.configure(**limit)
    model.script = knowing(NAMES)
    assert ("no text fits a call" in site.cli("check", status=1).stdout, model.calls) == (True, [])


def test_a_refused_key_takes_one_call_and_is_not_printed(site, model):
    key = model.environ["OPENAI_API_KEY"]
    model.script = lambda call: Status(401, body={"error": {"message": f"Incorrect key {key}"}})
    done = site.cli("check", "--model", "openai:scripted", status=1)
    assert ("failed" in done.stdout, key in done.stdout + done.stderr, len(model.calls)) == (True, False, 1)
