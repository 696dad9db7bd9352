"""Copying an embedded home while jobs run. Nothing in it is upgraded, so this can come before an upgrade.

A job goes from its message to its record, and its work from the record to the library. They are copied in
that order, so whatever moves on meanwhile is found twice, and never lost.
"""

import os
import shutil
import sqlite3
from contextlib import closing, suppress
from pathlib import Path

from semiont_jobs.atomic import write_atomically
from semiont_jobs.documents.engines import parse_url
from semiont_jobs.errors import InputError, StoreUnavailableError
from semiont_jobs.jobs.stores.files import FileStore
from semiont_jobs.private import make_file, make_folder
from semiont_jobs.settings import Settings

UNFINISHED = "unfinished-backup"


def back_up(settings: Settings, folder: Path) -> int:
    """Make the folder, which is new or empty, a home like this one. Return its number of job records."""
    library, store = _embedded(settings)
    try:
        if any(folder.resolve().is_relative_to(one.resolve()) for one in (settings.home, store)):
            raise InputError(f"{folder} is within what it would copy. Name a folder outside the home")
        make_folder(folder)
        if names := sorted(entry.name for entry in folder.iterdir()):
            raise InputError(f"{folder} already holds {names[0]}. Name a new or an empty folder")
        with suppress(PermissionError):
            folder.chmod(0o700)
        (draft := folder / UNFINISHED).mkdir(0o700)
        try:
            _copy_files(settings.home / "broker" / "messages", draft / "broker" / "messages")
            count = FileStore(store).copy_records(draft / "jobs") if store.is_dir() else 0
            # After the records, which name them.
            for name in "shared", "celery":
                _copy_files(store / name, draft / "jobs" / name)
            if library.exists():
                _copy_database(library, draft / "library.db")
            for entry in sorted(draft.iterdir()):
                entry.rename(folder / entry.name)
        finally:
            shutil.rmtree(draft, ignore_errors=True)
        os.sync()
    except (OSError, RuntimeError, ValueError, sqlite3.Error, StoreUnavailableError) as error:
        raise InputError(f"cannot back up to {folder}: {getattr(error, 'strerror', None) or error}") from None
    return count


def _embedded(settings: Settings) -> tuple[Path, Path]:
    """Return the library's file and the records' folder, or raise with the way to copy a server's."""
    store, address, ways = settings.store_folder, settings.library_url, []
    if store is None:
        ways.append("the job records are in Redis: use `redis-cli -u ADDRESS --rdb jobs.rdb`")
    if address.startswith("postgres"):
        ways.append("the library is in PostgreSQL: use `pg_dump --format=custom --file=library.dump ADDRESS`")
    elif not address.startswith("sqlite"):
        ways.append("the knowledge base is not the library: use its own backup")
    elif ways:
        ways.append('the library is a file: use `sqlite3 FILE ".backup library.db"`')
    if ways or store is None:
        raise InputError(f"backup copies only an embedded home, and {'; '.join(ways)}. See docs/backups.md")
    library = Path(str(parse_url(address).database))
    if not (os.path.lexists(library) or os.path.lexists(store)):
        raise InputError(f"there is nothing to back up in {settings.home}. Check SEMIONT_JOBS_HOME")
    return library, store


def _copy_files(source: Path, target: Path) -> None:
    make_folder(target)
    for file in source.glob("[!.]*"):
        with suppress(FileNotFoundError):
            write_atomically(target / file.name, file.read_bytes())


def _copy_database(source: Path, target: Path) -> None:
    make_file(target)
    with closing(sqlite3.connect(source, timeout=30)) as live, closing(sqlite3.connect(target)) as copy:
        # In one step, which reads one moment's state and holds up no writer.
        live.backup(copy)
