"""Reviews of the values of fields."""

import pytest

from semiont_jobs.errors import InputError
from semiont_jobs.reviews import ValueNeededError
from semiont_jobs.reviews.agreement import agreements
from semiont_jobs.workflows.cells import shown_cells
from tests.marks import finish, finish_fields

TEXT = (
    "This lease is made on 3 May 2020 between Acme and Bolt. It was signed on 9 June 2021. "
    "Rent is due from 03/04/2022. It renews each year. The law of Ohio governs it."
)
FIELDS = {
    "Signed": {"kind": "date"},
    "Due": {"kind": "date", "many": True},
    "Party": {"many": True},
    "Renews": {"kind": "boolean"},
    "Law": {},
}
FOUND = {
    "Signed": [("made on 3 May 2020", None), ("signed on 9 June 2021", None)],
    "Due": [("03/04/2022", None)],
    "Party": [("Acme", None), ("Bolt", None)],
}


class Lease:
    def __init__(self, library, text=TEXT):
        self.library, self.text, self.id = library, text, library.add(text, name="lease")
        self.run()

    def run(self, **found):
        finish_fields(self.library, self.id, FIELDS, FOUND | found, {"Law": "unsupported"})

    def cell(self, field):
        library = self.library
        cells = shown_cells(
            library.content(self.id), library.reviews.apply(self.id), library.results.of(self.id)
        )
        return next(one for one in cells if one.field == field)

    def says(self, field):
        return self.cell(field).status, *self.cell(field).values

    def on(self, field, held, action, by="ada", **more):
        [one] = [one for one in self.cell(field).candidates if one.value == held]
        return self.library.review(self.id, action, by=by, annotation_id=one.annotation_id, **more)

    def span(self, words):
        return {"start": self.text.index(words), "end": self.text.index(words) + len(words)}

    def add(self, field, words, by="ada", **more):
        return self.library.review(self.id, "add", by=by, type=field, **self.span(words), **more)

    @property
    def progress(self):
        return self.library.reviews.apply(self.id).progress


@pytest.fixture
def lease(library):
    return Lease(library)


def test_choosing_a_candidate_rejects_its_rivals_in_one_review_that_outlasts_reruns_and_edits(library, lease):
    assert lease.says("Signed") == ("conflict", "2020-05-03", "2021-06-09")
    accept, reject = lease.on("Signed", "2021-06-09", "accept")
    assert (reject["action"], reject["old"]["value"], reject["partOf"]) == (
        "reject",
        "2020-05-03",
        accept["id"],
    )
    library.reviews.undo(accept["id"], by="ada")
    assert not any(one.review for one in lease.cell("Signed").candidates)

    lease.on("Signed", "2021-06-09", "accept")
    lease.on("Signed", "2020-05-03", "accept")
    assert lease.says("Signed") == ("found", "2020-05-03")
    assert len(lease.on("Party", "Acme", "accept")) == 1
    lease.on("Due", "2022-04-03", "accept")
    lease.on("Party", "Bolt", "reject", every_mention=True)

    lease.run(Signed=[("9 June 2021", None), ("03/04/2022", None)], Party=[("and Bolt", "Bolt")])
    library.review(lease.id, "done", by="ada")
    assert lease.progress.is_done
    for one in lease, Lease(library, f"A preface. {TEXT}"):
        assert one.says("Signed") == ("found", "2020-05-03")
        assert (one.says("Due"), one.says("Party")) == (("found", "2022-04-03"), ("found", "Acme"))


def test_finishing_leaves_a_conflict_open(library, lease):
    assert library.reviews.with_open_cells("default") == {lease.id}
    assert lease.progress.open_fields == ("Signed", "Due", "Law")
    library.review(lease.id, "done", by="ada")
    assert (lease.progress.is_done, lease.progress.types_left) == (False, ("Signed", "Due"))
    assert not any(one.review for field in ("Signed", "Due") for one in lease.cell(field).candidates)

    first, _ = library.review(lease.id, "reject", by="ada", type="signed")
    assert (lease.says("Signed"), lease.cell("Signed").reason) == (
        ("not-stated",),
        "Every candidate was rejected.",
    )
    lease.on("Due", "2022-03-04", "accept")
    assert lease.progress.is_done
    assert not library.reviews.with_open_cells("default")
    library.reviews.undo(first["id"], by="ada")
    assert library.reviews.with_open_cells("default") == {lease.id}


