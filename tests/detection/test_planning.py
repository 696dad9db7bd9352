import itertools

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from semiont_jobs.detection.budget import Budget, derive_budget
from semiont_jobs.detection.pieces import cut, halves
from semiont_jobs.detection.planner import Planner
from semiont_jobs.detection.question import Question
from semiont_jobs.errors import DeterministicError
from semiont_jobs.inference.client import Profile
from semiont_jobs.money.tokens import estimate_tokens
from tests.texts import diary

seeded = settings(derandomize=True, database=None, deadline=None, max_examples=60)
fragments = [
    "word ",
    "Dr. ",
    "end. ",
    "\n",
    "\r\n\r\n",
    "杭州",
    "。",
    "🚲",
    "e\u0301",
    "слово ",
    "x" * 90,
    " " * 70,
]
texts = st.lists(st.sampled_from(fragments), min_size=1, max_size=400).map("".join)


@pytest.mark.parametrize(
    ("context", "output", "rate", "units", "budget"),
    [
        (8192, 8192, None, 1, Budget(2564, 5128)),
        (262_144, 262_144, None, 1, Budget(4500, 9000)),
        (200_000, 64_000, 128_000 / 3600, 1, Budget(5333, 10_666)),
        (200_000, 64_000, None, 3, Budget(1500, 9000)),
        (200_000, 1000, 500, 2, Budget(250, 1000)),
    ],
)
def test_budgets_follow_from_the_limits(context, output, rate, units, budget):
    assert derive_budget(Profile(context, output, 1, rate), 600, 500, units) == budget


@seeded
@given(texts, st.integers(32, 400))
def test_pieces_tile_the_text_and_fit_in_any_script(text, tokens):
    pieces = list(cut(text, 0, len(text), tokens))
    assert "".join(text[piece.start : piece.end] for piece in pieces) == text
    for piece in pieces:
        assert piece.shown_start <= piece.start < piece.end <= piece.shown_end
        assert estimate_tokens(piece.shown(text)) <= tokens
        assert text[piece.start] != "\u0301"


@seeded
@given(texts.filter(lambda text: len(text) > 100))
def test_halves_tile_their_piece_and_are_smaller(text):
    [piece] = cut(text, 0, len(text), 100_000)
    first, second = halves(text, piece)
    assert 0 == first.start < first.end == second.start < second.end == len(text)
    assert max(len(half.shown(text)) for half in (first, second)) < len(text)


def test_pieces_end_at_paragraphs_and_overlap_their_neighbours():
    text = diary(200)
    for before, after in itertools.pairwise(cut(text, 0, len(text), 500)):
        assert text.startswith("Entry", after.start)
        assert after.shown_start < before.end < before.shown_end


def test_an_edit_leaves_the_pieces_elsewhere_as_they_were():
    text = diary(2000)
    edited = text.replace(
        "Entry 300.", "Entry 300. A sentence that was not there before moves all that follows."
    )
    before, after = ({piece.shown(t) for piece in cut(t, 0, len(t), 1500)} for t in (text, edited))
    assert len(before) > 50
    assert 1 <= len(after - before) <= 3


def planner(units, profile, units_per_call=4):
    return Planner(Question(tuple(units), lambda units: "Find them."), profile, 600, units_per_call)


def test_a_plan_covers_each_units_gaps_and_nothing_else():
    text = diary(100)
    gaps = {"A": [(0, 9000)], "B": [(0, 400), (5000, len(text))], "C": [], "D": [(400, 5000)]}
    calls = planner(gaps, Profile(2000, 1000, 1), units_per_call=2).plan(text, gaps)
    for unit, ranges in gaps.items():
        asked = [at for call in calls if unit in call.units for at in range(call.piece.start, call.piece.end)]
        assert sorted(asked) == [at for gap in ranges for at in range(*gap)]
    assert max(len(call.units) for call in calls) == 2


def test_groups_shrink_to_fit_a_small_model_and_then_the_settings_are_named():
    gaps = {unit: [(0, 5)] for unit in "ABCD"}
    assert [call.units for call in planner(gaps, Profile(4000, 128, 1)).plan("words", gaps)] == [
        ("A", "B"),
        ("C", "D"),
    ]
    with pytest.raises(DeterministicError, match="SEMIONT_JOBS_CONTEXT_TOKENS"):
        planner(gaps, Profile(100, 100, 1)).plan("words", gaps)
