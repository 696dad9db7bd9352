import json

import pytest

from semiont_jobs.errors import InputError


@pytest.fixture
def job_id(site):
    return site.queue.create(site.job("Ada Lovelace")).id


def files(site):
    jobs = site.folder / "home" / "jobs"
    return {path.parent.name: path for path in jobs.glob("*/*.json")}


def test_a_record_lies_in_the_folder_of_its_status(site, job_id):
    assert files(site).keys() == {"pending"}
    site.queue.complete(site.queue.claim(job_id).lease, {})
    [(folder, path)] = files(site).items()
    stored = json.loads(path.read_text())
    assert (folder, path.stem, stored["status"], stored["formatVersion"]) == (
        "complete",
        job_id,
        "complete",
        1,
    )


def test_the_status_inside_the_file_wins_and_the_next_write_moves_it(site, job_id):
    path = files(site)["pending"]
    path.rename(path.parent.with_name("failed") / path.name)
    assert [job.id for job in site.queue.list("pending")] == [job_id]
    assert (site.queue.stats()["pending"], site.queue.stats()["failed"]) == (1, 0)
    site.queue.claim(job_id)
    assert files(site).keys() == {"running"}


@pytest.mark.parametrize(
    ("spoil", "cause"),
    [
        (lambda text: text.replace('"formatVersion":1', '"formatVersion":2'), "newer"),
        (lambda text: text[:40], "damaged"),
    ],
)
def test_an_unreadable_record_is_named_left_alone_and_hides_no_other(site, job_id, spoil, cause):
    path = files(site)["pending"]
    path.write_text(spoiled := spoil(path.read_text()))
    other = site.queue.create(site.job("Charles Babbage"))
    with pytest.raises(InputError, match=cause):
        site.queue.claim(job_id)
    assert site.queue.list() == [other]
    assert path.read_text() == spoiled
