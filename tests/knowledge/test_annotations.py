import re

import pytest

from semiont_jobs.knowledge.annotations import agent_of, annotate_span, software_agent, textual_body
from semiont_jobs.readers.document import Document

TEXT = "🔭 In 1786 Caroline Herschel found a comet."
GENERATOR = agent_of("did:web:kb.example:agents:ollama:gemma3%3A4b")
PERSON = textual_body("Person", "tagging", "en")


def annotate(text=TEXT, start=10, end=27, **changes):
    options = {"resource_id": "doc-1", "motivation": "linking", "body": [PERSON], "creator": None}
    return annotate_span(Document(text), start, end, generator=GENERATOR, **{**options, **changes})


def test_an_annotation_is_the_one_that_semiont_builds():
    annotation = annotate()
    assert re.fullmatch(r"\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d\.\d{3}Z", annotation.pop("created"))
    assert annotation == {
        "@context": "http://www.w3.org/ns/anno.jsonld",
        "type": "Annotation",
        "id": "zdR1gdIW0oX46IgnB9g34",
        "motivation": "linking",
        "generator": {
            "@type": "Software",
            "@id": "did:web:kb.example:agents:ollama:gemma3%3A4b",
            "name": "ollama gemma3:4b",
            "provider": "ollama",
            "model": "gemma3:4b",
        },
        "target": {
            "type": "SpecificResource",
            "source": "doc-1",
            "selector": [
                {"type": "TextPositionSelector", "start": 10, "end": 27},
                {
                    "type": "TextQuoteSelector",
                    "exact": "Caroline Herschel",
                    "prefix": "🔭 In 1786 ",
                    "suffix": " found a comet.",
                },
            ],
        },
        "body": [
            {
                "type": "TextualBody",
                "value": "Person",
                "purpose": "tagging",
                "format": "text/plain",
                "language": "en",
            }
        ],
    }


def test_the_id_depends_on_content_and_not_on_who_asked():
    assert annotate(creator=agent_of("ana"))["id"] == annotate()["id"]
    changes = [{}, {"start": 11}, {"resource_id": "doc-2"}, {"motivation": "tagging"}, {"body": PERSON}]
    assert len({annotate(**change)["id"] for change in changes}) == len(changes)


def test_what_is_absent_is_left_out():
    annotation = annotate("Ada", 0, 3, body=None)
    assert "body" not in annotation
    assert annotation["target"]["selector"][1] == {"type": "TextQuoteSelector", "exact": "Ada"}
    assert "language" not in textual_body("irac", "classifying", None)


@pytest.mark.parametrize(
    ("outwards", "kept"),
    [
        ("a" * 64 + " b", 64),
        ("a" * 70 + ",b", 70),
        ("a" * 70 + "\u3000b", 70),
        ("a" * 70 + "\x1cb", 72),
        ("a" * 200, 96),
    ],
)
def test_context_runs_on_to_the_end_of_a_word(outwards, kept):
    text = outwards[::-1] + "X" + outwards
    selector = annotate(text, len(outwards), len(outwards) + 1)["target"]["selector"][1]
    assert (selector["prefix"][::-1], selector["suffix"]) == (outwards[:kept], outwards[:kept])


@pytest.mark.parametrize(("start", "end"), [(-1, 3), (3, 3), (5, 3), (0, len(TEXT) + 1)])
def test_a_span_outside_the_text_is_refused(start, end):
    with pytest.raises(ValueError, match="not a span"):
        annotate(TEXT, start, end)


def test_attribution_names_each_agent_once():
    ana = agent_of("did:web:example.com:users:ana")
    assert annotate(creator=ana)["creator"] == ana
    assert annotate(creator=ana)["wasAttributedTo"] == [ana, GENERATOR]
    assert annotate(creator=GENERATOR)["wasAttributedTo"] == [GENERATOR]


@pytest.mark.parametrize(
    ("user_id", "iri", "name"),
    [
        ("did:web:x:users:ana%40example.com", "did:web:x:users:ana%40example.com", "ana@example.com"),
        ("ana@example.com", "ana@example.com", "ana@example.com"),
        ("", "unknown", "unknown"),
    ],
)
def test_a_person_is_named_after_the_last_part(user_id, iri, name):
    assert agent_of(user_id) == {"@type": "Person", "@id": iri, "name": name}


def test_a_model_name_is_percent_encoded_in_its_id_only():
    agent = software_agent("local", "org/model:8b %41")
    assert agent["@id"] == "did:semiont:agents:local:org%2Fmodel%3A8b%20%2541"
    assert (agent["provider"], agent["model"]) == ("local", "org/model:8b %41")
