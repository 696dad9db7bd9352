import json

import pytest

from semiont_jobs.entities import EntityChangedError
from semiont_jobs.entities.tables import mention_lists
from semiont_jobs.errors import InputError
from semiont_jobs.reviews.tables import reviews
from tests.mentions import annotated


def marks(library, resource_id):
    text = library.content(resource_id).text
    found = library.reviews.apply(resource_id).marks
    return [f"{text[one.start : one.end]} {one.label} {one.decision}".strip() for one in found]


def listed(library):
    return {(one.name, one.type): one.mentions for one in library.entities.all()}


def test_a_reject_holds_for_later_documents_and_gives_way_to_a_decision_on_one_mention(library):
    first = annotated(library, "a", "[Paris] is large. [Ada] left [Paris].")
    finished = annotated(library, "b", "[Paris] fell.")
    hilton = annotated(library, "c", "[Paris Hilton] came. [Paris|Location] slept.")
    other = annotated(library, "a", "[Paris] rose.", project="other")
    library.review(finished, "done", by="bo")
    with pytest.raises(InputError, match=r"fits 2 entities.*Paris \(Location"):
        library.entities.reject("default", "Paris", by="ada")
    with pytest.raises(InputError, match=r"of the type 'Ship'\. Did you mean Ada \(Person"):
        library.entities.reject("default", "Ada", by="ada", type="Ship")
    before = library.reviews.database.rows(mention_lists.select().filter_by(resource_id=hilton))
    review, *counts = library.entities.reject("default", "paris", by="ada", type="person")
    assert counts == [2, 1, 1]
    assert library.reviews.database.rows(mention_lists.select().filter_by(resource_id=hilton)) == before
    assert marks(library, first) == ["Ada Person"]
    assert marks(library, finished) == ["Paris Person accepted"]
    assert marks(library, other) == ["Paris Person"]

    later = annotated(library, "d", "[PARIS] burned, said [Bo].")
    fuller = annotated(library, "e", "[Paris Jackson] sang. [Paris] bowed.")
    assert marks(library, fuller) == ["Paris Jackson Person", "Paris Person"]
    library.review(later, "done", by="bo")
    assert marks(library, later) == ["Bo Person accepted"]
    assert library.reviews.apply(later).done
    one, two = library.reviews.apply(first).rejected
    assert one.annotation["review"].items() >= {"id": review.id, "state": "rejected", "ruling": True}.items()
    [accept] = library.review(first, "accept", by="bo", annotation_id=one.id, after=review.id)
    library.review(first, "accept", by="cy", annotation_id=two.id)
    library.reviews.undo(accept["id"], by="bo")
    assert marks(library, first) == ["Ada Person", "Paris Person accepted"]
    assert not any("disputed" in one.get("review", ()) for one in library.reviewed(first))
    assert listed(library)["Paris", "Person"] == 2
    library.reviews.undo(review.id, by="ada")
    assert listed(library)["Paris", "Person"] == 4


def test_a_retype_keeps_the_entity_whole_and_spares_one_that_shares_an_alias(library):
    first = annotated(library, "a", "[Sherlock Holmes] barked. Mr. [Holmes] ate. [Sigerson] sat.")
    brother = annotated(library, "b", "[Mycroft Holmes] read. [Holmes] slept. [Rex|Dog] ran.")
    unclear = annotated(library, "c", "[Holmes] came.")
    annotated(library, "d", "[Sherlock Holmes] is [Holmes].")
    library.entities.merge("default", ["Sherlock Holmes", "Sigerson"], by="ada")
    for wrong, why in (" ", "not be blank"), ("person", "that type already"):
        with pytest.raises(InputError, match=why):
            library.entities.retype("default", "Sigerson", wrong, by="ada")
    before = listed(library)
    made = library.entities.retype("default", "Sigerson", "dog", by="ada")
    assert made.wire()["aliases"] == ["Sherlock Holmes", "Holmes", "Mr. Holmes", "Sigerson"]
    assert made[1:] == (5, 2, 0)
    assert marks(library, first) == [
        f"{one} Dog changed" for one in ("Sherlock Holmes", "Holmes", "Sigerson")
    ]
    assert marks(library, brother)[1:2] == marks(library, unclear) == ["Holmes Person"]
    assert listed(library)["Sherlock Holmes", "Dog"] == 5

    again = library.entities.reject("default", "Sigerson", by="ada")
    assert (again.mentions, marks(library, first)) == (5, [])
    library.reviews.undo(again.review.id, by="ada")
    _, two, three = library.reviewed(first)
    own = library.review(first, "reject", by="bo", annotation_id=two["id"], after=made.review.id)
    own += library.review(first, "change", by="bo", annotation_id=three["id"], type="Person")
    assert marks(library, first) == ["Sherlock Holmes Dog changed", "Sigerson Person changed"]
    for one in made.review.id, *(one["id"] for one in own):
        library.reviews.undo(one, by="ada")
    assert listed(library) == before


def test_a_name_can_be_ruled_on_once_its_last_mention_is_corrected(library):
    first = annotated(library, "a", "[Paris] is large.")
    library.review(first, "change", by="ada", annotation_id=library.reviewed(first)[0]["id"], type="Location")
    assert library.entities.retype("default", "Paris", "Location", by="ada", type="Person")[1:] == (0, 0, 0)
    assert marks(library, annotated(library, "b", "[Paris] fell.")) == ["Paris Location changed"]


def test_a_change_is_refused_if_the_entity_is_not_as_it_was_seen(library):
    annotated(library, "a", "[Ada Lovelace] met [Bo].")
    seen = {one.id: one.state for one in library.entities.all()}
    annotated(library, "b", "[Bo] met [Bo].")
    review, _ = library.entities.merge("default", [*seen], by="ada", seen=seen)
    with pytest.raises(EntityChangedError, match="is now written Bo; Ada Lovelace"):
        library.entities.reject("default", "Ada Lovelace", by="bo", seen=seen)
    assert library.entities.corrections("default") == [review]


def test_a_ruling_keeps_a_name_only_while_a_document_has_it(library):
    kept = annotated(library, "a", "[Sherlock Holmes] rose.")
    gone = annotated(library, "b", "[Sigerson] sat.")
    library.entities.merge("default", ["Sherlock Holmes", "Sigerson"], by="ada")
    library.entities.reject("default", "Sigerson", by="ada")
    library.delete(gone)
    stored = json.dumps([row.review for row in library.reviews.database.rows(reviews.select())])
    assert ("sigerson" in stored.lower(), marks(library, kept)) == (False, [])
    library.delete(kept)
    assert library.reviews.all() == []
