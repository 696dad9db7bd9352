"""Reading a folder or container again: what moves, what goes missing, and what must not."""

import io
import os
import random
import shutil
import sqlite3
import zipfile
from contextlib import closing
from dataclasses import replace
from pathlib import Path

import pytest

from semiont_jobs.documents import sources
from semiont_jobs.documents.rows import digest, update_resources
from semiont_jobs.library import Library
from semiont_jobs.readers.options import OpenOptions
from semiont_jobs.readers.parts import Part
from semiont_jobs.workflows.account import Account

BY_ID = {"text_field": "body", "id_field": "id"}
BY_NUMBER = {"text_field": "body"}


@pytest.fixture(autouse=True)
def _here(tmp_path, library_file, monkeypatch):
    library_file.parent.mkdir(exist_ok=True)
    (tmp_path / "work").mkdir()
    monkeypatch.chdir(tmp_path / "work")


def write(files):
    for name, content in files.items():
        Path(name).parent.mkdir(parents=True, exist_ok=True)
        Path(name).write_bytes(content.encode() if isinstance(content, str) else content)


def zipped(files):
    with zipfile.ZipFile(data := io.BytesIO(), "w") as archive:
        for name, text in files.items():
            archive.writestr(name, text)
    return data.getvalue()


def read(library, path, **options):
    heard = []
    library.add_path(path, report=lambda _: None, report_change=heard.append, **options)
    return sorted(f"{one.kind} {one.name}" for one in heard)


def current(library):
    found = [(os.path.relpath(one.name), one.id) for one in library.resources() if one.is_current]
    assert len(found) == len(dict(found))
    return dict(found)


def test_a_renamed_folder_with_an_edit_and_a_deletion_counts_nothing_twice(library):
    write({"docs/a.txt": "Ada", "docs/b.txt": "Bob", "docs/c.txt": "Cy", "docs/plan.dwg": "?"})
    read(library, "docs")
    was = current(library)
    Path("docs").rename("wow!")
    Path("wow!/c.txt").unlink()
    write({"wow!/a.txt": "Ada, edited"})
    assert read(library, "wow!") == [
        "missing docs/c.txt",
        "moved wow!/a.txt",
        "moved wow!/b.txt",
    ]
    now = current(library)
    assert now == {
        "wow!/a.txt": library.resource(was["docs/a.txt"]).superseded_by,
        "wow!/b.txt": was["docs/b.txt"],
    }
    assert [os.path.relpath(one.name) for one in library.unread()] == ["wow!/plan.dwg"]

    write({"wow!/c.txt": "Cy", "docs/b.txt": "Bob"})
    assert read(library, "wow!") + read(library, "docs") == ["moved wow!/c.txt"]
    assert current(library)["wow!/c.txt"] == was["docs/c.txt"]
    assert current(library)["docs/b.txt"] not in was.values()


@pytest.mark.parametrize("order", ["ab", "ba"])
def test_a_renamed_folder_is_followed_when_its_files_are_named_one_by_one(library, order):
    write({"docs/a.txt": "Ada", "docs/b.txt": "Bob"})
    read(library, "docs")
    was = current(library)
    Path("docs").rename("papers")
    write({"papers/b.txt": "Bob, edited"})
    ids = {name: library.add_file(f"papers/{name}.txt") for name in order}
    assert current(library) == {"papers/a.txt": was["docs/a.txt"], "papers/b.txt": ids["b"]}
    assert library.resource(was["docs/b.txt"]).superseded_by == ids["b"]


def news(library, path, **options):
    library.add_path(path, report=(account := Account()).note, report_change=account.note, **options)
    return [line.split(": ")[1].split(". ")[0] for line in account.news()]


