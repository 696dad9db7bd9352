"""What each release stored opens whole, and its work goes on without being paid for again."""

import hashlib
import re
import shutil

import pytest

from semiont_jobs.documents import tables, texts
from semiont_jobs.documents.results import current, entity_types
from semiont_jobs.jobs.selection import is_in_project
from semiont_jobs.knowledge.annotated import Marked
from semiont_jobs.money.usage import NOTHING
from semiont_jobs.readers.parts import Part
from semiont_jobs.reviews import Decision, decide
from semiont_jobs.reviews.agreement import agreements
from semiont_jobs.testing import mentions
from semiont_jobs.testing.batches import Batch
from tests.releases import paid_for, stores
from tests.releases.scenario import QUERIES, SENT_WHOLE, SETTINGS, contents, entries, job, without
from tests.texts import entries_in, right_spans

FIRST = [one for one in stores.RELEASES if one.name == "451544a"]
LATER = [one for one in stores.RELEASES if one not in FIRST]


def installations(releases, inside=""):
    return [
        pytest.param(release / inside / kind, id=f"{release.name}-{kind}")
        for release in releases
        for kind in ("embedded", "servers")
    ]


with_older_readers = pytest.mark.parametrize("released", installations(FIRST), indirect=True)
with_reviews = pytest.mark.parametrize("released", installations(LATER), indirect=True)


@pytest.fixture(params=installations(stores.RELEASES))
def released(request, site):
    """Fills the site with a release's stores, and gives what that release read from them."""
    yield load(request, site, request.param, SETTINGS)
    site.library.close()


@pytest.fixture(params=installations(LATER, "paid-for"))
def unfinished(request, site, model, tmp_path):
    """The same for the work of `paid_for`, with the release's batches at the provider."""
    folder = shutil.copytree(request.param, tmp_path / "release" / request.param.name)
    provider = stores.read_json(folder / "provider.json")
    model.batches.made += [Batch(**one) for one in provider["batches"]]
    model.batches.files |= {key: (name, text.encode()) for key, (name, text) in provider["files"].items()}
    # A batch names its server by a digest of the address, and the scripted one has another port now.
    for name, url in provider["addresses"].items():
        old, new = (hashlib.sha256(one.encode()).hexdigest()[:12] for one in (url, model.environ[name]))
        for path in folder.rglob("*.json"):
            path.write_text(path.read_text("utf-8").replace(old, new), "utf-8")
    # The changelog's step for a price that was meant for other models than the configured one.
    prices = "\n".join(f'"{name}" = "1,5"' for name in {one["model"] for one in paid_for.BATCHED.values()})
    config = site.file("config.toml", f"[prices]\n{prices}")
    yield load(request, site, folder, paid_for.SETTINGS | {"batch_seconds": 0.1, "config": config})
    site.library.close()


def load(request, site, folder, settings):
    # Or a worker would delete the ended jobs for their age.
    site.configure(**settings, retention_seconds=10**9)
    if folder.name == "embedded":
        stores.load_home(folder, site.folder / "home")
    else:
        redis, library = (
            request.getfixturevalue("redis_url"),
            request.getfixturevalue("postgresql").new_database(),
        )
        stores.load_redis(folder, redis)
        stores.load_postgresql(folder, library)
        site.configure(broker_url=redis, kb=library)
        site.library.migrate()
    return stores.read_json(folder / "expected.json")


def like(old, new):
    """`new` without the fields that `old` lacks, since a later release may add some."""
    if isinstance(old, dict) and isinstance(new, dict):
        return {name: like(old[name], value) for name, value in new.items() if name in old}
    if isinstance(old, list) and isinstance(new, list) and len(old) == len(new):
        return [*map(like, old, new)]
    return new


def undated(annotations):
    return [{name: value for name, value in one.items() if name != "created"} for one in annotations]


def submitted(released, part, **metadata):
    record = released["jobs"][released["ids"][part]]
    return job(record["params"]["resourceId"], record["metadata"]["type"], record["params"], **metadata)


