import os
import re
from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime

import pytest

from semiont_jobs.documents import tables
from semiont_jobs.errors import DeclinedError, InputError, JobError
from semiont_jobs.knowledge.annotations import agent_of, annotate_span, software_agent
from semiont_jobs.knowledge.port import EventLog, KnowledgeBase
from semiont_jobs.readers.document import Document
from semiont_jobs.text_files import MAX_DOCUMENT_BYTES
from semiont_jobs.wire import ID_PATTERN

TEXT = "Dock\0 at Riga"


def mark(resource_id, start, end, user="ana"):
    return annotate_span(
        Document(TEXT),
        start,
        end,
        resource_id=resource_id,
        motivation="highlighting",
        body=None,
        creator=agent_of(user),
        generator=software_agent("local", f"model of {user}"),
    )


def test_the_library_fits_the_port(library):
    assert isinstance(library, KnowledgeBase)
    assert isinstance(library, EventLog)


@pytest.mark.parametrize("text", [TEXT, "", "a\r\nb\r", "\ufeffAda", "\ufeff\ufeffAda", "\ufffe🚲 e\u0301"])
def test_a_string_comes_back_exactly(library, text):
    assert library.content(library.add(text, name="note")) == Document(text)


def test_a_resource_keeps_its_names_and_bytes(library):
    before = datetime.now(UTC)
    name = "a\0'\udce9" + "".join(map(chr, range(0x4E00, 0x5800)))
    data = TEXT.encode("utf-16")
    resource_id = library.add(data, name=name, media_type="Text/Markdown", project="p\0")
    resource = library.resource(resource_id)
    assert re.fullmatch(ID_PATTERN, resource_id)
    assert (resource.name, resource.project, resource.size) == (name, "p\0", len(data))
    assert before <= resource.created <= datetime.now(UTC)
    assert library.content(resource_id) == Document(TEXT, "text/markdown")
    assert (library.resources(project="p\0"), library.resources()) == ([resource], [])


def test_the_id_derives_from_project_name_media_type_and_content(library):
    first = library.add("text", name="ab", project="c")
    assert library.add(b"text", name="ab", project="c") == first
    others = {
        library.add("text", name="b", project="ca"),
        library.add("text", name="ab"),
        library.add("text", name="ab", project="c", media_type="text/markdown"),
        library.add("text.", name="ab", project="c"),
    }
    assert len(others - {first}) == 4


def test_an_edit_supersedes_and_a_revert_restores(library):
    elsewhere = library.add("one", name="note", project="other")
    one, two, three = (library.add(text, name="note") for text in ("one", "two", "three"))
    assert [(r.id, r.superseded_by) for r in library.resources()] == [(one, two), (two, three), (three, None)]
    assert library.add("one", name="note") == one
    assert [r.superseded_by for r in library.resources()] == [None, three, one]
    assert library.content(two).text == "two"
    assert library.resource(elsewhere).superseded_by is None


def test_edits_added_at_once_leave_one_current(library):
    with ThreadPoolExecutor(8) as pool:
        list(pool.map(lambda n: library.add(f"edit {n % 20}", name="note"), range(40)))
    assert len(library.resources()) == 20
    assert sum(resource.superseded_by is None for resource in library.resources()) == 1


def test_a_file_is_named_by_its_resolved_path(library, tmp_path, monkeypatch):
    for folder in "ab":
        (tmp_path / folder).mkdir()
        (tmp_path / folder / "notes.txt").write_text(folder)
    monkeypatch.chdir(tmp_path / "a")
    first = library.add_file("notes.txt")
    library.add_file(tmp_path / "b" / "notes.txt")
    assert library.add_file("../a/notes.txt") == first
    assert [(r.name, r.superseded_by) for r in library.resources()] == [
        (str(tmp_path / folder / "notes.txt"), None) for folder in "ab"
    ]


def test_the_same_text_through_another_pipe_is_the_same_resource(library):
    def add_piped():
        reader, writer = os.pipe()
        os.write(writer, b"words")
        os.close(writer)
        os.dup2(reader, descriptor)
        os.close(reader)
        return library.add_file(f"/dev/fd/{descriptor}")

    descriptor = os.open(os.devnull, os.O_RDONLY)
    assert add_piped() == add_piped()
    os.close(descriptor)


@pytest.mark.parametrize("content", [b"Caf\xc3\xa9 Caf\xe9", bytes(64), "half \ud83d of a pair"])
def test_unreadable_content_is_refused_by_name(library, content):
    with pytest.raises(InputError, match=r"menu\.txt"):
        library.add(content, name="menu.txt")
    assert library.resources() == []


