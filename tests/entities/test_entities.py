import subprocess
import sys

import pytest
import sqlalchemy as sa

from semiont_jobs import Library
from semiont_jobs.entities.tables import entity_lists, mention_lists
from semiont_jobs.errors import InputError
from semiont_jobs.reviews.tables import reviews
from tests.mentions import annotated

SCANDAL = "[Sherlock Holmes] rose. [Holmes] met [Irene Adler] in [London|Location]. Dr. [Watson] wrote."
LEAGUE = "Mr. [Holmes] and [John Watson] left. [The Woman] stayed."


def counts(library, project="default"):
    return {one.name: one.mentions for one in library.entities.all(project)}


@pytest.fixture
def stories(library):
    return annotated(library, "scandal", SCANDAL), annotated(library, "league", LEAGUE)


def test_entities_span_a_projects_documents(library, stories):
    annotated(library, "other", "[Mycroft Holmes]", project="other")
    holmes, watson, *_ = library.entities.all("default")
    assert holmes[1:] == ("Sherlock Holmes", "Person", ("Holmes", "Mr. Holmes", "Sherlock Holmes"), 3, 2)
    assert [one.name for one in library.entities.all("default", "location")] == ["London"]
    assert library.entities.of_mentions(stories[1])[4, 10, "Person"] == holmes
    shown = library.entities.show("default", " mr holmes ")
    assert shown == library.entities.show("default", holmes.id)
    assert shown.documents == [(stories[1], "league", 1), (stories[0], "scandal", 2)]
    assert shown.mentions[2] == (stories[0], "scandal", 22, 28, "Holmes", "Holmes met Irene Adler in London.")
    assert shown.companions[0] == (watson, 2, 3)


def test_only_the_latest_reviewed_result_of_current_documents_counts(library, stories):
    assert counts(library)["Sherlock Holmes"] == 3
    library.quarantine(stories[1])
    assert counts(library) == {"Sherlock Holmes": 2, "Irene Adler": 1, "London": 1, "Dr. Watson": 1}
    assert library.entities.of_mentions(stories[1]) == {}
    library.release(stories[1])
    annotated(library, "league", "[Wilson] came.")
    annotated(
        library, "scandal", SCANDAL.replace("[Watson]", "Watson").replace("[London|Location]", "London")
    )
    library.add(b"not a PDF", name="unread", media_type="application/pdf")
    assert counts(library) == {"Sherlock Holmes": 2, "Irene Adler": 1, "London": 1, "Wilson": 1}
    adler = library.reviewed(stories[0])[2]
    [review] = library.review(stories[0], "reject", by="ada", annotation_id=adler["id"])
    assert "Irene Adler" not in {one.name for one in library.entities.of_mentions(stories[0]).values()}
    library.reviews.undo(review["id"], by="ada")
    assert counts(library)["Irene Adler"] == 1


def test_a_merge_outlasts_reruns_and_new_documents_until_it_is_undone(library, library_url, stories):
    before = library.entities.all("default")
    review, [merged] = library.entities.merge("default", ["the woman", "Irene Adler"], by="ada")
    assert (merged.name, merged.mentions, review.by) == ("Irene Adler", 2, "ada")
    annotated(library, "scandal", SCANDAL.replace("[Irene Adler]", "Miss [Irene Adler]"))
    assert library.entities.show("default", "The Woman").aliases == ("Miss Irene Adler", "The Woman")
    annotated(library, "scandal", SCANDAL)
    later = annotated(library, "later", "Miss [Irene Adler] is [Irene].")
    other = Library(library_url)
    assert counts(other)["Irene Adler"] == 4
    other.reviews.undo(review.id, by="ada")
    other.quarantine(later)
    other.close()
    assert library.entities.all("default") == before


def test_a_split_takes_out_a_name_or_by_id_what_was_merged(library, stories):
    [merged] = library.entities.merge("default", ["Holmes", "Dr. Watson"], by="ada").entities
    parted = library.entities.split("default", merged.id, by="ada").entities
    assert [(one.name, one.mentions) for one in parted] == [("Sherlock Holmes", 3), ("John Watson", 2)]
    library.entities.split("default", "Mr. Holmes", by="ada")
    annotated(library, "later", "[Sherlock Holmes] is Mr. [Holmes].")
    assert counts(library).items() >= {"Sherlock Holmes": 3, "Mr. Holmes": 2}.items()
    assert len(library.entities.split("default", parted[0].id, by="ada").entities) == 2
    library.entities.merge("default", ["Holmes", "Mr. Holmes", "Sherlock Holmes"], by="ada")
    assert counts(library)["Sherlock Holmes"] == 5


