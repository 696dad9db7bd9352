"""The backlog, beside the record files."""

import json
import sqlite3
import time
from collections.abc import Sequence
from functools import partial
from pathlib import Path

from semiont_jobs.jobs.states import Job
from semiont_jobs.jobs.stores.backlog import COMMAND, RESERVED_SECONDS, Group, Lane, entry_of
from semiont_jobs.jobs.stores.index_file import Locked, opened

_SCHEMA = """
BEGIN;
CREATE TABLE entries (id PRIMARY KEY, lane, tenant, place, due, waiting, created, later) WITHOUT ROWID;
CREATE INDEX due ON entries (lane, tenant, place) WHERE later IS NULL;
CREATE INDEX later ON entries (later) WHERE later IS NOT NULL;
CREATE TABLE turns (lane, tenant, since, PRIMARY KEY (lane, tenant)) WITHOUT ROWID;
CREATE INDEX since ON turns (lane, since);
CREATE TABLE tenants (tenant PRIMARY KEY, size) WITHOUT ROWID;
PRAGMA user_version = 1;
COMMIT;
"""
"""`later` is when a job's wait or reservation ends. `turns` has the tenants that have due jobs."""

_DUE = "FROM entries WHERE lane = ? AND tenant = ? AND later IS NULL"


class FileBacklog:
    def __init__(self, folder: Path, locked: Locked) -> None:
        self._opened = partial(opened, folder.absolute() / "backlog-1.db", _SCHEMA, locked)

    def next(self, lanes: Sequence[Lane], known: Job | None = None) -> str | None:
        names, now = [*map(json.dumps, lanes)], time.time()
        with self._opened() as index:
            if known and not index.execute("SELECT 1 FROM entries WHERE id = ?", [known.id]).fetchall():
                _put(index, known.id, known)
            index.execute(
                "INSERT OR IGNORE INTO turns SELECT lane, tenant, ? FROM entries WHERE later <= ?", [now, now]
            )
            index.execute("UPDATE entries SET later = NULL WHERE later <= ?", [now])
            longest = "SELECT since, tenant FROM turns WHERE lane = ? ORDER BY since LIMIT 1"
            if not (waiting := [row for lane in names for row in index.execute(longest, [lane])]):
                return None
            _, tenant = min(waiting)
            first = f"SELECT place, id, lane {_DUE} ORDER BY place LIMIT 1"
            _, job_id, lane = min(row for lane in names for row in index.execute(first, [lane, tenant]))
            index.execute("UPDATE entries SET later = ? WHERE id = ?", [now + RESERVED_SECONDS, job_id])
            turns = [(time.time(), one, tenant) for one in names]
            index.executemany("UPDATE turns SET since = ? WHERE lane = ? AND tenant = ?", turns)
            _leave_if_last(index, lane, tenant)
            return str(job_id)

    def put(self, job_id: str, job: Job | None) -> None:
        with self._opened() as index:
            _put(index, job_id, job)

    def sizes(self, tenant: str) -> tuple[int, int]:
        with self._opened() as index:
            query = "SELECT total(size * (tenant = ?)), total(size) FROM tenants"
            [(own, everyones)] = index.execute(query, [tenant])
        return int(own), int(everyones)

    def groups(self) -> list[Group]:
        with self._opened() as index:
            rows = index.execute("SELECT lane, tenant, waiting, count(*) FROM entries GROUP BY 1, 2, 3")
            return [Group(Lane(*json.loads(lane)), *rest) for lane, *rest in rows]

    def oldest(self) -> str | None:
        with self._opened() as index:
            query = "SELECT id, min(created) FROM entries WHERE lane NOT GLOB ?"
            [(job_id, _)] = index.execute(query, [f'?"{COMMAND}*'])
        return job_id and str(job_id)


def _put(index: sqlite3.Connection, job_id: str, job: Job | None) -> None:
    entry = entry_of(job)
    new = entry and (json.dumps(entry.lane), *entry[1:])
    old = index.execute(
        "SELECT lane, tenant, place, due, waiting FROM entries WHERE id = ?", [job_id]
    ).fetchone()
    if old == new:
        return
    if old:
        index.execute("DELETE FROM entries WHERE id = ?", [job_id])
        _leave_if_last(index, *old[:2])
        index.execute("UPDATE tenants SET size = size - 1 WHERE tenant = ?", [old[1]])
        index.execute("DELETE FROM tenants WHERE tenant = ? AND size = 0", [old[1]])
    if job and entry and new:
        row = [job_id, *new, job.metadata.created.timestamp(), entry.due or None]
        index.execute("INSERT INTO entries VALUES (?, ?, ?, ?, ?, ?, ?, ?)", row)
        index.execute(
            "INSERT INTO tenants VALUES (?, 1) ON CONFLICT (tenant) DO UPDATE SET size = size + 1",
            [entry.tenant],
        )
        if not entry.due:
            index.execute("INSERT OR IGNORE INTO turns VALUES (?, ?, ?)", [*new[:2], time.time()])


def _leave_if_last(index: sqlite3.Connection, lane: str, tenant: str) -> None:
    query = f"DELETE FROM turns WHERE lane = ? AND tenant = ? AND NOT EXISTS (SELECT 1 {_DUE})"
    index.execute(query, [lane, tenant] * 2)
