"""What small models do: they list a name once, invent and copy quotes, repeat themselves and cannot count."""

import pytest

from semiont_jobs.processors.guided_prompt import OWN_EXAMPLES
from semiont_jobs.processors.passages import EXAMPLE
from semiont_jobs.testing import Answer
from tests.texts import NAMES, diary, extractions, failing, perfect, right_spans

TYPES = ["Person", "Location"]


@pytest.fixture(autouse=True)
def _defaults(site):
    site.configure(answer_shape=None)


def named(*names):
    return {"entities": [{"name": name, "type": kind} for name, kind in names]}


def once(call):
    if call.is_count:
        return perfect(call)
    names = {unit: [name for name in NAMES[unit] if name in call.text] for unit in call.units}
    return named(*((name, unit) for unit in names for name in names[unit])) if call.is_guided else names


def answering(answer):
    return lambda call: dict.fromkeys(call.units, 1) if call.is_count else answer


def warnings(job):
    return {one["code"]: one["message"] for one in job.result.get("warnings", ())}


def test_each_name_listed_once_marks_every_mention(site, model, provider):
    model.script = once
    job = site.run(site.job(text := diary(30), TYPES))
    assert (site.spans(job), warnings(job)) == (right_spans(text, TYPES), {})
    assert {call.is_guided for call in extractions(model)} == {provider == "ollama"}


@pytest.mark.parametrize("shape", ["compact", "guided"])
def test_the_setting_chooses_the_shape_and_neither_takes_the_others_answers(site, model, provider, shape):
    model.script = once
    site.run(site.job(text := diary(2), TYPES))
    site.configure(answer_shape=shape)
    model.calls.clear()
    assert site.spans(site.run(site.job(text, TYPES, userId="another"))) == right_spans(text, TYPES)
    assert [call.is_guided for call in extractions(model)] == [shape == "guided"]


def test_a_count_starts_as_its_answers_prompt_does(site, model):
    site.run(site.job(diary(1), TYPES))
    answer, count = (call.body["messages"] for call in sorted(model.calls, key=lambda call: call.is_count))
    assert count[:-1] == answer[:-1]
    assert count[-1]["content"].startswith(answer[-1]["content"])


def test_a_type_that_was_not_asked_for_and_a_blank_name_are_no_loss(site, model):
    model.script = answering(named(("Ada Lovelace", "Person"), ("Turin", "Other"), ("", "Person")))
    job = site.run(site.job("Ada Lovelace left Turin."))
    assert (site.spans(job), warnings(job)) == ([(0, 12)], {})


@pytest.mark.parametrize(
    ("text", "kind", "spans", "warned"),
    [
        ("The owner met Ada.", "Person", [(14, 17)], ["plain-words-dropped"]),
        ("the owner met ada.", "Person", [(4, 9), (14, 17)], []),
        ("The owner met Ada.", {"name": "Person", "description": "Anyone."}, [(4, 9), (14, 17)], []),
    ],
)
def test_a_word_without_a_capital_is_no_proper_name_where_the_text_has_capitals(
    site, model, text, kind, spans, warned
):
    model.script = answering(named(("owner", "Person"), ("ada", "Person")))
    job = site.run(site.job(text, [kind]))
    assert (site.spans(job), [*warnings(job)]) == (spans, warned)


def test_a_dense_list_of_names_is_halved_until_its_answers_have_room(site, model):
    names = [f"Ada {a}{b}x" for a in "BCDFGH" for b in "aeiouylrst"]

    def listing(call):
        shown = [name for name in names if name in call.text]
        if call.is_count:
            return {"Person": len(shown)}
        return named(
            *[(name, "Person") for name in shown][: call.schema["properties"]["entities"]["maxItems"]]
        )

    model.script = listing
    job = site.run(site.job(", ".join(names)))
    assert (len(site.spans(job)), warnings(job)) == (len(names), {})


@pytest.mark.parametrize("name", [name for names in OWN_EXAMPLES.values() for name in names])
def test_a_name_that_is_copied_from_our_examples_is_never_marked(site, model, name):
    def copying(call):
        shown = " ".join(one["content"] for one in call.body["messages"] if one["role"] == "assistant")
        names = [one for own in OWN_EXAMPLES.values() for one in own if f'"{one}"' in shown]
        return answering(named(*((one, "Person") for one in names)))(call)

    model.script = copying
    job = site.run(site.job(f"The sign said {name.upper()}, and then {name}."))
    assert (job.status, site.spans(job), [*warnings(job)]) == ("complete", [], ["quotes-dropped"])


def test_the_users_examples_take_the_place_of_ours(site, model):
    job = site.job(diary(1))
    job["params"]["examples"] = [
        {"text": "So said Hypatia.", "entities": [{"start": 8, "end": 15, "type": "Person"}]}
    ]
    site.run(job)
    turns = [one["content"] for one in model.calls[0].body["messages"][1:-1]]
    assert turns == ["So said Hypatia.", '{"entities":[{"name":"Hypatia","type":"Person"}]}']


def test_a_list_that_runs_to_its_end_is_used_and_not_taken_for_whole(site, model):
    def looping(call):
        most = call.is_count or call.schema["properties"]["entities"]["maxItems"]
        return answering(named(*[("Ada Lovelace", "Person")] * most))(call)

    model.script = looping
    job = site.run(site.job("Ada Lovelace met Charles Babbage."))
    assert (site.spans(job), [*warnings(job)]) == ([(0, 12)], ["under-reported-pieces"])