def assert_reads_as_it_did(site, released):
    today = contents(site)
    for part in sorted(released.keys() - {"ids"}):
        assert like(released[part], today[part]) == released[part], part


def test_everything_reads_as_it_did(site, released):
    assert_reads_as_it_did(site, released)


def test_a_deletion_takes_what_the_release_generated_whose_record_has_expired(site, released):
    generation = released["jobs"][released["ids"]["generated"]]
    source, made = generation["params"]["resourceId"], generation["result"]["resourceId"]
    assert site.queue.purge(generation["metadata"]["id"])
    before = {one.id for one in site.library.resources()}
    assert "which was generated from it" in site.cli("resources", "delete", source).stdout
    assert before - {one.id for one in site.library.resources()} == {source, made}


def test_each_projects_jobs_are_listed(site, released):
    for project in site.library.projects.all():
        own = {one.id for one in site.library.resources(project.name)}
        expected = [one.id for one in site.queue.list(limit=None) if is_in_project(one, project.name, own)]
        listed = site.cli_json("jobs", "list", "--project", project.name)
        assert [one["metadata"]["id"] for one in listed] == expected


def test_each_job_of_a_release_has_its_result_and_a_rerun_asks_nothing(site, released, model):
    rows = {(row["jobId"], row["resourceId"]): row for row in site.cli_json("results", "list")}
    jobs = [one for one in released["jobs"].values() if one["metadata"]["type"].endswith("-annotation")]
    for record in (one for one in jobs if one["status"] in ("complete", "failed")):
        job_id, resource_id = record["metadata"]["id"], record["params"]["resourceId"]
        row, made = rows[job_id, resource_id], site.library.annotations(resource_id, job=job_id)
        assert (row["state"], bool(row["type"])) == (record["status"], True)
        if record["status"] == "complete" and not site.library.reviews.all(resource_id=resource_id):
            assert [one for one in site.library.reviewed(resource_id) if one in made] == made != []
    site.configure(answer_cache_mb=0)
    first = released["jobs"][released["ids"]["finished"]]
    for _ in ("on record", "expired"):
        again = site.run(submitted(released, "finished"))
        assert (again.id, again.result, model.calls) == (first["metadata"]["id"], first["result"], [])
        site.queue.purge(again.id)


def test_unfinished_work_reads_as_it_did(site, unfinished):
    assert_reads_as_it_did(site, unfinished)


def finish(site, model, unfinished, part):
    """Let a worker take one job to its right result, and return the calls about its text."""
    site.worker()
    ended, text = site.ended(unfinished["ids"][part]), unfinished["texts"][part]
    assert (ended.status, site.spans(ended)) == ("complete", right_spans(text, paid_for.TYPES))
    return [call for call in model.calls if entries_in([call]) & numbers(text)]


def numbers(text):
    return {*map(int, re.findall(r"Entry (\d+)\.", text))}


def test_open_pieces_go_on_from_the_call_that_each_has_had(site, unfinished, model):
    calls = finish(site, model, unfinished, "open")
    text, checkpoint = (
        unfinished["texts"]["open"],
        unfinished["jobs"][unfinished["ids"]["open"]]["checkpoint"],
    )
    answered = [one["bounds"][:2] for one in checkpoint["open"] if one["history"].get("answer")]
    counted = [one["bounds"][:2] for one in checkpoint["open"] if one["history"].get("counts")]
    for is_count, halves in ((False, answered), (True, counted)):
        had = [text[start:end] for start, end in (*checkpoint["finished"]["Person"], *halves)]
        # A call shows less than a whole entry of its neighbours.
        asked = [call.text for call in calls if call.is_count == is_count]
        assert halves
        for entry in text.split("\n\n"):
            assert any(entry in one for one in asked) != any(entry in one for one in had), (is_count, entry)


@pytest.mark.parametrize("part", [one for one in paid_for.BATCHED if one != "unsent"])
def test_a_batch_that_was_sent_is_used_and_never_sent_again(site, unfinished, model, part):
    sent = len(model.batches.made)
    assert finish(site, model, unfinished, part) == []
    again = str([batch.requests for batch in model.batches.made[sent:]])
    assert not numbers(again) & numbers(unfinished["texts"][part])
    assert site.queue.get(unfinished["ids"][part]).usage.cost > 0


