"""The index by subject, beside the record files."""

import json
import time
from collections.abc import Callable, Collection, Iterable
from functools import partial
from pathlib import Path

from semiont_jobs.jobs.states import STATUSES, Job, Status
from semiont_jobs.jobs.stores.index_file import Locked, opened
from semiont_jobs.jobs.stores.subjects import subjects_of

SETTLED_SECONDS = 2
"""A folder that changed more lately could change again, and keep its time."""

_SCHEMA = """
BEGIN;
CREATE TABLE subjects (subject, id, created, PRIMARY KEY (subject, id)) WITHOUT ROWID;
CREATE INDEX jobs ON subjects (id);
CREATE TABLE agreed (times);
PRAGMA user_version = 1;
COMMIT;
"""
"""`agreed` has the folders' modification times when they last held the same jobs as the index."""


class FileSubjects:
    def __init__(self, folder: Path, locked: Locked, stored_ids: Callable[[], set[str]]) -> None:
        self._folder = folder
        self._opened = partial(opened, folder.absolute() / "subjects-1.db", _SCHEMA, locked)
        self._stored_ids = stored_ids

    def job_ids(self, subjects: Collection[str], status: Status | None) -> list[str]:
        query = "SELECT DISTINCT created, id FROM subjects WHERE subject IN (SELECT value FROM json_each(?))"
        with self._opened() as index:
            rows = index.execute(query, [json.dumps([*subjects])]).fetchall()
        return [job_id for _, job_id in sorted(rows, reverse=True)]

    def doubted(self, *, thorough: bool) -> set[str]:
        with self._opened() as index:
            times = [(self._folder / status).stat().st_mtime for status in STATUSES]
            if not thorough and index.execute("SELECT times FROM agreed").fetchall() == [(str(times),)]:
                return set()
            is_settled = time.time() - max(times) > SETTLED_SECONDS
            indexed = {job_id for (job_id,) in index.execute("SELECT id FROM subjects")}
        if not (doubted := indexed ^ self._stored_ids()) and is_settled:
            with self._opened() as index:
                index.execute("DELETE FROM agreed")
                index.execute("INSERT INTO agreed VALUES (?)", [str(times)])
        return doubted

    def put(self, jobs: Iterable[tuple[str, Job | None]]) -> None:
        with self._opened() as index:
            for job_id, job in jobs:
                index.execute("DELETE FROM subjects WHERE id = ?", [job_id])
                rows = (
                    [(one, job_id, job.metadata.created.timestamp()) for one in subjects_of(job)]
                    if job
                    else []
                )
                index.executemany("INSERT INTO subjects VALUES (?, ?, ?)", rows)
