import csv
import io
import json
from pathlib import Path

import pytest

from benchmarks.folder import under_a_cap
from tests.pdfs import column, pdf
from tests.texts import chatty, diary, repeats, with_counts
from tests.w3c import check_annotation

EXAMPLES = Path(__file__).parents[2] / "examples"
TYPES = '[Person]\r\nDescription = "A human."\r\nexamples = ["Mary Somerville"]\r\n'


def test_definitions_reach_the_model_and_the_identity_and_an_example_is_no_annotation(site, model):
    site.file("note.txt", "Ada Lovelace")
    model.script = with_counts(
        lambda call: {unit: ["Mary Somerville", "Ada Lovelace"] for unit in call.units}
    )
    site.file("a.toml", TYPES.encode("utf-16"))
    site.file(
        "b.toml", '[[types]]\nname = "Person"\ndescription = " A human. "\nexamples = ["Mary Somerville"]'
    )
    site.file("c.toml", TYPES.replace("human", "poet"))
    for file in ("a.toml", "b.toml", "c.toml"):
        [found] = site.cli_json("annotate", "note.txt", "--entities", f"@{file}")
        assert found["body"][0]["value"] == "Person"
    assert (len(model.calls), len(site.queue.list())) == (4, 2)
    assert 'Person: A human. Like "Mary Somerville"' in model.calls[0].instructions
    assert len(site.cli_json("annotate", "note.txt", "--entities", f"@{EXAMPLES}/types.toml")) == 2


@pytest.mark.parametrize(
    ("name", "content", "line"),
    [
        ("t.toml", '[A]\n\n[B]\ndescription = "open', 4),
        ("t.toml", '[A]\nexamples = []\n[B]\n\nexamples = "one"', 5),
        ("t.toml", '[[types]]\nname = "A"\n[[types]]\ndescription = "No name."', 3),
        (
            "g.jsonl",
            '{"text":"a","entities":[]}\n\n{"text":"ab","entities": [{"start": 1, "end": 3, "type": "A"}]}',
            3,
        ),
        ("g.jsonl", '{"text": "ab", "entities": []}\n{"text": ', 2),
        ("g.jsonl", '{"text": "ab", "entities": [{"start": 0, "end": true, "type": "A"}]}', 1),
    ],
)
def test_a_malformed_file_is_named_with_its_line(site, name, content, line):
    site.file(name, content)
    command = ["eval", name] if name.endswith(".jsonl") else ["annotate", name, "--entities", f"@{name}"]
    [said] = site.cli(*command, status=2).stderr.splitlines()
    assert (name in said, f"line {line}" in said) == (True, True)


@pytest.mark.parametrize("on_workers", [False, True])
def test_one_cap_holds_across_files_workers_and_reruns_and_documents_are_finished_first(
    site, model, redis_url, on_workers
):
    site.configure(
        price="10,50", max_output_tokens=500, max_concurrency=4, broker_url=redis_url if on_workers else None
    )
    for number in range(12):
        site.file(f"in/{number:02}.txt", diary(15).replace("notes", f"notes {number}"))
    for _ in range(2 * on_workers):
        site.worker()
    command = ["annotate", "in", "--entities", "Person", "--max-cost"]
    for _ in range(2):
        assert "stopped at the cost cap of $0.2500" in site.cli(*command, "0.25", status=1).stderr
        jobs = site.queue.list()
        assert 0.18 < sum(job.usage.cost for job in jobs) <= 0.25
        assert (
            sum(job.status == "failed" and job.usage.calls > 0 for job in jobs)
            <= 1
            < site.queue.stats()["complete"]
        )
    site.cli("jobs", "purge", "--all")
    site.cli(*command, "5")
    assert repeats(model) == 0
    assert site.cli_json("annotate", "in", "--entities", "Person", "--estimate")["calls"] == 0


def test_a_small_run_of_the_folder_benchmark_stays_under_its_cap():
    report = under_a_cap(40)
    assert (report["billed"] <= report["cap"], report["complete"] > 10, report["declined"]) == (True, True, 2)


@pytest.fixture
def annotated(site, model):
    model.script = chatty
    site.file("in/=a.txt", "🔭 First one. Then Ada Lovelace met Mr. Charles Babbage.\r\n\r\n@Turin\u2028")
    site.file("in/b.pdf", pdf(column("Nothing."), column("In Turin.")))
    site.cli("annotate", "in", "--entities", "Person")
    site.cli("annotate", "in", "--entities", "Person,Location")
    return site