def test_a_round_that_was_not_sent_is_sent_once(site, unfinished, model):
    sent = len(model.batches.made)
    calls = finish(site, model, unfinished, "unsent")
    [batch] = model.batches.made[sent:]
    assert [call.batch for call in calls] == [batch.id] * len(batch.requests)


@with_reviews
def test_reviews_outlast_a_rerun_and_can_be_undone(site, released, model):
    resource_id, text = released["resources"]["reviewed"]["id"], released["texts"]["reviewed"]

    def marked():
        return [text[one.start : one.end] for one in site.library.reviews.apply(resource_id).marks]

    model.script = mentions({"Person": ["Engine", "Lovelace"]})
    site.run(submitted(released, "reviewed", fresh=True))
    assert marked() == ["Ada Byron", "Lady Lovelace", "Plana"]
    assert site.library.entities.show("default", "Lady Lovelace").entity.aliases.count("Ada Byron") == 1
    site.library.reviews.undo(released["ids"]["rejection"], by="checker")
    assert marked() == ["Ada Byron", "Lady Lovelace", "Engine", "Plana"]


@with_reviews
def test_what_was_done_stays_done_after_a_rerun_and_counts_in_agreement(site, released, model):
    library, resource_id = site.library, released["resources"]["imported"]["id"]
    assert library.reviews.progress("default")[resource_id].is_done
    model.script = mentions({"Person": ["Ada Byron"]})
    site.run(submitted(released, "imported", fresh=True))
    assert library.reviews.progress("default")[resource_id].is_done
    library.review(resource_id, "done", by="second")
    assert [one.f1 for one in agreements(library.reviews, "default")[0]] == [1]


@with_reviews
def test_an_import_knows_what_the_releases_export_held(site, released):
    corrected = site.file("fixed.jsonl", without("Engine", released["ids"]["export"]))
    said = site.cli("import", corrected, "--by", "checker").stdout
    assert said == "1 document: 3 accepted, 1 rejected, 0 changed, 0 added\n"


@with_reviews
def test_tokens_open_what_they_opened(site, released):
    found = {kind: site.library.tokens.find(secret) for kind, secret in released["ids"]["tokens"].items()}
    assert {kind: one and (one.user, one.max_cost) for kind, one in found.items()} == {
        "made": ("reader", 5),
        "signed in": ("browser", None),
        "revoked": None,
    }


def test_a_releases_annotations_are_reviewed_and_a_rerun_respects_that(site, released):
    library = site.library
    resource_id = next(one.id for one in library.resources() if current(library.results.of(one.id)))
    types = [*entity_types(library.results.of(resource_id)).values()]
    marks = library.reviewed(resource_id)
    first = next(one for one in marks if Marked(0, 0, one).is_entity)
    others = [one for one in marks if one is not first]
    assert first["body"][0]["value"] in types
    library.review(resource_id, "reject", by="checker", annotation_id=first["id"])
    site.run(job(resource_id, "reference-annotation", {"entityTypes": types}, fresh=True))
    assert [one["id"] for one in library.reviewed(resource_id)] == [one["id"] for one in others]


def test_the_index_ranks_as_one_that_is_made_today(site, released):
    for hit in released["search"].values():
        site.ingest(released["texts"][hit["name"]], hit["name"], project="today")
    for query in QUERIES:
        old, new = (site.library.search(query, project=project) for project in ("default", "today"))
        assert {hit.name: hit.score for hit in old} == pytest.approx({hit.name: hit.score for hit in new})


def test_a_new_job_on_a_parsed_pdf_marks_the_same_places(site, released):
    old = site.annotations(site.queue.get(released["ids"]["invoice.pdf"]))
    new = site.annotations(site.run(submitted(released, "invoice.pdf", fresh=True)))
    assert len(old) == 2
    assert like(undated(old), new) == undated(old)


