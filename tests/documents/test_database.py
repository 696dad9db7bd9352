import importlib
import multiprocessing
import os
import shutil
import socket
import sqlite3
import subprocess
import sys
import threading
import traceback
from contextlib import closing
from pathlib import Path

import pytest
import sqlalchemy as sa
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext
from alembic.script import ScriptDirectory

import semiont_jobs
from semiont_jobs import Library
from semiont_jobs.documents import schema, tables
from semiont_jobs.documents.errors import LibraryUnavailableError
from semiont_jobs.errors import InputError, TransientError

IMPORTS = "import sys; from semiont_jobs import Library\n"
NEXT_MIGRATION = """
import sqlalchemy as sa
from alembic import op
revision, down_revision = "9999", "{current}"
def upgrade():
    with op.batch_alter_table("resources", recreate="always") as batch:
        batch.add_column(sa.Column("extra", sa.Text))
    {last_step}
"""


@pytest.fixture
def empty_library_file():
    """These tests make their libraries from nothing."""


@pytest.fixture
def library_url(library_file):
    return f"sqlite:///{library_file}"


def python(code, *arguments, **options):
    command = [sys.executable, "-c", IMPORTS + code, *map(str, arguments)]
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.STDOUT}
    return subprocess.Popen(command, text=True, **pipes, **options)


def add_at_once(url, count, **options):
    code = "print(flush=True); sys.stdin.read(); Library(sys.argv[1]).add('text', name=sys.argv[2])"
    processes = [python(code, url, number, **options) for number in range(count)]
    for process in processes:
        process.stdout.readline()
    for process in processes:
        process.stdin.close()
    outputs = []
    for process in processes:
        with process:
            outputs.append(process.stdout.read())
    return outputs


def query(file, statement):
    with closing(sqlite3.connect(file, isolation_level=None)) as connection:
        return connection.execute(statement).fetchall()


def next_release(folder, last_step="pass"):
    """A copy of the package with one more migration, which rebuilds a table that others refer to."""
    shutil.copytree(Path(semiont_jobs.__file__).parent, folder / "semiont_jobs")
    package = folder / "semiont_jobs" / "documents"
    script = NEXT_MIGRATION.format(current=tables.REVISION, last_step=last_step)
    (package / "migrations" / "v9999_next.py").write_text(script)
    with (package / "tables.py").open("a") as file:
        file.write('REVISION = "9999"\n')
    return folder


def test_the_migrations_and_the_tables_agree(library, library_url):
    root = Path(semiont_jobs.__file__).parent
    for module in root.glob("*/tables.py"):
        importlib.import_module(f"semiont_jobs.{module.parent.name}.tables")
    library.ping()
    engine = sa.create_engine(library_url, poolclass=sa.NullPool)
    with engine.connect() as connection:
        context = MigrationContext.configure(
            connection,
            opts={
                "include_name": lambda name, *_: not str(name).startswith("chunk_words"),
                "version_table": schema.VERSION_TABLE,
            },
        )
        assert compare_metadata(context, tables.metadata) == []
    scripts = ScriptDirectory(str(root), version_locations=[*map(str, root.glob("*/migrations"))])
    assert scripts.get_heads() == [tables.REVISION]


def test_a_new_library_has_the_schema_of_an_upgraded_release(library, library_file, tmp_path):
    def clauses(file):
        rows = query(file, "SELECT name, sql FROM sqlite_master WHERE sql NOT NULL")
        # Some releases of SQLAlchemy put a default in brackets, which mean nothing.
        rows = [(name, sql.replace("DEFAULT (0)", "DEFAULT 0")) for name, sql in rows]
        return {name: sorted(line.strip(", \t") for line in sql.splitlines()) for name, sql in rows}

    dump = Path(__file__).parents[1] / "releases" / "d8fbf51" / "embedded" / "library.sql"
    with closing(sqlite3.connect(released := tmp_path / "released.db")) as database:
        database.executescript(f"BEGIN; {dump.read_text('utf-8')} COMMIT;")
    with closing(Library(f"sqlite:///{released}")) as upgraded:
        upgraded.ping()
    library.ping()
    assert clauses(library_file) == clauses(released)


def test_nothing_is_opened_before_the_first_call(library, library_file):
    assert not library_file.parent.exists()
    library.ping()
    assert query(library_file, "PRAGMA journal_mode") == [("wal",)]


def test_the_default_library_is_the_one_in_the_settings(library, library_url, monkeypatch):
    monkeypatch.setenv("SEMIONT_JOBS_KB", library_url)
    with closing(Library()) as default:
        assert library.content(default.add("text", name="note")).text == "text"


def test_opening_a_current_library_does_not_import_alembic(library, library_url):
    library.ping()
    process = python("Library(sys.argv[1]).ping(); print('alembic' in sys.modules)", library_url)
    assert process.communicate()[0] == "False\n"


def test_several_processes_create_one_library(library, library_url):
    assert add_at_once(library_url, 4) == [""] * 4
    assert len(library.resources()) == 4


