import csv
import json
import time

import pytest

from semiont_jobs.detection.rules import PATTERN_SECONDS, match_pattern
from semiont_jobs.jobs.stored_lists import UNUSED_SECONDS, expire_lists

TEXT = "Ada Lovelace filed 21-cv-0042 about the Halden Star, from ada@example.org."
CASE = {"name": "Case", "pattern": r"\d{2}-cv-\d{4}"}
VESSEL = {"name": "Vessel", "terms": ["Halden Star", *(f"Boat {number}" for number in range(5000))]}


def found(site, job):
    return [
        (one["body"][0]["value"], one["target"]["selector"][-1]["exact"]) for one in site.annotations(job)
    ]


def test_rules_run_beside_a_models_types_and_it_hears_nothing_of_them(site, model):
    job = site.run(site.job(TEXT, ["Person", CASE, VESSEL]))
    assert found(site, job) == [("Person", "Ada Lovelace"), ("Case", "21-cv-0042"), ("Vessel", "Halden Star")]
    assert [(call.units, "Vessel" in call.instructions) for call in model.calls] == [(["Person"], False)] * 2
    assert job.result["totalEmitted"] == 3


def test_a_long_list_is_stored_once_and_goes_after_its_last_job(any_site):
    site, store = any_site, any_site.app.records.store
    jobs = [site.run(site.job(TEXT + more, [VESSEL])) for more in ("", " More.")]
    assert max(len(json.dumps(job.wire())) for job in jobs) < 5000
    assert (
        site.queue.create({"metadata": {"type": "reference-annotation"}, "params": jobs[0].params}).id
        == jobs[0].id
    )

    def held():
        expire_lists(store, site.app.records.now().timestamp() + 2 * UNUSED_SECONDS)
        return sum(b"Halden Star" in stored for _, stored in store.stored_shared("list:"))

    assert [site.queue.purge(job.id) and held() for job in jobs] == [1, 0]


def test_the_command_needs_no_key_and_no_download_for_rules(site, model, monkeypatch):
    monkeypatch.delenv("OPENAI_API_KEY")
    site.file("types.toml", f"[Case]\npattern = '{CASE['pattern']}'\n[Vessel]\nterms = {VESSEL['terms']}")
    command = "annotate", site.file("a.txt", TEXT), "--entities"
    assert len(site.cli_json(*command, "@types.toml", "--model", "openai:scripted", "--max-cost", "0")) == 2
    assert site.cli_json(*command, "@types.toml", "--estimate")["calls"] == len(model.calls) == 0
    assert "ada@example.org" in site.cli(*command, "Email", "--model", "local:dslim/bert-base-NER").stdout


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("pattern = '(a'", "not a regular expression"),
        ("pattern = '(a{999}){999}'", "repeats more"),
        ("terms = []", "terms"),
        ("terms = 'a'", "terms"),
    ],
)
def test_a_malformed_rule_is_named_with_its_file_and_line(site, line, cause):
    site.file("types.toml", f"[Person]\n\n[Case]\ndescription = 'A case.'\n{line}")
    said = site.cli("annotate", site.file("a.txt", TEXT), "--entities", "@types.toml", status=2).stderr
    assert ("types.toml, line 5" in said, cause in said) == (True, True)


def test_a_pattern_is_not_stopped_for_the_time_that_other_jobs_take(site):
    slow, line = "(a|aa)+$|Ada", "a" * 20 + "!\n"
    began = time.thread_time()
    match_pattern(line * 10, slow, "Slow")
    lines = round(10 * PATTERN_SECONDS * 0.45 / (time.thread_time() - began))
    for number in range(4):
        site.file(f"docs/{number}.txt", f"{line * lines}Ada {number}")
    site.file("types.toml", f"[Slow]\npattern = '{slow}'")
    assert len(site.cli_json("annotate", "docs", "--entities", "@types.toml")) == 4


def test_dates_and_amounts_need_no_model_and_keep_a_true_value_through_reviews(site):
    text = "On 3 May 2020 Ada paid €5 million, due 03/04/2021, and 06/07/2021 or 1 June 2022 to April 2023."
    site.configure(model="local:dslim/bert-base-NER")
    site.cli("annotate", site.file("a.txt", text), "--entities", "Date,Money")

    def rows():
        table = csv.DictReader(site.cli("export", "--format", "csv").stdout.lstrip("\ufeff").splitlines())
        return [(one["quote"], one["value"], one.get("readings", "")) for one in table]

    assert rows() == [
        ("3 May 2020", "2020-05-03", ""),
        ("€5 million", "5000000 EUR", ""),
        ("03/04/2021", "", "2021-03-04 or 2021-04-03"),
        ("06/07/2021", "", "2021-06-07 or 2021-07-06"),
        ("1 June 2022", "2022-06-01", ""),
        ("April 2023", "2023-04", ""),
    ]
    assert "<Choices" not in site.cli("export", "--format", "label-studio-config").stdout

    def span(quote):
        return {"start": text.index(quote), "end": text.index(quote) + len(quote)}

    library = site.library
    [resource_id] = (one.id for one in library.resources())
    ids = {one["target"]["selector"][-1]["exact"]: one["id"] for one in library.annotations(resource_id)}
    for quote, change in {
        "3 May 2020": span("May 2020"),
        "€5 million": span("paid €5 million"),
        "03/04/2021": {"attributes": {"value": "2021-04-03"}},
        "06/07/2021": span("and"),
        "April 2023": {"type": "Person"},
    }.items():
        library.review(resource_id, "change", by="ada", annotation_id=ids[quote], **change)
    exported = json.loads(site.cli("export", "--format", "jsonl").stdout)
    exported["entities"][4]["start"] += 2
    site.cli("import", site.file("back.jsonl", json.dumps(exported)), "--by", "ada")
    assert rows() == [
        ("May 2020", "2020-05", ""),
        ("paid €5 million", "5000000 EUR", ""),
        ("03/04/2021", "2021-04-03", ""),
        ("and", "", ""),
        ("June 2022", "2022-06", ""),
        ("April 2023", "", ""),
    ]