def test_the_news_names_a_renamed_place_once_and_both_names_alike(library):
    write({"docs/a.txt": "Ada", "docs/sub/b.txt": "Bob", "docs/z.zip": zipped({"c.txt": "C", "d.txt": "D"})})
    read(library, "docs")
    Path("docs").rename("papers")
    assert news(library, "papers") == ["docs to papers (4 documents)"]
    Path("papers/z.zip").rename("papers/y.zip")
    assert news(library, "papers") == ["papers/z.zip to papers/y.zip (2 documents)"]
    Path("papers/a.txt").rename("a.txt")
    assert news(library, "a.txt") == ["papers/a.txt to a.txt"]
    Path("a.txt").rename("b.txt")
    assert news(library, f"{Path.cwd()}/b.txt") == [f"{Path.cwd()}/a.txt to {Path.cwd()}/b.txt"]


def test_the_news_does_not_call_a_present_row_missing(library):
    for rows in "Ada\nBob\nCy", "Di\nAda\nBob":
        write({"t.csv": f"body\n{rows}\n"})
        said = news(library, "t.csv", **BY_NUMBER)
    assert said == ["what was t.csv!/3"]


def test_a_copy_an_edit_and_a_revert_are_no_moves(library):
    write({"docs/a.txt": "Ada"})
    [first] = library.add_path("docs")
    write({"docs/b.txt": "Ada", "docs/a.txt": "Ada, edited"})
    assert read(library, "docs") == []
    assert library.resource(first).superseded_by == current(library)["docs/a.txt"]
    write({"docs/a.txt": "Ada"})
    Path("docs/b.txt").unlink()
    assert (read(library, "docs"), current(library)) == (["missing docs/b.txt"], {"docs/a.txt": first})


def test_documents_are_reported_in_the_order_of_reading(library):
    write({"docs/a.txt": "Ada", "docs/b.txt": "Bob", "docs/d.txt": "Di"})
    a, b, d = library.add_path("docs")
    write({"docs/a.txt": "Bob", "docs/b.txt": "Ada", "docs/c.txt": "Cy"})
    assert library.add_path("docs") == [b, a, current(library)["docs/c.txt"], d]


@pytest.mark.parametrize(
    ("table", "options", "missing"),
    [
        ("id,body\n1,Ada\n3,Cy\n", BY_ID, ["missing t.csv!/2"]),
        ("id,body\n1,Ada\n3,Cy\n4,\n", BY_ID, ["missing t.csv!/2"]),
        ("id,body\n1,Ada\n3,Cy\n4,a,b\n", BY_ID, []),
        ("id,body\n", BY_ID, []),
        ("", BY_ID, []),
        ("id,body\n1,Ada\n", BY_ID | {"encoding": "cp1252"}, []),
        ("id,body\n1,Ada\n", {"text_field": "id", "id_field": "body"}, []),
        ("id,body\n1,Ada\n", {}, []),
    ],
)
def test_a_row_is_missing_only_from_a_table_that_was_read_whole_and_alike(library, table, options, missing):
    write({"t.csv": "id,body\n1,Ada\n2,Bob\n3,Cy\n"})
    read(library, "t.csv", **BY_ID)
    write({"t.csv": table})
    assert read(library, "t.csv", **options) + read(library, "t.csv", **options) == missing


@pytest.mark.parametrize("ids", ["012", "234", "321", "abc"])
@pytest.mark.parametrize("readings", [(BY_NUMBER, BY_ID), (BY_ID, BY_NUMBER)])
def test_rows_move_when_other_options_name_them_otherwise(library, ids, readings):
    write({"t.csv": "id,body\n{},Cy first\n{},Ada here\n{},Bob there\n".format(*ids)})
    first = library.add_path("t.csv", **readings[0])
    for options in (*readings, *readings):
        assert library.add_path("t.csv", **options) == first
        names = [f"t.csv!/{one}" for one in (ids if options is BY_ID else "123")]
        assert current(library) == dict(zip(names, first, strict=True))


def test_a_damaged_archive_keeps_its_members_and_holds_back_no_other(library):
    write(
        {
            "docs/z.zip": (whole := zipped({"a.txt": "Ada", "b.txt": "Bob"})),
            "docs/c.txt": "Cy",
            "docs/d.txt": "Di",
        }
    )
    read(library, "docs")
    write({"docs/z.zip": whole[:50]})
    Path("docs/c.txt").unlink()
    assert read(library, "docs") == ["missing docs/c.txt"]
    assert [one.reason.split(":")[0] for one in library.unread()] == [f"cannot read {Path.cwd()}/docs/z.zip"]
    write({"docs/z.zip": zipped({"sub/a.txt": "Ada"})})
    assert read(library, "docs") == ["missing docs/z.zip!/b.txt", "moved docs/z.zip!/sub/a.txt"]
    assert library.unread() == []


