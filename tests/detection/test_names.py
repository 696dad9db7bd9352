import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from semiont_jobs import Quote
from semiont_jobs.detection.names import listed, locate

TEXT = "York met Yorkshire men in New York. Then York left York for the York Times."


def found(by_name=("Person", "Location", "Organization"), **quotes):
    """For each type, the starts of its spans."""
    asked = {
        unit: [Quote(*one) if isinstance(one, tuple) else Quote(one) for one in own]
        for unit, own in quotes.items()
    }
    return {
        unit: sorted(span.start for spans in own for span in spans or ())
        for unit, own in locate(TEXT, asked, by_name).items()
    }


@pytest.mark.parametrize("times", [1, 2, 3])
def test_a_name_stands_for_its_whole_words_outside_longer_names_of_any_type(times):
    starts = found(Person=["York"] * times, Location=["New York"], Organization=["York Times"])
    assert starts == {"Person": [0, 41, 51], "Location": [26], "Organization": [64]}


def test_a_model_that_tells_occurrences_apart_is_believed():
    assert found(Location=[("York", "left", "for")]) == {"Location": [51]}
    starts = found(
        Person=["York"], Location=[("York", "left", "for"), "New York"], Organization=["York Times"]
    )
    assert starts == {"Person": [0, 41], "Location": [26, 51], "Organization": [64]}


def test_a_part_of_a_longer_name_is_marked_only_for_another_type():
    assert found(Organization=["York Times", "Times"]) == {"Organization": [64]}
    assert found(Organization=["York Times"], Person=["Times"]) == {"Organization": [64], "Person": [69]}


def test_other_units_keep_one_span_an_item():
    assert found(by_name=(), Person=["York", "York"]) == {"Person": [0, 30]}


@settings(derandomize=True, max_examples=200, deadline=None)
@given(
    st.lists(
        st.tuples(st.sampled_from(["Ada", "Ada Byron", "Byron", "New Byron"]), st.sampled_from("PL-")),
        max_size=12,
    )
)
def test_a_perfect_answer_gives_back_exactly_its_spans(mentions):
    text, spans = "", {"P": [], "L": []}
    for number, (name, unit) in enumerate(mentions):
        spans.get(unit, []).append((len(text), len(text) + len(name)))
        text += f"{name} w{number} "
    quotes = {unit: [quote for _, quote in own] for unit, own in listed(text, spans).items()}
    back = locate(text, quotes, [*spans])
    assert {
        unit: sorted(one.range for places in own for one in places) for unit, own in back.items()
    } == spans
