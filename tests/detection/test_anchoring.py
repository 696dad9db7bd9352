import random

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from semiont_jobs.detection.anchoring import anchor, quotes_for
from semiont_jobs.detection.candidates import Quote
from semiont_jobs.detection.folding import fold


def spans(text, quotes):
    return [span and (span.start, span.end) for span in anchor(text, quotes)]


@pytest.mark.parametrize(
    ("text", "quotes", "right"),
    [
        ("明早从杭州出发去成都。", ["杭州", "成都"], [(3, 5), (8, 10)]),
        ("仓库周一关闭。", ["仓库存放三百箱茶叶"], [None]),
        ("🚲🚲 to Ghent", ["Ghent"], [(6, 11)]),
        ("Stops:\r\nOslo\r\nBergen", ["Oslo\nBergen"], [(8, 20)]),
        ("Cafe\u0301 Lune, Nice", ["Café Lune", "Nice"], [(0, 10), (12, 16)]),
        ("St John’s\u00a0ﬁeld", ["St John's field"], [(0, 14)]),
        ("Room 14 holds 200 seats", ["Room 41 holds 300 seats"], [None]),
        ("Große Straße in Ulm", ["ulm"], [(16, 19)]),
        ("Lima won. Quito lost. Lima left.", ["Lima", "Quito", "Lima"], [(0, 4), (10, 15), (22, 26)]),
        ("Romance novels sell in Roma.", ["Roma"], [(23, 27)]),
        ("Dock\0 at Riga", ["Riga"], [(9, 13)]),
        ("Dock at Riga", ["Rigo", "", "  "], [None, None, None]),
        ("New York and York", ["New York", "York"], [(0, 8), (13, 17)]),
        ("Tell us about it", ["US"], [None]),
        ("Oslo, then Riga", ["Riga", "Oslo"], [(11, 15), (0, 4)]),
        ("in Lima, to Lima", [Quote("Lima", prefix="to")], [(12, 16)]),
        ("in Lima, to Lima", [{"exact": "Lima", "prefix": "nowhere"}], [(3, 7)]),
    ],
)
def test_cases_from_the_field(text, quotes, right):
    assert spans(text, quotes) == right


def test_the_method_says_what_was_overlooked():
    found = anchor("Oslo, St John’s, Ulm", ["Oslo", "St John's", "ulm"])
    assert [span.method for span in found] == ["exact", "normalized", "caseless"]


def test_two_figures_in_a_list_are_not_one_figure():
    assert spans("Rooms 3, 400 and 12 cost 3,400.", ["3,400"]) == [(25, 30)]
    assert spans("Rooms 3, 400 and 12.", ["3,400"]) == [None]


def test_quotes_out_of_order_take_a_place_each_however_they_are_spelled():
    found = spans("Lima, Lima, Oslo, Riga, Ulm", ["Oslo", "Riga", "Ulm", "Lima", "lima"])
    assert found[3:] == [(6, 10), (0, 4)]


def test_many_absent_quotes_are_all_dropped():
    chance = random.Random(0)
    words = [f"word{chance.randrange(300)}" for _ in range(1500)]
    quotes = [" ".join(chance.choices(words, k=20)) for _ in range(200)]
    assert spans(" ".join(words)[:12_000], quotes) == [None] * 200


def test_a_single_quote_must_be_in_a_list():
    with pytest.raises(TypeError, match="list"):
        anchor("Oslo", "Oslo")


TEXTS = st.text("abAB ßﬁé\u0301’'-\n\r\0.杭州🚲", max_size=40)


@settings(derandomize=True, max_examples=500, deadline=None)
@given(TEXTS, st.lists(st.tuples(st.integers(0, 40), st.integers(1, 8), st.booleans()), max_size=6), TEXTS)
def test_a_span_always_slices_to_its_quote(text, cuts, stranger):
    quotes = [text[at : at + size].upper() if shout else text[at : at + size] for at, size, shout in cuts]
    quotes.append(stranger)
    for quote, span in zip(quotes, anchor(text, quotes), strict=True):
        if span:
            sliced = text[span.start : span.end]
            assert sliced == quote.strip() if span.method == "exact" else fold(sliced) == fold(quote)


@settings(derandomize=True, max_examples=200, deadline=None)
@given(st.lists(st.booleans(), max_size=20))
def test_any_choice_among_equal_strings_can_be_quoted(chosen):
    text = "".join(f"w{number:02} Lima " for number in range(len(chosen)))
    wanted = [(9 * number + 4, 9 * number + 8) for number, is_chosen in enumerate(chosen) if is_chosen]
    assert spans(text, quotes_for(text, wanted)) == wanted