def test_a_worker_finishes_the_half_done_job_and_runs_the_queued_ones(site, released, model):
    ids, text = released["ids"], released["texts"]["half-done"]
    worker = site.worker()
    whole = site.app.AsyncResult(SENT_WHOLE)
    resumed, queued = site.ended(ids["half-done"]), site.ended(ids["queued"])
    assert (resumed.status, resumed.attempts, queued.status) == ("complete", 2, "complete")
    assert site.spans(queued) == right_spans(released["texts"]["queued"], ["Location"])
    assert whole.get(timeout=60)["totalEmitted"] == 1
    # A message that was not understood would be dropped with a warning, or become a failed job.
    assert not re.search("unreadable|Traceback", worker.output())
    assert len(site.queue.list()) == len(released["jobs"]) + 1

    [saved] = released["jobs"][ids["half-done"]]["checkpoint"]["saved"]
    paid_for = re.findall(r"Entry (\d+)\.", text[: saved["end"]])
    left = re.findall(r"Entry (\d+)\.", text[saved["end"] :])
    # The last entry that was paid for may be shown again, as the context of the next piece.
    assert entries_in(model.calls) - {int(paid_for[-1])} == {*map(int, left), 400, 500}

    assert site.spans(resumed) == right_spans(text, ["Location"])
    undisturbed = site.ended(site.task().delay(submitted(released, "half-done", fresh=True)).id)
    annotations = undated(site.annotations(resumed))
    assert like(annotations, site.annotations(undisturbed)) == annotations
    assert resumed.result == undisturbed.result


def test_the_failed_job_can_be_retried(site, released):
    job_id = released["ids"]["failed"]
    assert site.queue.retry(job_id)
    site.task().apply([job_id])
    assert site.spans(site.queue.get(job_id)) == right_spans(released["texts"]["failed"], ["Location"])


def test_a_finished_job_is_not_done_again_even_once_its_record_is_gone(site, released, model):
    site.configure(answer_cache_mb=0)
    job_id, again = released["ids"]["finished"], submitted(released, "finished")
    assert site.queue.create(again).id == job_id
    assert site.queue.purge(job_id)
    assert (site.run(again).result, model.calls) == (released["jobs"][job_id]["result"], [])


@pytest.fixture
def _unchecked(site):
    """The releases kept their answers with the count check off, and that setting is in an answer's key."""
    site.configure(verify_yield=False)


@pytest.mark.usefixtures("_unchecked")
def test_kept_answers_serve_another_user_and_a_copy_of_the_document(site, released, model):
    def notes(ended):
        return [(one["body"], one["target"]["selector"]) for one in site.annotations(ended)]

    old = site.queue.get(released["ids"]["news.html"])
    copy = site.library.add(site.library.data(old.params["resourceId"]), name="copy", media_type="text/html")
    for one in submitted(released, "news.html", userId="another"), job(copy, "comment-annotation", {}):
        assert notes(site.run(one)) == notes(old) != []
    assert model.calls == []


@pytest.mark.usefixtures("_unchecked")
def test_kept_answers_to_an_older_prompt_do_no_harm_and_new_ones_then_serve(site, released, model):
    text, other_user = released["texts"]["finished"], submitted(released, "finished", userId="another")
    for one in (
        other_user,
        job(site.library.add(text, name="copy"), params={"entityTypes": ["Person", "Location"]}),
    ):
        assert site.spans(site.run(one)) == right_spans(text, ["Person", "Location"])
    assert len(model.calls) == 1


def test_the_shared_cap_still_counts_what_was_spent(site, released, model):
    spent = released["jobs"][released["ids"]["capped"]]["usage"]["cost"]
    # At this price a call's worst case is under a hundredth of what was spent.
    site.configure(price=f"{spent},{spent}")
    resource_id = site.library.add(entries(600), name="one more")
    stopped = site.run(job(resource_id, sharedCap="study", maxCost=spent))
    assert (stopped.status, model.calls) == ("failed", [])
    assert "cost cap" in stopped.error
    assert site.run(job(resource_id, sharedCap="study", maxCost=1.01 * spent)).status == "complete"