def test_nothing_is_missing_from_a_folder_that_is_empty_or_cannot_be_listed(library):
    write({"docs/a.txt": "Ada", "docs/b.txt": "Bob"})
    read(library, "docs")
    shutil.rmtree("docs")
    assert read(library, "docs") == []
    write({"docs/.keep": ""})
    assert read(library, "docs") == []
    write({"docs/a.txt": "Ada"})
    # Even root cannot list a folder whose path is too long.
    folder = os.open("docs", os.O_RDONLY)
    for _ in range(17):
        os.mkdir("x" * 250, dir_fd=folder)
        folder, _ = os.open("x" * 250, os.O_RDONLY, dir_fd=folder), os.close(folder)
    os.close(folder)
    assert read(library, "docs") == []
    assert "unlisted-folder" in [one.code for one in library.unread()]


def test_what_a_folder_passes_over_is_not_missing_from_it(library):
    write({"docs/a.txt": "Ada", "docs/.b.txt": "Bob", "docs/c.log2": "Cy"})
    for name in "docs/.b.txt", "docs/c.log2":
        library.add_path(name)
    library.add("Di", name=f"{Path.cwd()}/docs/never-a-file.txt")
    library.add("Ada", name="note")
    assert (read(library, "docs"), len(current(library))) == ([], 5)


def test_options_that_alternate_keep_both_readings_and_still_notice_a_deletion(library):
    write({"docs/t.csv": "id,body\n1,Ada\n", "docs/a.txt": "Al", "docs/b.txt": "Bob"})
    assert [read(library, "docs", **options) for options in (BY_ID, {}, BY_ID, {})] == [[]] * 4
    Path("docs/b.txt").unlink()
    assert read(library, "docs", **BY_ID) == ["missing docs/b.txt"]
    Path("docs/a.txt").unlink()
    assert [read(library, "docs", encoding="cp1252") for _ in range(2)] == [[], ["missing docs/a.txt"]]


def test_an_uploaded_archive_loses_and_regains_its_members(library):
    def upload(files):
        heard = sources.add_stream(
            library.adder("default"), io.BytesIO(zipped(files)), "z.zip", OpenOptions(), ""
        )
        return [f"{one.kind} {one.name}" for one in heard if isinstance(one, sources.Change)]

    both = {"a.txt": "Ada", "b.txt": "Bob"}
    assert [*map(upload, (both, {"a.txt": "Ada"}, both))] == [
        [],
        ["missing z.zip!/b.txt"],
        ["back z.zip!/b.txt"],
    ]


def test_a_reread_copy_moves_with_its_file(library):
    write({"a.txt": "Zoë".encode("cp1252")})
    library.add_path("a.txt", encoding="cp1251")
    [right] = library.add_path("a.txt", encoding="cp1252", reread=True)
    Path("a.txt").rename("b.txt")
    assert library.add_path("b.txt") == [right]
    write({"a.txt": "Zoë".encode("cp1252")})
    [other] = library.add_path("a.txt", encoding="cp1252")
    assert current(library) == {"a.txt": other, "b.txt": right}


def test_a_rerun_with_nothing_changed_writes_nothing(library_file):
    write({"docs/t.csv": "body\nAda\nAda\nBob\n", "docs/a.txt": "Al", "docs/b.txt": "Al", "docs/c.dwg": "?"})
    with (
        closing(Library(f"sqlite:///{library_file}")) as library,
        closing(sqlite3.connect(library_file)) as other,
    ):
        read(library, "docs", **BY_NUMBER)
        write({"docs/t.csv": "body\nBob\nAda\n"})
        read(library, "docs", **BY_NUMBER)
        other.execute("BEGIN IMMEDIATE")
        assert read(library, "docs", **BY_NUMBER) == []


