import base64
import json
import sqlite3
import zlib
from contextlib import closing, suppress
from datetime import UTC, datetime

import pytest
import sqlalchemy as sa

from semiont_jobs.errors import InputError, NotFoundError
from semiont_jobs.testing import mentions
from tests.samples.containers import eml, zipped
from tests.served import Served
from tests.servers import wait_for
from tests.texts import diary, held

NAME, ADDRESS = "Zebulon Qwzxv", "qwzxv@example.org"
SECRET = f"{NAME} wrote to Ada Lovelace from {ADDRESS}."
KEPT = "Ada Lovelace and Charles Babbage read it."
WHO = {
    "userId": ADDRESS,
    "userName": NAME,
    "userEmail": ADDRESS,
    "userDomain": "qwzxv.example",
    "tenant": NAME,
}
EXAMPLES = [
    {"text": f"{SECRET} {number}", "entities": [{"start": 0, "end": 13, "type": "Person"}]}
    for number in range(40)
]
people = mentions({"Person": [NAME, "Ada Lovelace", "Charles Babbage"]})


@pytest.fixture(autouse=True)
def _scripted(site, model):
    site.configure(model="openai:scripted", embedder="openai:scripted", price="1,5", batch_seconds=0.1)
    model.script = lambda call: people(call) if call.schema else f"About {NAME}."


@pytest.fixture(params=["sqlite", "postgresql"])
def shelf(request, site):
    if request.param == "postgresql":
        site.configure(kb=request.getfixturevalue("postgresql").new_database())
    return site


def traces(site):
    """The tables and files that have the planted word, also compressed or in base64."""
    with site.library._database.reading() as connection:
        tables = sa.inspect(connection).get_table_names()
    stored = {name: [cell for row in site.rows(f"SELECT * FROM {name}") for cell in row] for name in tables}
    # Read by another process: closing a file drops this one's SQLite locks on it.
    program = (
        "import pathlib,json;print(json.dumps({str(p):p.read_bytes().decode('latin-1') for p in FILES}))"
    )
    files = "pathlib.Path('home').rglob('*') if p.is_file()"
    for name, text in json.loads(site.python(program.replace("FILES", files))).items():
        stored[name] = [name, text.encode("latin-1")]
        if name.endswith(".msg"):
            stored[name].append(base64.b64decode(json.loads(text)["body"]))
    return sorted(name for name, cells in stored.items() if any(map(has_the_word, cells)))


def has_the_word(cell):
    with suppress(zlib.error, TypeError):
        cell = zlib.decompress(cell)
    return b"qwzxv" in (cell if isinstance(cell, bytes) else repr(cell).encode()).lower()


def job_on(resource_id, **params):
    params = {"resourceId": resource_id, "entityTypes": ["Person"], **params}
    return {"metadata": {"type": "reference-annotation", **WHO}, "params": params}


def use_every_feature(site, model, project):
    def cli(*arguments, **options):
        return site.cli(*arguments, "--project", project, **options)

    site.file("docs/qwzxv.eml", eml("An earlier Qwzxv."))
    cli("add", "docs/qwzxv.eml")
    attachments = [("qwzxv.txt", f"{SECRET}\n{diary(300)}".encode()), ("qwzxv.dwg", b"\0\1\2")]
    site.file("docs/qwzxv.eml", eml(SECRET, attachments))
    site.file("docs/kept.txt", KEPT)
    cli("annotate", "docs", "--entities", "Person", "--keep-calls")
    cli("ingest", "docs")
    [mail] = [
        one.id for one in site.library.resources(project) if one.is_current and one.name.endswith(".eml")
    ]
    assert site.run(job_on(mail, examples=EXAMPLES, keepCalls=True)).status == "complete"
    cli("import", site.file("marks.jsonl", cli("export", "--format", "jsonl").stdout))
    site.library.entities.merge(project, [NAME, "Ada Lovelace", "Charles Babbage"], by="ann")
    cli("generate", "Qwzxv", "--from", "docs/kept.txt", "--keep-calls")
    site.run({"metadata": {"type": "generation"}, "params": {"title": "On Qwzxv", "resourceId": mail}})
    site.run(job_on(mail, batch=True, entityTypes=["Poet"]))
    site.app.send_task(
        "semiont_jobs.reference-annotation", [job_on(mail, entityTypes=["Writer"])], ignore_result=True
    )
    site.library.entities.all(project)
    found = " ".join(traces(site))
    for place in (
        "entity_lists",
        "reviews",
        "kept_calls",
        "jobs/shared",
        "jobs/celery",
        "jobs/pending",
        ".msg",
    ):
        assert place in found
    return mail


