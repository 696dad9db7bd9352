import threading

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from semiont_jobs.errors import InputError
from semiont_jobs.reviews.moving import move
from semiont_jobs.reviews.review import ReviewConflictError, Snapshot, new_review
from tests.marks import finish, shown

TEXT = "Ada Lovelace left Turin. The Engine ran. Later Ada saw the Engine again. Babbage wrote."


@pytest.fixture
def note(library):
    resource_id = library.add(TEXT, name="note")
    finish(library, resource_id, Person=["Lovelace", "Engine", "Turin"], Location=[])
    return resource_id


def review(library, resource_id, action, quote=None, by="first", **fields):
    if quote:
        marks = library.reviewed(resource_id) + library.annotations(resource_id)
        fields["annotation_id"] = next(
            one["id"] for one in marks if one["target"]["selector"][-1]["exact"] == quote
        )
    return library.review(resource_id, action, by=by, **fields)


def correct(library, note):
    review(library, note, "change", "Lovelace", start=0)
    review(library, note, "change", "Turin", type="Location")
    review(library, note, "reject", "Engine", every_mention=True)
    review(library, note, "add", start=73, end=80, type="Person")


CORRECTED = [
    ("Ada Lovelace", "Person", "changed"),
    ("Turin", "Location", "changed"),
    ("Babbage", "Person", "added"),
]


def test_corrections_outlast_a_rerun_that_finds_other_spans(library, note):
    made = library.annotations(note)
    correct(library, note)
    assert (shown(library, note), library.annotations(note)) == (CORRECTED, made)
    finish(library, note, Person=["Ada", "Engine", "Turin"])
    assert shown(library, note) == [*CORRECTED[:2], ("Ada", "Person", "unreviewed"), CORRECTED[2]]


def test_an_accepted_mention_stays_when_a_rerun_misses_it_and_spares_one_inside_it(library):
    note = library.add("The Bank of England lent.", name="note")
    finish(library, note, Organization=["Bank of England", "England"])
    [accepted] = review(library, note, "accept", "Bank of England")
    assert accepted["new"]["annotationId"] == library.annotations(note)[0]["id"]
    assert [quote for quote, *_ in shown(library, note)] == ["Bank of England", "England"]
    finish(library, note, Organization=[])
    assert shown(library, note) == [("Bank of England", "Organization", "accepted")]


def test_undoing_every_review_gives_what_the_model_made_and_keeps_the_record(library, note):
    before = library.reviewed(note)
    correct(library, note)
    for one in library.reviews.all():
        library.reviews.undo(one.id, by="second")
    assert library.reviewed(note) == before
    assert {(one.by, one.undone_by) for one in library.reviews.all()} == {("first", "second")}


def test_a_review_on_which_another_builds_is_undone_after_it(library, note):
    [first] = review(library, note, "change", "Turin", type="Location")
    [second] = review(library, note, "change", "Turin", type="City")
    with pytest.raises(ReviewConflictError, match=second["id"]):
        library.reviews.undo(first["id"], by="first")
    with pytest.raises(InputError, match="has no review"):
        library.reviews.undo(second["id"], by="first", project="other")


def test_of_two_reviewers_at_once_the_later_is_told(library, note):
    turin, start, outcomes = library.annotations(note)[1]["id"], threading.Barrier(2), {}

    def retype(label):
        start.wait()
        try:
            outcomes[label] = library.review(
                note, "change", by=label, annotation_id=turin, type=label, after=""
            )
        except ReviewConflictError as error:
            outcomes[label] = error

    threads = [threading.Thread(target=retype, args=[label]) for label in ("City", "Location")]
    [one.start() for one in threads]
    [one.join() for one in threads]
    [told] = [one for one in outcomes.values() if isinstance(one, ReviewConflictError)]
    assert [label for quote, label, _ in shown(library, note) if quote == "Turin"] == [told.earlier.by]