@pytest.mark.parametrize("seed", range(8))
def test_a_folders_life_with_stops_at_any_point(library_file, seed):
    """A text's first word says which document it is."""
    chance, folder, numbers = random.Random(seed), "f0", iter(range(10**6))
    files, rows, removed, first = {f"{at}.txt": f"d{next(numbers)}" for at in range(5)}, [], [], {}
    rows += [f"d{next(numbers)}" for _ in range(6)]
    with closing(Library(f"sqlite:///{library_file}")) as library:
        for step in range(15):
            shutil.rmtree(folder, ignore_errors=True)
            name, other, at = *chance.sample(sorted(files), 2), chance.randrange(len(rows))
            folder = f"f{step}" if chance.random() < 0.3 else folder
            match chance.randrange(8) if step else None:
                case 0:
                    files[name] += " edited"
                case 1:
                    files[f"{next(numbers)}.txt"] = files.pop(name)
                case 2:
                    files[name], files[other] = files[other], files[name]
                case 3 if len(files) > 3:
                    removed.append(files.pop(name))
                case 4 if removed:
                    files[f"back{step}.txt"] = removed.pop()
                case 5:
                    rows.insert(at, f"d{next(numbers)}")
                case 6 if len(rows) > 3:
                    del rows[at]
                case 7:
                    rows[at] += " edited"
            write({f"{folder}/{name}": text for name, text in files.items()})
            write({f"{folder}/t.csv": "\n".join(["body", *rows])})
            stopped = sources.add_path(library.adder("default"), folder, OpenOptions(**BY_NUMBER))
            [*zip(range(chance.randrange(12)), stopped, strict=False)]
            stopped.close()
            read(library, folder, **BY_NUMBER)

            texts = {name: library.content(one).text for name, one in current(library).items()}
            wanted = files | {f"t.csv!/{at}": text for at, text in enumerate(rows, 1)}
            assert texts == {f"{folder}/{name}": text for name, text in wanted.items()}
            for name, resource_id in current(library).items():
                version = library.resource(first.setdefault(texts[name].split()[0], resource_id))
                while version.superseded_by:
                    version = library.resource(version.superseded_by)
                assert version.id == resource_id


def test_a_home_of_d8fbf51_loses_a_file_and_a_row_but_not_rows_of_another_field(library_file):
    old = {"a.txt": "Ada", "b.txt": "Bob", "t.csv!/1": "Cy", "t.csv!/2": "Di", "u.csv!/x": "A title"}
    dump = Path(__file__).parents[1] / "releases" / "d8fbf51" / "embedded" / "library.sql"
    with closing(sqlite3.connect(library_file)) as database, database:
        database.executescript(f"BEGIN; {dump.read_text('utf-8')} COMMIT;")
        for name, text in ((f"{Path.cwd()}/docs/{name}", text) for name, text in old.items()):
            row = (
                f"res-{digest('default', name, 'text/plain', text)}",
                b"default",
                name.encode(),
                digest(name),
            )
            columns = "id, project, name, name_digest, media_type, size, created"
            database.execute(
                f"INSERT INTO resources ({columns}) VALUES (?, ?, ?, ?, 'text/plain', 3, '2024-01-01')", row
            )
            database.execute("INSERT INTO contents VALUES (?, ?)", (row[0], text.encode()))
    write({"docs/a.txt": "Ada", "docs/t.csv": "id,body\n1,Cy\n", "docs/u.csv": "id,body\ny,A body\n"})
    with closing(Library(f"sqlite:///{library_file}")) as library:
        assert read(library, "docs", **BY_ID) == ["missing docs/b.txt", "missing docs/t.csv!/2"]
        assert read(library, "docs", **BY_ID) == []


def doubled(library, changes, *, is_old):
    """Add a folder and a changed copy of it, and then remove the folder."""
    files = {"a.txt": "Ada", "sub/b.txt": "Bob", "c.txt": "Cy", "t.csv": "body\nDi\nEd\n"}
    for folder, some in ("docs", files), ("papers", files | changes):
        write({f"{folder}/{name}": text for name, text in some.items() if text})
        read(library, folder, **BY_NUMBER)
    assert read(library, "papers", **BY_NUMBER) == []
    if is_old:
        with library.adder("default").database.writing() as connection:
            update_resources(connection, opened_with=None)
    shutil.rmtree("docs")
    return current(library)


