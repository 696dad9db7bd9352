"""The work that a release does before its stores are saved, and a reading of all that they then hold."""

import hashlib
import itertools
import json
from contextlib import ExitStack
from dataclasses import asdict

from pydantic_core import to_jsonable_python

from semiont_jobs.readers.options import ReadOptions
from semiont_jobs.readers.parts import Part
from semiont_jobs.testing import Fault, Status, mentions
from tests.releases import documents
from tests.servers import wait_for
from tests.texts import chatty, diary, perfect

SETTINGS = {"embedder": "openai:scripted", "max_concurrency": 1, "max_output_tokens": 500, "price": "1,5"}
QUERIES = ("invoice engine", "punched cards", "comets")
FINISHED_PIECES = 3
SENT_WHOLE = "sent-whole"
"""The task id of the message that holds its job, which is on no record yet."""
LETTER = "Ada Byron, later Lady Lovelace, described the Engine for Menabrea and Plana."


def entries(first, count=1):
    """Each document has numbers of its own, so a call shows which one it is about."""
    return "\n\n".join(diary(first + count).split("\n\n")[first:])


def job(resource_id, job_type="reference-annotation", params=None, **metadata):
    return {
        "metadata": {"type": job_type, "userId": "did:web:example.org:users:reader", **metadata},
        "params": {
            "resourceId": resource_id,
            **({"entityTypes": ["Location"]} if params is None else params),
        },
    }


def play(site, model, lock_library):
    """Leave jobs in every state, and return the id of each by its part in the tests."""
    # The tests expect the same kept answers of every release. The work of `paid_for` has counts.
    site.configure(**SETTINGS, verify_yield=False)
    add, ids = site.library.add, {}

    def run(part, status, submitted, script=chatty):
        model.script = script
        ended = site.run(submitted)
        assert ended.status == status, ended
        ids[part] = ended.id
        return ended

    finished = add(entries(100), name="finished")
    run("finished", "complete", job(finished, params={"entityTypes": ["Person", "Location"]}))
    run("failed", "failed", job(add(entries(200), name="failed")), lambda call: Status(400))
    capped = job(add(entries(300), name="capped"), sharedCap="study", maxCost=10)
    run("capped", "complete", capped)
    focus = {"kind": "resource", "resource": {"@id": finished}}
    run(
        "generated",
        "complete",
        job(finished, "generation", {"title": "Summary", "context": {"focus": focus}}),
    )

    for name, data, media_type, job_type, params in [
        ("invoice.pdf", documents.invoice(), "application/pdf", "reference", {"entityTypes": ["Person"]}),
        (
            "minutes.docx",
            documents.minutes(),
            documents.DOCX,
            "tag",
            {"schema": "irac", "categories": ["rule"]},
        ),
        ("news.html", documents.news(), "text/html", "comment", {}),
    ]:
        resource_id = add(data, name=name, media_type=media_type)
        run(f"indexed {name}", "complete", job(resource_id, "parse-document", {}))
        assert site.annotations(run(name, "complete", job(resource_id, f"{job_type}-annotation", params)))
    scan = add(documents.scan(), name="scan.pdf", media_type="application/pdf")
    run("scan.pdf", "complete", job(scan, "parse-document", {}))

    reading = site.library.adder("default", ReadOptions(encoding="cp1252"))
    note = reading.add(Part("note.txt", "Café: aspirin, 75 mg.".encode("cp1252"), "text/plain")).id
    medication = {"entityTypes": [{"name": "Medication", "attributes": {"dose": "How much."}}]}
    doses = mentions({"Medication": {"aspirin": {"dose": "75 mg"}}})
    assert site.annotations(run("attributes", "complete", job(note, params=medication), doses))
    for part in ("reviewed", "imported", "exported"):
        letter = job(add(f"{LETTER} It was {part}.", name=part), params={"entityTypes": ["Person"]})
        run(part, "complete", letter, mentions({"Person": ["Ada Byron", "Lovelace", "Engine", "Menabrea"]}))
    ids |= _review(site, site.queue.get(ids["reviewed"])) | _make_tokens(site.library.tokens)

    ids["half-done"] = _kill_in_mid_run(site, model, lock_library)
    ids["queued"] = site.task().delay(job(add(entries(400), name="queued"))).id
    whole = job(add(entries(500), name="sent whole"))
    site.app.send_task("semiont_jobs.reference-annotation", [whole], task_id=SENT_WHOLE)
    return ids