def test_limits_are_enforced(library):
    with pytest.raises(DeclinedError):
        library.add("é" * (MAX_DOCUMENT_BYTES // 2 + 1), name="big")
    with pytest.raises(InputError, match="resource's name"):
        library.add("text", name=" ")
    with pytest.raises(InputError, match="project's name"):
        library.add("text", name="note", project="p" * 201)
    with pytest.raises(InputError, match="job id"):
        library.commit(library.add("text", name="note"), [], job_id="../x")


@pytest.mark.parametrize("resource_id", ["res-absent", "../x", "a\0\udce9"])
def test_an_unknown_resource_names_the_likely_cause(library, resource_id):
    def commit(resource_id):
        library.commit(resource_id, [], job_id="job")

    for call in (library.content, library.resource, library.annotations, commit):
        with pytest.raises(InputError, match="share SEMIONT_JOBS_KB or SEMIONT_JOBS_HOME") as refusal:
            call(resource_id)
        assert repr(resource_id) in str(refusal.value)


def test_commits_are_idempotent_and_read_in_reading_order(library):
    resource_id = library.add(TEXT, name="note")
    whole = {"id": "whole", "target": {"source": resource_id}}
    dock, phrase, riga = (mark(resource_id, *span) for span in [(0, 4), (0, 13), (9, 13)])
    library.commit(resource_id, [riga, phrase, riga], job_id="job")
    library.commit(resource_id, [{**riga, "created": "later"}, dock, whole], job_id="job")
    library.commit(resource_id, [], job_id="job")
    assert library.annotations(resource_id) == [whole, dock, phrase, riga]
    assert library.annotations(resource_id, job="job") == [whole, dock, phrase, riga]


def test_a_transaction_stores_all_of_its_writes_or_none(library):
    resource_id = library.add(TEXT, name="note")
    dock, riga = mark(resource_id, 0, 4), mark(resource_id, 9, 13)

    def commit_both(other_resource):
        with library.transaction():
            library.commit(resource_id, [dock], job_id="job")
            library.commit(other_resource, [riga], job_id="job")

    with pytest.raises(InputError):
        commit_both("res-absent")
    assert library.annotations(resource_id) == []
    commit_both(resource_id)
    assert library.annotations(resource_id) == [dock, riga]


def test_each_job_keeps_its_own_copy_of_a_shared_annotation(library):
    resource_id = library.add(TEXT, name="note")
    anas = [mark(resource_id, 9, 13, "ana")]
    bos = [mark(resource_id, 0, 4, "bo"), mark(resource_id, 9, 13, "bo")]
    library.commit(resource_id, anas, job_id="job-z")
    library.commit(resource_id, bos, job_id="job-a")
    assert library.annotations(resource_id, job="job-z") == anas
    assert library.annotations(resource_id, job="job-a") == bos
    assert library.annotations(resource_id, job="job-other") == []
    assert library.annotations(resource_id) == [bos[0], anas[0]]


def test_a_commit_is_all_or_nothing_and_its_error_quotes_no_text(library):
    resource_id = library.add(TEXT, name="note")
    batch = [mark(resource_id, 0, 4), {**mark(resource_id, 9, 13), "id": None}]
    with pytest.raises(JobError) as failure:
        library.commit(resource_id, batch, job_id="job")
    assert "Riga" not in str(failure.value)
    assert library.annotations(resource_id) == []


def test_events_are_stored_once_in_order_of_arrival(library):
    queued = {"id": "z", "name": "job:queued", "jobId": "job", "at": "2", "resourceId": "../\0"}
    started = {"id": "a", "name": "job:start", "jobId": "job", "at": "1", "userName": "A\0\ud83d"}
    done = {"id": "m", "name": "job:complete", "jobId": "job", "at": "3", "result": {"errors": 0}}
    library.record_events([queued, started, {**queued, "id": "b", "jobId": "other"}])
    library.record_events([started, done, done])
    library.record_events([])
    assert library.events(job="job") == [queued, started, done]


def test_any_annotation_comes_back_as_it_was_committed(library):
    resource_id = library.add(TEXT, name="note")
    values = [1, 1.0, True, None, "a\n\0\u2028\ud83d🚲", {"z": [], "a": {}}, 10**30]
    odd = [{"z": n, "id": f"odd{n:03}", "body": {"value": values[n % len(values)]}} for n in range(250)]
    library.commit(resource_id, odd[::-1], job_id="job")
    assert repr(library.annotations(resource_id)) == repr(odd)
    marks = library.reviews.apply(resource_id, {"job": None}).marks
    assert repr([(one.id, one.bodies, one.annotation) for one in marks]) == repr(
        [(one["id"], [one["body"]], one) for one in odd]
    )
    with pytest.raises(JobError, match="JSON"):
        library.commit(resource_id, [{"id": "set", "body": {1}}], job_id="job")


def test_a_commit_that_is_repeated_takes_no_room(library):
    resource_id = library.add(TEXT, name="note")
    for created in "first", "later":
        library.commit(resource_id, [mark(resource_id, 0, 4) | {"created": created}], job_id="job")
    assert len(library._database.rows(tables.annotation_packs.select())) == 1