def size(site):
    return sum(file.stat().st_size for file in (site.folder / "home").glob("library.db*"))


def test_delete_leaves_nothing_of_a_document_and_all_of_the_others(shelf, model):
    use_every_feature(shelf, model, "default")
    assert "Would delete" in shelf.cli("resources", "delete", "docs/qwzxv.eml", "--dry-run").stdout
    said = shelf.cli("resources", "delete", "docs/qwzxv.eml").stdout
    assert traces(shelf) == []
    assert "qwzxv.eml (2 versions)" in said
    assert said.count("which was generated from it") == 2

    [kept] = shelf.library.resources()
    assert {job.params["resourceId"] for job in shelf.queue.list()} == {kept.id}
    assert [one["review"]["state"] for one in shelf.library.reviewed(kept.id)] == ["accepted"] * 2
    assert [len(one.aliases) for one in shelf.library.entities.all()] == [2]
    assert [hit.resource_id for hit in shelf.library.search("Babbage", exact=True)] == [kept.id]
    assert "job_end" in {one["action"] for one in shelf.library.audit() if one["resourceId"] != kept.id}

    calls = len(model.calls)
    shelf.cli("annotate", "docs", "--entities", "Person")
    assert len(model.calls) > calls
    assert NAME in shelf.cli("export", "--format", "csv").stdout


def test_a_purge_leaves_nothing_either(shelf, model):
    use_every_feature(shelf, model, "p")
    model.script = lambda call: ""
    failed = shelf.run({"metadata": {"type": "generation", **WHO}, "params": {"title": "T", "project": "p"}})
    assert (failed.status, shelf.queue.purge(failed.id)) == ("failed", True)
    shelf.cli("projects", "purge", "p")
    assert (traces(shelf), shelf.queue.list()) == ([], [])


@pytest.mark.parametrize("is_of_an_earlier_release", [False, True])
def test_the_space_comes_back(site, is_of_an_earlier_release):
    site.library.add(KEPT, name="before")
    site.library.add(SECRET * 90_000, name="big")
    site.library.add(KEPT, name="after")
    site.library.close()
    if is_of_an_earlier_release:
        with closing(sqlite3.connect(site.folder / "home/library.db")) as database:
            database.executescript("PRAGMA auto_vacuum = NONE; VACUUM")
    assert size(site) > 5_000_000
    site.cli("resources", "delete", "big")
    assert size(site) < 500_000
    assert (traces(site), site.rows("PRAGMA auto_vacuum"), site.rows("PRAGMA integrity_check")) == (
        [],
        [(2,)],
        [("ok",)],
    )


def test_erasing_a_large_document_needs_little_room(site):
    resource_id = site.library.add(SECRET * 90_000, name="big")
    site.library.close()
    site.library.deletions.begin([resource_id])
    site.library.deletions.erase()
    assert (site.folder / "home/library.db-wal").stat().st_size < 500_000


def test_over_http_a_running_job_is_stopped_and_only_the_own_project_can_delete(site, model, gate):
    model.script = held(gate, script=people)
    client = (served := Served(site)).client()
    resource_id = client.upload(SECRET, "qwzxv.txt")
    client.submit(resource_id)
    wait_for(lambda: model.calls)
    assert served.client("other").delete(f"/v1/resources/{resource_id}").status_code == 404
    answer = client.delete(f"/v1/resources/{resource_id}")
    assert (answer.status_code, answer.content) == (204, b"")
    assert model.calls[0].closed.wait(30)
    assert client.delete(f"/v1/resources/{resource_id}").status_code == 404
    assert (traces(site), site.queue.list()) == ([], [])
    gate.set()
    assert client.annotate(client.upload(SECRET, "qwzxv.txt"))["status"] == "complete"
    assert len(client.get(f"/v1/resources/{resource_id}/annotations").json()) == 2


def test_a_command_whose_document_is_deleted_ends_and_leaves_nothing(site, model, gate):
    model.script = held(gate, script=people)
    command = site.start("semiont-jobs", "annotate", site.file("qwzxv.txt", SECRET), "--entities", "Person")
    wait_for(lambda: model.calls)
    site.cli("resources", "delete", "qwzxv.txt")
    gate.set()
    assert (command.wait(60) > 0, "Traceback" in command.output()) == (True, False)
    assert (traces(site), site.queue.list()) == ([], [])


def test_a_reader_only_puts_off_the_clearing_of_the_log(site):
    site.library.add(SECRET, name="a")
    with closing(sqlite3.connect(site.folder / "home/library.db")) as reader:
        reader.executescript("BEGIN; SELECT * FROM resources")
        assert "another program is reading" in site.cli("resources", "delete", "a").stderr
    site.cli("resources", "list")
    assert (traces(site), site.library.deletions.pending()) == ([], {})


