"""The contract of the queue and its stores. Every test runs on files and on Redis."""

import json
from concurrent.futures import ThreadPoolExecutor

import pytest

from semiont_jobs.checkpoint import Checkpoint
from semiont_jobs.errors import DeterministicError, InputError, TransientError
from semiont_jobs.jobs.states import Progress, SubmittedMetadata
from semiont_jobs.jobs.submission import JobRequest
from semiont_jobs.jobs.transitions import MAX_RESCUES, LeaseLostError
from semiont_jobs.jobs.types.annotation import ReferenceParams
from tests.servers import wait_for


def job(resource="doc", **metadata):
    params = {"resourceId": resource, "entityTypes": ["Person", "Location"]}
    return {"metadata": {"type": "reference-annotation", **metadata}, "params": params}


@pytest.fixture
def queue(any_site):
    any_site.configure(retry_backoff=0)
    return any_site.queue


@pytest.fixture
def lapse(any_site):
    def lapse(job_id):
        def change(job, now):
            return job.model_copy(update={"lease": job.lease.model_copy(update={"expires_at": now})})

        any_site.app.records.update(job_id, change)

    return lapse


def test_a_job_goes_from_pending_to_complete(queue):
    created = queue.create(job(userId="did:web:example.com:users:1", userEmail="one@example.com"))
    assert queue.get(created.id) == created
    assert created.wire()["metadata"].keys() >= {
        "id",
        "type",
        "userId",
        "userEmail",
        "created",
        "retryCount",
        "maxRetries",
        "completedUnits",
    }

    lease = queue.claim(created.id).lease
    assert queue.get(created.id).wire()["progress"] == {"percentage": 0, "piecesDone": 0, "piecesTotal": 0}
    queue.progress(lease, Progress.of(1, 4, {"entitiesFound": 7}))
    assert queue.get(created.id).wire()["progress"] == {
        "percentage": 25,
        "piecesDone": 1,
        "piecesTotal": 4,
        "entitiesFound": 7,
    }

    queue.complete(lease, {"totalFound": 7})
    done = queue.get(created.id)
    assert (done.status, done.result) == ("complete", {"totalFound": 7})
    names = [event.name for event in done.history]
    assert (names[:2], names[-1]) == (["job:queued", "job:start"], "job:complete")
    assert queue.claim(created.id) is None


def test_jobs_are_listed_newest_first_and_counted(queue):
    ids = [queue.create(job(f"doc{number}")).id for number in range(60)]
    queue.claim(ids[1])
    queue.cancel(ids[2])
    assert [found.id for found in queue.list()] == ids[::-1]
    assert [found.id for found in queue.list(limit=2, offset=1)] == [ids[58], ids[57]]
    assert [found.id for found in queue.list("running")] == [ids[1]]
    assert queue.stats() == {
        "pending": 58,
        "running": 1,
        "complete": 0,
        "failed": 0,
        "cancelled": 1,
        "skipped": 0,
    }


def test_of_many_claims_at_once_one_wins(queue):
    for number in range(10):
        job_id = queue.create(job(f"doc{number}")).id
        with ThreadPoolExecutor(8) as pool:
            assert len([*filter(None, pool.map(queue.claim, [job_id] * 8))]) == 1


def test_no_update_is_lost_between_processes(any_site):
    job_id = any_site.queue.create(job()).id
    program = (
        "from semiont_jobs import app\n"
        "def count(job, now): return job.model_copy(update={'attempts': job.attempts + 1})\n"
        f"for _ in range(100): app.records.update({job_id!r}, count)"
    )
    with ThreadPoolExecutor(3) as pool:
        list(pool.map(any_site.python, [program] * 3))
    assert any_site.queue.get(job_id).attempts == 300