def test_several_processes_upgrade_it_and_the_old_release_then_refuses_it(
    library, library_url, library_file, tmp_path
):
    library.add("text", name="old")
    assert add_at_once(library_url, 3, cwd=next_release(tmp_path / "100% next")) == [""] * 3
    assert query(library_file, "SELECT extra FROM resources") == [(None,)] * 4
    assert query(library_file, "SELECT data FROM contents") == [(b"text",)] * 4
    with pytest.raises(InputError, match=r"newer semiont-jobs .* Upgrade"):
        Library(library_url).ping()


def test_an_upgrade_that_is_killed_changes_nothing(library, library_url, library_file, tmp_path):
    resource_id = library.add("text", name="old")
    before = query(library_file, "SELECT sql FROM sqlite_master")
    dying = next_release(tmp_path / "next", "import os; print('halfway', flush=True); os._exit(9)")
    assert add_at_once(library_url, 1, cwd=dying) == ["halfway\n"]
    assert query(library_file, "SELECT sql FROM sqlite_master") == before
    assert library.content(resource_id).text == "text"


def test_a_forked_child_keeps_its_writes_when_the_parent_closes(library, library_url):
    context = multiprocessing.get_context("fork")
    opened, closed = context.Event(), context.Event()

    def child():
        library.add("text", name="before")
        opened.set()
        closed.wait()
        library.add("text", name="after")

    library.add("text", name="parent")
    process = context.Process(target=child, daemon=True)
    process.start()
    assert opened.wait(60)
    library.close()
    closed.set()
    process.join()
    assert [resource.name for resource in library.resources()] == ["parent", "before", "after"]


def test_forking_while_another_thread_writes(library):
    stop = threading.Event()

    def write():
        while not stop.is_set():
            library.add(os.urandom(8).hex(), name="busy", project="parent")

    writer = threading.Thread(target=write)
    writer.start()
    context = multiprocessing.get_context("fork")
    children = [context.Process(target=library.add, args=["text"], kwargs={"name": n}) for n in "abcd"]
    for child in children:
        child.start()
    stop.set()
    for worker in [writer, *children]:
        worker.join()
    assert sorted(resource.name for resource in library.resources()) == list("abcd")


def test_a_locked_library_can_be_read_and_takes_writes_again_afterwards(library_url, library_file):
    with closing(Library(f"{library_url}?timeout=0.05")) as library:
        resource_id = library.add("text", name="note")
        with closing(sqlite3.connect(library_file)) as other:
            other.execute("BEGIN IMMEDIATE")
            assert library.content(resource_id).text == "text"
            with pytest.raises(LibraryUnavailableError, match="locked") as failure:
                library.add("more", name="note")
        assert isinstance(failure.value, TransientError)
        assert library.add("more", name="note") != resource_id


def test_a_write_that_finds_no_room_is_transient_and_leaves_nothing(library, library_url):
    library.add("text", name="note")
    code = """
import resource
resource.setrlimit(resource.RLIMIT_FSIZE, (500_000, 500_000))
try:
    Library(sys.argv[1]).add("private " * 200_000, name="note")
except Exception as error:
    print(type(error).__name__, error.explanation)
"""
    output = python(code, library_url).communicate()[0]
    assert output.startswith("LibraryUnavailableError")
    assert "free space" in output
    assert "private private" not in output
    assert [resource.superseded_by for resource in library.resources()] == [None]


def test_a_library_that_could_not_be_opened_is_tried_again(library, library_file):
    library_file.parent.write_text("a file where the folder should be")
    with pytest.raises(LibraryUnavailableError, match="cannot be opened"):
        library.ping()
    library_file.parent.unlink()
    assert library.resources() == []


def test_another_programs_file_is_refused(library, library_file):
    library_file.parent.mkdir()
    library_file.write_text("minutes " * 100)
    with pytest.raises(InputError, match="not a SQLite database"):
        library.ping()
    library_file.unlink()
    query(library_file, "CREATE TABLE projects (title TEXT)")
    with pytest.raises(InputError, match="another program's table 'projects'"):
        library.ping()


@pytest.mark.parametrize("table", ["chunks", "reviews", "entity_lists"])
def test_a_features_table_is_refused_too_by_a_process_that_has_not_loaded_it(
    library_url, library_file, table
):
    library_file.parent.mkdir()
    query(library_file, f"CREATE TABLE {table} (title TEXT)")
    output = python("Library(sys.argv[1]).ping()", library_url).communicate()[0]
    assert f"another program's table '{table}'" in output
    assert query(library_file, "SELECT name FROM sqlite_master") == [(table,)]


def test_a_server_that_is_down_is_transient_and_its_password_stays_out():
    with socket.socket() as silent:
        silent.bind(("127.0.0.1", 0))
        library = Library(f"postgresql://ana:hunter2@127.0.0.1:{silent.getsockname()[1]}/library")
        with pytest.raises(LibraryUnavailableError, match="cannot be reached") as failure:
            library.ping()
    assert "hunter2" not in "".join(traceback.format_exception(failure.value)) + failure.value.detail


@pytest.mark.parametrize("url", ["", "hunter2", "sqlite://", "sqlite:///:memory:", "mysql://ana:hunter2@/db"])
def test_a_wrong_address_names_the_setting_and_is_not_repeated(url):
    with pytest.raises(InputError, match="SEMIONT_JOBS_KB") as refusal:
        Library(url).ping()
    assert "hunter2" not in str(refusal.value)
