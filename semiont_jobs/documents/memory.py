"""What the library remembers of work that is paid for: answers and calls."""

import json
from collections.abc import Sequence
from datetime import UTC, datetime

import sqlalchemy as sa

from semiont_jobs.documents import tables
from semiont_jobs.documents.database import Database
from semiont_jobs.documents.projects import open_project
from semiont_jobs.documents.rows import guard, in_batches, matches_id
from semiont_jobs.jobs.stores.answers import ROW_BYTES, Payer
from semiont_jobs.knowledge.port import KeptAnswer
from semiont_jobs.wire import JsonObject

_answers, _resources = tables.answers.c, tables.resources.c
_KEPT = (
    sa.select(tables.answers, _resources.project)
    .join_from(tables.answers, tables.resources)
    .order_by(_answers.id.desc())
)
_OF_RESOURCE = _KEPT.where(_answers.resource_id == sa.bindparam("id"))
_OWN_PROJECT = sa.select(_resources.project).filter_by(id=sa.bindparam("id")).correlate(None)
_OF_PIECES = _KEPT.where(
    _answers.piece.in_(sa.bindparam("pieces", expanding=True)),
    _resources.withheld.is_(None),
    _resources.project == _OWN_PROJECT.scalar_subquery(),
)
_INSERT = tables.answers.insert()
_WRITTEN = sa.select(sa.func.max(_answers.written))
_EVICT = tables.answers.delete().where(_answers.written <= sa.bindparam("written"))

_calls = tables.kept_calls.c


class Memory:
    def __init__(self, database: Database) -> None:
        self._database = database

    def recall(
        self, resource_id: str, questions: Sequence[str], pieces: Sequence[str] | None, payer: Payer
    ) -> list[KeptAnswer]:
        if pieces is None:
            rows = self._database.rows(_OF_RESOURCE, id=resource_id)
        else:
            rows = [
                row
                for some in in_batches(pieces)
                for row in self._database.rows(_OF_PIECES, id=resource_id, pieces=some)
            ]
        return [
            KeptAnswer(
                row.question, row.piece, row.span_start, row.span_end, json.loads(row.answer), row.user_id
            )
            for row in rows
            if row.question in questions
            and (row.tenant is None or payer.shares_with(row.tenant, row.project))
        ]

    def keep(self, resource_id: str, answers: Sequence[KeptAnswer], limit_bytes: float, payer: Payer) -> None:
        """Store answers, and evict the oldest. Each row notes the bytes up to it, so nothing is counted."""
        with self._database.writing() as connection:
            guard(connection, resource_id, writing=True)
            rows, written = [], connection.scalar(_WRITTEN) or 0
            for one in answers:
                text = one.encoded
                written += ROW_BYTES + len(text)
                key = {"resource_id": resource_id, "question": one.question, "piece": one.piece}
                span = {"span_start": one.start, "span_end": one.end}
                paid = {"tenant": payer.tenant, "user_id": one.user}
                rows.append({**key, **span, **paid, "answer": text, "written": written})
            connection.execute(_INSERT, rows)
            if written > limit_bytes:
                connection.execute(_EVICT, {"written": int(written - limit_bytes)})

    def forget(self, share: str | None, user: str | None) -> int:
        shares = sa.func.coalesce(sa.func.nullif(_answers.tenant, ""), _answers.user_id)
        theirs = [column == one for column, one in ((shares, share), (_answers.user_id, user)) if one]
        with self._database.writing() as connection:
            return connection.execute(tables.answers.delete().where(sa.or_(sa.false(), *theirs))).rowcount


def store_call(
    connection: sa.Connection, job_id: str, call: JsonObject, resource_id: str | None, project: str
) -> None:
    """Store a call of a job that asked to keep them. It quotes a document, so it goes when that does."""
    if resource_id:
        guard(connection, resource_id, writing=True)
    else:
        open_project(connection, project, may_revive=False)
    owner = {"resource_id": resource_id} if resource_id else {"project": project}
    stored = {"version": 1, "at": datetime.now(UTC).isoformat(), **call}
    connection.execute(tables.kept_calls.insert(), {"job_id": job_id, "call": stored, **owner})


def read_calls(connection: sa.Connection, job_id: str) -> list[JsonObject]:
    query = sa.select(tables.kept_calls).where(matches_id(_calls.job_id, job_id)).order_by(_calls.arrival)
    rows = connection.execute(query).all()
    for resource_id in {row.resource_id for row in rows if row.resource_id}:
        guard(connection, resource_id)
    return [row.call for row in rows]