@pytest.mark.parametrize("is_old", [True, False])
def test_the_twins_in_a_folder_that_is_gone_become_earlier_versions(library, is_old):
    was = doubled(library, {}, is_old=is_old)
    kept = {name: one for name, one in was.items() if name.startswith("papers")}
    assert read(library, "papers", **BY_NUMBER) == sorted(f"joined {name}" for name in kept)
    for name, one in kept.items():
        twin = library.resource(was[name.replace("papers", "docs")])
        assert (twin.name, twin.superseded_by) == (library.resource(one).name, one)
    assert (read(library, "papers", **BY_NUMBER), current(library)) == ([], kept)


def test_a_folder_that_an_old_release_doubled_is_joined_though_it_has_changed(library):
    changes = {"c.txt": None, "d.txt": "New", "t.csv": "body\nFlo\nDi\nEd\n"}
    was = doubled(library, changes, is_old=True)
    write({"papers/d.txt": "New, edited"})
    read(library, "papers", **BY_NUMBER)
    assert current(library).keys() == {name for name in was if name.startswith("papers")}
    assert library.resource(was["docs/c.txt"]).is_missing
    assert library.resource(was["docs/t.csv!/1"]).superseded_by == was["papers/t.csv!/2"]


def test_a_folder_that_shares_some_files_with_a_renamed_one_takes_none_of_its_documents(library):
    was = doubled(library, {"c.txt": "Another"}, is_old=False)
    assert (read(library, "papers", **BY_NUMBER), current(library)) == ([], was)


def test_what_is_withheld_stays_so_under_any_name_until_the_original_is_released(library):
    write({"docs/a.txt": "Ada", "docs/b.txt": "Bob", "docs/twin.txt": "Ada"})
    original, free, _ = library.add_path("docs")
    library.quarantine(original)
    Path("docs").rename("papers")
    write({"papers/a.txt": "Ada, edited", "papers/copy.md": "Ada"})
    read(library, "papers")
    assert [one.id for one in library.resources() if not one.is_withheld] == [free]
    assert not library.resource(library.add("Ada", name="a", project="other")).is_withheld
    library.release(current(library)["papers/copy.md"])
    assert library.resource(original).is_withheld
    library.release(original)
    assert not any(one.is_withheld for one in library.resources())


def test_messages_and_their_equal_attachments_shift_together(library):
    def mailbox(*senders):
        parts = "--b\n\nHello.\n--b\nContent-Disposition: attachment; filename=a.txt\n\nThe same.\n--b--\n"
        head = "From x Mon Jan  1 10:00:00 2024\nFrom: {}\nContent-Type: multipart/mixed; boundary=b\n\n"
        write({"in.mbox": "\n".join(head.format(one) + parts for one in senders)})

    mailbox("Ada", "Bob")
    ids = library.add_path("in.mbox")
    mailbox("Bob")
    assert read(library, "in.mbox") == ["missing in.mbox!/message-1", "missing in.mbox!/message-1!/a.txt"]
    assert current(library) == {"in.mbox!/message-1": ids[2], "in.mbox!/message-1!/a.txt": ids[3]}
    mailbox("Bob", "Ada")
    assert library.add_path("in.mbox") == [*ids[2:], *ids[:2]]


def test_a_decrypted_copy_whose_digest_a_migration_could_not_know_gets_it_and_then_moves(library):
    adder, part = (
        library.adder("default"),
        Part(f"{Path.cwd()}/a.txt", b"Ada", "text/plain", encrypted=b"???"),
    )
    resource_id = adder.add(part).id
    with adder.database.writing() as connection:
        update_resources(connection, digest=digest("text/plain", "Ada"), opened_with=None)
    assert adder.add(part).id == resource_id
    assert sources.add_whole(adder, replace(part, name=f"{Path.cwd()}/b.txt")).id == resource_id
