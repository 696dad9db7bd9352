"""A second installation, stopped while it holds calls that are paid for and not yet used."""

import threading
from dataclasses import asdict

from semiont_jobs.batches.polling import poll_batches
from semiont_jobs.batches.records import all_batches
from semiont_jobs.testing import Fault
from tests.releases.scenario import entries, job
from tests.servers import wait_for
from tests.texts import perfect

SETTINGS = {"max_concurrency": 32, "max_output_tokens": 500, "price": "1,5"}
TYPES = ["Person", "Location"]
DEFINED = [{"name": "Person", "description": "Somebody who is named."}, "Location"]
LISTED = ["Person", {"name": "Location", "terms": ["Turin", *(f"Town {number}" for number in range(250))]}]
BATCHED = {
    "read": {"model": "openai:early", "entityTypes": LISTED},
    "sent to OpenAI": {"model": "openai:scripted", "entityTypes": DEFINED, "instructions": "Names only."},
    "sent to Anthropic": {"model": "anthropic:scripted", "entityTypes": TYPES},
    "sent with economy": {"model": "anthropic:scripted", "entityTypes": TYPES, "economy": True},
    "unsent": {"model": "openai:scripted", "entityTypes": TYPES},
}
"""Each job's params, by how far its batch has come."""


def play(site, model, _lock_library):
    """Return the id of each job by its part in the tests."""
    # With no kept answers, only the checkpoints and the rounds can spare the calls.
    site.configure(**SETTINGS, answer_cache_mb=0, lease_seconds=60, batch_seconds=3600)
    ids, pieces, lock = {}, {}, threading.Lock()
    gates = {"early": threading.Event(), "scripted": threading.Event()}

    def script(call):
        if call.batch:
            gates[call.model].wait()
            return perfect(call)
        with lock:
            number = pieces.setdefault(call.text, len(pieces))
        # Two pieces are finished, the third lacks its count, the fourth its answer, and the others both.
        is_answered = number < 2 or (number, call.is_count) in ((2, False), (3, True))
        return perfect(call) if is_answered else Fault.SILENCE

    def submit(part, params, size):
        resource_id = site.library.add(entries(100 * len(ids), size), name=part)
        ids[part] = site.task().delay(job(resource_id, params=params)).id

    def gather(*parts):
        for part in parts:
            submit(part, BATCHED[part] | {"batch": True}, 8)
            wait_for(lambda part=part: site.queue.get(ids[part]).status == "pending" and has_joined(part))

    def has_joined(part):
        return any(ids[part] in batch.members for batch in all_batches(site.app.records.store))

    def is_half_done():
        checkpoint = site.queue.get(ids["open"]).checkpoint
        halves = {(bool(one.history.answer), bool(one.history.counts)) for one in checkpoint.open}
        return halves == {(True, False), (False, True)} and checkpoint.pieces_done == 2

    def tend(**settings):
        site.configure(**settings)
        poll_batches(site.app.runtime, site.app.sender.publish, at_once=True)

    model.script = script
    worker = site.worker()
    *sent, unsent = BATCHED
    gather(*sent)
    wait_for(lambda: tend(batch_seconds=0.001) or len(model.batches.made) == 3)
    gather(unsent)
    submit("open", {"entityTypes": TYPES}, 24)
    wait_for(is_half_done)
    worker.kill()
    worker.wait()
    gates["early"].set()
    wait_for(lambda: tend(batch_seconds=3600) or not site.queue.get(ids["read"]).checkpoint.awaited)
    gates["scripted"].set()
    wait_for(lambda: all(batch.has_ended for batch in model.batches.made))
    states = sorted(batch.state for batch in all_batches(site.app.records.store))
    assert states == ["gathering", "running", "running"], states
    return ids


def provider_side(model):
    """What the scripted provider needs to serve its batches again."""
    return {
        "addresses": {name: url for name, url in model.environ.items() if name.endswith("_BASE_URL")},
        "batches": [asdict(batch) for batch in model.batches.made],
        "files": {key: [name, data.decode()] for key, (name, data) in model.batches.files.items()},
    }