def test_a_lapsed_lease_is_taken_over_and_its_holder_fenced_out(queue, lapse):
    job_id = queue.create(job()).id
    old = queue.claim(job_id).lease
    assert queue.claim(job_id) is None
    lapse(job_id)
    successor = queue.claim(job_id)
    assert successor.metadata.retry_count == 0
    writes = [
        queue.progress,
        queue.hand_back,
        lambda lease: queue.checkpoint(lease, Checkpoint()),
        lambda lease: queue.complete(lease, {}),
        lambda lease: queue.fail(lease, TransientError("late")),
    ]
    for write in writes:
        with pytest.raises(LeaseLostError):
            write(old)
    assert queue.get(job_id) == successor


def test_rescues_without_progress_fail_the_job_and_progress_forgives_them(queue, lapse):
    job_id = queue.create(job()).id
    for _ in range(MAX_RESCUES):
        queue.claim(job_id)
        lapse(job_id)
    queue.checkpoint(queue.claim(job_id).lease, Checkpoint(pieces_done=1))
    for _ in range(MAX_RESCUES):
        lapse(job_id)
        assert queue.claim(job_id)
    lapse(job_id)
    assert queue.claim(job_id) is None
    assert "without progress" in queue.get(job_id).error


@pytest.mark.parametrize(("pages", "status"), [([2], "failed"), ([2, 3], "running")])
def test_only_pages_that_an_attempt_reads_itself_forgive_its_rescues(queue, lapse, pages, status):
    """An attempt first reports the pages that earlier ones have read."""
    job_id = queue.create(job()).id
    for _ in range(MAX_RESCUES + 1):
        lease = queue.claim(job_id).lease
        for done in pages:
            queue.progress(lease, Progress(pagesDone=done))
        lapse(job_id)
    queue.claim(job_id)
    assert queue.get(job_id).status == status


def test_failures_spend_retries_and_union_their_units(queue):
    job_id = queue.create(job(maxRetries=1)).id
    first = queue.fail(queue.claim(job_id).lease, KeyError("odd"), ["Person"])
    assert (first.status, first.metadata.retry_count, first.waiting.reason) == ("pending", 1, "retry")
    assert (first.last_failure.failure_class, first.last_failure.will_retry) == ("unknown", True)

    last = queue.fail(queue.claim(job_id).lease, TransientError("down"), ["Location"]).wire()
    assert (last["status"], last["error"], last["failureClass"], last["willRetry"]) == (
        "failed",
        "down",
        "transient",
        False,
    )
    assert (
        last["metadata"]["completedUnits"] == last["lastFailure"]["completedUnits"] == ["Person", "Location"]
    )


def test_a_deterministic_failure_is_not_retried(queue):
    job_id = queue.create(job(maxRetries=5)).id
    assert queue.fail(queue.claim(job_id).lease, DeterministicError("no")).status == "failed"


def test_a_waiting_job_cannot_be_claimed_before_its_time(queue):
    late, soon = queue.create(job("late")).id, queue.create(job("soon")).id
    assert queue.hand_back(queue.claim(late).lease, "quota", 3600).metadata.retry_count == 0
    queue.hand_back(queue.claim(soon).lease, "quota", 0.05)
    wait_for(lambda: queue.claim(soon))
    assert queue.claim(late) is None


def test_cancelling_fences_the_holder_and_leaves_ended_jobs_alone(queue):
    job_id = queue.create(job()).id
    lease = queue.claim(job_id).lease
    assert queue.cancel(job_id)
    with pytest.raises(LeaseLostError):
        queue.complete(lease, {})
    assert not queue.cancel(job_id)
    assert not queue.cancel("job-unknown")


def test_a_job_without_an_id_is_matched_by_type_user_and_params(queue):
    first = queue.create(job(userId="a")).id
    same = job(userId="a", userName="other", maxRetries=3)
    same["params"] |= {
        "entityTypes": [" Person", "Location", "person"],
        "includeDescriptiveReferences": False,
    }
    params = ReferenceParams(resource_id="doc", entity_types=["Person", "Location"])
    assert queue.create(same).id == first
    assert queue.create(JobRequest(metadata=SubmittedMetadata(user_id="a"), params=params)).id == first
    others = [
        job(userId="b"),
        job("other", userId="a"),
        job(userId="a", fresh=True),
        job(userId="a", fresh=True),
    ]
    assert len({first, *(queue.create(other).id for other in others)}) == 5


