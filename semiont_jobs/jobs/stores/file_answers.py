"""Kept answers, beside the record files."""

import json
from collections.abc import Callable, Mapping, Sequence
from functools import partial
from pathlib import Path

from semiont_jobs.jobs.stores.answers import ROW_BYTES, StoredAnswer
from semiont_jobs.jobs.stores.index_file import Locked, opened

_SCHEMA = """
PRAGMA auto_vacuum = FULL;
BEGIN;
CREATE TABLE answers (written INTEGER PRIMARY KEY, key UNIQUE, share, user, answer);
PRAGMA user_version = 1;
COMMIT;
"""
"""`written` counts the bytes up to each row, so eviction adds nothing up."""


class FileAnswers:
    def __init__(self, folder: Path, locked: Locked, shortage: Callable[[int], object]) -> None:
        self._path = folder.absolute() / "answers-1.db"
        self._opened = partial(opened, self._path, _SCHEMA, locked)
        self._shortage = shortage

    def read(self, keys: Sequence[str]) -> list[StoredAnswer | None]:
        query = "SELECT key, share, user, answer FROM answers WHERE key IN (SELECT value FROM json_each(?))"
        found = {}
        if self._path.exists():
            with self._opened() as file:
                found = {key: StoredAnswer(*row) for key, *row in file.execute(query, [json.dumps(keys)])}
        return [*map(found.get, keys)]

    def put(self, answers: Mapping[str, StoredAnswer], limit_bytes: float) -> None:
        if self._shortage(0):
            return
        with self._opened() as file:
            written = file.execute("SELECT max(written) FROM answers").fetchone()[0] or 0
            for key, one in answers.items():
                written += ROW_BYTES + len(one.answer)
                file.execute("REPLACE INTO answers VALUES (?, ?, ?, ?, ?)", [written, key, *one])
            file.execute("DELETE FROM answers WHERE written <= ?", [written - limit_bytes])

    def forget(self, share: str | None, user: str | None) -> int:
        if not self._path.exists():
            return 0
        with self._opened() as file:
            return file.execute("DELETE FROM answers WHERE share = ? OR user = ?", [share, user]).rowcount

    def make_room(self, is_short: Callable[[], object]) -> None:
        """Evict nothing. What fills a disk is seldom ours, and would take the room again."""
