"""How a file is read is stored with it, and a stored text never changes."""

import io

import pytest

from semiont_jobs.documents.sources import add_stream
from semiont_jobs.errors import InputError
from semiont_jobs.library import Library
from semiont_jobs.readers.options import OpenOptions
from semiont_jobs.workflows.account import Account

NAME = "Zoë Müller, Zürich"


@pytest.fixture
def note(tmp_path):
    (path := tmp_path / "note.txt").write_bytes(NAME.encode("cp1252"))
    return path


@pytest.mark.parametrize("name", ["a.txt", "a.html", "a.xls"])
def test_a_detected_encoding_is_named_and_outlasts_the_detector(library, tmp_path, monkeypatch, name):
    text = "Ирина Волкова работает в порту, и отвечает на письма."
    (path := tmp_path / name).write_text(text, "cp1251")
    [resource_id] = library.add_path(path, report=(account := Account()).note)
    assert next(account.news()).startswith(f"read as cp1251: {path}")
    monkeypatch.setattr("chardet.detect", lambda *_, **__: {"encoding": "koi8-r"})
    assert library.content(resource_id).text == text
    library.add_path(path, encoding="cp1251", report=(heard := []).append)
    assert [(one.id, one.encoding, one.staleness) for one in heard] == [(resource_id, "cp1251", None)]
    [other] = library.add_path(path, encoding="cp866", reread=True)
    assert library.content(other).text == text.encode("cp1251").decode("cp866")


def test_a_named_encoding_holds_for_every_reader(library, library_url, note):
    [resource_id] = library.add_path(note, encoding="Windows-1252")
    assert Library(library_url).content(resource_id).text == NAME
    assert (library.add_path(note), library.add_file(note)) == ([resource_id], resource_id)


@pytest.mark.parametrize("encoding", ["nonsense", "base64", "rot13"])
def test_an_unknown_encoding_is_refused(library, note, encoding):
    with pytest.raises(InputError, match="no such encoding"):
        library.add_path(note, encoding=encoding)


def test_utf8_that_is_read_as_something_else_is_a_warning(library, note):
    note.write_text(NAME)
    [resource_id] = library.add_path(note, encoding="cp1252")
    assert [one.code for one in library.content(resource_id).warnings] == ["encoding-doubtful"]


def test_only_a_reread_gives_another_text_and_as_a_resource_of_its_own(library, note):
    [wrong], heard = library.add_path(note, encoding="cp1251"), []
    assert library.add_path(note, encoding="cp1252", report=heard.append) == [wrong]
    assert [one.staleness for one in heard] == ["other-options"]

    [right] = library.add_path(note, encoding="cp1252", reread=True)
    assert (library.content(right).text, library.resource(wrong).superseded_by) == (NAME, right)
    assert library.content(wrong).text == NAME.encode("cp1252").decode("cp1251")
    assert library.add_path(note, encoding="cp1252", reread=True) == library.add_path(note) == [right]
    assert [one.id for one in library.resources() if not one.superseded_by] == [right]


def test_a_bad_file_in_a_folder_is_a_warning_and_costs_no_other(library, note):
    note.write_bytes(NAME.encode() + b"\xff")
    note.with_name("good.md").write_text(NAME)
    with pytest.warns(UserWarning, match="note.txt|unsupported|ordinary") as heard:
        [resource_id] = library.add_path(note.parent)
    assert library.resource(resource_id).name.endswith("good.md")
    assert any("--encoding" in str(one.message) for one in heard)


def test_a_refusal_names_the_file_once_as_the_user_wrote_it(library, note, monkeypatch):
    note.write_bytes(NAME.encode() + b"\xff")
    monkeypatch.chdir(note.parent)
    library.add_path(note.name, report=(reports := []).append)
    assert reports[0].reason.startswith("cannot read note.txt: line 1 is not valid UTF-8")


def test_a_refusal_names_a_file_whose_name_is_a_word_of_the_message(library):
    library.add("text", name="first", project="gone")
    library.projects.entomb("gone", only_if_due=False)
    [unread] = add_stream(library.adder("gone"), io.BytesIO(b"text"), "project", OpenOptions(), "text/plain")
    assert unread.reason == "cannot read project: the project 'gone' is being purged"
