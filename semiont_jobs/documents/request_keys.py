"""The idempotency keys of each token, with the replies that their requests got."""

import json
import secrets
from collections.abc import Collection
from datetime import UTC, datetime, timedelta
from typing import NamedTuple

import sqlalchemy as sa

from semiont_jobs.documents import tables
from semiont_jobs.documents.database import Database
from semiont_jobs.documents.rows import digest, in_batches, insert_missing
from semiont_jobs.errors import InputError
from semiont_jobs.knowledge.parties import Party
from semiont_jobs.wire import JsonObject

KEPT = timedelta(hours=24)
ERASED = ""
"""Stands for a reply that went with a deletion. Its key stays, so that a late repeat undoes nothing."""

_keys, _tokens = tables.request_keys.c, tables.tokens.c


class Turn(NamedTuple):
    id: str
    """The same for each try of one request."""
    is_ours: bool
    reply: str | None


class RequestKeys:
    def __init__(self, database: Database) -> None:
        self._database = database

    def take(self, token_id: str, key: str, request: str, seconds: float) -> Turn:
        """Hold the key for so many seconds, unless another holds it or its request has a reply."""
        now, own = datetime.now(UTC), {"token_id": token_id, "key": digest(key)}
        new = {"id": secrets.token_hex(12), "request": request, "created": now, "held_until": now}
        with self._database.writing() as connection:
            connection.execute(
                tables.request_keys.delete().filter_by(**own).where(_keys.created < now - KEPT)
            )
            insert_missing(connection, tables.request_keys, [own | new])
            row = connection.execute(sa.select(tables.request_keys).filter_by(**own).with_for_update()).one()
            if row.request != request:
                raise InputError("this Idempotency-Key was used for another request. Give each its own key")
            if is_ours := row.reply is None and row.held_until <= now:
                connection.execute(_change(row.id).values(held_until=now + timedelta(seconds=seconds)))
            return Turn(row.id, is_ours, row.reply)

    def hold(self, turn_id: str, seconds: float) -> None:
        with self._database.writing() as connection:
            until = datetime.now(UTC) + timedelta(seconds=seconds)
            connection.execute(_change(turn_id).values(held_until=until))

    def keep(self, turn_id: str, path: str, reply: JsonObject) -> None:
        with self._database.writing() as connection:
            stored = json.dumps({"version": 1, "path": path, **reply})
            connection.execute(_change(turn_id).values(reply=stored))

    def expire(self) -> None:
        is_old = _keys.created < datetime.now(UTC) - KEPT
        if self._database.rows(sa.select(_keys.id).where(is_old).limit(1)):
            with self._database.writing() as connection:
                connection.execute(tables.request_keys.delete().where(is_old))


def erase_replies(connection: sa.Connection, words: Collection[str], project: str) -> None:
    """Erase the project's replies that have any of these words in them, or in their request's path."""
    tokens = sa.select(_tokens.id).filter_by(project=project)
    has_any = sa.or_(*(_keys.reply.contains(json.dumps(one)[1:-1], autoescape=True) for one in words))
    which = tables.request_keys.update().where(_keys.token_id.in_(tokens), has_any)
    connection.execute(which.values(reply=ERASED))


def erase_replies_naming(database: Database, party: Party) -> None:
    """Erase the replies, to anybody, that show a job or a review of theirs."""
    query = sa.select(_keys.id, _keys.reply, _tokens.project).join_from(tables.request_keys, tables.tokens)
    with database.reading() as connection:
        theirs = [
            row.id
            for row in connection.execute(query.where(_keys.reply != ERASED))
            if (body := json.loads(row.reply)["body"]).get("metadata", {}).get("id") in party.job_ids
            or any(party.has(one["by"], row.project) for one in body.get("reviews", ()))
        ]
    for some in in_batches(theirs):
        with database.writing() as connection:
            connection.execute(tables.request_keys.update().where(_keys.id.in_(some)).values(reply=ERASED))


def _change(turn_id: str) -> sa.Update:
    return tables.request_keys.update().filter_by(id=turn_id, reply=None)