def _review(site, marked):
    """Every kind of review, one export that has been imported, and one that is still being corrected."""
    library, resource_id = site.library, marked.params["resourceId"]
    byron, lovelace, engine, menabrea = (one["id"] for one in site.annotations(marked))

    def review(action, words=None, **fields):
        if words:
            fields |= {"start": LETTER.index(words), "end": LETTER.index(words) + len(words)}
        return library.review(resource_id, action, by="checker", **fields)[0]["id"]

    review("accept", annotation_id=byron)
    review("change", "Lady Lovelace", annotation_id=lovelace)
    review("add", "Plana", type="Person")
    library.reviews.undo(review("reject", annotation_id=menabrea), by="checker")
    rejection = review("reject", annotation_id=engine)

    lines = [*map(json.loads, site.cli("export", "--format", "jsonl").stdout.splitlines())]
    imported, exported = (
        next(one for one in lines if one["text"].endswith(f"{part}.")) for part in ("imported", "exported")
    )
    site.cli("import", site.file("fixed.jsonl", without("Engine", imported)), "--by", "checker")
    library.entities.merge("default", ["Ada Byron", "Lady Lovelace", "Plana"], by="checker")
    library.entities.split("default", "Plana", by="checker")
    return {"rejection": rejection, "export": exported}


def without(words, line):
    """A line of an export, as a person who has removed one mention saves it."""
    left = [one for one in line["entities"] if line["text"][one["start"] : one["end"]] != words]
    return json.dumps(line | {"entities": left})


def _make_tokens(tokens):
    signed_in = tokens.redeem(tokens.link_code("default", "browser"))
    revoked = tokens.create("default")
    tokens.revoke(revoked)
    made = tokens.create("default", user="reader", max_cost=5)
    return {"tokens": {"made": made, "signed in": signed_in, "revoked": revoked}}


def _kill_in_mid_run(site, model, lock_library):
    """Some pieces are finished, one answer is saved but not committed, and one call is in flight."""
    # With no kept answers, only the checkpoint can spare the calls.
    site.configure(answer_cache_mb=0, lease_seconds=60)
    numbers, first_call = itertools.count(), len(model.calls)
    submitted = job(site.library.add(entries(0, 24), name="half-done"), sharedCap="diary", maxCost=10)
    job_id = site.task().delay(submitted).id

    def checkpoint():
        return site.queue.get(job_id).checkpoint

    with ExitStack() as locks:

        def script(call):
            if (number := next(numbers)) == FINISHED_PIECES:
                wait_for(lambda: checkpoint().pieces_done == FINISHED_PIECES)
                locks.enter_context(lock_library())
            return perfect(call) if number <= FINISHED_PIECES else Fault.SILENCE

        model.script = script
        worker = site.worker()
        wait_for(lambda: len(model.calls) - first_call == FINISHED_PIECES + 2)
        worker.kill()
        worker.wait()
    model.script = perfect
    assert (checkpoint().pieces_done, len(checkpoint().saved)) == (FINISHED_PIECES, 1)
    return job_id


def contents(site):
    """All that the installation holds, as plain JSON, read through the public API."""
    library, jobs = site.library, site.queue.list(limit=None)
    results = {one.id: site.app.backend.get_task_meta(one.id) for one in jobs}
    held = {
        "jobs": {one.id: one.wire() for one in jobs},
        "counts": {"jobs": site.queue.stats(), "audit": len(library.audit())},
        "results": {name: [meta["status"], _result(meta["result"])] for name, meta in results.items()},
        "events": {one.id: library.events(one.id) for one in jobs},
        "resources": {one.name: asdict(one) for one in library.resources()},
        "bytes": {one.name: hashlib.sha256(library.data(one.id)).hexdigest() for one in library.resources()},
        # A declined document has no stored text, and a later release may well read it.
        "texts": {
            one.name: library.content(one.id).text for one in library.resources() if not one.last_error
        },
        "annotations": {one.name: library.marks(one.id) for one in library.resources()},
        "search": {query: asdict(hit) for query in QUERIES for hit in library.search(query)[:1]},
        "reviews": library.reviews.all(),
        "reviewed": {
            one: library.reviewed(one) for one in {one.resource_id for one in library.reviews.all()} - {None}
        },
        "entities": [[one.id, one.name, one.type, one.aliases] for one in library.entities.all()],
        "tokens": library.tokens.all(),
        "backlog": sorted(site.app.records.store.backlog.groups()),
    }
    for hit in held["search"].values():
        del hit["score"]  # of the ranking, which may improve
    return to_jsonable_python(held)


def _result(result):
    return [type(result).__name__, str(result)] if isinstance(result, Exception) else result
