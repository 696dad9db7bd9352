import json
import shutil
from pathlib import Path

import pytest

from semiont_jobs.errors import InputError
from tests.pdfs import column, pdf
from tests.texts import chatty, diary, failing
from tests.w3c import check_annotation

EVERY = {"instructions": "Every entry."}
TYPES = {
    "highlight-annotation": (EVERY, ["--highlights"], "highlightsCreated"),
    "comment-annotation": (EVERY, ["--comments"], "commentsCreated"),
    "assessment-annotation": (EVERY, ["--assessments"], "assessmentsCreated"),
    "tag-annotation": (
        {"schema": "irac", "categories": ["rule"]},
        ["--tags", "irac", "--categories", "rule"],
        "tagsCreated",
    ),
}


def job(site, job_type, text, **params):
    return {
        "metadata": {"type": job_type},
        "params": {"resourceId": site.library.add(text, name="diary"), **params},
    }


def test_each_type_resumes_on_a_real_worker_with_nothing_doubled(site, model, redis_url):
    site.configure(broker_url=redis_url, max_output_tokens=500)
    site.worker()
    file = site.file("diary.txt", diary(30))
    for job_type, (params, options, created) in TYPES.items():
        model.script = failing("no JSON here", lambda number, call: number == 4, chatty)
        handle = site.task(job_type).delay(job(site, job_type, diary(30), **params))
        assert handle.get(timeout=60)[created] == 30
        done = site.queue.get(handle.id)
        assert (done.attempts, len(site.spans(done)), len(set(site.spans(done)))) == (2, 30, 30)

        model.script = failing("no JSON here", lambda number, call: number == 4, chatty)
        printed = site.cli_json("annotate", file, *options)
        assert len(printed) == 30
        for annotation in [*printed, *site.annotations(done)]:
            check_annotation(annotation)


def test_each_type_has_semionts_motivation_and_body(site, model):
    model.script = chatty
    made = {}
    for job_type, (params, _, _) in TYPES.items():
        [annotation] = site.annotations(site.run(job(site, job_type, diary(1), **params, language="de")))
        made[annotation["motivation"]] = annotation.get("body")

    def text(body, purpose):
        return {
            "type": "TextualBody",
            "value": body["value"],
            "purpose": purpose,
            "format": "text/plain",
            "language": "de",
        }

    assert made["highlighting"] is None
    assert made["commenting"] == [text(made["commenting"][0], "commenting")]
    assert made["assessing"] == text(made["assessing"], "assessing")
    schema = {"type": "TextualBody", "value": "legal-irac", "purpose": "classifying", "format": "text/plain"}
    assert made["tagging"] == [text({"value": "Rule"}, "tagging"), schema]
    assert "Write in German" in model.calls[1].instructions


@pytest.mark.parametrize("output_tokens", [200, 1000, 8000])
def test_density_holds_for_the_document_however_it_is_cut(site, model, output_tokens):
    site.configure(max_output_tokens=output_tokens)
    model.script, text = chatty, diary(200)
    done = site.run(job(site, "highlight-annotation", text, density=4))
    assert done.result["highlightsCreated"] == round(4 * len(text.split()) / 2000) == 12
    assert {3 * start // len(text) for start, _ in site.spans(done)} == {0, 1, 2}


def test_tags_are_counted_by_category_and_an_unknown_one_is_refused(site, model):
    model.script = chatty
    done = site.run(job(site, "tag-annotation", diary(2), schemaId="scientific-imrad"))
    assert done.result["byCategory"] == {"Introduction": 2, "Methods": 2, "Results": 2, "Discussion": 2}
    assert set(done.metadata.completed_units) == set(done.result["byCategory"])
    with pytest.raises(InputError, match=r"'Verdict'.*Issue, Rule, Application, Conclusion"):
        site.task("tag-annotation").delay(
            job(site, "tag-annotation", "text", schema="irac", categories=["Verdict"])
        )


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_schema_comes_from_a_file(site, model, encoding):
    model.script = chatty
    site.file("diary.txt", diary(1))
    site.file(
        "own.toml",
        'id = "own"\r\n[[tags]]\r\nname = " Chore "\r\ndescription = "Dull work."'.encode(encoding),
    )
    site.file(
        "own.json", '{"id": "own", "tags": [{"name": "Chore", "description": "Dull work."}]}'.encode(encoding)
    )
    for file in ("own.toml", "own.json"):
        [tag] = site.cli_json("annotate", "diary.txt", "--tags", file)
        assert [body["value"] for body in tag["body"]] == ["Chore", "own"]
    [call] = model.calls
    assert "Chore: Dull work." in call.instructions


def test_a_folder_with_several_types_goes_on_past_bad_files_and_each_type_has_its_model(site, model):
    site.configure(model_comment_annotation="ollama:talker")
    model.script = chatty
    site.file("in/a.txt", diary(1))
    site.file("in/deep/b.PDF", pdf(column("Entry 1. Ada Lovelace read on.")))
    site.file("in/locked.pdf", pdf(column("x"), password="word"))
    site.file("in/picture.png", b"\x89PNG")
    done = site.cli(
        "annotate", "in", "--entities", "Person", "--comments", "--json", "--html", "out", status=1
    )
    annotations = json.loads(done.stdout)
    for annotation in annotations:
        check_annotation(annotation)
    made = sorted((one["motivation"], one["generator"]["model"]) for one in annotations)
    assert made == [("commenting", "talker")] * 2 + [("linking", "scripted")] * 3
    assert [selector["type"] for selector in annotations[-1]["target"]["selector"]] == [
        "FragmentSelector",
        "TextQuoteSelector",
    ]
    assert "locked.pdf is encrypted" in done.stderr
    assert "picture.png" in done.stderr
    assert len([*(site.folder / "out").glob("*.html")]) == 3


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        (["--comments", "--model", "local:dslim/bert-base-NER"], "SEMIONT_JOBS_MODEL"),
        ([], "say what to mark"),
        (["--comments", "--tone", "critical"], "scholarly"),
        (["--tags", "sonnet"], "legal-irac"),
        (["--highlights", "--density", "0"], "density"),
        (["--highlights", "--html", "note.txt"], "also an input"),
    ],
)
def test_wrong_options_are_refused_before_anything_is_queued(site, options, cause):
    site.file("note.txt", "Text")
    assert cause in site.cli("annotate", "note.txt", *options, status=2).stderr
    assert site.queue.list() == []


def test_the_example_of_a_users_own_job_type_runs_on_a_worker(site, model):
    shutil.copy(Path(__file__).parents[2] / "examples/own_job_type.py", site.folder)
    model.script = lambda call: {"deadlines": [{"quote": "by 1 May", "due": "The rent"}]}
    site.worker("--include", "own_job_type")
    program = """
from own_job_type import deadline_annotation
from semiont_jobs import Library
resource_id = Library().add("Pay by 1 May.", name="lease")
print(deadline_annotation.delay({"params": {"resourceId": resource_id}}).get(timeout=60)["deadlines"])
print(Library().annotations(resource_id)[0]["body"][0]["value"])
"""
    assert site.python(program).splitlines() == ["1", "The rent"]
