import sqlite3

import pytest

from semiont_jobs.errors import InputError
from semiont_jobs.processors.citations import read_citations, tidy
from semiont_jobs.readers.media_types import PDF
from semiont_jobs.readers.reading import read_document
from semiont_jobs.testing import Answer
from tests.texts import chatty
from tests.w3c import check_annotation


@pytest.fixture
def source(site):
    return site.library.add("Ada Lovelace wrote the notes in 1843.", name="source", project="study")


def job(source, **params):
    focus = {
        "kind": "resource",
        "resource": {"@id": f"https://kb.example/resources/{source}", "name": "source"},
    }
    return {
        "metadata": {"type": "generation"},
        "params": {"title": "Notes", "context": {"focus": focus}, **params},
    }


@pytest.mark.parametrize(
    ("marked", "clean", "claims", "dropped"),
    [
        ("One. It is 3.5 m. [[a]] Two [[a/n]].", "One. It is 3.5 m. Two.", ["It is 3.5 m.", "Two"], 0),
        ("# Head\nA claim![[a]][[b]] More [[x]]", "# Head\nA claim! More", ["A claim!", "A claim!"], 1),
        ("[[a]]Text, cut off [[a", "Text, cut off", [], 1),
        ("甲。乙。[[a]]", "甲。乙。", ["乙。"], 0),
    ],
)
def test_markers_become_claims(marked, clean, claims, dropped):
    cited = read_citations(marked, {"a", "b", "a/n"})
    assert (cited.text, [clean[start:end] for start, end, *_ in cited.citations], cited.dropped) == (
        clean,
        claims,
        dropped,
    )


@pytest.mark.parametrize(
    "text",
    [
        "np.array([[1, 2, 3]]) or [[1,2]]",
        "if [[ -f x ]]; then",
        "See [[Main Page]]. Or [[a/b/c]]",
        "Use `x[[1]]`.\n\n```r\ny[[a]]\n```\n\n    z[[2]]",
    ],
)
def test_code_and_other_brackets_are_left_alone(text):
    assert read_citations(text, {"a"}) == (text, [], 0)


@pytest.mark.parametrize(
    ("before", "claim"),
    [
        ("**Summary.** ", "It works."),
        ('She said "Stop." ', "Then she left."),
        ("", "Run `make.`"),
        ("One. ", "Call `np.Array` at example.com."),
        ("So:\n", "```\nmake\n```"),
    ],
)
def test_a_claim_is_a_whole_sentence(before, claim):
    text, [(start, end, *_)], _ = read_citations(f"{before}{claim} [[a]]", {"a"})
    assert (text, text[start:end]) == (before + claim, claim)


def test_only_a_fence_round_the_whole_answer_is_stripped():
    assert tidy("<think>Hm.</think>\n```markdown\n# A\n```") == tidy("```\n# A") == "# A"
    assert tidy("```\ncode\n```\nText") == "```\ncode\n```\nText"


@pytest.mark.parametrize("media_type", ["text/markdown", "text/plain", PDF])
def test_a_worker_makes_a_linked_resource_whose_citations_are_annotations(site, model, source, media_type):
    model.script = lambda call: (
        f'Intro.\n\nShe wrote them in 1843. [[{source} "in 1843"]] She flew. [[res-invented]]'
    )
    site.worker()
    handle = site.task("generation").delay(job(source, cite=True, outputMediaType=media_type))
    result = handle.get(timeout=60)
    made = result["resourceId"]
    assert (result["citationsCreated"], result["citationsDropped"], result["truncated"]) == (1, 1, False)
    assert (site.library.resource(made).project, site.library.resource(made).media_type) == (
        "study",
        media_type,
    )
    assert site.library.content(made).text.split() == [
        "Intro.",
        "She",
        "wrote",
        "them",
        "in",
        "1843.",
        "She",
        "flew.",
    ]
    assert "wrote the notes" in model.calls[0].text
    [link], [citation] = site.library.annotations(source), site.library.annotations(made)
    assert (link["target"], link["body"]["source"]) == ({"source": source}, made)
    assert citation["target"]["selector"][-1] == {
        "type": "TextQuoteSelector",
        "exact": "She wrote them in 1843.",
    }
    assert citation["body"]["source"] == site.queue.get(handle.id).params["resourceId"] == source
    assert citation["body"]["selector"] == [{"type": "TextPositionSelector", "start": 29, "end": 36}]
    check_annotation(link)
    check_annotation(citation)


@pytest.mark.parametrize("table", ["resources", "annotations"])
def test_a_retry_asks_nothing_again_and_makes_no_second_resource(site, model, source, table):
    model.script = chatty
    with sqlite3.connect(site.folder / "home/library.db") as database:
        database.execute(f"CREATE TRIGGER broken BEFORE INSERT ON {table} BEGIN SELECT RAISE(FAIL, 'x'); END")
        assert site.run(job(source)).status == "failed"
        database.execute("DROP TRIGGER broken")
    assert site.run(job(source)).status == "complete"
    assert (
        len(model.calls),
        len(site.library.resources("study")),
        len(site.library.annotations(source)),
    ) == (1, 2, 1)


def test_a_job_that_cannot_succeed_makes_no_call(site, model, source):
    with pytest.raises(InputError, match="outputMediaType"):
        site.queue.create(job(source, outputMediaType="image/png"))
    with pytest.raises(InputError, match=r"context\.focus"):
        site.queue.create(job(source, resourceId="another"))
    assert "no resource" in site.run(job("res-unknown")).error
    assert model.calls == []


def test_the_command_prints_or_saves_the_text_and_says_when_it_is_cut_off(site, model):
    model.script = lambda call: Answer("# Notes\n\nThe text breaks o", stop="length")
    site.file("source.txt", "A source.")
    done = site.cli("generate", "Sum it up", "--from", "source.txt")
    assert (done.stdout, "cut off" in done.stderr) == ("# Notes\n\nThe text breaks o\n", True)
    assert site.cli_json("generate", "Sum it up", "--output", "new/out.pdf")["truncated"]
    assert "The text breaks o" in read_document((site.folder / "new/out.pdf").read_bytes(), PDF).text
    assert "1 call" in site.cli("generate", "Another", "--estimate").stdout
    assert len(model.calls) == 2
