"""A token's webhook, the jobs that it waits to hear of, and the notices that are still to be delivered."""

import base64
import secrets
from collections.abc import Collection, Sequence
from dataclasses import dataclass, field
from datetime import UTC, datetime, timedelta
from typing import NamedTuple, Self
from urllib.parse import urlsplit

import sqlalchemy as sa

from semiont_jobs.documents import tables
from semiont_jobs.documents.database import Database
from semiont_jobs.documents.rows import in_batches, insert_missing
from semiont_jobs.errors import InputError
from semiont_jobs.wire import JsonObject

SECRET_PREFIX = "whsec_"

_hooks, _watches, _notices = tables.webhooks.c, tables.watches.c, tables.notices.c


@dataclass(frozen=True)
class Webhook:
    url: str = field(repr=False)
    secret: str = field(repr=False)

    @classmethod
    def at(cls, url: str) -> Self:
        """Return a webhook with this address and a new secret."""
        import httpx

        try:
            is_valid = urlsplit(url).port != 0 and httpx.URL(url).host and url.split() == [url]
        except (ValueError, httpx.InvalidURL):
            is_valid = False
        if not (is_valid and urlsplit(url).scheme in ("http", "https")):
            raise InputError("a webhook's address must be a URL such as https://example.org/hooks/jobs")
        return cls(url, SECRET_PREFIX + base64.b64encode(secrets.token_bytes(32)).decode())


class Notice(NamedTuple):
    id: str
    payload: JsonObject
    tries: int
    """How often it has been sent, this time included."""
    project: str
    webhook: Webhook


@dataclass(frozen=True)
class Standing:
    """How a webhook's deliveries stand."""

    host: str
    """All that is shown of the address, whose other parts may be secret."""
    waiting: int
    given_up: int
    last_error: str | None

    def __str__(self) -> str:
        counts = {"waiting": self.waiting, "given up": self.given_up}
        said = [self.host, *(f"{count:,} {name}" for name, count in counts.items() if count)]
        return ", ".join(said) + (f" ({self.last_error})" if self.last_error else "")


class Webhooks:
    def __init__(self, database: Database) -> None:
        self._database = database

    def has(self, token_id: str) -> bool:
        return bool(self._database.rows(sa.select(_hooks.token_id).filter_by(token_id=token_id)))

    def watch(self, token_id: str, job_id: str, since: datetime, *, is_owed: bool) -> None:
        """Have the token hear of the job's later ends. If `is_owed`, it hears of the last one again."""
        key = {"token_id": token_id, "job_id": job_id}
        with self._database.writing() as connection:
            insert_missing(connection, tables.watches, [key | {"heard": since, "is_owed": is_owed}])
            if is_owed:
                connection.execute(tables.watches.update().filter_by(**key).values(is_owed=True))

    def note_end(self, job_id: str, at: datetime, payload: JsonObject) -> None:
        """Queue a notice for each token that has yet to hear of this end."""
        is_news = (_watches.heard < at) | (_watches.is_owed & (_watches.heard == at))
        which = (_watches.job_id == job_id) & is_news
        if not self._database.rows(sa.select(_watches.token_id).where(which)):
            return
        told = tables.watches.update().where(which).values(heard=at, is_owed=False)
        with self._database.writing() as connection:
            own = {"payload": payload, "tries": 0, "due": datetime.now(UTC)}
            rows = [
                own | {"id": f"msg_{secrets.token_hex(16)}", "token_id": one}
                for one in connection.scalars(told.returning(_watches.token_id)).all()
            ]
            insert_missing(connection, tables.notices, rows)

    def owed(self) -> list[str]:
        """Return the jobs whose end may come with no event, as that of a matched job does."""
        return [row.job_id for row in self._database.rows(sa.select(_watches.job_id).filter_by(is_owed=True))]

    def await_events(self, job_ids: Collection[str]) -> None:
        """Note that events will tell of these jobs' ends."""
        for some in in_batches(job_ids):
            with self._database.writing() as connection:
                which = tables.watches.update().where(_watches.job_id.in_(some))
                connection.execute(which.values(is_owed=False))

    def quiet_since(self, then: datetime) -> list[str]:
        query = sa.select(_watches.job_id).where(_watches.heard < then)
        return [row.job_id for row in self._database.rows(query)]

    def unwatch(self, job_ids: Collection[str], quiet_since: datetime) -> None:
        for some in in_batches(job_ids):
            with self._database.writing() as connection:
                which = _watches.job_id.in_(some) & (_watches.heard < quiet_since)
                connection.execute(tables.watches.delete().where(which))

    def due(self) -> list[str]:
        """Return the tokens that have a notice to send now."""
        query = sa.select(_hooks.token_id).where(sa.exists(_due(_hooks.token_id)))
        return [row.token_id for row in self._database.rows(query)]

    def take(self, token_id: str, most: int, seconds: float) -> Sequence[Notice]:
        """Return notices that are due. Nobody else gets them for so many seconds."""
        first = _due(token_id).order_by(_notices.due).limit(most).with_for_update(skip_locked=True)
        hook = sa.select(_hooks.url, _hooks.secret, tables.tokens.c.project).join_from(
            tables.webhooks, tables.tokens
        )
        with self._database.writing() as connection:
            if not (found := connection.execute(hook.where(_hooks.token_id == token_id)).first()):
                return []
            taken = tables.notices.update().where(_notices.id.in_(connection.scalars(first).all()))
            taken = taken.values(due=_after(seconds), tries=_notices.tries + 1)
            rows = connection.execute(taken.returning(*_notices["id", "payload", "tries"]))
            webhook = Webhook(found.url, found.secret)
            return [Notice(row.id, row.payload, row.tries, found.project, webhook) for row in rows]

    def delivered(self, notice_id: str) -> None:
        with self._database.writing() as connection:
            connection.execute(tables.notices.delete().filter_by(id=notice_id))

    def failed(self, notice_id: str, error: str, seconds: float | None) -> None:
        """Have the notice sent again in so many seconds. With None, it is given up."""
        due = None if seconds is None else _after(seconds)
        with self._database.writing() as connection:
            connection.execute(tables.notices.update().filter_by(id=notice_id).values(due=due, error=error))

    def resend(self, token_id: str) -> int:
        """Make the token's notices due now, those that were given up too, and count them."""
        if not self.has(token_id):
            raise InputError("no token of this id has a webhook; `semiont-jobs tokens list` shows them")
        with self._database.writing() as connection:
            own = tables.notices.update().filter_by(token_id=token_id)
            return connection.execute(own.values(due=_after(0), tries=0)).rowcount

    def standings(self) -> dict[str, Standing]:
        """Return the standing of each webhook, by its token's id."""
        own = _notices.token_id == _hooks.token_id
        count = sa.select(sa.func.count()).where(own)
        errors = sa.select(_notices.error).where(own, _notices.error.is_not(None)).order_by(_notices.tries)
        parts = count.where(_notices.due.is_not(None)), count.where(_notices.due.is_(None)), errors.limit(1)
        query = sa.select(_hooks.token_id, _hooks.url, *(one.scalar_subquery() for one in parts))
        return {
            token_id: Standing(urlsplit(url).netloc.rpartition("@")[2], *rest)
            for token_id, url, *rest in self._database.rows(query)
        }


def _due(token_id: object) -> sa.Select[str]:
    return sa.select(_notices.id).where(_notices.token_id == token_id, _notices.due <= _after(0))


def _after(seconds: float) -> datetime:
    return datetime.now(UTC) + timedelta(seconds=seconds)
