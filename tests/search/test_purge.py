from datetime import UTC, datetime, timedelta

import pytest
import sqlalchemy as sa

from semiont_jobs.errors import InputError
from tests.servers import wait_for
from tests.texts import chatty, held

PAST = datetime(2020, 1, 1, tzinfo=UTC)
SECRET = "Entry 1. Ada Lovelace read of Qwzxv."


def everything_stored(site):
    with site.library._database.reading() as connection:
        names = sa.inspect(connection).get_table_names()
    rows = [repr(site.rows(f"SELECT * FROM {name}")).encode() for name in names]
    return b"".join(
        [*rows, *(file.read_bytes() for file in (site.folder / "home").rglob("*") if file.is_file())]
    ).lower()


def test_a_purge_leaves_none_of_a_projects_text_and_all_of_the_others(shelf, model):
    model.script = lambda call: chatty(call) if call.schema else SECRET
    kept = [shelf.ingest("A text to keep.", project=name) for name in ("plain", "extending")]
    doomed = shelf.ingest(SECRET, project="old")
    shelf.run({"metadata": {"type": "comment-annotation"}, "params": {"resourceId": doomed}})
    shelf.run({"metadata": {"type": "generation"}, "params": {"title": "Qwzxv", "project": "old"}})
    shelf.library.projects.set_expiry("extending", PAST, extends_by=timedelta(days=1))
    shelf.cli("projects", "expire", "old", "--at", "2020-01-01")
    assert shelf.cli("projects", "purge", "--dry-run").stdout == "Would purge old: 2 resources\n"
    assert b"qwzxv" in everything_stored(shelf)

    shelf.cli("projects", "purge")
    assert b"qwzxv" not in everything_stored(shelf)
    assert sorted(job.params["resourceId"] for job in shelf.queue.list()) == sorted(kept)
    assert [entry["action"] for entry in shelf.library.audit()][-2:] == [
        "project_purge_start",
        "project_purged",
    ]
    assert [
        shelf.library.search("text", project=name)[0].resource_id for name in ("plain", "extending")
    ] == kept
    assert shelf.library.projects.get("extending").expires_at > datetime.now(UTC)
    assert shelf.library.resource(shelf.ingest(SECRET, project="old")).status == "Ready"


def test_under_a_tombstone_nothing_is_written_and_the_next_purge_finishes_the_work(shelf):
    doomed = shelf.ingest(SECRET, project="old")
    shelf.library.projects.entomb("old", only_if_due=False)
    for write in (
        lambda: shelf.library.commit(doomed, [], job_id="late"),
        lambda: shelf.library.add("More", name="b", project="old"),
    ):
        with pytest.raises(InputError, match="purged"):
            write()
    assert shelf.library.search("Qwzxv", project="old") == []
    shelf.cli("projects", "purge")
    assert (shelf.library.projects.get("old").status, shelf.library.resources("old")) == ("purged", [])


def test_two_schedulers_purge_once_and_stop_a_running_job(site, model, gate, redis_url):
    site.configure(broker_url=redis_url, purge_seconds=0.3)
    model.script = held(gate, script=chatty)
    worker = site.worker()
    site.task("comment-annotation").delay(
        {"params": {"resourceId": site.library.add(SECRET, name="a", project="old")}}
    )
    wait_for(lambda: model.calls)
    for _ in range(2):
        site.start("celery", "-A", "semiont_jobs", "beat")
    wait_for(lambda: worker.output().count("purge-expired-projects") > 12)
    site.library.projects.set_expiry("old", PAST)
    wait_for(lambda: site.library.projects.get("old").status == "purged")
    assert (model.calls[0].closed.wait(30), site.queue.list()) == (True, [])
    assert [entry["action"] for entry in site.library.audit()].count("project_purged") == 1
    assert b"qwzxv" not in everything_stored(site)