@pytest.mark.parametrize(("invented", "is_kept"), [(["Nobody"], True), (["Nobody", "Somebody"], False)])
def test_dropped_quotes_are_counted_and_an_answer_that_lost_most_is_not_kept(site, model, invented, is_kept):
    site.configure(model="openai:scripted")
    model.script = failing({"Person": ["Ada Lovelace", *invented]}, lambda _, call: not call.is_count)
    for user in ("first", "second"):
        job = site.run(site.job(diary(5), userId=user))
        assert len(site.spans(job)) == 5
        assert warnings(job)["quotes-dropped"].startswith(f"{len(invented)} of the model's quotes")
    assert len(model.calls) == (2 if is_kept else 4)


def test_an_answer_with_an_unknown_stop_reason_is_not_taken_for_whole(site, model):
    site.configure(model="openai:scripted")
    model.script = answering(Answer('{"Person": ["Ada Lovelace"]}', stop="tired"))
    for user in ("first", "second"):
        assert [*warnings(site.run(site.job(diary(1), userId=user)))] == ["unknown-stop"]
    assert len(model.calls) == 4


def test_a_model_that_cannot_count_is_not_paid_to_and_its_result_is_unverified(site, model):
    model.script = lambda call: dict.fromkeys(call.units, 1) if call.is_count else once(call)
    job = site.run(site.job(text := diary(80), TYPES))
    counts = sum(call.is_count for call in model.calls)
    assert (site.spans(job), counts) == (right_spans(text, TYPES), 3)
    assert job.result["unverifiedPieces"] == len(model.calls) - counts > 10
    assert "cannot count" in warnings(job)["unverified-pieces"]

    model.calls.clear()
    again = site.run(site.job(text, ["Location"]))
    assert ([*warnings(again)], model.calls) == (["unverified-pieces"], [])


@pytest.mark.parametrize(("shape", "warned"), [("guided", ["unverified-pieces"]), ("compact", [])])
def test_a_small_model_that_counts_none_in_a_text_with_few_names_is_not_paid_to(site, model, shape, warned):
    site.configure(answer_shape=shape)
    model.script = lambda call: dict.fromkeys(call.units, 0) if call.is_count else once(call)
    days = range(12 if shape == "guided" else 1)
    text = "\n\n".join(f"On day {day} Ada Lovelace wrote. {'It rained all day. ' * 25}" for day in days)
    job = site.run(site.job(text, ["Person"]))
    assert ([*warnings(job)], len(site.spans(job))) == (warned, len(days))
    assert sum(call.is_count for call in model.calls) == min(3, len(days))


def test_counts_that_are_a_little_low_or_seldom_far_too_low_are_still_evidence(site, model):
    def rough(call):
        if not call.is_count:
            return once(call)
        return {
            unit: 0 if "Entry 40." in call.text else count * 4 // 5 for unit, count in perfect(call).items()
        }

    model.script = rough
    job = site.run(site.job(diary(80), TYPES))
    assert (warnings(job), 2 * sum(call.is_count for call in model.calls)) == ({}, len(model.calls))


def test_kept_calls_show_each_quotes_fate(site, model):
    names = "Ada Lovelace", "Lovelace", "Hypatia", "Babbage", "Babbage"
    model.script = answering(named(*((name, "Person") for name in names)))
    job = site.job("Ada Lovelace met Babbage, and Ada Lovelace left.")
    job["params"]["keepCalls"] = True
    calls = site.cli_json("jobs", "calls", site.run(job).id)
    assert sorted(one["purpose"] for one in calls) == ["count", "extraction"]
    assert [(quote["fate"], quote["spans"]) for one in calls for quote in one["quotes"]] == [
        ("marked", [[0, 12], [30, 42]]),
        ("inside-longer-name", []),
        ("not-in-text", []),
        ("marked", [[17, 24]]),
        ("repeated", [[17, 24]]),
    ]


CLAIMS = "The mill burned in May. Nobody was\nto blame. It was rebuilt."


def comment(site, **params):
    params["resourceId"] = site.library.add(CLAIMS, name="claims")
    return site.run({"metadata": {"type": "comment-annotation"}, "params": params})


@pytest.mark.parametrize(
    ("shape", "params", "marked", "codes"),
    [
        ("guided", {}, [(45, 60)], ["copied-notes-dropped"]),
        ("guided", {"instructions": "Quote the next"}, [(0, 15), (45, 60)], []),
        ("compact", {}, [(0, 15), (45, 60)], []),
    ],
)
def test_a_note_that_repeats_the_text_is_dropped_unless_the_user_may_want_it(
    site, model, shape, params, marked, codes
):
    site.configure(answer_shape=shape)
    notes = {"The mill burned": "Nobody was to blame.", "It was rebuilt.": "In brick, as was then usual."}
    model.script = answering({"commenting": [{"quote": q, "comment": note} for q, note in notes.items()]})
    job = comment(site, **params)
    assert (site.spans(job), [*warnings(job)]) == (marked, codes)


@pytest.mark.parametrize("params", [{}, {"language": "en-GB"}, {"language": "de"}, {"instructions": "Dates"}])
def test_only_a_small_model_sees_our_example_of_a_note_and_only_where_it_fits(site, model, provider, params):
    model.script = answering({"commenting": []})
    comment(site, **params)
    [call] = model.calls
    fits = provider == "ollama" and params in ({}, {"language": "en-GB"})
    assert (EXAMPLE in str(call.body), "Quote only" in str(call.body), call.text) == (fits, fits, CLAIMS)
    assert ("minLength" in str(call.body)) == fits


def test_a_small_model_is_told_again_what_to_write_after_the_context(site, model, provider):
    model.script = lambda call: "It burned."
    done = site.cli("generate", "What befell the mill?", "--from", site.file("mill.txt", CLAIMS))
    assert "cited nothing" in done.stderr
    [call] = model.calls
    _, _, after = str(call.body["messages"][-1]).partition("It was rebuilt.")
    assert ("What befell the mill?" in after) == (provider == "ollama")
