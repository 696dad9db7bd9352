"""The work that a release does before its stores are saved, and a reading of all that they then hold."""

import hashlib
import itertools
from contextlib import ExitStack
from dataclasses import asdict

from pydantic_core import to_jsonable_python

from semiont_jobs.testing import Fault, Status
from tests.releases import documents
from tests.servers import wait_for
from tests.texts import chatty, diary, perfect

SETTINGS = {"embedder": "openai:scripted", "max_concurrency": 1, "max_output_tokens": 500, "price": "1,5"}
QUERIES = ("invoice engine", "punched cards", "comets")
FINISHED_PIECES = 3
SENT_WHOLE = "sent-whole"
"""The task id of the message that holds its job, which is on no record yet."""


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
    site.configure(**SETTINGS)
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

    ids["half-done"] = _kill_in_mid_run(site, model, lock_library)
    ids["queued"] = site.task().delay(job(add(entries(400), name="queued"))).id
    whole = job(add(entries(500), name="sent whole"))
    site.app.send_task("semiont_jobs.reference-annotation", [whole], task_id=SENT_WHOLE)
    return ids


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
        "search": {query: asdict(library.search(query)[0]) for query in QUERIES},
    }
    for hit in held["search"].values():
        del hit["score"]  # of the ranking, which may improve
    return to_jsonable_python(held)


def _result(result):
    return [type(result).__name__, str(result)] if isinstance(result, Exception) else result
