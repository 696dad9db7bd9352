import json

from semiont_jobs.jobs.operations import rescue_if_abandoned

THEN = "2026-01-05T10:00:00.000Z"
FIELDS = {
    "pending": {},
    "running": {"startedAt": THEN, "progress": {"stage": "analyzing", "percentage": 12.5}},
    "complete": {"startedAt": THEN, "completedAt": THEN, "result": {"totalFound": 1}},
    "failed": {"completedAt": THEN, "error": "it broke"},
    "cancelled": {"completedAt": THEN},
}


def test_the_files_of_semionts_queue_are_listed_run_and_purged(site):
    params = site.job("Ada Lovelace")["params"]
    for status, fields in FIELDS.items():
        metadata = {"id": status, "type": "reference-annotation", "created": THEN, "maxRetries": 1}
        record = {"status": status, "metadata": metadata, "params": params, **fields}
        site.file(f"home/jobs/{status}/{status}.json", json.dumps(record))
    assert {job.id: job.status for job in site.queue.list()} == {status: status for status in FIELDS}
    assert rescue_if_abandoned(site.queue.get("running"), site.app.records.now()).status == "pending"
    assert [site.queue.purge(status) for status in ("complete", "failed", "cancelled")] == [True] * 3
    site.worker()
    assert [site.ended(name).result["totalEmitted"] for name in ("pending", "running")] == [1, 1]
