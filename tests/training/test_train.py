"""Training on the real English encoder, from the command line, from Python, over HTTP and in a worker."""

import json

import pytest

import semiont_jobs
from semiont_jobs import InputError, RunningJob, TrainResult
from semiont_jobs.model_name import ModelName
from semiont_jobs.reviews.importing import import_file
from semiont_jobs.workflows.check import check_model
from tests.served import Served, id_of
from tests.servers import wait_for

DISEASES = ["cholera", "typhus", "measles", "malaria", "scurvy", "smallpox"]
NEW = "The cook fell ill with cholera at sea."


def teach(site, diseases, filler=""):
    texts = {one: f"The mate fell ill with {one} at sea.{filler}" for one in diseases}
    lines = (
        {"id": one, "text": text, "entities": [{"start": 23, "end": 23 + len(one), "type": "Disease"}]}
        for one, text in texts.items()
    )
    file, library = site.file("gold.jsonl", "\n".join(map(json.dumps, lines))), site.library
    import_file(library.reviews, library.adder("default"), file, form=None, by="ada", user="ada")
    return file


def training(**params):
    return {"metadata": {"type": "train-model"}, "params": {"name": "ills", **params}}


def codes(result):
    return [one["code"] for one in result.get("warnings", ())]


def test_a_model_is_trained_used_and_trained_again(site, monkeypatch):
    site.configure(model="anthropic:needs-a-key")
    monkeypatch.delenv("ANTHROPIC_API_KEY")
    library, gold = site.library, teach(site, DISEASES[:4])
    done = site.cli("train", "ills/")
    assert "trained:ills@1 learned from 4 documents" in done.stdout
    assert "more mentions are needed" in done.stderr
    assert done.stderr.endswith("annotate PATH --entities Disease --model trained:ills\n")
    same = site.run(training())
    assert (same.result["model"], codes(same.result)[-1], same.usage.calls) == (
        "trained:ills@1",
        "nothing-changed",
        0,
    )
    f1 = same.result["overall"]["f1"]
    assert f1 > 0.5
    row = {"mentions": 4, "f1": f1, "before": None, "beforeModel": None, "keepsDefault": False}
    assert (same.result["types"], same.result["overall"]) == ({"Disease": row}, row)

    site.configure(model="trained:ills")
    job = site.job(NEW, ["Disease"])
    first = site.run(job)

    def models(job):
        [result], [mark, *_] = library.results.of(job.params["resourceId"]), site.annotations(job)
        return {job.ran_with, result.model, "{provider}:{model}".format(**mark["generator"])}

    assert models(first) == {"trained:ills@1"}
    assert site.run(job).id == first.id
    assert site.run(training(source="all")).result["model"] == "trained:ills@1"
    assert "does not know 'Gene', only Disease, Person" in site.run(site.job(NEW, ["Gene"])).error
    library.results.drop([first.params["resourceId"]], ["gene"])

    teach(site, DISEASES[4:])
    again = site.run(training())
    assert (again.result["model"], again.id != same.id) == ("trained:ills@2", True)
    assert again.result["types"]["Disease"]["before"] == f1
    with pytest.raises(InputError, match=r"Did you mean 'ills'\?"):
        library.trained.get("ILLS", anywhere=True)
    for command in ("trained", "list"), ("reviews", "queue"):
        assert "there is no project 'typo'" in site.cli(*command, "--project", "typo", status=2).stderr
    second = site.run(job)
    assert (models(second), site.queue.get(first.id).result) == ({"trained:ills@2"}, first.result)
    assert site.queue.get(first.id).ran_with == "trained:ills@1"

    assert "cholera" in [one.text for one in semiont_jobs.annotate(NEW, ["disease"]).mentions]
    german = semiont_jobs.annotate(
        "Der Koch war krank.", ["Disease"], model="trained:ills@1", source_language="de"
    )
    assert [one.code for one in german.warnings] == ["language-unknown-to-model"]
    scored = site.cli("eval", gold)
    assert "trained:ills@2/default was trained on 2 of these 2 documents" in scored.stderr
    assert check_model(ModelName.parse("trained:ills"), site.app.settings).usable

    served = Served(site)
    ours, theirs = served.client(), served.client("theirs")
    assert ours.get("/v1/trained").json() == site.cli_json("trained", "list")
    assert ours.submit(second.params["resourceId"], ["Disease"]).json()["params"]["model"] == "trained:ills@2"
    [sure, *_] = ours.get(f"/v1/resources/{second.params['resourceId']}/annotations").json()
    assert 0 < sure["confidence"] < 1
    own = theirs.upload(NEW)
    for name in None, "trained:ills@2", "trained:ills/default":
        assert theirs.submit(own, ["Disease"], name).status_code == 404
    for wrong in {"project": "default"}, {"model": "trained:ills"}, {"name": "a b"}:
        assert theirs.post("/v1/jobs", json=training(**wrong)).status_code in (404, 422)
    empty = id_of(theirs.post("/v1/jobs", json=training()))
    assert "nothing to learn from" in [*theirs.events(empty)][-1]["error"]
    assert ours.get(f"/v1/jobs/{empty}").status_code == 404
    assert [one.delete("/v1/trained/ills@2").status_code for one in (theirs, ours)] == [404, 204]
    site.cli("trained", "delete", "ills")
    with pytest.raises(InputError, match="there is no trained model 'ills'"):
        semiont_jobs.annotate(NEW, ["Disease"])


def test_a_cancel_or_a_kill_leaves_the_earlier_version_and_the_job_makes_one_more(site):
    trained, nothing = site.library.trained, {"mentions": 0}
    result = TrainResult(model="", documents=1, measure="accuracy", types={}, overall=nothing)
    teach(site, DISEASES[:2], " The wind held, and we made good way all day." * 60)

    def under_way(job_id):
        job = site.queue.get(job_id)
        assert job.status in ("pending", "running")
        return isinstance(job, RunningJob) and getattr(job.progress, "stage", None) in ("reading", "fitting")

    # As a job leaves things that is killed just after its write.
    killed = site.queue.create(training())
    maker = f"{killed.id} {killed.metadata.created.timestamp()}"
    trained.add("ills", "default", result, b"", [], maker=maker, stamp="")
    worker = site.worker()
    assert site.ended(killed.id).result == result.wire() | {"model": "trained:ills@1"}

    cancelled = site.task("train-model").delay(training(name="other"))
    wait_for(lambda: under_way(cancelled.id))
    site.queue.cancel(cancelled.id)
    handle = site.task("train-model").delay(training())
    wait_for(lambda: under_way(handle.id))
    worker.kill()
    worker.wait()
    assert [one.result["model"] for one in trained.list()] == ["trained:ills@1"]
    site.worker()
    assert handle.get(timeout=120)["model"] == "trained:ills@2"
    assert site.queue.get(handle.id).attempts == 2