def test_a_worker_removes_the_jobs_of_what_the_library_alone_deleted(any_site):
    site = any_site
    resource_id = site.library.add(SECRET, name="qwzxv")
    job = site.run(job_on(resource_id, examples=EXAMPLES))
    events = site.library.events(job.id)
    assert site.library.delete(resource_id) == [resource_id]
    with pytest.raises(NotFoundError):
        site.library.delete(resource_id)
    site.worker()
    wait_for(lambda: not site.library.deletions.pending())
    site.library.record_events(events)
    assert (traces(site), site.queue.list()) == ([], [])
    assert [*site.app.records.store.stored_shared("list:")] == [] or site.app.settings.store_folder


def test_a_deletion_that_was_cut_short_hides_the_document_and_the_next_command_finishes_it(site):
    resource_id = site.library.add(SECRET, name="qwzxv")
    site.run(job_on(resource_id))
    site.library.deletions.begin([resource_id])
    assert site.library.entities.all() == []
    assert site.cli_json("resources", "list") == []
    assert (traces(site), site.queue.list()) == ([], [])


def test_what_is_added_again_before_a_deletion_ends_keeps_its_new_job(site):
    resource_id = site.library.add(SECRET, name="a")
    site.run(job_on(resource_id))
    site.library.deletions.begin([resource_id])
    assert site.library.add(SECRET, name="a") == resource_id
    new = site.run(job_on(resource_id, entityTypes=["Person", "Poet"]))
    site.cli("resources", "list")
    assert ([job.id for job in site.queue.list()], len(site.library.reviewed(resource_id))) == ([new.id], 2)


def test_the_same_job_is_done_anew_before_its_record_has_gone(site, model):
    site.run(job_on(resource_id := site.library.add(SECRET, name="a")))
    calls = len(model.calls)
    site.library.delete(resource_id)
    again = site.run(job_on(site.library.add(SECRET, name="a")))
    site.cli("resources", "list")
    assert (len(model.calls), len(site.library.reviewed(resource_id))) == (2 * calls, 2)
    assert [job.id for job in site.queue.list()] == [again.id]


def test_a_job_that_outlasts_a_deletion_leaves_no_result_on_what_was_added_again(site):
    job = site.queue.create(job_on(resource_id := site.library.add(SECRET, name="a")))
    site.library.delete(resource_id)
    site.library.add(SECRET, name="a")
    site.task().apply([job.id])
    site.cli("resources", "list")
    assert (site.library.results.of(resource_id), site.library.annotations(resource_id)) == ([], [])


def test_a_generated_document_goes_with_its_job_and_leaves_its_source(site):
    source = site.library.add(KEPT, name="source")
    params = {"title": "On Qwzxv", "resourceId": source, "keepCalls": True}
    made = site.run({"metadata": {"type": "generation", **WHO}, "params": params}).result["resourceId"]
    site.cli("resources", "delete", made)
    assert (traces(site), site.queue.list(), site.library.annotations(source)) == ([], [], [])


def test_a_wrong_name_deletes_nothing_and_a_part_or_an_unread_file_goes_alone(site):
    site.file("docs/a.zip", zipped({"one.txt": b"One", "two.txt": b"Two"}))
    site.file("docs/qwzxv.dwg", b"\0\1\2")
    site.cli("add", "docs")
    for wrong in "nothing.txt", "", "res-" + "0" * 32:
        site.cli("resources", "delete", "docs", wrong, status=2)
    site.cli("resources", "delete", "docs/a.zip!/one.txt", "docs/qwzxv.dwg")
    assert ([one.name[-7:] for one in site.library.resources()], traces(site)) == (
        ["two.txt"],
        [],
    )


def test_an_expiry_takes_effect_with_no_scheduler(site):
    said = site.cli("projects", "expire", "q", "--in", "1s", "--extend").stdout
    assert ("expires" in said, "never purged" in said) == (False, True)
    site.library.add(SECRET, name="qwzxv", project="p")
    site.cli("projects", "expire", "p", "--at", "2020-01-01")
    assert [one["status"] for one in site.cli_json("projects", "list")] == ["expired", "active"]
    with pytest.raises(InputError, match="has expired"):
        site.library.add(KEPT, name="late", project="p")
    assert "'p' was due to be purged" in site.cli("add", site.file("a.txt", KEPT), "--project", "p").stderr
    assert (traces(site), len(site.library.resources("p"))) == ([], 1)

    site.library.projects.set_expiry("p", datetime.now(UTC))
    site.worker()
    wait_for(lambda: site.library.projects.get("p").status == "purged")