def test_a_value_is_always_one_that_its_words_bear_out(library, lease):
    for field, words, value, choices in [
        ("Signed", "03/04/2022", None, {"2022-03-04", "2022-04-03"}),
        ("Signed", "3 May 2020", "1999-01-01", {"2020-05-03"}),
        ("Renews", "It renews", None, {"true", "false"}),
        ("Renews", "It renews", "perhaps", {"true", "false"}),
    ]:
        with pytest.raises(ValueNeededError) as caught:
            lease.add(field, words, value=value)
        assert {*caught.value.choices} == choices
    for message, attempt in {
        "hold no date": lambda: lease.on("Signed", "2020-05-03", "change", **lease.span("Acme")),
        "hold no such value": lambda: lease.add("Law", "law of Ohio", value="Texas"),
        "not a field": lambda: lease.add("Person", "Acme", value="Acme"),
        "is not a field": lambda: lease.on("Party", "Acme", "change", type="Person"),
        "everyMention": lambda: lease.add("Party", "Ohio", every_mention=True),
        "no value to reject": lambda: library.review(lease.id, "reject", by="ada", type="Law"),
    }.items():
        with pytest.raises(InputError, match=message):
            attempt()
    assert not library.reviews.all()

    lease.on("Signed", "2020-05-03", "change", **lease.span("03/04/2022"), value="2022-04-03")
    assert lease.says("Signed") == ("found", "2022-04-03")
    [change, *_] = lease.on("Signed", "2022-04-03", "change", **lease.span("June"))
    assert (change["new"]["value"], change["new"]["start"]) == ("2021-06-09", TEXT.index("9 June"))
    lease.add("Renews", "It renews", value="true")
    lease.on("Renews", "true", "change", **lease.span("renews each year"))
    lease.add("law", "law of Ohio", value="Ohio")
    assert (lease.says("Renews"), lease.says("Law")) == (("found", "true"), ("found", "Ohio"))
    assert not lease.add("law", "law of Ohio", value="Ohio")[0]["isNew"]


def test_two_people_dispute_a_value_and_agree_by_values(library, lease):
    for by, signed, law in ("ada", "2020-05-03", "Ohio"), ("bob", "2021-06-09", "law of Ohio"):
        lease.on("Signed", signed, "accept", by)
        lease.on("Due", "2022-04-03", "accept", by)
        lease.add("Law", law, by, value="Ohio")
        library.review(lease.id, "done", by=by)
    assert (lease.says("Signed"), lease.progress.open_fields) == (("found", "2020-05-03"), ("Signed",))
    scores = {one.type: one.f1 for one in agreements(library.reviews, "default")[0]}
    assert scores == {"Signed": 0, "Due": 1, "Party": 1, "Law": 1, "Renews": None}

    lease.on("Signed", "2021-06-09", "accept", "eve", seen=library.reviews.apply(lease.id).state)
    assert (lease.says("Signed"), lease.progress.disputed) == (("found", "2021-06-09"), 0)


def test_an_entity_type_may_have_a_fields_name(library, lease):
    finish(library, lease.id, Party=["Acme"])
    lease.add("Party", "and Bolt")
    lease.add("Party", "Ohio", value="")
    library.entities.reject("default", "Acme", by="ada")
    assert lease.says("Party") == ("found", "Acme", "Bolt", "Ohio")
    assert [one.name for one in library.entities.all("default")] == ["and Bolt"]


@pytest.mark.parametrize("library_url", ["sqlite"], indirect=True)
def test_a_value_that_was_chosen_under_another_kind_can_be_replaced(library, lease):
    lease.add("Law", "law of Ohio")
    for kind in "money", "number", "date":
        finish_fields(library, lease.id, {"Law": {"kind": kind}}, {"Law": [("3 May 2020", None)]})
        assert lease.says("Law") == ("found", "law of Ohio")
        library.review(lease.id, "done", by="bob")
    lease.add("Law", "9 June 2021")
    assert lease.says("Law") == ("found", "2021-06-09")
