"""Targets whose selectors agree, and taking a W3C export back."""

import json
from dataclasses import replace

import pytest

from semiont_jobs.errors import InputError
from semiont_jobs.exports.writers import as_w3c
from semiont_jobs.knowledge.annotated import Annotated, Marked
from semiont_jobs.knowledge.annotations import annotate_span, software_agent
from semiont_jobs.readers.document import Document, Section
from semiont_jobs.reviews.importing import import_file
from semiont_jobs.workflows.export import Export, gather
from tests.marks import finish, shown
from tests.pdfs import column, pdf
from tests.w3c import check_annotation

LINES = [
    "A running head that is longer than the context of a quote, by some way.",
    "It was written by Ada",
    "Lovelace in Turin.",
    "A running foot that is longer than the context of a quote, by some way.",
]


@pytest.fixture
def library_url(library_file):
    return f"sqlite:///{library_file}"


@pytest.fixture
def paper(library):
    resource_id = library.add(pdf(column(*LINES), column(*LINES)), name="a.pdf", media_type="application/pdf")
    text = library.content(resource_id).text
    name = text[text.index("Ada") : text.index(" in Turin")]
    return resource_id, finish(library, resource_id, Person=[name], Location=["Turin"])


@pytest.fixture
def take(library, tmp_path):
    def take(given):
        (path := tmp_path / "file").write_text(json.dumps(given))
        return import_file(library.reviews, library.adder("default"), path, form=None, by=None, user="login")

    return take


def exported(library):
    return json.loads("".join(Export(library, library.resources()).parts("w3c")))


def test_each_line_is_a_target_with_its_own_quote_and_agents_have_plain_keys(library, paper):
    person, place, *_ = exported(library)
    check_annotation(person, "id")
    [(first, ada), (second, lovelace)] = (one["selector"] for one in person["target"])
    assert (ada["exact"], lovelace["exact"], first != second) == ("Ada", "Lovelace", True)
    assert (ada["prefix"][-3:], lovelace["suffix"][:3]) == ("by ", " in")
    assert [one["type"] for one in place["target"]["selector"]] == ["FragmentSelector", "TextQuoteSelector"]
    assert (person["generator"]["type"], {"@id", "@type"} & {*person["generator"]}) == ("Software", set())
    assert len(library.annotations(paper[0])[0]["target"]["selector"]) == 3


def test_without_a_layout_each_page_and_the_quote_are_targets(library, paper):
    annotated = gather(library, paper[0], [paper[1]])
    [person, *_] = json.loads(
        "".join(as_w3c([replace(annotated, document=Document(annotated.document.text))]))
    )
    assert [len(one["selector"]) for one in person["target"]] == [1, 1, 1]


def test_a_slide_is_narrowed_to_the_words():
    document = Document("By Ada.", sections=(Section(0, "slide", 1),))
    fields = {"resource_id": "r", "motivation": "highlighting", "body": None, "creator": None}
    marked = Marked(3, 6, annotate_span(document, 3, 6, generator=software_agent("a", "b"), **fields))
    [one] = json.loads("".join(as_w3c([Annotated("r", "r", document, [marked], [], None)])))
    slide = one["target"]["selector"][1]
    assert (slide["value"], slide["refinedBy"]) == ("slide=1", {"type": "TextQuoteSelector", "exact": "Ada"})


def test_an_export_imports_with_what_was_changed_on_pages_that_read_alike(library, paper, take):
    first, _, second, place = exported(library)
    second["body"][0]["value"] = "Author"
    report = take([first, second, place, {**first, "motivation": "highlighting", "body": []}])
    assert report.actions == {"accept": 2, "reject": 1, "change": 1, "done": 1}
    assert [one[1:] for one in shown(library, paper[0])] == [
        ("Person", "accepted"),
        ("Author", "changed"),
        ("Location", "accepted"),
    ]
    assert report.notes[-1].endswith("left out: highlighting")
    assert take(exported(library)).actions == {"done": 1}


def test_the_shape_of_earlier_exports_imports_and_rejects_nothing(library, paper, take):
    note = library.add("Ada wrote.", name="note")
    finish(library, note, Person=["Ada"])
    earlier = [*library.annotations(paper[0])[1:], *library.annotations(note)]
    for one in earlier:
        one["id"] = f"urn:semiont-jobs:annotation:{one['id']}"
        one["target"]["source"] = f"urn:semiont-jobs:resource:{one['target']['source']}"
    assert take(earlier).actions == {"accept": 4, "done": 2}


def test_a_w3c_export_makes_no_other_file_reject_what_it_lacks(library, paper, take):
    exported(library)
    assert take({"id": "a.pdf", "text": library.content(paper[0]).text, "entities": []}).actions == {
        "done": 1
    }


@pytest.mark.parametrize(
    ("change", "said"),
    [
        (lambda one: one["target"][0]["selector"][1].update(exact="Eve"), "not at its place"),
        (lambda one: one["target"].reverse(), "do not follow each other"),
        (lambda one: one["target"][0].update(source="other"), "has no document"),
        (lambda one: one.update(target=one["target"][0] | {"selector": []}), "needs a TextPositionSelector"),
        (lambda one: one["body"][0].pop("value"), "type"),
    ],
)
def test_a_mention_that_does_not_fit_refuses_the_file(library, paper, take, change, said):
    annotations = exported(library)
    change(annotations[0])
    with pytest.raises(InputError, match=f"line 1: .*{said}"):
        take(annotations)
    assert not library.reviews.all()
