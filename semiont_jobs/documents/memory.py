"""What the library remembers of work that is paid for: answers, and the results of complete jobs."""

import itertools
import json
from collections.abc import Sequence

import sqlalchemy as sa

from semiont_jobs.documents import tables
from semiont_jobs.documents.database import Database
from semiont_jobs.documents.rows import guard
from semiont_jobs.knowledge.port import KeptAnswer
from semiont_jobs.wire import JsonObject

ROW_BYTES = 300
"""What a row takes beside its answer, with its index entries."""
KEYS_AT_ONCE = 500

_answers, _events, _resources = tables.answers.c, tables.job_events.c, tables.resources.c
_KEPT = sa.select(
    _answers.question, _answers.piece, _answers.span_start, _answers.span_end, _answers.answer
).order_by(_answers.id.desc())
_OF_RESOURCE = _KEPT.where(_answers.resource_id == sa.bindparam("id"))
_OF_PIECES = (
    _KEPT.join_from(tables.answers, tables.resources)
    .where(_answers.piece.in_(sa.bindparam("pieces", expanding=True)), _resources.withheld.is_(None))
    .where(
        _resources.project
        == sa.select((own := tables.resources.alias()).c.project)
        .where(own.c.id == sa.bindparam("id"))
        .scalar_subquery()
    )
)
_INSERT = tables.answers.insert()
_WRITTEN = sa.select(sa.func.max(_answers.written))
_EVICT = tables.answers.delete().where(_answers.written <= sa.bindparam("written"))
_COMPLETIONS = sa.select(_events.event).where(
    _events.job_id == sa.bindparam("id"), _events.name == "job:complete"
)


class Memory:
    def __init__(self, database: Database) -> None:
        self._database = database

    def result_of(self, job_id: str, identity: str) -> JsonObject | None:
        with self._database.reading() as connection:
            events = connection.scalars(_COMPLETIONS, {"id": job_id}).all()
        results = [event.get("result") for event in events if event.get("identity") == identity]
        # A document that was declined costs nothing, and another release may be able to read it.
        return next((result for result in results if result and not result.get("declined")), None)

    def recall(
        self, resource_id: str, questions: Sequence[str], pieces: Sequence[str] | None
    ) -> list[KeptAnswer]:
        with self._database.reading() as connection:
            if pieces is None:
                rows = connection.execute(_OF_RESOURCE, {"id": resource_id}).all()
            else:
                batches = (pieces[at : at + KEYS_AT_ONCE] for at in range(0, len(pieces), KEYS_AT_ONCE))
                rows = [
                    row
                    for some in batches
                    for row in connection.execute(_OF_PIECES, {"id": resource_id, "pieces": some})
                ]
        return [
            KeptAnswer(question, piece, start, end, json.loads(text))
            for question, piece, start, end, text in rows
            if question in questions
        ]

    def keep(self, resource_id: str, answers: Sequence[KeptAnswer], limit_bytes: float) -> None:
        """Store answers, and evict the oldest. Each row notes the bytes up to it, so nothing is counted."""
        texts = [json.dumps(one.answer, separators=(",", ":")) for one in answers]
        with self._database.writing() as connection:
            guard(connection, resource_id, writing=True)
            written = [
                *itertools.accumulate(
                    (ROW_BYTES + len(text) for text in texts), initial=connection.scalar(_WRITTEN) or 0
                )
            ]
            rows = [
                {
                    "resource_id": resource_id,
                    "question": one.question,
                    "piece": one.piece,
                    "span_start": one.start,
                    "span_end": one.end,
                    "answer": text,
                    "written": total,
                }
                for one, text, total in zip(answers, texts, written[1:], strict=True)
            ]
            connection.execute(_INSERT, rows)
            if written[-1] > limit_bytes:
                connection.execute(_EVICT, {"written": int(written[-1] - limit_bytes)})
