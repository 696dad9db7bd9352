"""A project's jobs are found without reading the others. Every test runs on files and on Redis."""

import os
import re

import pytest
import redis

from tests.served import Served

SPY = """
import os, sys
log = os.open({path!r}, os.O_WRONLY | os.O_APPEND | os.O_CREAT)
if "child_worker" not in str(sys.orig_argv):
    sys.addaudithook(lambda event, given: event == "open" and os.write(log, f"{{given[0]}}\\n".encode()))
"""


@pytest.fixture
def opened(any_site, monkeypatch):
    """Returns the ids of the records that commands and the server have read since its last call."""
    site, log = any_site, any_site.file("opened.log", "")
    if not site.app.settings.broker_url:
        site.forks, spy = False, site.file("spy/sitecustomize.py", SPY.format(path=str(log)))
        monkeypatch.setenv("PYTHONPATH", str(spy.parent), prepend=os.pathsep)

        def files():
            found = {*re.findall(r"/((?:big|small)-\w+)\.json", log.read_text())}
            log.write_text("")
            return found

        yield files
        return
    with redis.Redis.from_url(site.app.settings.broker_url) as client, client.monitor() as monitor:

        def keys():
            client.echo("so far")
            found = set()
            while (command := monitor.next_command()["command"]) != "ECHO so far":
                found.update(re.findall(r":job:([\w-]+)", command))
            return found

        yield keys


@pytest.fixture
def small(any_site):
    """The ids of the small project's jobs, newest first. No worker has seen them, and none names a tenant."""
    site = any_site
    for project, size in ("small", 2), ("big", 20):
        for number in range(size):
            resource_id = site.library.add(f"Ada Lovelace {number}", name=str(number), project=project)
            params = {"resourceId": resource_id, "entityTypes": ["Person"]}
            job = {"metadata": {"id": f"{project}-{number}"}, "params": params}
            site.task().apply_async([job], countdown=3600)
        job = {"metadata": {"id": f"{project}-new"}, "params": {"title": "A note", "project": project}}
        site.task("generation").apply_async([job], countdown=3600)
    site.queue.cancel("small-0")
    return ["small-new", "small-1", "small-0"]


def listed(site, *options):
    return [job["metadata"]["id"] for job in site.cli_json("jobs", "list", "--project", "small", *options)]


def forget_index(site):
    """Leave the store as a release without the index does."""
    if url := site.app.settings.broker_url:
        with redis.Redis.from_url(url) as client:
            client.delete(*client.keys("semiont_jobs:subjects:*"))
    else:
        (site.folder / "home/jobs/subjects-1.db").unlink()


def test_listing_and_purging_read_only_the_projects_records(any_site, small, opened):
    site = any_site
    assert (listed(site), opened()) == (small, {*small})
    assert listed(site, "--status", "cancelled") == ["small-0"]
    site.cli("projects", "purge", "small")
    assert opened() == {*small}
    assert {job.id.partition("-")[0] for job in site.queue.list()} == {"big"}


def test_the_server_reads_only_the_projects_records(any_site, small, opened):
    client = Served(any_site).client("small")
    opened()
    assert [job["metadata"]["id"] for job in client.get("/v1/jobs").json()] == small
    assert client.get("/").text.count("data-job=") == 2
    assert opened() == {*small}


def test_records_that_the_index_lacks_are_read_once(any_site, small, opened):
    forget_index(any_site)
    assert listed(any_site) == small
    opened()
    assert (listed(any_site), opened()) == (small, {*small})


def test_a_record_that_another_program_adds_is_found_after_the_index_was_trusted(site):
    jobs = site.folder / "home/jobs"
    first = site.queue.create(site.job("Ada Lovelace", id="first"))
    for folder in jobs.iterdir():
        os.utime(folder, (0, 0))
    assert len(site.cli_json("jobs", "list", "--project", "default")) == 1
    (jobs / "pending/second.json").write_text(
        (jobs / "pending/first.json").read_text().replace(first.id, "second")
    )
    assert len(site.cli_json("jobs", "list", "--project", "default")) == 2
    (jobs / "subjects-1.db").write_text("damaged" * 100)
    assert len(site.cli_json("jobs", "list", "--project", "default")) == 2