def test_csv_has_a_row_a_mention_of_the_current_results_and_no_formula(annotated):
    annotated.cli("export", "--format", "csv", "-o", "out.csv")
    data = (annotated.folder / "out.csv").read_bytes()
    heading, *rows = csv.reader(io.StringIO(data.decode("utf-8-sig")))
    assert (data[:3], heading[:8]) == (
        b"\xef\xbb\xbf",
        ["file", "page", "type", "quote", "start", "end", "sentence", "model"],
    )
    assert [row[1:8] for row in rows] == [
        [
            "",
            "Person",
            "Ada Lovelace",
            "18",
            "30",
            "Then Ada Lovelace met Mr. Charles Babbage.",
            "ollama:scripted",
        ],
        [
            "",
            "Person",
            "Charles Babbage",
            "39",
            "54",
            "Then Ada Lovelace met Mr. Charles Babbage.",
            "ollama:scripted",
        ],
        ["", "Location", "Turin", "60", "65", "'@Turin", "ollama:scripted"],
        ["2", "Location", "Turin", "13", "18", "In Turin.", "ollama:scripted"],
    ]
    annotated.cli("annotate", "in/b.pdf", "--entities", "Person", "--fresh")
    for options, count in ([], 1), (["--entities", "Person"], 0), (["--all"], 1):
        assert len(json.loads(annotated.cli("export", "in/b.pdf", *options).stdout)) == count


def test_w3c_html_and_label_studio_have_their_documented_shapes(annotated):
    for annotation in json.loads(annotated.cli("export", "in").stdout):
        check_annotation(annotation, "id")
    annotated.cli("export", "--format", "html", "-o", "site")
    assert (annotated.folder / "site/index.html").read_text().count('<li><p><a href="') == 2
    # As in Label Studio's guide "Import pre-annotated data", for text.
    tasks = json.loads(annotated.cli("export", "--format", "label-studio").stdout)
    assert [len(task["predictions"][0]["result"]) for task in tasks] == [3, 1]
    for task in tasks:
        [prediction] = task["predictions"]
        assert (set(task), prediction["model_version"]) == ({"data", "predictions"}, "ollama:scripted")
        for region in prediction["result"]:
            value = region.pop("value")
            assert region == {"id": region["id"], "from_name": "label", "to_name": "text", "type": "labels"}
            assert (task["data"]["text"][value["start"] : value["end"]], len(value["labels"])) == (
                value["text"],
                1,
            )


def test_jsonl_goes_into_spacy_and_back_into_eval(annotated):
    annotated.cli("export", "--format", "jsonl", "-o", "out.jsonl")
    program = f"""
import runpy, sys, spacy
sys.argv = ["", "out.jsonl", "out.spacy"]
runpy.run_path("{EXAMPLES}/to_spacy.py")
documents = spacy.tokens.DocBin().from_disk("out.spacy").get_docs(spacy.blank("en").vocab)
print([[(one.text, one.label_) for one in document.ents][:1] for document in documents])
"""
    assert annotated.python(program).strip() == "[[('Ada Lovelace', 'Person')], [('Turin', 'Location')]]"
    assert annotated.cli_json("eval", "out.jsonl")["overall"]["f1"] == 1


def test_eval_scores_each_type_and_lists_the_misses(site):
    site.configure(price="1,5")
    labels = [{"start": 0, "end": 12, "type": "Person"}, {"start": 17, "end": 21, "type": "Person"}]
    site.file(
        "gold.jsonl",
        (
            json.dumps({"id": 7, "text": "Ada Lovelace and Mary in Turin", "entities": labels}) + "\r\n\r\n"
        ).encode("utf-16"),
    )
    report = site.cli_json("eval", "gold.jsonl", "--entities", "Person,Location")
    assert [(row["precision"], row["recall"]) for row in report["types"].values()] == [(1, 0.5), (0, None)]
    assert ([one["quote"] for one in report["missed"]], [one["quote"] for one in report["wrong"]]) == (
        ["Mary"],
        ["Turin"],
    )
    assert sum(row["cost"] for row in report["types"].values()) == pytest.approx(report["usage"]["cost"])
    assert "50.0%" in site.cli("eval", "gold.jsonl").stdout