def test_rejecting_every_mention_spares_one_that_another_reviewer_accepted(library, note):
    first, second = (one["id"] for one in library.annotations(note)[2:])
    library.review(note, "accept", by="other", annotation_id=second)
    library.review(note, "reject", by="first", annotation_id=first, every_mention=True)
    assert [state for quote, _, state in shown(library, note) if quote == "Engine"] == ["accepted"]


def test_a_reviewed_mention_hides_none_that_only_touches_it(library):
    note = library.add("杭州成都重庆", name="note")
    finish(library, note, Location=["成都"])
    review(library, note, "accept", "成都")
    finish(library, note, Location=["杭州", "成都", "重庆"])
    assert [quote for quote, *_ in shown(library, note)] == ["杭州", "成都", "重庆"]


def test_adding_everywhere_takes_whole_words_that_are_not_yet_marked(library):
    note = library.add("Ada, Adam, Ada Lovelace and Ada's aunt.", name="note")
    finish(library, note, Person=["Ada Lovelace"])
    made = review(library, note, "add", start=0, end=3, type="Person", every_mention=True)
    assert [one["new"]["start"] for one in made] == [0, 28]
    assert len(library.reviews.undo(made[0]["id"], by="first")) == 2


def test_reviews_move_to_an_edited_document_and_the_rest_are_reported(library, note):
    correct(library, note)
    review(library, note, "done")
    edited = library.add("A title.\n\n" + TEXT.replace("The Engine ran.", "No Engine stood."), name="note")
    finish(library, edited, Person=["Lovelace", "Engine", "Turin"])
    assert shown(library, edited) == [*CORRECTED[:2], ("Engine", "Person", "unreviewed"), CORRECTED[2]]
    reviewed = library.reviews.apply(edited)
    assert ([one.old.start for one in reviewed.unmoved], reviewed.done) == ([29], None)
    review(library, edited, "reject", "Babbage")
    review(library, edited, "done")
    assert ([quote for quote, *_ in shown(library, edited)], library.reviews.apply(edited).unmoved) == (
        ["Ada Lovelace", "Turin", "Engine"],
        [],
    )
    assert shown(library, note) == CORRECTED


def test_a_purge_takes_the_reviews_along(library, note):
    correct(library, note)
    library.projects.entomb("default", only_if_due=False)
    library.deletions.erase()
    library.projects.erase("default")
    assert library.reviews.all() == []


@pytest.mark.parametrize(
    ("action", "fields", "cause"),
    [
        ("add", {"start": 5, "end": 500, "type": "Person"}, "does not fit"),
        ("add", {"start": 5, "end": 6}, "needs start, end and type"),
        ("accept", {"annotation_id": "none"}, "has no annotation"),
        ("reject", {}, "need an annotationId"),
        ("approve", {}, "action"),
    ],
)
def test_a_decision_that_makes_no_sense_is_refused(library, note, action, fields, cause):
    with pytest.raises(InputError, match=cause):
        library.review(note, action, by="first", **fields)


SENTENCES = st.lists(st.sampled_from(["Ada came.", "Ada went.", "Then Ada came.", "It rained."]), max_size=6)


@settings(derandomize=True, max_examples=150, deadline=None)
@given(SENTENCES, SENTENCES)
def test_a_review_moves_only_to_its_own_sentence_and_no_two_to_one_place(old, new):
    def mentions(sentences):
        starts = [len(" ".join([*sentences[:at], ""])) for at in range(len(sentences))]
        return {at + one.index("Ada"): one for at, one in zip(starts, sentences, strict=True) if "Ada" in one}

    before, after = mentions(old), mentions(new)
    reviews = [new_review("add", "a", new=Snapshot.added("a", (at, at + 3), "Person", None)) for at in before]
    moved = {one.new.start: to.new.start for one, to in move(reviews, " ".join(old), " ".join(new)) if to}
    assert all(before[start] == after[to] for start, to in moved.items())
    assert len({*moved.values()}) == len(moved)
    assert all(start in moved for start, one in before.items() if old.count(one) == new.count(one))