def test_a_split_takes_off_that_name_and_no_other(library):
    annotated(library, "a", "[Sherlock Holmes], [SHERLOCK HOLMES], Mr. [Holmes], [Holmes] and [Sigerson].")
    with pytest.raises(InputError, match="only a spelling of Sherlock Holmes"):
        library.entities.split("default", "SHERLOCK HOLMES", by="ada")
    library.entities.merge("default", ["Holmes", "Sigerson"], by="ada")
    for name, taken in (
        ("Mr. Holmes", ["Mr. Holmes"]),
        ("sherlock holmes", ["SHERLOCK HOLMES", "Sherlock Holmes"]),
    ):
        review, parts = library.entities.split("default", name, by="ada")
        assert (len(parts), taken in [[*one.aliases] for one in parts]) == (2, True)
        library.reviews.undo(review.id, by="ada")


def test_a_merge_takes_in_a_fuller_name(library):
    annotated(library, "a", "[Holmes] travelled as [Sigerson].")
    library.entities.merge("default", ["Holmes", "Sigerson"], by="ada")
    annotated(library, "b", "[Sherlock Holmes] came home. [Holmes] slept.")
    assert counts(library) == {"Sherlock Holmes": 4}


def test_a_name_that_fits_several_or_none_is_refused(library, stories):
    annotated(library, "greek", "[Mycroft Holmes] is [Holmes].")
    entities, ids = library.entities, {one.name: one.id for one in library.entities.all("default")}
    with pytest.raises(InputError, match=f"fits 2 .*{ids['Mycroft Holmes']}.*{ids['Sherlock Holmes']}"):
        entities.split("default", "Holmes", by="ada")
    with pytest.raises(InputError, match=r"no entity 'Iren'\. Did you mean Irene Adler"):
        entities.show("default", "Iren")
    with pytest.raises(InputError, match="already one entity"):
        entities.merge("default", ["John Watson", "Dr. Watson"], by="ada")
    with pytest.raises(InputError, match="only one name"):
        entities.split("default", "London", by="ada")
    assert library.reviews.all() == []
    entities.split("default", "Holmes", by="ada", entity="Mycroft Holmes")
    assert counts(library).items() >= {"Sherlock Holmes": 2, "Mycroft Holmes": 1, "Holmes": 1}.items()


def test_a_second_list_reads_no_annotation_and_a_change_only_its_documents(library, library_url, stories):
    expected, statements = library.entities.all("default"), []

    def note(_connection, _cursor, statement, parameters, *_):
        if statement.startswith("SELECT") and "annotations.annotation" in statement:
            statements.append(str(parameters))

    other = Library(library_url)
    sa.event.listen(sa.Engine, "before_cursor_execute", note)
    try:
        assert (other.entities.all("default"), statements) == (expected, [])
        new = annotated(library, "new", "[Lestrade]")
        assert counts(other)["Lestrade"] == 1
        assert [new in one for one in statements] == [True]
    finally:
        sa.event.remove(sa.Engine, "before_cursor_execute", note)
        other.close()


def test_a_purge_takes_the_entities_and_their_merges(library, stories):
    library.entities.merge("default", ["The Woman", "Irene Adler"], by="ada")
    library.projects.entomb("default", only_if_due=False)
    library.deletions.erase()
    library.projects.erase("default")
    assert library.entities.all("default") == []
    with library.reviews.database.reading() as connection:
        for table in (entity_lists, mention_lists, reviews):
            assert connection.execute(table.select()).all() == []


def test_a_process_that_has_loaded_no_feature_purges_their_rows_too(library, library_url, stories):
    library.entities.merge("default", ["The Woman", "Irene Adler"], by="ada")
    library.projects.entomb("default", only_if_due=False)
    code = "import sys, semiont_jobs; one = semiont_jobs.Library(sys.argv[1])\n"
    code += "one.deletions.erase(); one.projects.erase('default')"
    subprocess.run([sys.executable, "-c", code, library_url], check=True)
    for table in (entity_lists, mention_lists, reviews):
        assert library.reviews.database.rows(table.select()) == []