def test_a_job_with_an_id_is_matched_by_it_and_refused_with_other_params(queue):
    first = queue.create(job(id="mine"))
    assert queue.create(job(id="mine")) == first
    assert queue.create(job(id="mine", fresh=True)).id != "mine"
    for fresh in (False, True):
        with pytest.raises(InputError, match="other params"):
            queue.create(job("other", id="mine", fresh=fresh))
    assert queue.get("mine") == first


@pytest.mark.parametrize("ending", ["fail", "cancel"])
def test_submitting_again_reopens_an_ended_job_with_its_checkpoint(queue, ending):
    job_id = queue.create(job(maxRetries=0)).id
    lease = queue.claim(job_id).lease
    checkpoint = Checkpoint(text_length=9, finished={"Person": ((0, 9),), "Location": ((0, 4),)})
    queue.checkpoint(lease, checkpoint)
    queue.cancel(job_id) if ending == "cancel" else queue.fail(lease, TransientError("down"))

    again = queue.create(job(maxRetries=2))
    assert (again.id, again.status, again.checkpoint) == (job_id, "pending", checkpoint)
    assert (again.metadata.completed_units, again.metadata.max_retries) == (("Person",), 2)


def test_a_submitter_cannot_set_what_the_worker_owns(queue):
    forged = {
        "status": "complete",
        "result": {},
        "lease": {"token": "x"},
        "usage": {"cost": -5},
        "attempts": 9,
    }
    created = queue.create(job() | forged).wire()
    assert (created["status"], created["attempts"]) == ("pending", 0)
    assert not created.keys() & {"result", "lease"}
    assert "-5" not in json.dumps(created.get("usage"))


def nested(depth):
    return json.loads("[" * depth + "]" * depth)


@pytest.mark.parametrize(
    ("invalid", "cause"),
    [
        (job(id="../x"), "metadata.id"),
        (job(id="x\n"), "metadata.id"),
        (job("../x"), "params.resourceId"),
        (job(maxRetries=-1), "metadata.maxRetries"),
        (job(maxCost=True), "metadata.maxCost"),
        (job(type="poem"), "unknown job type"),
        (job() | {"params": {"resourceId": "doc", "entityTypes": []}}, "params.entityTypes"),
        (job() | {"params": {"resourceId": "doc", "entityTypes": "Person"}}, "params.entityTypes"),
        (job() | {"params": {"resourceId": "doc", "entityTypes": ["A"], "modle": "x"}}, "params.modle"),
        (job() | {"params": {"resourceId": "doc", "entityTypes": ["A"], "model": "gpt"}}, "params.model"),
        (
            {"metadata": {"type": "highlight-annotation"}, "params": {"resourceId": "doc", "density": True}},
            "params.density",
        ),
        (job() | {"padding": "x" * 4_000_001}, "larger than 4 MB"),
        (job() | {"padding": nested(40)}, "nested"),
        (job() | {"padding": nested(600)}, "nested"),
        (job(userName="\ud800"), "not plain JSON"),
        ({"metadata": {}}, '"params"'),
        ([], '"params"'),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_an_invalid_job_is_refused_in_one_line(queue, invalid, cause):
    with pytest.raises(InputError, match=cause) as refusal:
        queue.create(invalid)
    assert "\n" not in str(refusal.value)
    assert queue.list() == []
    assert queue.get("../x") is None


def test_only_overdue_jobs_are_due(any_site, queue, lapse):
    store = any_site.app.records.store
    healthy, silent = (queue.claim(queue.create(job(name)).id).id for name in ("healthy", "silent"))
    lapse(silent)
    assert wait_for(lambda: list(store.due("rescue"))) == [silent]
    queue.cancel(silent)
    assert list(store.due("rescue")) == []
    assert queue.get(healthy).status == "running"