@with_older_readers
def test_a_text_of_an_older_reader_stays_until_it_is_reread(site, released):
    path = site.file("invoice.pdf", site.library.data(old_id := released["resources"]["invoice.pdf"]["id"]))
    # As if the release had been given this file, and not its bytes.
    site.library.add_file(path)
    with site.library._database.writing() as connection:
        connection.exec_driver_sql(
            "INSERT INTO parsed (resource_id, text, layout) SELECT resources.id, text, layout "
            f"FROM resources, parsed WHERE resource_id = '{old_id}' ORDER BY created DESC LIMIT 1"
        )
    kept = site.cli("add", path)
    assert "an older reader" in kept.stderr
    reread = site.cli("add", path, "--reread")
    old, new = (site.library.content(done.stdout.strip()).text for done in (kept, reread))
    assert (old, "well-known" in new) == (released["texts"]["invoice.pdf"], True)
    again = site.cli("add", path)
    assert (again.stdout, again.stderr) == (reread.stdout, "")


@pytest.mark.parametrize("released", installations(LATER)[:1], indirect=True)
def test_only_what_a_reread_would_improve_is_named_and_its_reviews_follow(site, released, monkeypatch):
    library, ids = site.library, {}

    def add(name, **options):
        data = library.data(released["resources"][name]["id"])
        part = Part(library.resource(ids[name]).name, data, library.resource(ids[name]).media_type)
        return library.adder(library.resource(ids[name]).project, **options).add(part)

    ids |= {name: released["resources"][name]["id"] for name in ("minutes.docx", "news.html")}
    text = library.content(page := ids["news.html"]).text
    # As if the release had lost the page's first word.
    with library._database.writing() as connection:
        connection.execute(tables.parsed.update().filter_by(resource_id=page).values(text=(old := text[5:])))
    start = old.index("comets")
    decide(library.reviews, page, Decision(action="add", start=start, end=start + 6, type="Thing"), "ann")

    with monkeypatch.context() as patch:
        patch.setattr(texts, "COMPARING_SECONDS", 0)
        assert [add(name).staleness for name in ids] == ["not-compared"] * 2
    assert [add(name).staleness for name in ids] == [None, "older-reader"]
    monkeypatch.setattr(texts, "COMPARING_SECONDS", 0)
    assert [add(name).staleness for name in ids] == [None, "older-reader"]

    new = add("news.html", reread=True).id
    assert (library.content(page).text, library.content(new).text) == (old, text)
    marks = [one for one in library.reviews.apply(new).marks if one.label == "Thing"]
    assert [text[one.start : one.end] for one in marks] == ["comets"]
    assert (add("news.html").id, add("news.html").staleness) == (new, None)


def test_a_scan_that_was_declined_is_read_when_it_is_submitted_again(site, released, tesseract):
    ended = site.run(submitted(released, "scan.pdf"))
    assert (ended.id, ended.result["chunks"]) == (released["ids"]["scan.pdf"], 1)


def test_usage_counts_the_jobs_on_record_and_outlasts_the_erasure_of_their_user(released, site):
    user, jobs = "did:web:example.org:users:reader", site.queue.list(limit=None)
    resource_ids = [one.id for one in site.library.resources() if site.library.marks(one.id)]

    def stored():
        return repr([site.library.audit(), *map(site.library.reviewed, resource_ids)])

    assert site.queue.usage().calls == sum(one.usage.calls for one in jobs) > 0
    assert user in stored()
    marks, answers = stored().count("'motivation'"), len(site.rows("SELECT id FROM answers"))
    assert site.queue.erase(user=user).jobs == sum(one.metadata.user_id == user for one in jobs)
    assert user not in stored()
    assert len(site.rows("SELECT id FROM answers")) < max(answers, 1)
    assert stored().count("'motivation'") == marks
    assert site.queue.usage().calls == sum(
        (one.usage + getattr(one, "in_flight", NOTHING)).calls for one in jobs
    )
