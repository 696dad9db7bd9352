import pytest

from semiont_jobs.testing import Status
from tests.texts import diary, entries_in, extractions, failing, right_spans

TEXT = diary(120)


@pytest.fixture(params=["sqlite", "postgresql"])
def shelf(request, site):
    site.configure(
        max_output_tokens=1000,
        kb=None if request.param == "sqlite" else request.getfixturevalue("postgresql").new_database(),
    )
    return site


def test_an_edited_document_is_asked_about_only_near_the_edit(shelf, model):
    shelf.run(shelf.job(TEXT))
    for edit in ("Entry 30. With Charles Babbage, ", "Entry 90. Later, "):
        model.calls.clear()
        text = shelf.library.content(shelf.library.resources()[-1].id).text.replace(edit[:10], edit)
        job = shelf.run(shelf.job(text))
        assert (shelf.spans(job), job.result["totalEmitted"]) == (right_spans(text), len(right_spans(text)))
        assert 0 < len(entries_in(model.calls)) < 40


def test_a_finished_type_is_not_asked_about_when_another_is_added(shelf, model):
    shelf.run(shelf.job(TEXT))
    model.calls.clear()
    job = shelf.run(shelf.job(TEXT, types := ("Person", "Location")))
    assert ({unit for call in model.calls for unit in call.units}, shelf.spans(job)) == (
        {"Location"},
        right_spans(TEXT, types),
    )


def test_fresh_another_project_model_or_prompt_and_an_unverified_answer_are_asked_again(site, model):
    def calls(name="a", project="default", metadata=None, **params):
        before, resource_id = len(model.calls), site.library.add("Ada Lovelace", name=name, project=project)
        job = {
            "metadata": {"type": "reference-annotation", **(metadata or {})},
            "params": {"resourceId": resource_id, "entityTypes": ["Person"], **params},
        }
        assert site.run(job).result["totalEmitted"] == 1
        return len(model.calls) - before

    assert [calls(), calls("copy"), calls(metadata={"fresh": True}), calls(project="other")] == [2, 0, 2, 2]
    assert [calls(model="ollama:other"), calls(instructions="Poets only.")] == [2, 2]
    # An answer is unverified if the check was off, or if its count failed.
    site.configure(verify_yield=False)
    assert calls("a", "unverified") == 1
    site.configure(verify_yield=None)
    model.script = failing(Status(400), lambda number, call: call.is_count)
    assert [calls("b", "unverified"), calls("c", "unverified")] == [2, 2]


def test_the_oldest_answers_make_room_and_a_complete_job_is_still_not_paid_twice(shelf, model):
    shelf.configure(answer_cache_mb=0.002)
    first = shelf.run(shelf.job(TEXT))
    assert 0 < len(shelf.rows("SELECT id FROM answers")) < 7 < len(extractions(model))
    calls = len(model.calls)
    shelf.queue.purge(first.id)
    assert (shelf.run(shelf.job(TEXT)).result, len(model.calls)) == (first.result, calls)


def test_what_calls_share_comes_first_and_is_marked_for_the_prompt_cache(site, model):
    site.configure(model="anthropic:scripted", types_per_call=1)
    job = site.job("Ada Lovelace", ("Person", "Location"))
    site.run(job | {"params": job["params"] | {"instructions": "A long house style."}})
    one, other = (call.body["system"][0] for call in extractions(model))
    assert one["cache_control"] == {"type": "ephemeral"}
    assert one["text"].partition("house style.")[:2] == other["text"].partition("house style.")[:2]
