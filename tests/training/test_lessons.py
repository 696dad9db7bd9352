import json

import pytest

from semiont_jobs import InputError, TrainParams, TrainResult
from semiont_jobs.model_name import DEFAULT_MODEL
from semiont_jobs.reviews.importing import import_file
from semiont_jobs.training.comparing import beside_earlier, result_of
from semiont_jobs.training.learning import Learned, TypeScore
from semiont_jobs.training.lessons import gather

MAIL = (
    "From: Mary Somerville <mary@example.org>\nBcc: Ada Lovelace <ada@example.org>\n\nAda Lovelace is back."
)


def test_a_document_teaches_only_what_somebody_looked_for_in_it(site):
    library = site.library

    def annotated(text, name, *types):
        params = {"resourceId": library.add(text, name=name), "entityTypes": types or ["Person"]}
        assert site.run({"metadata": {"type": "reference-annotation"}, "params": params}).status == "complete"
        return params["resourceId"]

    def imported(*documents):
        lines = (
            {
                "id": text,
                "text": text,
                "entities": [{"start": 0, "end": text.index(" "), "type": kind}] if kind else [],
            }
            for text, kind in documents
        )
        file = site.file("gold.jsonl", "\n".join(map(json.dumps, lines)))
        import_file(library.reviews, library.adder("default"), file, form=None, by="ada", user="ada")

    def lessons(**params):
        return gather(library.reviews, TrainParams(name="m", **params), lambda done, total: None)

    def taught(**params):
        return {
            one.text.strip(): {
                kind: [one.text[a:b] for a, b, own in one.mentions if own == kind] for kind in one.types
            }
            for one in lessons(**params)
        }

    def refusal(**params):
        with pytest.raises(InputError) as caught:
            lessons(**params)
        return str(caught.value)

    assert "has no documents" in refusal()
    text = "Ada Lovelace met Boole in room 12."
    first = annotated(text, "first", "Person", {"name": "Room", "pattern": "room \\d+"})
    assert "--from all" in refusal()
    library.review(first, "add", by="ada", start=17, end=22, type="Person")
    library.review(annotated(text, "copy"), "add", by="ada", start=26, end=30, type="Person")
    unfinished = annotated("Ada Lovelace is a ship.", "unfinished")
    library.review(unfinished, "reject", by="ada", annotation_id=library.reviewed(unfinished)[0]["id"])
    withheld, old = annotated("Ada Lovelace is secret.", "withheld"), annotated("Ada Lovelace was.", "old")
    for one in first, withheld, old, annotated(MAIL, "mail"):
        library.review(one, "done", by="ada")
    library.quarantine(withheld)
    library.add("Edited.", name="old")
    imported(("Cholera came.", "Disease"), ("Nothing came.", None))
    imported(("Beagle sailed.", "Ship"))

    people = {
        text: {"Person": ["Ada Lovelace", "Boole"]},
        "Ada Lovelace is back.": {"Person": ["Ada Lovelace"]},
    }
    others = {
        "Cholera came.": {"Disease": ["Cholera"]},
        "Nothing came.": {"Disease": []},
        "Beagle sailed.": {"Ship": ["Beagle"]},
    }
    assert taught() == people | others
    assert taught(source="all") == people | others | {"Ada Lovelace is a ship.": {"Person": []}}
    assert taught(entity_types=["room"]) == {text: {"room": ["room 12"]}}
    assert "only for Disease, Person, Room, Ship" in refusal(entity_types=["Place"])
    assert "built-in rule" in refusal(entity_types=["Date"])

    def result(seen=(), **params):
        score = TypeScore("Person", 3, 0.7, 0.7, 0.6, False)
        own = lessons(entity_types=["Person"], **params)
        made = result_of(
            own,
            Learned(None, [score], score, []),
            lambda model: [one.text_digest for one in own.documents] if seen else [],
        )
        assert made.types["Person"] == made.overall
        return (
            made.measure,
            made.overall.before_model,
            made.overall.before,
            [one.code for one in made.warnings or ()],
        )

    assert result() == ("accuracy", "ollama:scripted", 0.8, ["worse-than-before"])
    assert result(source="all") == (
        "agreement",
        "ollama:scripted",
        0.8,
        ["worse-than-before", "agreement-only"],
    )
    assert result(seen=True) == ("accuracy", DEFAULT_MODEL, 0.6, [])

    annotated("Cholera came.", "Cholera came.")
    assert taught()["Cholera came."] == {"Disease": ["Cholera"]}


@pytest.mark.parametrize(
    ("scores", "measure", "before", "warned"),
    [
        ({"disease": 0.51}, "accuracy", 0.75, ["worse-than-before"]),
        ({"Disease": 0.73}, "accuracy", 0.75, []),
        ({"Disease": 0.51}, "agreement", None, []),
        ({"Gene": 0.51}, "accuracy", None, ["types-dropped"]),
    ],
)
def test_a_version_is_held_against_the_one_before(scores, measure, before, warned):
    def result(scores, measure):
        rows = {name: {"mentions": 30, "f1": f1} for name, f1 in scores.items()}
        return TrainResult(
            model="trained:m@1", documents=9, measure=measure, types=rows, overall={"mentions": 30}
        )

    made = beside_earlier(result(scores, measure), result({"Disease": 0.75}, "accuracy"))
    assert [row.before for row in made.types.values()] == [before]
    assert [one.code for one in made.warnings or ()] == warned
